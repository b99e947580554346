"""The index on a Qdrant server or cluster."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from http import HTTPStatus

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse
from qdrant_edge import SparseVector

from ingest.embedding import Vectors
from ingest.errors import DeskError, UsageError
from ingest.index import DENSE, FILTER_FIELDS, KEYWORDS, Hits, Point, Scope, accepted_values

SCROLL = 20_000
TIMEOUT_SECONDS = 60


def connect(url: str, api_key: str | None) -> QdrantClient:
    try:
        return QdrantClient(url=url, api_key=api_key, timeout=TIMEOUT_SECONDS, check_compatibility=False)
    except ValueError as error:
        raise UsageError("DESK_QDRANT_URL is not a URL. Write it as http://HOST:6333.") from error


class ServerIndex:
    def __init__(self, client: QdrantClient, collection: str) -> None:
        self._client = client
        self._name = collection
        self._generation: str | None = None
        self._prepared = False

    def nearest(self, vector: Vectors, scopes: Sequence[Scope], limit: int) -> Hits:
        return self._search(vector.tolist(), DENSE, scopes, limit)

    def matching(self, terms: SparseVector, scopes: Sequence[Scope], limit: int) -> Hits:
        return self._search(_sparse(terms), KEYWORDS, scopes, limit)

    def reflects(self, generation: str) -> bool:
        if self._generation != generation:
            with self._reaching():
                if self._exists():
                    stored = self._client.get_collection(self._name).config.metadata or {}
                    self._generation = stored.get("generation")
        return self._generation == generation

    def updating(self) -> AbstractContextManager[object]:
        return nullcontext()

    def ids(self) -> set[int]:
        found: set[int] = set()
        with self._reaching():
            offset = None
            while self._exists():
                records, offset = self._client.scroll(self._name, limit=SCROLL, offset=offset, with_payload=False)
                found.update(int(record.id) for record in records)
                if offset is None:
                    break
        return found

    def add(self, points: Sequence[Point]) -> None:
        converted = [
            models.PointStruct(
                id=point.id,
                vector={DENSE: point.vector.tolist(), KEYWORDS: _sparse(point.terms)},
                payload=point.payload,
            )
            for point in points
        ]
        with self._reaching():
            if not self._prepared:
                self._prepare(len(points[0].vector))
            self._client.upsert(self._name, converted)

    def remove(self, ids: Collection[int]) -> None:
        if ids:
            with self._reaching():
                self._client.delete(self._name, models.PointIdsList(points=list(ids)))

    def mark(self, generation: str) -> None:
        with self._reaching():
            if self._exists():
                self._client.update_collection(self._name, metadata={"generation": generation})
                self._generation = generation

    def clear(self) -> None:
        with self._reaching():
            self._client.delete_collection(self._name)
        self._generation, self._prepared = None, False

    def close(self) -> None:
        self._client.close()

    def _search(
        self, query: list[float] | models.SparseVector, using: str, scopes: Sequence[Scope], limit: int
    ) -> Hits:
        accepted = accepted_values(scopes)
        conditions = [models.FieldCondition(key=key, match=models.MatchAny(any=any_)) for key, any_ in accepted.items()]
        within = models.Filter(should=list(conditions)) if scopes else None
        with self._reaching():
            if (scopes and not accepted) or not (self._generation or self._exists()):
                return []
            reply = self._client.query_points(
                self._name, query, using=using, query_filter=within, limit=limit, with_payload=False
            )
        return [(int(hit.id), hit.score) for hit in reply.points]

    def _exists(self) -> bool:
        return self._client.collection_exists(self._name)

    def _prepare(self, dimensions: int) -> None:
        if not self._exists():
            try:
                self._client.create_collection(
                    self._name,
                    vectors_config={DENSE: models.VectorParams(size=dimensions, distance=models.Distance.DOT)},
                    sparse_vectors_config={KEYWORDS: models.SparseVectorParams()},
                )
            except UnexpectedResponse as error:
                if error.status_code != HTTPStatus.CONFLICT:  # another machine was first
                    raise
        for field in FILTER_FIELDS:
            self._client.create_payload_index(self._name, field, models.PayloadSchemaType.KEYWORD)
        self._prepared = True

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except ApiException as error:
            self._generation, self._prepared = None, False
            raise DeskError(
                f"The Qdrant server failed: {' '.join(str(error).split())}. Start it and check DESK_QDRANT_URL and "
                "DESK_QDRANT_API_KEY, or unset them to use the embedded index."
            ) from error


def _sparse(terms: SparseVector) -> models.SparseVector:
    return models.SparseVector(indices=terms.indices, values=terms.values)
