"""Stores tickets and their threads, and lists the queue."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, column, func, literal_column, select, table, text, update

from desk.tickets.claims import Claims
from desk.tickets.tables import POSTGRES_WORDS, messages, outbox, promotions, ticket_changes, tickets
from desk.tickets.ticket import (
    IN_QUEUE,
    MAX_ID,
    TICKET_FIELDS,
    Added,
    Filter,
    Message,
    NewMessage,
    NewTicket,
    NoSuchTicket,
    Ticket,
    requester_key,
    storable,
)
from ingest.database import Database, batches, now

QUEUE = Filter()
# Each severity and closed status has urgencies of its own, so that a filter reads only its part of the index.
RANKS = {"high": 1, "normal": 2, "low": 3}
NEEDS_NO_REPLY = 40
OUT_OF_QUEUE = {"waiting": 100, "answered": 101, "resolved": 102}
MAX_SEARCH_WORDS = 30
WORD = re.compile(r"[^\W_]+")

_TICKETS = select(*(tickets.c[name] for name in TICKET_FIELDS))
_BY_ID = _TICKETS.where(tickets.c.id == bindparam("ticket"))
_EXISTS = select(tickets.c.id).where(tickets.c.id == bindparam("ticket"))
_BY_KEY = _TICKETS.where(tickets.c.key == bindparam("key"))
_INSERT = tickets.insert().returning(tickets.c.id)
_UPDATE = update(tickets).where(tickets.c.id == bindparam("ticket"))
_INSERT_MESSAGE = messages.insert()
_PROMOTED_IN = select(promotions.c.ticket_id).where(promotions.c.category == bindparam("category")).limit(1)
_COUNT_CHANGE = text(
    "INSERT INTO ticket_changes (id, count) VALUES (1, 1) "
    "ON CONFLICT (id) DO UPDATE SET count = ticket_changes.count + 1"
)


def urgency(ticket: Ticket) -> int:
    """Lower is sooner: by severity, then escalations first. What needs no reply comes last."""
    if ticket.status in OUT_OF_QUEUE:
        return OUT_OF_QUEUE[ticket.status]
    rank = RANKS[ticket.severity or "normal"]
    if not ticket.needs_reply and (ticket.severity != "high" or ticket.turn > 1):
        return NEEDS_NO_REPLY + rank
    return 10 * rank + (ticket.route != "human")


def _urgencies(wanted: Filter) -> list[int]:
    """Every urgency that a match could have."""
    queued = set(wanted.statuses) & set(IN_QUEUE)
    ranks = [rank for name, rank in RANKS.items() if queued and wanted.severity in (None, name)]
    closed = [value for status, value in OUT_OF_QUEUE.items() if status in wanted.statuses]
    return [value for rank in ranks for value in (10 * rank, 10 * rank + 1, NEEDS_NO_REPLY + rank)] + closed


class Change:
    """One transaction on tickets. No other can run beside it, so what it reads stays true until it ends."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def get(self, ticket_id: int) -> Ticket:
        return _get(self.connection, ticket_id)

    def exists(self, ticket_id: int) -> bool:
        return bool(self.connection.scalar(_EXISTS, {"ticket": ticket_id}))

    def update(self, ticket: Ticket, **values: Any) -> Ticket:
        """Change fields of a ticket that this transaction read."""
        values["updated_at"] = now()
        changed = replace(ticket, **values)
        if changed.status not in IN_QUEUE or not changed.needs_reply:
            values |= {"unanswered_since": None, "closed_turn": changed.turn}
            changed = replace(ticket, **values)
            values["overdue_alerted"] = False
        self.connection.execute(_UPDATE, {"ticket": ticket.id, "urgency": urgency(changed), **values})
        return changed

    def append(self, ticket_id: int, message: NewMessage) -> None:
        """Add to the thread, and change nothing else."""
        self.connection.execute(_INSERT_MESSAGE, _message_row(ticket_id, message))
        if message.kind != "event":
            later = tickets.c.later_text + f"\n{message.text}"
            self.connection.execute(update(tickets).where(tickets.c.id == ticket_id).values(later_text=later))

    def log(self, ticket_id: int, by: str | None, event: str) -> None:
        self.append(ticket_id, NewMessage(event, "event", by))

    def reopen(self, ticket: Ticket, **values: Any) -> Ticket:
        """Put a ticket back in the queue, waiting for a reply."""
        waiting = {"needs_reply": True, "resolved_at": None, "unanswered_since": ticket.unanswered_since or now()}
        return self.update(ticket, **{"status": "open", "history": False} | waiting | values)

    def bounce(self, ticket: Ticket, message: NewMessage) -> Ticket:
        self.append(ticket.id, message)
        return self.reopen(ticket, route="human", reason="A reply did not reach the requester.")

    def add(self, new: NewTicket) -> Added:
        key = _digest(new.key)
        if key and (row := self.connection.execute(_BY_KEY, {"key": key}).first()):
            return Added(_ticket(row), created=False)
        created_at = new.created_at or now()
        needs_reply = not (new.history or new.automatic)
        copied = ("body", "subject", "requester", "requester_name", "external_id", "channel", "submitted_by")
        ticket = Ticket(
            id=0,
            created_at=created_at,
            updated_at=now(),
            history=new.history,
            automatic=new.automatic,
            status="resolved" if new.history else "new",
            closed_turn=int(new.history),
            needs_reply=needs_reply,
            unanswered_since=created_at if needs_reply else None,
            resolved_at=new.resolved_at if new.history else None,
            **{name: getattr(new, name) for name in copied},
        )
        values = {name: getattr(ticket, name) for name in TICKET_FIELDS if name != "id"} | {
            "key": key,
            "overdue_alerted": False,
            "urgency": urgency(ticket),
            "requester_key": requester_key(new.requester) if new.requester else None,
            "later_text": "\n".join(message.text for message in new.thread),
        }
        ticket_id = self.connection.execute(_INSERT, values).scalar_one()
        first = NewMessage(
            new.body, "requester", new.requester, None, new.message_id, new.raw, created_at, new.automatic
        )
        self.connection.execute(_INSERT_MESSAGE, [_message_row(ticket_id, each) for each in (first, *new.thread)])
        return Added(replace(ticket, id=ticket_id), created=True)


