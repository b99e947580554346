"""Conversations: stored turn by turn, so that one continues after a restart."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import msgspec
from sqlalchemy import Connection, bindparam, func, select

from desk.agent.requesters import optional_key
from desk.agent.tables import turns
from desk.answers.records import Answer, Understanding, citation
from desk.tickets.ticket import MAX_ID, MAX_NAME, checked, storable
from ingest.database import Database, now
from ingest.errors import DeskError, UsageError

RECENT_TURNS = 20
"""How far back a new turn reads. Older turns stay stored, for export."""

MAX_IMPORT_BYTES = 50_000_000

_TURNS = select(turns).where(turns.c.conversation == bindparam("name"))
_RECENT = _TURNS.order_by(turns.c.id.desc()).limit(RECENT_TURNS)
_INSERT = turns.insert()


@dataclass(frozen=True, slots=True)
class Turn:
    """A question and its final answer. Provisional or rejected text is never part of one."""

    question: str
    answer: str
    answered: bool = True
    sources: tuple[str, ...] = ()
    understanding: Understanding = field(default_factory=Understanding)
    at: datetime = field(default_factory=now)

    @classmethod
    def of(cls, question: str, answer: Answer) -> "Turn":
        sources = tuple(map(citation, answer.cited))
        return cls(storable(question), answer.text, answer.answered, sources, answer.understanding)


@dataclass(frozen=True, slots=True)
class Conversation:
    """As JSON, this is the export format."""

    name: str
    turns: tuple[Turn, ...]
    requester: str | None = None


@dataclass(frozen=True, slots=True)
class Listed:
    name: str
    requester: str | None
    turns: int
    updated_at: datetime


class NoSuchConversation(DeskError):
    def __init__(self, name: str) -> None:
        super().__init__(f"There is no conversation {name!r}. `desk conversations list` lists them.")


class Conversations:
    """A conversation belongs to the requester who began it, or to none."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def resume(self, name: str, requester: str | None = None) -> Conversation:
        """The latest turns, or none if the name is new. With no requester given, the caller acts for its owner."""
        name, requester = _valid(name), optional_key(requester)
        with self.database.read() as connection:
            rows = connection.execute(_RECENT, {"name": name}).all()[::-1]
        owner = rows[0].requester if rows else requester
        if requester and requester != owner:
            raise UsageError(f"The conversation {name!r} is not this requester's. Use another name.")
        # Two requesters can begin under one name at the same moment; neither may then read the other.
        return Conversation(name, tuple(_turn(row) for row in rows if row.requester == owner), owner)

    def get(self, name: str) -> Conversation:
        """Every turn."""
        with self.database.read() as connection:
            rows = connection.execute(_TURNS.order_by(turns.c.id), {"name": _valid(name)}).all()
        if not rows:
            raise NoSuchConversation(name)
        owner = rows[0].requester
        return Conversation(rows[0].conversation, tuple(_turn(row) for row in rows if row.requester == owner), owner)

    def latest(self, requester: str | None = None, limit: int = 50) -> list[Listed]:
        """The most recently used first."""
        c = turns.c
        query = select(c.conversation, c.requester, func.count(), func.max(c.at)).group_by(c.conversation, c.requester)
        if key := optional_key(requester):
            query = query.where(c.requester == key)
        query = query.order_by(func.max(c.id).desc()).limit(min(limit, MAX_ID))
        with self.database.read() as connection:
            return [Listed(*row) for row in connection.execute(query)]

    def append(self, connection: Connection, conversation: Conversation) -> None:
        """Add these turns to whatever is stored under the name."""
        owner = {"conversation": conversation.name, "requester": conversation.requester}
        connection.execute(_INSERT, [owner | _row(turn) for turn in conversation.turns])

    def load(self, export: bytes, name: str | None = None) -> Conversation:
        """Store an exported conversation, under its own name or a new one. An existing one is never overwritten."""
        import json

        if len(export) > MAX_IMPORT_BYTES:
            raise UsageError(f"The file is over {MAX_IMPORT_BYTES // 10**6} MB. Import one conversation at a time.")
        try:
            given = msgspec.convert(json.loads(export), Conversation)
            msgspec.json.encode(given)  # refuses half a surrogate pair, which no database stores
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise UsageError(
                f"This is not a conversation: {error}. Give a file that `desk conversations export` wrote."
            ) from error
        if not given.turns:
            raise UsageError("The conversation has no turns, so there is nothing to import.")
        conversation = Conversation(_valid(name or given.name), given.turns, optional_key(given.requester))
        with self.database.write() as connection:
            if connection.execute(_RECENT, {"name": conversation.name}).first():
                raise DeskError(f"A conversation {conversation.name!r} exists. Import this one with --name NEW.")
            self.append(connection, conversation)
        return conversation

    def delete(self, name: str) -> bool:
        """Whether there was one to delete."""
        with self.database.write() as connection:
            return bool(connection.execute(turns.delete().where(turns.c.conversation == _valid(name))).rowcount)


def _valid(name: str) -> str:
    if not name.strip():
        raise UsageError("The conversation's name is empty. Give it one, such as `my-upgrade`.")
    return checked(name.strip(), "conversation's name", MAX_NAME)


def _turn(row: object) -> Turn:
    return msgspec.convert(row, Turn, from_attributes=True)


def _row(turn: Turn) -> dict[str, object]:
    return {
        "question": storable(turn.question),
        "answer": storable(turn.answer),
        "answered": turn.answered,
        "sources": turn.sources,
        "understanding": msgspec.to_builtins(turn.understanding),
        "at": turn.at if turn.at.tzinfo else turn.at.replace(tzinfo=UTC),
    }
