"""Finds the cues of cues.toml in a text, and whether each is meant, denied, in the past or only supposed."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Literal

CUES_FILE = Path(__file__).with_name("cues.toml")

Mood = Literal["meant", "denied", "past", "supposed"]

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
TOKEN = re.compile(r"\w+|[,;:()]")
CONTRACTION = re.compile(
    r"\b(?:can'?t|cannot|won'?t|(?:do|does|did|is|was|are|have|has)nt)\b|n't\b|'(?:re|m|ve|ll|d|s)\b"
)
SPELLED = {"can't": "can not", "cant": "can not", "cannot": "can not", "won't": "will not", "wont": "will not",
           "n't": " not", "'re": " are", "'m": " am", "'ve": " have", "'ll": " will",
           "'d": " would", "'s": " is"}  # fmt: skip

DENIALS = frozenset({"no", "not", "nothing", "never", "without", "nor", "neither", "nobody"})
CLAUSE_ENDS = frozenset({",", ";", ":", "(", ")", "but", "and", "so", "because", "since", "just", "only"})
DENIAL_REACH = 7
# "Cannot restore" and "still no refund" report trouble; they do not deny it.
NOT_A_DENIAL_AFTER = frozenset({"can", "could", "will", "still", "why", "if"})
DENIABLE = frozenset(
    {
        "person",
        "repay",
        "dispute",
        "intrusion",
        "flaw",
        "loss",
        "down",
        "failing",
        "leaving",
        "shipped",
        "upgrade",
        "live",
    }
)
TIMED = frozenset({"repay", "dispute", "intrusion", "loss", "down", "failing", "live", "everyone", "now"})
PAST = re.compile(
    r"(?<!since )\blast (?:week|month|year|spring|summer|autumn|fall|winter|quarter|\w{3,6}day)|"
    r"\b(?:weeks|months|years?) ago|\bback in\b|\bpost ?-?mortem|\bretrospective|\bwe had an?\b|\bis over\b|"
    r"\b(?:was|been|long|since|now|all|is) (?:resolved|settled|recovered)|\b(?:rolled back|reverted) and\b"
)
STILL = re.compile(r"\b(?:still|again|right now|ever since|not)\b")
SUPPOSED = re.compile(
    r"\b(?:avoid|prevent|in case|hypothetical\w*|risk of|if (?:we|i|there|a) |would (?:have|take|do)|refund policy)"
)


@dataclass(frozen=True, slots=True)
class Cue:
    name: str
    mood: Mood
    sentence: int

    @property
    def label(self) -> str:
        return self.name if self.mood == "meant" else f"{self.mood} {self.name}"


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Crude, but the same for a word's common forms: charge, charges, charged and charging."""
    if len(word) > 3 and word[-1] == "s" and word[-2] not in "su":
        word = word[:-1]
    for ending in ("ing", "ed", "e"):
        if word.endswith(ending) and len(word) - len(ending) > 2:
            word = word.removesuffix(ending)
            break
    if len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha():
        return word[:-1]
    return word[:-1] + "i" if len(word) > 3 and word[-1] == "y" else word


def written_sentences(text: str) -> list[str]:
    return [sentence for sentence in SENTENCE_END.split(text) if sentence]


def sentences(text: str) -> list[str]:
    """One for each written sentence, in lower case, with contractions spelled out."""
    written = written_sentences(text.lower().replace("’", "'"))
    return [CONTRACTION.sub(lambda m: SPELLED.get(m[0]) or f"{m[0][:-2]} not", each) for each in written]


def find_cues(text: str) -> Iterator[Cue]:
    for number, sentence in enumerate(sentences(text)):
        words = TOKEN.findall(sentence)
        stems = [stem(word) for word in words]
        timing = _timing(sentence)
        found = list(_matches(stems))
        idioms = {place for name, start, end in found if name == "idiom" for place in range(start, end)}
        for name, start, _ in found:
            if start not in idioms:
                mood = timing if name in TIMED else "meant"
                if name in DENIABLE and _is_denied(words, start):
                    mood = "denied"
                yield Cue(name, mood, number)


def _matches(stems: list[str]) -> Iterator[tuple[str, int, int]]:
    phrases = _phrases()
    for start, phrase in enumerate(stems):
        for end in range(start + 1, len(stems) + 1):
            if (names := phrases.get(phrase)) is None:
                break
            yield from ((name, start, end) for name in names)
            phrase = " ".join(stems[start : end + 1])


def _timing(sentence: str) -> Mood:
    if PAST.search(sentence) and not STILL.search(sentence):
        return "past"
    return "supposed" if SUPPOSED.search(sentence) else "meant"


def _is_denied(words: list[str], place: int) -> bool:
    for before in range(place - 1, max(place - 1 - DENIAL_REACH, -1), -1):
        if words[before] in CLAUSE_ENDS:
            break
        if words[before] in DENIALS:
            is_trouble = before > 0 and words[before - 1] in NOT_A_DENIAL_AFTER
            return not is_trouble and words[before + 1] not in ("longer", "one", "received", "can")
    return False


@cache
def _phrases() -> dict[str, list[str]]:
    """The cues of each phrase. The start of a longer phrase is there too, with none."""
    phrases: dict[str, list[str]] = {}
    for name, listed in tomllib.loads(CUES_FILE.read_text(encoding="utf-8")).items():
        for phrase in listed.split(","):
            for stems in product(*({stem(word) for word in choice.split("/")} for choice in phrase.split())):
                for length in range(1, len(stems) + 1):
                    names = phrases.setdefault(" ".join(stems[:length]), [])
                if name not in names:
                    names.append(name)
    return phrases
