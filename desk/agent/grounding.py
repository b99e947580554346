"""Checks a model's answer against the passages that it cites, before it counts as an answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from desk.agent.claims import Claim
from desk.agent.evidence import Evidence
from desk.agent.statements import MARK, keys_of, marks, sentences, without_marks
from desk.answers.quoting import CAUTION
from desk.answers.ranking import entry_of
from desk.answers.records import Answer
from ingest.passage import Passage

SAID_ALREADY = 0.75
"""A warning is not quoted again once the answer has this share of its words."""

VERDICT = re.compile(
    r"\A\W*(?:answer:|(?:yes|no|correct|exactly|(?:you|that)(?: are| is|['’]re|['’]s) right)(?:[,.!:]| [-–—]))\s*",
    re.IGNORECASE,
)


class Unsupported(Exception):
    """The message says what in the answer has no support."""


def ground(text: str, supplied: Sequence[Passage], quoted: Answer) -> Answer:
    """The model's `text` as the answer in place of `quoted`, its citations renumbered. Raises Unsupported."""
    # A bare yes or no would confirm or deny the requester's guess, and nothing in the notes can vouch for that.
    text = VERDICT.sub("", text.strip())
    text = re.sub(r"\A(?:the|this|that|it|in|as|since)\b(?= )", lambda opening: opening[0].capitalize(), text)
    numbers = list(dict.fromkeys(marks(text)))
    if not numbers:
        raise Unsupported("it cites nothing")
    if strays := [number for number in numbers if not 0 < number <= len(supplied)]:
        raise Unsupported(f"it cites [{strays[0]}], which was not supplied")
    cited = tuple(supplied[number - 1] for number in numbers)
    if not set(cited) & set(quoted.passages):
        raise Unsupported("it cites nothing that the question itself finds")

    substance: set[str] = set()
    for sentence in sentences(text):
        evidence = Evidence([supplied[number - 1] for number in dict.fromkeys(marks(sentence) or numbers)])
        claim = Claim(without_marks(sentence), evidence, quoted.understanding)
        if fault := next(claim.faults(), None):
            raise Unsupported(fault)
        substance |= {term.key for term in claim.substance}
    if len(substance) < 2:
        raise Unsupported("it says next to nothing")

    def renumber(found: re.Match[str]) -> str:
        return " " + "".join(f"[{numbers.index(n) + 1}]" for n in marks(found[0])) if found["marks"] else found[0]

    text = MARK.sub(renumber, text).strip()
    for passage, caution in _cautions(text, cited, quoted):
        cited = tuple(dict.fromkeys([*cited, passage]))
        text += f"\n\n> {caution} [{cited.index(passage) + 1}]"
    return replace(quoted, text=text, cited=cited, passages=tuple(dict.fromkeys([*quoted.passages, *cited])))


def _cautions(text: str, cited: Sequence[Passage], quoted: Answer) -> Iterator[tuple[Passage, str]]:
    """The warnings and conditions of the cited entries that the model left out. A fix is not safe without them."""
    entries, said = set(map(entry_of, cited)), keys_of(text)
    for passage in dict.fromkeys([*cited, *quoted.cited]):
        if entry_of(passage) not in entries:
            continue
        prose = MARK.sub(lambda found: "" if found["block"] else found[0], passage.body)
        for line in prose.splitlines():
            # A line that opens with "Warning" is one throughout.
            for caution in [line] if CAUTION.match(line) else filter(CAUTION.search, sentences(line)):
                keys = keys_of(caution)
                if len(keys & said) < SAID_ALREADY * len(keys):
                    said |= keys
                    yield passage, caution.strip()
