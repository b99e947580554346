"""What is kept of a ticket so that later ones can be compared with it."""

import re
from collections import Counter
from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray

from desk.answers.message import prose
from desk.answers.records import Answer, Understanding
from desk.triage.judging.cues import stem
from desk.triage.judging.decisions import HUMAN_FROM, human_odds
from desk.triage.judging.features import Features, clipped, term_hash
from desk.triage.judging.head import Odds, likeliest
from ingest.embedding import Vectors

TERM = np.dtype([("hash", "<u4"), ("weight", "<f2")])
MAX_TERMS = 400
MAX_MARKS = 40
MAX_ENTRIES = 10
SUBJECT_WEIGHT = 1.5

WORD = re.compile(r"\w+(?:[.-]\w+)*")
PART = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
CODE = re.compile(r"[A-Za-z]_[A-Za-z]|[a-z][A-Z]|[a-z]{2}\.[A-Za-z]{2}")
QUOTED_NAME = re.compile(r"(?<!\w)['\"`]([\w.$@/-]{2,60})['\"`]|\b(\w{2,60})\(\)")
FILE_OR_HOST = re.compile(r"\.(?:com|org|net|io|html|[cm]?[jt]sx?|py|rb|cs|go|rs|php|java|ya?ml|toml|xml|s?css)$")
EXCEPTION = re.compile(r"(?:Error|Exception|Warning)$")
ERROR_TEXT = re.compile(r"(?:Error|Exception|\berror|\bpanic)\b[^:\n]{0,20}: +([^\n]{8,200})")
ERROR_END = re.compile(r"\. |\? | (?:when|where|since|after|on our|in our) ")
REFERENCE = re.compile(r"\b[A-Z]{2,5}-\d[\d-]{2,20}\b")


@dataclass(frozen=True, slots=True)
class Facts:
    category: str = ""
    escalation: str = "none"
    """The likeliest reason for needing a person."""
    needs_human: bool = False
    stands_apart: bool = False
    """It says that it is not about an earlier problem."""
    alarms: frozenset[str] = frozenset()
    own: float = 0
    """The probability that it concerns the requester's own account, money or data."""
    concrete: float = 1
    """The probability that it reports a present problem, and is not thanks, spam or idle interest."""
    packages: frozenset[str] = frozenset()
    versions: frozenset[str] = frozenset()
    """The releases that it moved to or runs, as "package major"."""
    entries: tuple[int, ...] = ()
    """Hashes of the release-note entries that answer it, best first."""
    answered: bool = False
    names: frozenset[str] = frozenset()
    """Identifiers from code."""
    culprits: frozenset[str] = frozenset()
    """Those of `names` that it complains of: the ones in quotes, in the subject or in an error."""
    errors: frozenset[str] = frozenset()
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
    facts = Facts(
        category=likeliest(odds["category"]),
        escalation=likeliest(odds["escalation"]),
        needs_human=human_odds(odds)["yes"] >= HUMAN_FROM,
        stands_apart=any(cue.name == "separate" for cue in read.cues),
        alarms=frozenset(alarm.kind for alarm in read.alarms),
        own=odds["own"]["yes"],
        concrete=odds["reply"]["yes"] * (1 - odds["severity"]["low"]),
        packages=packages,
        versions=frozenset(
            f"{scope.package} {_series(version)}"
            for scope in understood.scopes
            if (version := scope.to_version or scope.running)
        ),
        entries=_entries(answer) if answer else (),
        answered=bool(answer and answer.answered),
        names=_names(said) - packages,
        culprits=_names("\n".join([subject, *errors, *(found[0] for found in QUOTED_NAME.finditer(said))])) - packages,
        errors=frozenset(map(_error, errors)),
        references=frozenset(REFERENCE.findall(said)[:MAX_MARKS]),
    )
    return Fingerprint(read.vector, _terms(subject, said), facts)


def _entries(answer: Answer) -> tuple[int, ...]:
    """The cited ones, then the nearest: a vague account of a problem is often declined, yet ranks its entry high."""
    entries = (term_hash(f"{p.source} {p.version} {p.entry}") for p in (*answer.cited, *answer.passages))
    return tuple(dict.fromkeys(entries))[:MAX_ENTRIES]


def _series(version: str) -> str:
    """The part of a version that changes with a breaking release."""
    return ".".join(version.split(".")[: 2 if version.startswith("0.") else 1])


def _error(message: str) -> str:
    """An error's text, less the sentence around it and the numbers that differ from run to run."""
    return " ".join(re.findall(r"[^\W\d]+", ERROR_END.split(message)[0].lower()))


def _names(text: str) -> frozenset[str]:
    words = [word for word in WORD.findall(text) if CODE.search(word)]
    words += [quoted or called for quoted, called in QUOTED_NAME.findall(text)]
    last_parts = (word if FILE_OR_HOST.search(word) else word.rpartition(".")[2] for word in words[:MAX_MARKS])
    return frozenset(name.lower() for name in last_parts if len(name) > 2 and not EXCEPTION.search(name))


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
    weights = {term_hash(word): (1 + log(count)) * (SUBJECT_WEIGHT if word in titled else 1) for word, count in counts}
    return np.array(sorted(weights.items()), dtype=TERM)
