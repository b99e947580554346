"""Writes documents to the database. Each call is part of the caller's transaction."""

import os
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from ingest.database import batches, now
from ingest.passage import Document
from ingest.tables import documents, folders, library_state, passage_row, passages, vectors
from ingest.terms import vocabulary

CONTENT = ("text", "digest", "package", "version", "kind")
PLACE = ("first_line", "last_line", "entry", "details")


def new_token() -> str:
    return os.urandom(16).hex()


def advance_generation(connection: Connection) -> None:
    """Record that the library changes. Do it first: on PostgreSQL this row's lock makes writers take turns."""
    if not connection.execute(update(library_state).values(generation=new_token())).rowcount:
        connection.execute(insert(library_state).values(id=1, identity=new_token(), generation=new_token()))


def store_document(
    connection: Connection, folder: str, source: str, fingerprint: str, text: str, document: Document
) -> None:
    """Add or replace a document. Passages that only moved keep their ids, and so their place in the index."""
    folder_id = connection.scalar(
        update(folders).where(folders.c.path == folder).values(changed_at=now()).returning(folders.c.id)
    ) or connection.scalar(insert(folders).values(path=folder, changed_at=now()).returning(folders.c.id))
    values = {
        "fingerprint": fingerprint,
        "package": document.package,
        "aliases": document.aliases,
        "versions": document.versions,
        "vocabulary": vocabulary(document.passages),
        "text": text.replace("\0", ""),
    }
    same = (documents.c.folder_id == folder_id) & (documents.c.source == source)
    document_id = (
        connection.scalar(update(documents).where(same).values(values).returning(documents.c.id))
        or connection.execute(
            insert(documents).values(folder_id=folder_id, source=source, **values).returning(documents.c.id)
        ).scalar_one()
    )

    stored: defaultdict[int, deque[tuple[int, list[Any]]]] = defaultdict(deque)
    columns = select(*passages.c["id", *CONTENT, *PLACE]).where(passages.c.document_id == document_id)
    for old in connection.execute(columns.order_by(passages.c.first_line)).mappings():
        stored[_content(old)].append((old["id"], [old[name] for name in PLACE]))
    for some in batches(document.passages):
        new, moved = [], []
        for row in (passage_row(passage, document_id) for passage in some):
            if not (matches := stored.get(_content(row))):
                new.append(row)
                continue
            passage_id, place = matches.popleft()
            if place != [row[name] for name in PLACE]:
                moved.append({"moved": passage_id} | {name: row[name] for name in PLACE})
        if new:
            connection.execute(insert(passages), new)
        if moved:
            connection.execute(update(passages).where(passages.c.id == bindparam("moved")), moved)
    for ids in batches([passage_id for matches in stored.values() for passage_id, _ in matches]):
        connection.execute(delete(passages).where(passages.c.id.in_(ids)))


def remove_documents(connection: Connection, ids: Sequence[int]) -> None:
    for some in batches(ids):
        connection.execute(delete(documents).where(documents.c.id.in_(some)))


def remove_unused_vectors(connection: Connection) -> None:
    unused = select(vectors.c.digest).except_(select(passages.c.digest))
    connection.execute(delete(vectors).where(vectors.c.digest.in_(unused)))


def _content(row: Mapping[Any, Any]) -> int:
    """A hash in place of the text itself, which halves the memory that a very large file needs."""
    return hash(tuple(row[name] for name in CONTENT))
