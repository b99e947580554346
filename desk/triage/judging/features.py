"""What the heads read in a text besides its embedding: its words, their shapes, and its cues."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from desk.answers.message import prose
from desk.triage.judging.alarms import Alarm, find_alarms
from desk.triage.judging.cues import TOKEN, Cue, find_cues, sentences, stem
from ingest.database import batches
from ingest.embedding import Embedder, Vectors

Terms = NDArray[np.uint32]
"""Sorted hashes. They are all that is stored of a text's words."""

# Of a longer text, the start and the end are read.
MAX_READ = 8000
BATCH = 32

NOT_A_NAME = (
    r"about|after|all|and|are|article|at|by|for|from|has|have|in|is|last|of|on|only|over|since|step|than|the|to|until|"
    r"soc|iso|\w{3,12}ed|"
    r"was|with|within|march|april|may|june|july|(?:jan|feb|aug|sep|oct|nov|dec)\w{0,6}"
)
NOT_A_VERSION = r"[:,]\d|%|[ -](?:sec|min|hour|day|week|month|year|seat|user|people|[GM]B)"
SHAPES = {
    "version": re.compile(r"(?<![\w$€£.])(?:v\d|\d{1,3}\.(?:\d{1,2}\.\d|\d(?![\d%])|x))"),
    "named version": re.compile(
        rf"\b(?=[A-Za-z][\w-]{{1,30}} v?\d)(?!(?i:{NOT_A_NAME}) )[\w-]+ v?\d\d?(?:\.\d|\b(?!{NOT_A_VERSION}))"
    ),
    "range": re.compile(r"\d ?(?:to|->|=>|→) ?v?\d"),
    "exception": re.compile(r"[a-z](?:Error|Exception|Warning)\b"),
    "identifier": re.compile(r"[a-z]_[a-z]|[a-z][A-Z][a-z]|\w\(\)|`"),
    "amount": re.compile(r"[$€£] ?\d|\d ?(?:€|EUR|USD|GBP)|(?:EUR|USD|GBP) ?\d"),
    "question": re.compile(r"\?"),
    "shouting": re.compile(r"\b[A-Z]{2,20} [A-Z]{2,20} [A-Z]{2}"),
    "link": re.compile(r"https?://"),
}
QUOTED = re.compile(r"^>.*", re.MULTILINE)

# A linear head cannot see that signs occur together. Each of these needs one sign from every set.
COMBINED = {
    "changed version": ({"version", "named version", "range"}, {"upgrade", "changed", "release", "range"}),
    "changed code": ({"upgrade", "changed", "named version"}, {"code", "exception", "identifier"}),
    "any version": ({"version", "named version", "range", "upgrade", "release"},),
    "any change": ({"upgrade", "changed", "range"},),
    "changed plan": ({"upgrade"}, {"plan"}),
    "live trouble": ({"live", "shipped"}, {"down", "failing"}, {"everyone", "now"}),
    "contained": ({"rehearsal", "fine", "denied down", "denied live", "past down"}, {"down", "failing", "exception"}),
}


@dataclass(frozen=True, slots=True)
class Features:
    vector: Vectors
    words: Terms
    """Words and pairs of words."""
    signs: Terms
    """Cues and shapes."""
    cues: tuple[Cue, ...]
    alarms: tuple[Alarm, ...]


def features(text: str, vector: Vectors) -> Features:
    said = clipped(prose(text) or text)
    own_words = QUOTED.sub("", said)
    cues = tuple(find_cues(own_words))
    alarms = find_alarms(cues, own_words)
    stems = [stem(word) for sentence in sentences(said) for word in TOKEN.findall(sentence)]
    words = hashed([*stems, *map(" ".join, pairwise(stems))])
    signs = {cue.label for cue in cues} | {name for name, shape in SHAPES.items() if shape.search(said)}
    signs |= {f"alarm {alarm.kind}" for alarm in alarms}
    signs |= {name for name, groups in COMBINED.items() if all(signs & group for group in groups)}
    return Features(vector, words, hashed(f"<{sign}>" for sign in signs), cues, alarms)


def read_all(embedder: Embedder, texts: Sequence[str], gist: Callable[[str], str]) -> list[Features]:
    """`gist` gives the part of a text that is embedded."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(embedder.workers) as pool:
        parts = pool.map(embedder.embed, batches([gist(text) for text in texts], BATCH))
        return list(map(features, texts, chain.from_iterable(parts)))


def clipped(text: str) -> str:
    return text if len(text) <= MAX_READ else f"{text[: MAX_READ // 2]}\n{text[-MAX_READ // 2 :]}"


def term_hash(term: str) -> int:
    return crc32(term.encode(errors="replace"))


def hashed(terms: Iterable[str]) -> Terms:
    return np.array(sorted(set(map(term_hash, terms))), dtype=np.uint32)
