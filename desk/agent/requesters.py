"""What the desk knows about a requester: a profile that staff write, and a memory of what they said they run."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, select, text

from desk.agent.tables import memories, profile_fields, turns
from desk.answers.records import Scope
from desk.tickets.ticket import MAX_NAME, checked, requester_key
from ingest.database import Database, Moment, now
from ingest.errors import UsageError

MAX_FIELD_NAME = 50
MAX_READ = 8000

RUNS = re.compile(
    r"\b(?:(?:we|i)(?: are| am|['’]re|['’]m)?(?: still| currently| now)? (?:run|use|have|on|at)|(?:runs|uses|is on)"
    r"|running|using|pinned|(?:stuck|still|currently|now) (?:on|at))\b",
    re.IGNORECASE,
)
DONE = re.compile(r"\b(?:upgraded|updated|bumped|moved|migrated|went|switched|took|after|since)\b", re.IGNORECASE)
MOVING = re.compile(r"\b(?:we|i)\b(?:\W+\w+){0,4}?\W+(?:upgrad|updat|mov|migrat|go|bump|tak)\w*", re.IGNORECASE)
SUPPOSED = re.compile(r"\b(?:if|will|would|should|can|could|want\w*|plan\w*|were|was|used to|not)\b|n['’]t", re.I)
OPENS_QUESTION = re.compile(r"\W*(?:is|are|was|were|do|does|did|has|have|what|which|when|why|how)\b", re.IGNORECASE)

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


def said_to_run(text: str, scopes: Iterable[Scope]) -> dict[str, str]:
    """The version of each package that a message says its writer runs: not one they ask about or plan to move to."""
    said = {}
    for scope in scopes:
        start, end = scope.from_version, scope.to_version or scope.running
        for version, sentence, clause in _mentions(text[:MAX_READ], {start, end}):
            if OPENS_QUESTION.match(clause) and not re.search(r"\b(?:we|i|our|my)\b", clause, re.IGNORECASE):
                continue
            has_moved = DONE.search(sentence) and not SUPPOSED.search(clause)
            runs = RUNS.search(clause) and not (SUPPOSED.search(clause) or MOVING.search(clause))
            if runs or (has_moved and version == end):
                said[scope.package] = version
            elif version == start != end and MOVING.search(sentence) and not has_moved:
                said.setdefault(scope.package, version)
    return said


def _mentions(text: str, versions: set[str | None]) -> Iterator[tuple[str, str, str]]:
    """Each mention of these versions in turn, with what its sentence and its clause say before it."""
    for mention in re.finditer(r"\d+(?:\.\d+)*(?P<suffix>[.-]?[a-z][\w.]*\w)?", text):
        version = mention[0] if mention[0] in versions else mention[0].removesuffix(mention["suffix"] or "")
        if version in versions:
            sentence = re.split(r"[.!?]\s|\n", text[max(mention.start() - 200, 0) : mention.start()])[-1]
            yield version, sentence, re.split(r"[,;:(]|\b(?:and|but|so)\b", sentence)[-1]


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
