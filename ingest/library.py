"""The library: every ingested document, in the database and in the index."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import delete, func, select

from ingest.database import Database, batches
from ingest.embedding import Embedder
from ingest.errors import DeskError
from ingest.index import Index, Point
from ingest.locks import ProcessLock
from ingest.storing import advance_generation, remove_unused_vectors, store_document
from ingest.tables import VECTOR_TYPE, digest, documents, folders, library_state, passages, row_passage, vectors
from ingest.terms import TERMS_VERSION, passage_terms

if TYPE_CHECKING:
    from ingest.sync import IngestReport, Progress

INDEX_BATCH = 256
STATE = select(library_state.c.identity, library_state.c.generation)
PASSAGE_COUNT = select(func.count()).where(passages.c.document_id == documents.c.id).scalar_subquery().label("passages")
INFO = select(documents.c.id, folders.c.path, documents.c.source, documents.c.package, PASSAGE_COUNT).join(folders)


@dataclass(frozen=True)
class PackageSpan:
    """A package, with its other names and its releases from oldest to newest."""

    name: str
    aliases: tuple[str, ...]
    versions: tuple[str, ...]


@dataclass(frozen=True)
class Source:
    """An ingested folder, or a collection of documents that have no files."""

    path: str
    files: int
    passages: int
    changed_at: datetime
    packages: tuple[PackageSpan, ...]

    @property
    def is_folder(self) -> bool:
        return Path(self.path).is_absolute()


@dataclass(frozen=True)
class DocumentInfo:
    id: int
    folder: str
    source: str
    package: str | None
    passages: int


class Library:
    """The database is the truth. The index catches up with it whenever it is asked for."""

    def __init__(
        self, database: Database, embedder: Embedder, home: Path, qdrant_url: str | None, qdrant_api_key: str | None
    ) -> None:
        self.database = database
        self.embedder = embedder
        self.home = home
        self._server = (qdrant_url, qdrant_api_key) if qdrant_url else None
        self._indexes: dict[str, Index] = {}
        self._mutex = threading.RLock()

    def ingest(self, folder: Path, progress: Progress | None = None) -> IngestReport:
        from ingest.sync import FolderSync

        root = folder.expanduser().resolve()
        if not root.is_dir():
            problem = "is a file: give the folder that holds it" if root.exists() else "does not exist: check the path"
            raise DeskError(f"{folder} {problem}. Nothing was changed.")
        with self._changing():
            report = FolderSync(self.database, self.embedder, root, progress).run()
            _, embedded = self._catch_up()
        return replace(report, embedded=report.embedded + embedded)

    def put(self, collection: str, source: str, markdown: str) -> None:
        """Add or replace a document that has no file. `collection` is a bare name, listed among the sources."""
        from ingest.reading import read_document
        from ingest.reading.config import FolderConfig
        from ingest.vectors import VectorQueue

        data = markdown.encode()
        document = read_document(source, data, FolderConfig(name=collection), self.embedder.fits)
        with VectorQueue(self.database, self.embedder) as queue:
            queue.add(passage.gist for passage in document.passages)
        with self.database.write() as connection:
            advance_generation(connection)
            store_document(connection, collection, source, digest(data), markdown, document)

    def remove(self, name: str, source: str | None = None) -> int:
        """Forget a folder or collection, or one document of it, and return how many documents went."""
        with self._changing(), self.database.write() as connection:
            advance_generation(connection)
            ids = {row.path: row.id for row in connection.execute(select(folders))}
            folder_id = ids.get(name) or ids.get(str(Path(name).expanduser().resolve()))
            if folder_id is None:
                raise DeskError(f"{name} has not been ingested. `desk sources` lists what has.")
            doomed = delete(documents).where(documents.c.folder_id == folder_id)
            removed = connection.execute(doomed.where(documents.c.source == source) if source else doomed).rowcount
            if source and not removed:
                raise DeskError(f"{name} has no document {source}. Give its path as a citation shows it.")
            connection.execute(delete(folders).where(folders.c.id.not_in(select(documents.c.folder_id))))
            remove_unused_vectors(connection)
        return removed

    def sources(self) -> list[Source]:
        from ingest.versions import version_key

        query = select(*documents.c["package", "aliases", "versions"], PASSAGE_COUNT)
        found = []
        with self.database.read() as connection:
            for folder in connection.execute(select(folders).order_by(folders.c.path)).all():
                rows = connection.execute(query.where(documents.c.folder_id == folder.id)).all()
                names: dict[str, tuple[set[str], set[str]]] = {}
                for row in rows:
                    if row.package:
                        aliases, versions = names.setdefault(row.package, (set(), set()))
                        aliases.update(row.aliases)
                        versions.update(row.versions)
                spans = tuple(
                    PackageSpan(name, tuple(sorted(aliases - {name})), tuple(sorted(versions, key=version_key)))
                    for name, (aliases, versions) in sorted(names.items())
                )
                found.append(
                    Source(folder.path, len(rows), sum(row.passages for row in rows), folder.changed_at, spans)
                )
        return found

    def documents(self, path: str, limit: int, offset: int = 0) -> list[DocumentInfo]:
        """A page of one source's documents, by name."""
        query = INFO.where(folders.c.path == path).order_by(documents.c.source).limit(limit).offset(offset)
        with self.database.read() as connection:
            return [DocumentInfo(*row) for row in connection.execute(query)]

    def document(self, document_id: int) -> DocumentInfo | None:
        with self.database.read() as connection:
            row = connection.execute(INFO.where(documents.c.id == document_id)).first()
        return DocumentInfo(*row) if row else None

    def text(self, document_id: int) -> str | None:
        """The text that a document's line numbers refer to, or None if the document is gone."""
        with self.database.read() as connection:
            text: str | None = connection.scalar(select(documents.c.text).where(documents.c.id == document_id))
        return text

    def generation(self) -> str:
        """A value that changes whenever the library does."""
        return self._state()[1]

    def index(self) -> Index:
        """The index, up to date. After a change of embedder, the first call embeds every passage again."""
        return self._catch_up()[0]

    def rebuild(self, *, embed: bool = False) -> int:
        """Build the index afresh from the database, and return how many passages had to be embedded."""
        with self._changing():
            if embed:
                with self.database.write() as connection:
                    connection.execute(delete(vectors))
            self._open_index(self._state()[0]).clear()
            return self._catch_up()[1]

    def close(self) -> None:
        with self._mutex:
            while self._indexes:
                self._indexes.popitem()[1].close()

    def _changing(self) -> ProcessLock:
        return ProcessLock(self.home / "ingest.lock")

    def _state(self) -> tuple[str, str]:
        identity, generation = self.database.poll(STATE) or ("", "")
        return identity, generation

    def _open_index(self, identity: str) -> Index:
        with self._mutex:
            if identity not in self._indexes:
                name = "desk-" + digest(f"{identity} {self.embedder.name} {TERMS_VERSION}".encode())[:16]
                if self._server:
                    from ingest.index.server import ServerIndex, connect

                    self._indexes[identity] = ServerIndex(connect(*self._server), name)
                else:
                    from ingest.index.edge import EdgeIndex

                    self._indexes[identity] = EdgeIndex(self.home / "index" / name)
            return self._indexes[identity]

    def _catch_up(self) -> tuple[Index, int]:
        """The index once it matches the database, and how many passages that had to embed."""
        embedded = 0
        while True:
            identity, generation = self._state()
            index = self._open_index(identity)
            if index.reflects(generation):
                return index, embedded
            with index.updating():
                # The index is read first: whatever it then has beyond the database was really deleted.
                indexed = index.ids()
                with self.database.read() as connection:
                    stored = set(connection.scalars(select(passages.c.id)))
                index.remove(indexed - stored)
                if all(self._index_passages(index, ids) for ids in batches(sorted(stored - indexed), INDEX_BATCH)):
                    index.mark(generation)
                    return index, embedded
            embedded += self._embed_missing()

    def _index_passages(self, index: Index, ids: Sequence[int]) -> bool:
        """Add passages to the index, unless one of them has no vector yet."""
        import numpy as np

        own_vector = (vectors.c.digest == passages.c.digest) & (vectors.c.embedder == self.embedder.name)
        query = select(passages, documents.c.source, vectors.c.vector).join_from(passages, documents)
        with self.database.read() as connection:
            rows = connection.execute(query.outerjoin(vectors, own_vector).where(passages.c.id.in_(ids))).all()
        if any(row.vector is None for row in rows):
            return False
        found = [(row_passage(row[:-1]), np.frombuffer(row.vector, VECTOR_TYPE)) for row in rows]
        if found:
            index.add([Point(p.id, vector, passage_terms(p), p.package, p.version) for p, vector in found])
        return True

    def _embed_missing(self) -> int:
        from ingest.vectors import VectorQueue

        with self.database.read() as connection:
            ids = connection.scalars(select(passages.c.id)).all()
        with VectorQueue(self.database, self.embedder) as queue:
            for some in batches(ids):
                with self.database.read() as connection:
                    gists = connection.scalars(select(passages.c.gist).where(passages.c.id.in_(some))).all()
                queue.add(gists)
        return queue.embedded