class TicketStore:
    """Safe to share between threads, and to open from many processes."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.claims = Claims(database)

    @contextmanager
    def change(self, *, durable: bool = True) -> Iterator[Change]:
        with self.database.write(durable=durable) as connection:
            # The counter's row lock makes writers take turns on PostgreSQL, as they do on SQLite.
            connection.execute(_COUNT_CHANGE)
            yield Change(connection)

    def add(self, new: NewTicket) -> Added:
        """Store a ticket for triage. Once this returns, no crash loses it."""
        return self.add_many([new])[0]

    def add_many(self, batch: Sequence[NewTicket]) -> list[Added]:
        """Store tickets in one transaction, in order."""
        with self.change() as change:
            return [change.add(new) for new in batch]

    def add_message(self, ticket_id: int, message: NewMessage, *, history: bool = False) -> Added:
        """Add to a thread. Unless it is `history`, a follow-up starts a new turn and a bounce reopens the ticket."""
        with self.change() as change:
            ticket = change.get(ticket_id)
            if message.key and change.connection.scalar(
                select(messages.c.id).where(messages.c.key == _digest(message.key))
            ):
                return Added(ticket, created=False)
            if message.kind == "bounce" and not history:
                return Added(change.bounce(ticket, message), created=True)
            change.append(ticket_id, message)
            if message.kind != "requester" or message.automatic or history:
                return Added(change.update(ticket), created=True)
            values = {"status": "new", "turn": ticket.turn + 1, "pending": True, "automatic": False}
            # The agent's draft was written before this message. A person's unsent draft is theirs to keep.
            if not (ticket.taken and ticket.status in ("drafted", "new")):
                values |= {"answer": None, "draft_version": ticket.draft_version + 1}
            return Added(change.reopen(ticket, **values), created=True)

    def get(self, ticket_id: int) -> Ticket:
        """Raises NoSuchTicket."""
        with self.database.read() as connection:
            return _get(connection, ticket_id)

    def many(self, ids: Sequence[int]) -> list[Ticket]:
        """In the order given, less any that were erased."""
        parts = batches([each for each in ids if 0 < each <= MAX_ID])
        found = {each.id: each for part in parts for each in self._all(_TICKETS.where(tickets.c.id.in_(part)))}
        return [found[ticket_id] for ticket_id in ids if ticket_id in found]

    def queue(self, wanted: Filter = QUEUE, *, limit: int = 50, offset: int = 0) -> list[Ticket]:
        """One page: most urgent and then oldest first, or newest first if only closed statuses are wanted."""
        return self._all(self._matching(_TICKETS, wanted).limit(min(limit, MAX_ID)).offset(min(offset, MAX_ID)))

    def each(self, wanted: Filter = QUEUE) -> Iterator[Ticket]:
        """Every match, in the queue's order, a few in memory at a time."""
        with self.database.read() as connection:
            ids = connection.scalars(self._matching(select(tickets.c.id), wanted)).all()
        for part in batches(ids, 200):
            yield from self.many(part)

    def count(self, wanted: Filter = QUEUE, *, up_to: int = 1000) -> int:
        """How many match. Stopping at `up_to` keeps the cost flat."""
        matches = self._matching(select(tickets.c.id), wanted).order_by(None).limit(up_to).subquery()
        with self.database.read() as connection:
            return connection.execute(select(func.count()).select_from(matches)).scalar_one()

    def marker(self) -> int:
        """A number that changes whenever any ticket does."""
        with self.database.read() as connection:
            return connection.scalar(select(ticket_changes.c["count"])) or 0

    def recent(self, requester: str, limit: int = 5) -> list[Ticket]:
        """A requester's own tickets, newest first."""
        theirs = _TICKETS.where(tickets.c.requester_key == requester_key(requester))
        return self._all(theirs.order_by(tickets.c.id.desc()).limit(limit))

    def unfinished(self, limit: int | None = None) -> list[int]:
        """The tickets that triage has yet to finish, oldest first."""
        query = select(tickets.c.id).where(tickets.c.pending).order_by(tickets.c.id).limit(limit)
        with self.database.read() as connection:
            return list(connection.scalars(query))

    def thread(self, ticket_id: int) -> list[Message]:
        """Oldest first, beginning with the ticket's own text. Notes and events are for staff only."""
        query = select(*(messages.c[each.name] for each in fields(Message))).where(messages.c.ticket_id == ticket_id)
        with self.database.read() as connection:
            return [Message(*row) for row in connection.execute(query.order_by(messages.c.id))]

    def original(self, ticket_id: int, message: int) -> bytes | None:
        """The bytes of a mail as it arrived, by its `Message.id`."""
        query = select(messages.c.raw).where(messages.c.ticket_id == ticket_id, messages.c.id == message)
        with self.database.read() as connection:
            raw: bytes | None = connection.scalar(query)
        return raw

    def by_message_id(self, message_ids: Sequence[str], requester: str | None = None) -> Ticket | None:
        """The ticket of the first of these Message-IDs that the desk has received or sent as a reply.

        Anyone can reuse a Message-ID, so give `requester` to look among their tickets only.
        """
        wanted = [storable(each) for each in message_ids[:200]]
        received = select(messages.c.message_id, messages.c.ticket_id).where(messages.c.message_id.in_(wanted))
        sent = select(outbox.c.message_id, outbox.c.ticket_id).where(
            outbox.c.message_id.in_(wanted), outbox.c.kind == "reply"
        )
        if requester is not None:
            theirs = tickets.c.requester_key == requester_key(requester)
            received, sent = received.join(tickets).where(theirs), sent.join(tickets).where(theirs)
        with self.database.read() as connection:
            known = {row.message_id: row.ticket_id for row in connection.execute(received.union_all(sent))}
            return next((_get(connection, known[each]) for each in wanted if each in known), None)

    def by_key(self, key: str) -> Ticket | None:
        """The ticket that has this key, or a message with it."""
        digest = _digest(key) or ""
        holder = select(messages.c.ticket_id).where(messages.c.key == digest).scalar_subquery()
        return next(iter(self._all(_TICKETS.where((tickets.c.key == digest) | (tickets.c.id == holder)))), None)

    def has_promoted(self, category: str) -> bool:
        """Whether staff have made knowledge of a reply to a ticket in this category."""
        with self.database.read() as connection:
            return bool(connection.scalar(_PROMOTED_IN, {"category": category}))

    def close(self) -> None:
        self.claims.close()

    def _all(self, query: Select[Any]) -> list[Ticket]:
        with self.database.read() as connection:
            return [_ticket(row) for row in connection.execute(query)]

    def _matching(self, query: Select[Any], wanted: Filter) -> Select[Any]:
        c = tickets.c
        if wanted.statuses:
            query = query.where(c.status.in_(wanted.statuses))
        for name in ("category", "severity", "route", "assignee", "submitted_by"):
            if (value := getattr(wanted, name)) is not None:
                query = query.where(c[name] == storable(value))
        if wanted.unassigned:
            query = query.where(c.assignee.is_(None))
        if wanted.requester is not None:
            query = query.where(c.requester_key == requester_key(wanted.requester))
        if wanted.duplicate_of is not None:
            query = query.where(c.duplicate_of == min(max(wanted.duplicate_of, 0), MAX_ID))
        if wanted.unanswered_before:
            query = query.where(c.unanswered_since < wanted.unanswered_before)
        if not wanted.search.strip():
            order = (c.urgency, c.created_at, c.id)
            if wanted.statuses and wanted.requester is None and wanted.duplicate_of is None:
                query = query.where(c.urgency.in_(_urgencies(wanted)))
            closed = wanted.statuses and set(wanted.statuses) <= set(OUT_OF_QUEUE)
            return query.order_by(*(each.desc() if closed else each for each in order))

        words = WORD.findall(wanted.search[:2000])[:MAX_SEARCH_WORDS]
        if not self.database.is_sqlite:
            asked = func.plainto_tsquery(literal_column("'simple'"), " ".join(words))
            return query.where(literal_column(POSTGRES_WORDS).op("@@")(asked)).order_by(c.id.desc())
        index = table("ticket_words", column("rowid"), column("ticket_words"))
        matches = index.c.ticket_words.match(" ".join(f'"{word}"' for word in words) or '""')
        return query.join(index, index.c.rowid == c.id).where(matches).order_by(index.c.rowid.desc())


def _get(connection: Connection, ticket_id: int) -> Ticket:
    if not (0 < ticket_id <= MAX_ID and (row := connection.execute(_BY_ID, {"ticket": ticket_id}).first())):
        raise NoSuchTicket(ticket_id)
    return _ticket(row)


def _ticket(row: Row[Any]) -> Ticket:
    return Ticket(*(tuple(value) if type(value) is list else value for value in row))  # type: ignore[arg-type]


def _digest(key: str | None) -> str | None:
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest() if key else None


def _message_row(ticket_id: int, message: NewMessage) -> dict[str, Any]:
    row = {name: getattr(message, name) for name in ("kind", "author", "message_id", "automatic", "text", "raw")}
    return row | {"ticket_id": ticket_id, "key": _digest(message.key), "created_at": message.created_at or now()}
