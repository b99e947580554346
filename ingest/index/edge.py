"""The embedded index: Qdrant's engine in this process."""

import shutil
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import qdrant_edge as edge

from ingest.embedding import Vectors
from ingest.index import DENSE, FILTER_FIELDS, KEYWORDS, Hits, Point, Scope, accepted_values
from ingest.index.lease import Lease

SCROLL = 20_000


class EdgeIndex:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "shard"
        self._marker = folder / "generation"
        self._shard: edge.EdgeShard | None = None
        self._generation: str | None = None
        self._lease = Lease(folder, self._open, self._close)

    def nearest(self, vector: Vectors, scopes: Sequence[Scope], limit: int) -> Hits:
        return self._search(edge.Query.Nearest(vector.tolist(), using=DENSE), scopes, limit)

    def matching(self, terms: edge.SparseVector, scopes: Sequence[Scope], limit: int) -> Hits:
        return self._search(edge.Query.Nearest(terms, using=KEYWORDS), scopes, limit)

    def reflects(self, generation: str) -> bool:
        with self._lease:
            return self._generation == generation

    def updating(self) -> AbstractContextManager[object]:
        return self._lease

    def ids(self) -> set[int]:
        found: set[int] = set()
        with self._lease:
            offset = None
            while self._shard:
                records, offset = self._shard.scroll(edge.ScrollRequest(offset, SCROLL, with_payload=False))
                found.update(int(record.id) for record in records)
                if offset is None:
                    break
        return found

    def add(self, points: Sequence[Point]) -> None:
        converted = [edge.Point(p.id, {DENSE: p.vector.tolist(), KEYWORDS: p.terms}, p.payload) for p in points]
        with self._lease:
            self._shard = self._shard or self._create(len(points[0].vector))
            self._shard.update(edge.UpdateOperation.upsert_points(converted))

    def remove(self, ids: Collection[int]) -> None:
        with self._lease:
            if self._shard and ids:
                self._shard.update(edge.UpdateOperation.delete_points(list(ids)))

    def mark(self, generation: str) -> None:
        with self._lease:
            if self._shard:
                self._shard.flush()
                self._marker.write_text(generation)
            self._generation = generation

    def clear(self) -> None:
        with self._lease:
            self._close()
            self._discard()

    def close(self) -> None:
        self._lease.release()

    def _search(self, query: edge.Query, scopes: Sequence[Scope], limit: int) -> Hits:
        accepted = accepted_values(scopes)
        if scopes and not accepted:
            return []
        conditions = [edge.FieldCondition(field, edge.MatchAny(values)) for field, values in accepted.items()]
        request = edge.SearchRequest(query, limit, filter=edge.Filter(should=list(conditions)) if scopes else None)
        with self._lease:
            return [(int(hit.id), hit.score) for hit in self._shard.search(request)] if self._shard else []

    def _open(self) -> None:
        self._generation = None
        if not self._path.exists():
            return
        try:
            self._shard = edge.EdgeShard.load(str(self._path))
        except Exception:  # Edge raises no narrower class. A shard that will not load is built again.
            self._discard()
            return
        if self._marker.exists():
            self._generation = self._marker.read_text(errors="replace")

    def _close(self) -> None:
        shard, self._shard = self._shard, None
        if shard:
            shard.close()

    def _discard(self) -> None:
        self._generation = None
        self._marker.unlink(missing_ok=True)
        shutil.rmtree(self._path, ignore_errors=True)

    def _create(self, dimensions: int) -> edge.EdgeShard:
        """Made elsewhere and renamed, because a kill during creation leaves a shard without its payload index."""
        self._discard()
        draft = self._path.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        # Every search scans its scope, since building a graph would cost a seventh of an ingest and treble its
        # memory. A byte a number makes the scan three times as fast, and moves a cosine by about 0.0003.
        dense = edge.EdgeVectorParams(dimensions, edge.Distance.Dot, datatype=edge.VectorStorageDatatype.Turbo8)
        config = edge.EdgeConfig(vectors={DENSE: dense}, sparse_vectors={KEYWORDS: edge.EdgeSparseVectorParams()})
        shard = edge.EdgeShard.create(str(draft), config)
        for field in FILTER_FIELDS:
            shard.update(edge.UpdateOperation.create_field_index(field, edge.PayloadSchemaType.Keyword))
        shard.flush()
        shard.close()
        draft.rename(self._path)
        return edge.EdgeShard.load(str(self._path))
