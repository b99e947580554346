"""Text as BM25 terms."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from qdrant_edge import Bm25, Bm25Config, SparseVector

from ingest.passage import Passage

TERMS_VERSION = 1
"""Part of every index's name: raise it when the terms change, and indexes are built again."""

_BM25 = Bm25(Bm25Config(avg_len=40))
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


def passage_terms(passage: Passage) -> SparseVector:
    return _BM25.embed_document(_with_parts(passage.text))


def query_terms(text: str) -> SparseVector:
    return _BM25.embed_query(_with_parts(text))


def vocabulary(passages: Sequence[Passage]) -> bytes:
    """Sorted pairs of a term and how many of the passages have it."""
    counts = Counter(term for passage in passages for term in passage_terms(passage).indices)
    return array("I", chain.from_iterable(sorted(counts.items()))).tobytes()


def _with_parts(text: str) -> str:
    return " ".join([text, *(_HUMPS.sub(" ", word) for word in text.split() if _HUMPS.search(word))])
