"""Reads from the library for searching: the index's hits, passages by id, entry or release, and term counts."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from math import log
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sqlalchemy import Select, bindparam, func, select

from ingest.database import batches
from ingest.errors import DeskError
from ingest.index import Hits, Index, Scope
from ingest.passage import Kind, Passage
from ingest.tables import VECTOR_TYPE, documents, passages, row_passage, vectors
from ingest.terms import EVERY_PASSAGE, sparse

if TYPE_CHECKING:
    from ingest.embedding import Vectors
    from ingest.library import Library

ROWS = select(passages, documents.c.source).join_from(passages, documents)
IN_ORDER = ROWS.order_by(passages.c.document_id, passages.c.first_line, passages.c.id)
BY_ID = ROWS.where(passages.c.id.in_(bindparam("ids", expanding=True)))
BY_ENTRY = IN_ORDER.where(passages.c.document_id == bindparam("document"), passages.c.entry == bindparam("entry"))
BY_RELEASE = IN_ORDER.where(
    passages.c.package == bindparam("package"), passages.c.version.in_(bindparam("versions", expanding=True))
)
OUTLINES = select(
    *passages.c["id", "document_id", "entry", "package", "version", "kind"], passages.c.details["breaks"].as_boolean()
)
SOME_OUTLINES = OUTLINES.where(passages.c.id.in_(bindparam("ids", expanding=True)))

# In a handful of passages, a word that two of them share is not thereby common.
SMALL_LIBRARY = 100
MAX_REMEMBERED = 10_000
# A process that has searched this often will go on, so it reads outlines ahead: that saves each search a seventh.
BUSY_AFTER = 8
OUTLINES_AHEAD = 20_000


class Outline(NamedTuple):
    """What ranking needs to know of a passage, which is far quicker to read than the passage."""

    id: int
    document: int
    entry: int
    package: str | None
    version: str | None
    kind: Kind
    breaks: bool


class Vocabulary:
    """How many passages have each term."""

    def __init__(self, blobs: Iterable[bytes]) -> None:
        # A term and its count sort as one number, and a running total sums the counts of every document.
        pairs = np.frombuffer(b"".join(blobs), np.uint32).reshape(-1, 2).astype(np.uint64)
        merged = np.sort(pairs[:, 0] << 32 | pairs[:, 1])
        self._terms = (merged >> 32).astype(np.uint32)
        self._totals = np.concatenate([[0], (merged & 0xFFFFFFFF).astype(np.int64).cumsum()])
        self.passages = self.counts([EVERY_PASSAGE])[EVERY_PASSAGE]

    def counts(self, terms: Collection[int]) -> dict[int, int]:
        wanted = np.fromiter(terms, np.uint32)
        first, last = self._terms.searchsorted(wanted, "left"), self._terms.searchsorted(wanted, "right")
        return dict(zip(terms, (self._totals[last] - self._totals[first]).tolist(), strict=True))

    def rarity(self, count: int) -> float:
        """BM25's IDF, scaled from near 0 for a term in every passage to 1 for a term in one or none."""
        size = max(self.passages, SMALL_LIBRARY)
        return log((size + 1) / (max(count, 1) + 0.5)) / log((size + 1) / 1.5)


class Search:
    """The library as it was at one generation. What it caches is never stale: make another when the library changes."""

    def __init__(self, library: Library, generation: str) -> None:
        self.library = library
        self._generation = generation
        self._index: Index | None = None
        self._passages: dict[int, Passage] = {}
        self._outlines: dict[int, Outline] = {}
        self._outline_reads = 0
        self.vocabulary = lru_cache(maxsize=64)(self._vocabulary)
        self._dimensions: int | None = None
        with library.database.read() as connection:
            self.documents = connection.execute(select(*documents.c["id", "package", "aliases", "versions"])).all()

    def hits(
        self, vector: Vectors, terms: Mapping[int, float], scopes: Sequence[Scope], limit: int
    ) -> tuple[Hits, Hits]:
        """The nearest passages in meaning, and the best by BM25."""
        index = self._fresh_index()
        self._check(vector)
        return index.nearest(vector, scopes, limit), index.matching(sparse(terms), scopes, limit) if terms else []

    def matching(self, terms: Mapping[int, float], scopes: Sequence[Scope], limit: int) -> list[Passage]:
        hits = self._fresh_index().matching(sparse(terms), scopes, limit) if terms else []
        return self.passages([id_ for id_, _ in hits])

    def passages(self, ids: Sequence[int]) -> list[Passage]:
        """In the order given. One that has just been deleted is left out."""
        if len(self._passages) > MAX_REMEMBERED:
            self._passages = {}
        known = self._passages
        if missing := [id_ for id_ in ids if id_ not in known]:
            known.update((passage.id, passage) for passage in self._read(BY_ID, ids=missing))
        return [known[id_] for id_ in ids if id_ in known]

    def entry(self, passage: Passage) -> list[Passage]:
        """Every part of the entry that a passage belongs to."""
        if passage.whole:
            return [passage]
        parts = self._read(BY_ENTRY, document=passage.document, entry=passage.entry)
        return [part for part in parts if part.version == passage.version] or [passage]

    def releases(self, package: str, versions: Collection[str]) -> list[Passage]:
        return [p for some in batches(list(versions)) for p in self._read(BY_RELEASE, package=package, versions=some)]

    def outlines(self, ids: Collection[int]) -> list[Outline]:
        if len(self._outlines) > OUTLINES_AHEAD + MAX_REMEMBERED:
            self._outlines = {}
        known = self._outlines
        if missing := [id_ for id_ in ids if id_ not in known]:
            self._outline_reads += 1
            with self.library.database.read() as connection:
                rows = [*connection.execute(SOME_OUTLINES, {"ids": missing}).all()]
                if self._outline_reads == BUSY_AFTER:
                    rows += connection.execute(OUTLINES.limit(OUTLINES_AHEAD)).all()
            known.update((row[0], Outline._make(row)) for row in rows)
        return [known[id_] for id_ in ids if id_ in known]

    def _fresh_index(self) -> Index:
        if not (self._index and self._index.reflects(self._generation)):
            self._index = self.library.index()
        return self._index

    def _vocabulary(self, *packages: str | None) -> Vocabulary:
        """Of some packages, where None stands for the documents that have none, or of the whole library."""
        ids = [row.id for row in self.documents if not packages or row.package in packages]
        query = select(documents.c.vocabulary)
        with self.library.database.read() as connection:
            return Vocabulary(
                blob for some in batches(ids) for blob in connection.scalars(query.where(documents.c.id.in_(some)))
            )

    def _read(self, query: Select[*tuple[Any, ...]], **values: object) -> list[Passage]:
        with self.library.database.read() as connection:
            return [row_passage(row) for row in connection.execute(query, values).all()]

    def _check(self, vector: Vectors) -> None:
        embedder = self.library.embedder.name
        if self._dimensions is None:
            query = select(func.length(vectors.c.vector)).where(vectors.c.embedder == embedder).limit(1)
            with self.library.database.read() as connection:
                self._dimensions = (connection.scalar(query) or 0) // np.dtype(VECTOR_TYPE).itemsize
        if self._dimensions not in (0, len(vector)):
            raise DeskError(
                f"{embedder} now gives {len(vector)} numbers a text, and gave {self._dimensions} when the documents "
                "were ingested. Run `desk reindex --embed`."
            )
