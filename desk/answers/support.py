"""Whether a passage supports an answer. Being the nearest is not enough: every question has a nearest passage."""

from collections.abc import Sequence
from dataclasses import dataclass

from desk.answers.catalog import series
from desk.answers.message import sentences
from desk.answers.ranking import Match, entry_of
from desk.answers.records import Understanding
from desk.answers.wording import ERROR_NAME, content_words, related_terms
from ingest.passage import Passage
from ingest.search import Vocabulary
from ingest.terms import name_terms, text_terms, word_terms

# Evidence is the similarity, plus or minus the terms below. docs/answers.md says what they were chosen on.
SHARED, MAX_SHARED = 0.1, 3
"""For each rare word that the question and the passage have in common."""
NAMED = 0.1
"""For naming an identifier that the question names."""
MARGIN, MAX_MARGIN, RIVAL = 0.6, 0.7, 8
"""For how far the passage scores above the entry that comes this many places after it."""
UNHEARD, SHORT = 0.6, 6
"""For the share of the question's words that the notes never use. A long story is bound to have some."""
STRANGER = 0.2
"""For asking outright about a name that the notes never use."""
UNANSWERED, MAX_UNANSWERED = 0.07, 2
"""For each rare word of an outright question that the passage lacks."""
ELSEWHERE = 0.15
"""For standing in another series than the one version that the question names."""
ENOUGH = 0.4


@dataclass(frozen=True, slots=True)
class Support:
    evidence: float
    absent: tuple[str, ...]
    """What the question is about and the notes never mention."""

    @property
    def enough(self) -> bool:
        return self.evidence >= ENOUGH


def weigh(asked: Understanding, ranked: Sequence[Match], vocabulary: Vocabulary) -> Support:
    """How well the best entry supports an answer. `vocabulary` is that of its package's notes."""
    lead = ranked[0]
    parts = [match for match in ranked if entry_of(match.passage) == entry_of(lead.passage)]
    rivals = [match for match in ranked if entry_of(match.passage) != entry_of(lead.passage)]
    said = {term for match in parts[:2] for term in text_terms(match.passage.text)}
    words = list({word.lower(): word for word in content_words(asked.topic)}.values())
    if not words:
        return Support(0, ())
    loose = {word: {*word_terms(word), *related_terms([word])} for word in words}
    counts = vocabulary.counts(set().union(*loose.values()))

    def credit(word: str) -> float:
        """A word's rarity if the passage has it, and half if it has only a part of it or a synonym."""
        whole = name_terms(word)
        return max((vocabulary.rarity(counts[t]) / (1 if t in whole else 2) for t in loose[word] & said), default=0)

    def rarity(word: str) -> float:
        return max((vocabulary.rarity(counts[t]) for t in name_terms(word)), default=0)

    def is_absent(word: str) -> bool:
        return not all(counts[t] for t in name_terms(word)) and not any(counts[t] for t in related_terms([word]))

    shared = sum(map(credit, words))
    absent = list(filter(is_absent, words))
    names = [word for word in absent if _is_name(word, asked)]
    questions = " ".join(part.rpartition(", ")[2] for part in sentences(asked.topic) if part.endswith("?"))
    unanswered = sum(rarity(word) for word in words if word in questions and not credit(word))
    is_short = len(words) <= SHORT
    evidence = (
        max(match.similarity for match in parts)
        + SHARED * min(shared, MAX_SHARED)
        + NAMED * any(said.intersection(name_terms(name)) for name in asked.identifiers)
        + MARGIN * min(lead.score - (rivals[:RIVAL][-1].score if rivals else 0), MAX_MARGIN)
        - UNHEARD * len(absent) / len(words) * min(1, SHORT / len(words))
        - STRANGER * any(name in (questions or asked.topic * is_short) for name in names)
        - UNANSWERED * min(unanswered, MAX_UNANSWERED)
        - ELSEWHERE * is_elsewhere(lead.passage, asked)
    )
    return Support(evidence, tuple(word.removesuffix("'s") for word in (names or absent * is_short)[:4]))


def is_elsewhere(note: Passage, asked: Understanding) -> bool:
    """Whether a note is of another series than the one version that the question names."""
    running = next((s.running for s in asked.scopes if s.package == note.package and not s.from_version), None)
    return bool(running and note.version and asked.intent != "history" and series(note.version) != series(running))


def _is_name(word: str, asked: Understanding) -> bool:
    """Whether a word names a product or a piece of code."""
    if len(word) < 3 or ERROR_NAME.search(word):
        return False
    opens = word.istitle() and any(sentence.startswith(word) for sentence in sentences(asked.topic))
    return word in asked.identifiers or (word[0].isupper() and not opens)
