"""The library's tables, and passages as rows."""

from collections.abc import Sequence
from dataclasses import fields
from hashlib import blake2b
from typing import Any

from sqlalchemy import JSON, Column, ForeignKey, Index, Integer, LargeBinary, String, Table, Text

from ingest.database import Moment, metadata
from ingest.passage import Passage

# One row. `identity` names this library's indexes, and `generation` takes a new value with every change.
library_state = Table(
    "library_state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("identity", String(32), nullable=False),
    Column("generation", String(32), nullable=False),
)

# `path` is an ingested folder's absolute path, or the bare name of a collection that has no files.
folders = Table(
    "folders",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", Text, nullable=False, unique=True),
    Column("changed_at", Moment, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("folder_id", ForeignKey("folders.id", ondelete="CASCADE"), nullable=False),
    Column("source", Text, nullable=False),
    Column("fingerprint", String(32), nullable=False),
    Column("package", Text),
    Column("aliases", JSON, nullable=False),
    Column("versions", JSON, nullable=False),
    Column("vocabulary", LargeBinary, nullable=False),
    Column("text", Text, nullable=False),
    Index(None, "folder_id", "source", unique=True),
    sqlite_autoincrement=True,
)

# An id is never reused and its text never changes, so comparing ids tells what an index lacks.
passages = Table(
    "passages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("document_id", ForeignKey("documents.id", ondelete="CASCADE"), nullable=False),
    Column("first_line", Integer, nullable=False),
    Column("last_line", Integer, nullable=False),
    Column("entry", Integer, nullable=False),
    Column("package", Text),
    Column("version", Text),
    Column("kind", String(16), nullable=False),
    Column("digest", String(32), nullable=False),
    Column("text", Text, nullable=False),
    Column("gist", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Index(None, "document_id", "entry"),
    Index(None, "package", "version"),
    sqlite_autoincrement=True,
)

# Keyed by the digest of the embedded text, so that a moved or repeated entry is embedded once.
vectors = Table(
    "vectors",
    metadata,
    Column("embedder", Text, primary_key=True),
    Column("digest", String(32), primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

VECTOR_TYPE = "<f4"

_NOT_DETAILS = {"source", "lines", "document", *passages.c.keys()}
_DETAILS = [field.name for field in fields(Passage) if field.name not in _NOT_DETAILS]


def digest(*parts: bytes) -> str:
    return blake2b(b"\0".join(parts), digest_size=16).hexdigest()


def passage_row(passage: Passage, document_id: int) -> dict[str, Any]:
    return {
        "document_id": document_id,
        "first_line": passage.lines[0],
        "last_line": passage.lines[1],
        "entry": passage.entry,
        "package": passage.package,
        "version": passage.version,
        "kind": passage.kind,
        "digest": digest(passage.gist.encode()),
        "text": passage.text,
        "gist": passage.gist,
        "details": {name: _listed(getattr(passage, name)) for name in _DETAILS},
    }


def row_passage(row: Sequence[Any]) -> Passage:
    """The passage in a row of every `passages` column followed by `documents.source`."""
    id_, document, first, last, entry, package, version, kind, _, text, gist, details, source = row
    more: dict[str, Any] = {name: tuple(value) if type(value) is list else value for name, value in details.items()}
    return Passage(
        source=source,
        lines=(first, last),
        text=text,
        gist=gist,
        package=package,
        version=version,
        kind=kind,
        entry=entry,
        id=id_,
        document=document,
        **more,
    )


def _listed(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value
