"""Connections to the database that holds everything: SQLite, or PostgreSQL for a team."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    Connection,
    DateTime,
    Dialect,
    MetaData,
    Select,
    Table,
    TypeDecorator,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError

from ingest.errors import DeskError, UsageError

T = TypeVar("T")

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

BUSY_SECONDS = 120
MAX_PARAMETERS = 5000


class Moment(TypeDecorator[datetime]):
    """A time stored as UTC, which comes back with its zone from both databases."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


def now() -> datetime:
    return datetime.now(UTC)


def batches(items: Sequence[T], size: int = MAX_PARAMETERS) -> Iterator[Sequence[T]]:
    """Slices of `items`, by default short enough for one `IN (...)`."""
    for start in range(0, len(items), size):
        yield items[start : start + size]


class Database:
    """Hands out connections. Safe to share between threads, and to open from many processes."""

    def __init__(self, url: str | URL) -> None:
        try:
            address = make_url(url)
        except (ArgumentError, ValueError) as error:
            raise UsageError("DESK_DATABASE_URL is not a URL. Write it as postgresql://USER@HOST/NAME.") from error
        backend = address.get_backend_name()
        if backend not in ("sqlite", "postgres", "postgresql"):
            raise UsageError(f"DESK_DATABASE_URL names {backend}. Use postgresql://, or unset it for SQLite.")
        self.is_sqlite = backend == "sqlite"
        if self.is_sqlite:
            options = {"timeout": BUSY_SECONDS, "isolation_level": None}
            self.engine = create_engine(address, connect_args=options, max_overflow=-1, hide_parameters=True)
            event.listen(self.engine, "connect", _configure_sqlite)
            return
        try:
            self.engine = create_engine(
                address.set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 10},
                max_overflow=20,
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError as error:
            raise DeskError("PostgreSQL needs an extra. In the desk's folder: pip install '.[postgres]'") from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection for queries. Each statement sees what was committed when it began."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except DatabaseError as error:
            # The bare class is what SQLite raises for a damaged file; its other subclasses are our own faults.
            if not isinstance(error, OperationalError) and type(error) is not DatabaseError:
                raise
            cause = str(error.orig).strip().splitlines()[0]
            raise DeskError(f"The database failed: {cause}. Run `desk doctor` to check it.") from error

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction. Writers take turns on SQLite; on PostgreSQL, lock the rows that you depend on.

        Every commit survives a killed process. A durable one also survives a power cut, at the cost
        of a disk flush, which results that can be computed again need not pay.
        """
        with self.read() as connection, connection.begin():
            if self.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def poll(self, query: Select[*tuple[Any, ...]]) -> tuple[Any, ...] | None:
        """The row of a constant query of plain values, which is run often to see whether anything has changed."""
        if self.is_sqlite:
            # The driver alone takes a third of the time. If it fails, the usual way says why.
            with suppress(sqlite3.Error), closing(self.engine.raw_connection()) as raw:
                return next(iter(raw.execute(_sql(query)).fetchall()), None)
        with self.read() as connection:
            return next(map(tuple, connection.execute(query).all()), None)

    def insert(self, table: Table) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        if self.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def close(self) -> None:
        self.engine.dispose()


@cache
def _sql(query: Select[*tuple[Any, ...]]) -> str:
    return str(query)


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")  # an erased requester's text must not linger in free pages
