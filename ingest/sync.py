"""Makes the database match a folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from ingest import reading
from ingest.database import Database
from ingest.embedding import Embedder
from ingest.errors import DeskError
from ingest.folder import File, Skipped, walk
from ingest.passage import Document
from ingest.reading.config import load_config
from ingest.reading.formats import format_of
from ingest.storing import advance_generation, remove_documents, remove_unused_vectors, store_document
from ingest.tables import digest, documents, folders, passages
from ingest.terms import TERMS_VERSION
from ingest.vectors import VectorQueue

Progress = Callable[[int, int], None]

GROUP_BYTES = 64_000  # small files are embedded and committed together


@dataclass(frozen=True)
class IngestReport:
    """Counts of files; then `passages`, all that the library holds, and `embedded`, those embedded in this run."""

    added: int
    updated: int
    removed: int
    unchanged: int
    skipped: tuple[Skipped, ...]
    passages: int
    embedded: int


@dataclass(frozen=True)
class Read:
    file: File
    fingerprint: str
    text: str
    document: Document


class FolderSync:
    """One run. A file is replaced whole, after its vectors are stored, so a killed run leaves no file half done."""

    def __init__(self, database: Database, embedder: Embedder, root: Path, progress: Progress | None) -> None:
        self._database = database
        self._embedder = embedder
        self._root = root
        self._config = load_config(root)
        self._salt = f"{reading.READER_VERSION} {TERMS_VERSION} {self._config!r}".encode()
        self._progress = progress
        found = list(walk(root))
        self._files = [item for item in found if isinstance(item, File)]
        self._skipped = [item for item in found if isinstance(item, Skipped)]
        self._bytes = sum(file.size for file in self._files)
        self._done = 0.0
        self._changed: list[str] = []
        self._unchanged = 0
        query = select(*documents.c["source", "id", "fingerprint"]).join(folders).where(folders.c.path == str(root))
        with database.read() as connection:
            self._known = {row.source: row for row in connection.execute(query)}

    def run(self) -> IngestReport:
        with VectorQueue(self._database, self._embedder) as queue:
            group: list[Read] = []
            size = 0
            for file in self._files:
                if read := self._read(file):
                    group.append(read)
                    size += file.size
                else:
                    self._advance(file.size)
                if group and (size >= GROUP_BYTES or file is self._files[-1]):
                    gists = (passage.gist for read in group for passage in read.document.passages)
                    queue.add(gists, partial(self._advance, size))
                    queue.then(partial(self._store, group))
                    group, size = [], 0
        if not self._changed and not self._unchanged:
            raise DeskError(self._nothing_to_read())

        gone = self._gone()
        updated = sum(source in self._known for source in self._changed)
        if gone or updated:
            with self._database.write() as connection:
                advance_generation(connection)
                remove_documents(connection, gone)
                remove_unused_vectors(connection)
        with self._database.read() as connection:
            total = connection.execute(select(func.count()).select_from(passages)).scalar_one()
        skipped = tuple(sorted(self._skipped, key=lambda item: item.source))
        added = len(self._changed) - updated
        return IngestReport(added, updated, len(gone), self._unchanged, skipped, total, queue.embedded)

    def _read(self, file: File) -> Read | None:
        """The file's passages, or None if it is unchanged or has to be skipped."""
        try:
            format_of(file.source)
            data = file.read()
            fingerprint = digest(self._salt, data)
            if file.source in self._known and self._known[file.source].fingerprint == fingerprint:
                self._unchanged += 1
                return None
        except DeskError as error:
            self._skipped.append(Skipped(file.source, str(error)))
            return None
        self._embedder.prepare()  # outside the `try`: a missing model is no fault of this file's
        try:
            document = reading.read_document(file.source, data, self._config, self._embedder.fits)
            text = reading.document_text(file.source, data)
        except DeskError as error:
            self._skipped.append(Skipped(file.source, str(error)))
            return None
        self._changed.append(file.source)
        return Read(file, fingerprint, text, document)

    def _store(self, group: list[Read]) -> None:
        with self._database.write(durable=False) as connection:
            advance_generation(connection)
            for read in group:
                store_document(
                    connection, str(self._root), read.file.source, read.fingerprint, read.text, read.document
                )

    def _gone(self) -> list[int]:
        """Documents whose file is no longer there. A skipped file or folder keeps what it had."""
        present = {file.source for file in self._files} | {item.source for item in self._skipped}
        unread = tuple(item.source for item in self._skipped if item.source.endswith("/"))
        return [
            row.id for source, row in self._known.items() if source not in present and not source.startswith(unread)
        ]

    def _advance(self, size: int, share: float = 1) -> None:
        self._done += size * share
        if self._progress:
            self._progress(round(self._done), self._bytes)

    def _nothing_to_read(self) -> str:
        reasons = "".join(f"\n  {item.source or '.'}: {item.reason}" for item in self._skipped[:10])
        return (
            f"{self._root} has no document that can be read, so nothing was changed. Check the path, "
            f"or drop an ingested folder with `desk sources remove`.{reasons}"
        )
