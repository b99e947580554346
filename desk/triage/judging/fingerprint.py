"""What is kept of a ticket so that later ones can be compared with it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from math import log

import numpy as np
from numpy.typing import NDArray

from desk.answers.catalog import series
from desk.answers.message import prose
from desk.answers.records import Answer, Understanding
from desk.answers.wording import content_words
from desk.triage.judging.cues import stem
from desk.triage.judging.decisions import HUMAN_FROM, human_odds
from desk.triage.judging.features import Features, clipped, term_hash
from desk.triage.judging.head import Odds
from ingest.embedding import Vectors
from ingest.passage import Passage

TERM = np.dtype([("hash", "<u4"), ("weight", "<f2")])
MAX_TERMS = 400
MAX_MARKS = 40
MAX_ENTRIES = 10
SUBJECT_WEIGHT = 1.5
NUMBER_WEIGHT = 0.5  # versions, ports and line numbers are rare, and differ between two reports of one problem
LIKELY_FROM = 0.005

WORD = re.compile(r"\w+(?:[.-]\w+)*")
PATH = re.compile(r"(?<![\w-])--[a-z][\w-]{2,40}|\b\w{2,40}(?:::\w{2,40})+")
PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
CODE = re.compile(r"[A-Za-z]_[A-Za-z]|[a-z][A-Z]|[a-z]{2}\.[A-Za-z]{2}")
QUOTED_NAME = re.compile(r"(?<!\w)['\"`]([\w.$@/-]{2,60})['\"`]|\b(\w{2,60})\(\)")
FILE_OR_HOST = re.compile(r"\.(?:com|org|net|io|html|[cm]?[jt]sx?|py|rb|cs|go|rs|php|java|ya?ml|toml|xml|s?css)$")
EXCEPTION = re.compile(r"(?:Error|Exception|Warning)$")
ERROR_TEXT = re.compile(r"(?:Error|Exception|\berror|\bpanic)\b[^:\n]{0,20}: +([^\n]{8,200})")
ERROR_END = re.compile(r"\. |\? | (?:when|where|since|after|on our|in our) ")
REFERENCE = re.compile(r"\b[A-Z]{2,5}-\d[\d-]{2,20}\b")
CHASING = re.compile(
    r"(?i)^re:|\b(?:still (?:no|not|ha[sv]|can|wait)\w*|(?:me|writing|asks?) again|follow(?:ing)?[ -]up|"
    r"any (?:news|update)|I (?:told|asked|wrote))\b"
)
TROUBLE = re.compile(r"(?i)n['’]t\b(?! find)|\b(?:no|not|never|nothing|since|now|after|but|wrong|[45]\d\d)\b")
RULED_OUT = re.compile(
    r"(?i)\b(?:no(?! longer| more| one)|nothing to do with|(?:is|was|it's)(?: not|n['’]?t) (?:the|your|an?|about)) "
    r"(\w{1,30}(?: \w{1,30})?)"
)
APART = re.compile(
    r"(?i)\b(?:(?:second|next|other) (?:problem|issue|error)|(?:not|n['’]?t) (?:that|this)(?: one)?[.,;]|got past|"
    r"this time|nothing to do with|unlike)"
)
TROUBLE_CUES = {"failing", "down", "changed", "loss", "dispute", "repay", "intrusion"}


@dataclass(frozen=True, slots=True)
class Facts:
    categories: Odds = field(default_factory=lambda: {"other": 1})
    escalations: Odds = field(default_factory=lambda: {"none": 1})
    """The reasons for needing a person, `none` among them. Both leave out the unlikely."""
    needs_human: bool = False
    stands_apart: bool = False
    """It says that it is not about an earlier problem."""
    chases: bool = False
    """It says that they have written before."""
    only_asks: bool = False
    """It asks something, and gives no sign that anything went wrong."""
    alarms: frozenset[str] = frozenset()
    own: float = 0
    """The probability that it concerns the requester's own account, money or data."""
    awaits_reply: float = 1
    """The probability that it is not thanks, spam or a notice."""
    pressing: float = 1
    """The probability that something is affected now."""
    packages: frozenset[str] = frozenset()
    moved: frozenset[str] = frozenset()
    """Those of `packages` that it says were upgraded."""
    versions: frozenset[str] = frozenset()
    """The releases that it moved to or runs, each as its package and `series`."""
    entries: tuple[int, ...] = ()
    """Hashes of the release-note entries that answer it, best first."""
    answered: bool = False
    names: frozenset[str] = frozenset()
    """Identifiers from code."""
    culprits: frozenset[str] = frozenset()
    """Those of `names` that it complains of: the ones in quotes, in the subject or in an error."""
    errors: frozenset[str] = frozenset()
    symptoms: frozenset[str] = frozenset()
    """The words of its subject and errors."""
    ruled_out: frozenset[str] = frozenset()
    """Words for what it says is not its problem, as in "there is no timeout"."""
    references: frozenset[str] = frozenset()
    """Invoice, order and advisory numbers."""


