"""Backup, restore, and the move to PostgreSQL: each copies every table from one database to another.

A backup is an SQLite file in the desk's own format, whichever database it was taken from.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from desk.schema import all_tables, migrate, sqlite_url, stored_revision
from desk.tickets.tables import tickets
from desk.web.tables import tokens
from ingest.database import Database, now
from ingest.errors import DeskError
from ingest.storing import new_token
from ingest.tables import documents, library_state

ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class Copied:
    tickets: int
    documents: int
    replaced: str | None = None
    """The backup of what a restore replaced, if the desk had anything."""

    def __str__(self) -> str:
        return f"{self.tickets:,} tickets and {self.documents:,} documents"


def back_up(database: Database, file: Path) -> Copied:
    """Write the desk as it is at one moment. Others go on reading and writing meanwhile."""
    if file.exists():
        raise DeskError(f"{file} exists already. Give the backup a new file name.")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".desk-backup-") as folder:
            draft = Path(folder, "backup.db")
            draft.touch(mode=0o600)
            with closing(Database(sqlite_url(draft))) as target:
                migrate(target)
                with _snapshot(database) as source, target.write() as connection:
                    copied = _replace(source, connection)
            draft.rename(file)
    except OSError as error:
        raise DeskError(f"Cannot write {file}: {error.strerror}. Choose a folder that you can write.") from error
    return copied


def restore(database: Database, file: Path, home: Path) -> Copied:
    """Replace the desk with a backup, in one transaction. What it replaces is first backed up in `home`."""
    with _opened_backup(file, home) as backup, backup.read() as source, _alone(database) as target:
        replaced = None if _is_empty(target) else home / f"before-restore-{now():%Y%m%d-%H%M%S-%f}.db"
        if replaced:
            back_up(database, replaced)
        revoked = target.execute(select(tokens).where(tokens.c.revoked_at.is_not(None))).all()
        copied = _replace(source, target)
        for token in revoked:  # going back in time must not let a revoked token in again
            target.execute(update(tokens).where(tokens.c.digest == token.digest).values(revoked_at=token.revoked_at))
    return Copied(copied.tickets, copied.documents, str(replaced) if replaced else None)


def move(embedded: Database, shared: Database) -> Copied:
    """Copy a desk, vectors included, into a database that holds none yet."""
    with _snapshot(embedded) as source, _alone(shared) as target:
        if not _is_empty(target):
            raise DeskError(
                "That database already holds a desk, and nothing was changed. Give an empty one, "
                "or replace its contents with `desk backup` here and `desk restore` there."
            )
        return _replace(source, target)


def _replace(source: Connection, target: Connection) -> Copied:
    tables = all_tables().sorted_tables
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        # In key order, so that a duplicate comes after the ticket that it points to.
        rows = source.execute(select(table).order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_ONCE))
        for some in rows.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in some])
        _advance_ids(target, table)
    # Running processes, and every index, tell by this that the rows are not the ones they knew.
    target.execute(delete(library_state))
    target.execute(insert(library_state).values(id=1, identity=new_token(), generation=new_token()))
    return Copied(_count(target, tickets), _count(target, documents))


def _advance_ids(target: Connection, table: Table) -> None:
    """PostgreSQL does not notice ids that were inserted. The sequence only ever goes up, as SQLite's does."""
    column = table.autoincrement_column
    if target.dialect.name == "postgresql" and column is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        target.execute(
            select(func.setval(sequence, func.greatest(func.max(column), func.pg_sequence_last_value(sequence))))
        )


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _is_empty(connection: Connection) -> bool:
    return not any(connection.execute(select(table).limit(1)).first() for table in all_tables().sorted_tables)


@contextmanager
def _snapshot(database: Database) -> Iterator[Connection]:
    with database.read() as connection:
        connection.exec_driver_sql("BEGIN" if database.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield connection


@contextmanager
def _alone(database: Database) -> Iterator[Connection]:
    """A transaction during which others can read, and wait to write."""
    with database.write() as connection:
        if not database.is_sqlite:
            quote = connection.dialect.identifier_preparer.quote
            connection.exec_driver_sql(f"LOCK {', '.join(map(quote, all_tables().tables))} IN EXCLUSIVE MODE")
        yield connection


@contextmanager
def _opened_backup(file: Path, home: Path) -> Iterator[Database]:
    """A copy of the backup in today's format. The file itself is never changed."""
    with tempfile.TemporaryDirectory(dir=home, prefix="restoring-") as folder:
        try:
            copy = shutil.copyfile(file, Path(folder, "backup.db"))
        except OSError as error:
            raise DeskError(f"Cannot read {file}: {error.strerror}. Nothing was changed.") from error
        with closing(Database(sqlite_url(copy))) as backup:
            try:
                with backup.read() as connection:
                    whole = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
                whole = whole and stored_revision(backup) is not None
            except DeskError:
                whole = False
            if not whole:
                raise DeskError(f"{file} is damaged, or is not a file that `desk backup` wrote. Nothing was changed.")
            migrate(backup)
            yield backup
