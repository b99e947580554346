"""Text as BM25 terms. An identifier counts as itself and as its parts."""

import re
import threading
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from zlib import crc32

from qdrant_edge import SparseVector
from Stemmer import Stemmer

from ingest.passage import Passage

TERMS_VERSION = 4
"""Part of every index's name: raise it when the terms change, and indexes are built again."""

# BM25's usual constants, and the terms in a typical passage.
SATURATION, LENGTH_EFFECT, TYPICAL_LENGTH = 1.2, 0.75, 40

WORD = re.compile(r"\w+(?:(?:[.-]|::|/(?=\d))\w+)*(?:['’][a-z]+)?")
LINK = re.compile(r"https?://\S+")
CODE = re.compile(r"`[-:]{0,2}(\w{2,40})(?:\(\))?`")
JOINT = re.compile(r"[./-]|::")
PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
MAX_WORD = 200


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = word_set("""
    a about also am an and any are as at be because been being both but by can could did do does doing each for from
    had has have having he her here his how i if in into is it its just may me might my of on onto or our ours shall she
    should so some such than that the their them then there these they this those to too us very was we were what when
    where whether which while who whom why will with would you your don doesn didn isn aren wasn won couldn
""")

_stemmer, _stemming = Stemmer("english", 0), threading.Lock()


def words(text: str) -> list[str]:
    """Words and whole identifiers, as written."""
    return WORD.findall(LINK.sub(" ", text))


@lru_cache(maxsize=50_000)
def term(word: str) -> int:
    """The term for a word, or for an identifier as a whole, however it is cased or joined."""
    with _stemming:  # a stemmer holds state
        stem: str = _stemmer.stemWord(JOINT.sub("", word).replace("_", "").lower() if word[:1] > "9" else word)
    return crc32(stem.encode())


@lru_cache(maxsize=50_000)
def word_terms(word: str) -> tuple[int, ...]:
    """`app.json_encoder` gives itself, `json_encoder`, app, json and encoder."""
    word = word[:MAX_WORD].replace("’", "'").partition("'")[0]
    if word.replace(".", "").isdigit():
        return (term(word),)
    names = JOINT.split(word)
    parts = [part for name in names for part in PART.findall(name) if len(part) > 1]
    forms = [*map("".join, pairwise(names)), *names, *parts]
    return tuple(dict.fromkeys(term(form) for form in forms if len(form) > 1 and form.lower() not in STOP_WORDS))


def name_terms(word: str) -> list[int]:
    """The terms of the whole names in a word: app and `json_encoder`, or HTTP/2 as one."""
    whole = word_terms(word)
    return [key for key in map(term, re.split(r"[.-]|::", word[:MAX_WORD])) if key in whole] or list(whole[:1])


def code_term(name: str) -> int:
    """A name written as code, which tells the option `exceptions` from the word, and `proxies` from `proxy`."""
    return crc32(f"`{name}".encode())


def text_terms(text: str) -> Iterable[int]:
    return chain(chain.from_iterable(map(word_terms, words(text))), map(code_term, CODE.findall(text)))


def passage_terms(passage: Passage) -> SparseVector:
    counts = Counter(text_terms(passage.text))
    damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * counts.total() / TYPICAL_LENGTH)
    return sparse({key: count * (SATURATION + 1) / (count + damping) for key, count in counts.items()})


def sparse(weights: Mapping[int, float]) -> SparseVector:
    keys = sorted(weights)
    return SparseVector(keys, [weights[key] for key in keys])


# No text has this term, so it can stand for every passage.
EVERY_PASSAGE = 0


def vocabulary(passages: Sequence[Passage]) -> bytes:
    """Sorted pairs of a term and how many of the passages have it."""
    counts = Counter(chain.from_iterable(set(text_terms(passage.text)) for passage in passages))
    counts[EVERY_PASSAGE] = len(passages)
    return array("I", chain.from_iterable(sorted(counts.items()))).tobytes()
