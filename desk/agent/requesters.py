"""What the desk knows about a requester: a profile that staff write, and a memory of what they said they run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, select, text

from desk.agent.tables import memories, profile_fields, turns
from desk.tickets.ticket import MAX_NAME, checked, requester_key
from ingest.database import Database, Moment, now
from ingest.errors import UsageError

MAX_FIELD_NAME = 50

_MEMORY = (
    select(memories.c.package, memories.c.version, memories.c.at)
    .where(memories.c.requester == bindparam("requester"))
    .order_by(memories.c.at.desc(), memories.c.package)
)
# Both databases read this alike, and it runs for most tickets: a built upsert would be compiled each time.
_REMEMBER = text(
    "INSERT INTO memories (requester, package, version, at) VALUES (:requester, :package, :version, :at) "
    "ON CONFLICT (requester, package) DO UPDATE SET version = excluded.version, at = excluded.at"
).bindparams(bindparam("at", type_=Moment))


@dataclass(frozen=True, slots=True)
class Remembered:
    package: str
    version: str
    at: datetime


def optional_key(requester: str | None) -> str | None:
    """Who a requester is. A blank one is nobody, so that strangers never share a memory."""
    return requester_key(checked(requester or "", "requester", MAX_NAME)) or None


def _key(requester: str) -> str:
    if key := optional_key(requester):
        return key
    raise UsageError("The requester is empty. Give their address or name.")


class Requesters:
    def __init__(self, database: Database) -> None:
        self.database = database

    def profile(self, requester: str) -> dict[str, str]:
        c = profile_fields.c
        with self.database.read() as connection:
            rows = connection.execute(select(c.name, c.value).where(c.requester == _key(requester)).order_by(c.name))
            return {row.name: row.value for row in rows}

    def set_profile(self, requester: str, fields: Mapping[str, str]) -> dict[str, str]:
        """Set these fields and keep the others. An empty value removes its field. Returns the whole profile."""
        key, c = _key(requester), profile_fields.c
        with self.database.write() as connection:
            for given, value in fields.items():
                name = checked(given.strip().lower(), "field's name", MAX_FIELD_NAME)
                if not name:
                    raise UsageError("A profile field has no name. Write it as NAME=VALUE.")
                connection.execute(profile_fields.delete().where(c.requester == key, c.name == name))
                if value := checked(value.strip(), f"field {name}", MAX_NAME):
                    connection.execute(profile_fields.insert().values(requester=key, name=name, value=value))
        return self.profile(key)

    def memory(self, requester: str, package: str | None = None) -> list[Remembered]:
        """Of one package or of all, the most recently mentioned first."""
        with self.database.read() as connection:
            rows = connection.execute(_MEMORY, {"requester": _key(requester)})
            return [Remembered(*row) for row in rows if package is None or row.package.lower() == package.lower()]

    def remember(self, connection: Connection, requester: str, versions: Mapping[str, str]) -> None:
        """Keep the versions that the requester said they run, in place of what they said before."""
        said = {"requester": requester, "at": now()}
        for package, version in versions.items():
            connection.execute(_REMEMBER, said | {"package": package, "version": version})

    def erase_memory(self, requester: str, package: str | None = None) -> int:
        """Forget one package, or all. Returns how many were forgotten."""
        packages = [each.package for each in self.memory(requester, package)]
        theirs = memories.delete().where(memories.c.requester == _key(requester), memories.c.package.in_(packages))
        with self.database.write() as connection:
            return connection.execute(theirs).rowcount

    def erase(self, requester: str) -> None:
        """Remove their profile, memory and conversations."""
        with self.database.write() as connection:
            for table in (profile_fields, memories, turns):
                connection.execute(table.delete().where(table.c.requester == _key(requester)))
