"""Embeds the texts that have no stored vector yet, on every core."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Self

from sqlalchemy import select

from ingest.database import Database, batches
from ingest.embedding import Embedder, Vectors
from ingest.tables import VECTOR_TYPE, digest, vectors

BATCH = 48
BATCHES_AHEAD = 24  # for each worker: enough to keep it busy while the next file is parsed


class VectorQueue:
    """Workers embed while the caller reads on. Vectors are stored as they come, so a killed run keeps them."""

    def __init__(self, database: Database, embedder: Embedder) -> None:
        self._database = database
        self._embedder = embedder
        self._pool = ThreadPoolExecutor(embedder.workers, "embed")
        self._steps: deque[Callable[[], None]] = deque()
        self._queued: set[str] = set()
        self.embedded = 0

    def add(self, texts: Iterable[str], progress: Callable[[float], None] | None = None) -> None:
        """Queue what is missing. `progress` is told each share of these texts as it is stored."""
        missing = self._missing({digest(text.encode()): text for text in texts})
        self._queued.update(missing)
        total = sum(map(len, missing.values())) or 1
        for keys in batches(sorted(missing, key=lambda key: len(missing[key])), BATCH):
            batch = [missing[key] for key in keys]
            self.then(partial(self._store, list(keys), self._pool.submit(self._embedder.embed, batch)))
            if progress:
                self.then(partial(progress, sum(map(len, batch)) / total))
        if progress and not missing:
            progress(1)

    def then(self, step: Callable[[], None]) -> None:
        """Run `step`, in this thread, once everything queued so far is stored."""
        self._steps.append(step)
        self._advance(BATCHES_AHEAD * self._embedder.workers)

    def _advance(self, leave: int) -> None:
        while len(self._steps) > leave:
            self._steps.popleft()()

    def _missing(self, texts: dict[str, str]) -> dict[str, str]:
        known = set(self._queued)
        with self._database.read() as connection:
            for keys in batches(list(texts)):
                wanted = (vectors.c.embedder == self._embedder.name) & vectors.c.digest.in_(keys)
                known.update(connection.scalars(select(vectors.c.digest).where(wanted)))
        return {key: text for key, text in texts.items() if key not in known}

    def _store(self, keys: list[str], result: "Future[Vectors]") -> None:
        rows = [
            {"embedder": self._embedder.name, "digest": key, "vector": vector.astype(VECTOR_TYPE).tobytes()}
            for key, vector in zip(keys, result.result(), strict=True)
        ]
        with self._database.write(durable=False) as connection:
            connection.execute(self._database.insert(vectors).on_conflict_do_nothing(), rows)
        self._queued.difference_update(keys)
        self.embedded += len(keys)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._advance(0)
        finally:
            self._pool.shutdown(cancel_futures=True)
