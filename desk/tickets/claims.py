"""One process at a time works on a ticket. A claim ends with its holder, so there is no lease to wait out."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from sqlalchemy import Engine, create_engine, text
from sqlalchemy.exc import OperationalError

from ingest.database import Database
from ingest.errors import DeskError
from ingest.locks import ProcessLock

# Tickets share lock files, which are never deleted: removing one that a waiter has open would admit two holders.
LOCK_FILES = 64

# Without keepalives, PostgreSQL would take hours to notice a machine that lost power.
_KEEPALIVE = (
    "set_config('tcp_keepalives_idle', '10', true), set_config('tcp_keepalives_interval', '5', true), "
    "set_config('tcp_keepalives_count', '3', true)"
)
_WAIT = text(f"SELECT true, {_KEEPALIVE}, pg_advisory_xact_lock(:work, :ticket)")
_TRY = text(f"SELECT pg_try_advisory_xact_lock(:work, :ticket), {_KEEPALIVE}")


class Work(IntEnum):
    """Whoever needs both claims takes them in this order."""

    TRIAGE = 1
    DELIVERY = 2


class Claims:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def hold(self, work: Work, ticket_id: int, *, wait: bool = True) -> Iterator[bool]:
        """Yields whether the claim was won, as it always is in the end when waiting."""
        if self._database.is_sqlite:
            with closing(ProcessLock(self._folder / f"{work.name.lower()}-{ticket_id % LOCK_FILES}")) as lock:
                yield lock.acquire() if wait else lock.acquire(0)
            return
        try:
            with self._engine.connect() as connection:
                yield bool(connection.scalar(_WAIT if wait else _TRY, {"work": int(work), "ticket": ticket_id % 2**31}))
        except OperationalError as error:
            raise DeskError("The connection to the database was lost. Run `desk doctor` to check it.") from error

    def close(self) -> None:
        if "_engine" in self.__dict__:
            self._engine.dispose()

    @cached_property
    def _folder(self) -> Path:
        folder = Path(f"{self._database.engine.url.database}-claims")
        folder.mkdir(exist_ok=True)
        return folder

    @cached_property
    def _engine(self) -> Engine:
        """A pool of its own, or many holders would leave no connection for the work itself."""
        url = self._database.engine.url
        return create_engine(url, connect_args={"connect_timeout": 10}, max_overflow=-1, pool_pre_ping=True)