@dataclass(frozen=True, slots=True)
class Fingerprint:
    vector: Vectors
    terms: NDArray[np.void]
    """Of type TERM, sorted by hash."""
    facts: Facts


def fingerprint(
    subject: str, text: str, read: Features, odds: dict[str, Odds], understood: Understanding, answer: Answer | None
) -> Fingerprint:
    said = clipped(prose(text) or text)
    packages = frozenset(
        name.lower() for name in (*(scope.package for scope in understood.scopes), *understood.unknown)
    )
    errors = ERROR_TEXT.findall(said)[:MAX_MARKS]
    headline = "\n".join([subject, *errors])
    denied = _telling_words(" ".join(RULED_OUT.findall(said)[:MAX_MARKS]))
    facts = Facts(
        categories=_likely(odds["category"]),
        escalations=_likely(odds["escalation"]),
        needs_human=human_odds(odds)["yes"] >= HUMAN_FROM,
        stands_apart=bool(APART.search(said)) or any(cue.name == "separate" for cue in read.cues),
        chases=any(cue.name == "again" for cue in read.cues) or bool(CHASING.search(said)),
        only_asks="?" in said and not (any(cue.name in TROUBLE_CUES for cue in read.cues) or TROUBLE.search(said)),
        alarms=frozenset(alarm.kind for alarm in read.alarms),
        own=odds["own"]["yes"],
        awaits_reply=odds["reply"]["yes"],
        pressing=1 - odds["severity"]["low"],
        packages=packages,
        moved=frozenset(
            name.lower() for name in (*(s.package for s in understood.scopes if s.to_version), *understood.unknown)
        ),
        versions=frozenset(
            f"{scope.package} {series(version)}"
            for scope in understood.scopes
            if (version := scope.to_version or scope.running)
        ),
        entries=_entries(answer) if answer else (),
        answered=bool(answer and answer.answered),
        names=_names(said) - packages,
        culprits=_names("\n".join([headline, *(found[0] for found in QUOTED_NAME.finditer(said))])) - packages,
        errors=frozenset(map(_error, errors)),
        symptoms=_telling_words(headline) - denied,
        ruled_out=denied - _telling_words(RULED_OUT.sub("", said)),
        references=frozenset(REFERENCE.findall(said)[:MAX_MARKS]),
    )
    return Fingerprint(read.vector, _terms(subject, said), facts)


def _likely(odds: Odds) -> Odds:
    return {label: share for label, share in odds.items() if share >= LIKELY_FROM}


def _entries(answer: Answer) -> tuple[int, ...]:
    """The nearest, cited or not: a vague account of a problem is often declined, yet ranks its entry high."""
    entries = (term_hash(f"{p.source} {p.version} {_change_line(p)}") for p in answer.passages)
    return tuple(dict.fromkeys(entries))[:MAX_ENTRIES]


def _change_line(passage: Passage) -> int:
    """A guide's section may list many changes, and two tickets about different ones have only a heading in common."""
    return passage.lines[0] if passage.role == "body" and passage.body.startswith("- ") else passage.entry


def _error(message: str) -> str:
    """An error's text, less the sentence around it and the numbers that differ from run to run."""
    return " ".join(re.findall(r"[^\W\d]+", ERROR_END.split(message)[0].lower()))


def _names(text: str) -> frozenset[str]:
    words = [word for word in WORD.findall(text) if CODE.search(word)]
    words += [quoted or called for quoted, called in QUOTED_NAME.findall(text)]
    words += [path.lstrip("-").replace("::", ".") for path in PATH.findall(text)]
    last_parts = (word if FILE_OR_HOST.search(word) else word.rpartition(".")[2] for word in words[:MAX_MARKS])
    return frozenset(name.lower() for name in last_parts if len(name) > 2 and not EXCEPTION.search(name))


def _telling_words(text: str) -> frozenset[str]:
    return frozenset(stem(word.lower()) for word in content_words(text)[: 2 * MAX_MARKS])


def _words(text: str) -> list[str]:
    """Each identifier whole and by its parts."""
    words = []
    for word in WORD.findall(text):
        parts = [word] if word.isalpha() and word.islower() else PART.findall(word)
        words += [stem(part.lower()) for part in parts] + [word.lower()] * (len(parts) != 1)
    return words


def _terms(subject: str, text: str) -> NDArray[np.void]:
    titled = set(_words(subject))
    counts = list(Counter(_words(text)).items())[:MAX_TERMS]
    weights = {
        term_hash(word): (1 + log(count))
        * (SUBJECT_WEIGHT if word in titled else 1)
        * (NUMBER_WEIGHT if word[:1].isdigit() else 1)
        for word, count in counts
    }
    return np.array(sorted(weights.items()), dtype=TERM)
