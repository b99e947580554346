"""The tables of tickets. Whatever is about a ticket is deleted with it."""

from typing import Any

from sqlalchemy import (
    DDL,
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    event,
)

from ingest.database import Moment, metadata


def _ticket_id(**options: Any) -> Column[int]:
    return Column("ticket_id", ForeignKey("tickets.id", ondelete="CASCADE"), nullable=False, **options)


tickets = Table(
    "tickets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, unique=True),
    Column("status", Text, nullable=False),
    Column("urgency", Integer, nullable=False),  # the queue's order: see store.urgency
    Column("turn", Integer, nullable=False),
    Column("closed_turn", Integer, nullable=False),
    Column("pending", Boolean, nullable=False),
    Column("overdue_alerted", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False, index=True),
    Column("updated_at", Moment, nullable=False),
    Column("unanswered_since", Moment),
    Column("first_reply_at", Moment),
    Column("resolved_at", Moment),
    Column("external_id", Text),
    Column("requester", Text),
    Column("requester_key", Text),
    Column("requester_name", Text),
    Column("channel", Text, nullable=False),
    Column("submitted_by", Text),
    Column("history", Boolean, nullable=False),
    Column("automatic", Boolean, nullable=False),
    Column("category", Text),
    Column("severity", Text),
    Column("needs_human", Boolean),
    Column("needs_reply", Boolean, nullable=False),
    Column("duplicate_of", ForeignKey("tickets.id", ondelete="SET NULL"), index=True),
    Column("route", Text),
    Column("package", Text),
    Column("assignee", Text),
    Column("taken", Boolean, nullable=False),
    Column("draft_version", Integer, nullable=False),
    # Long values come last, so that SQLite filters on the others without reading them.
    Column("similar", JSON, nullable=False),
    Column("reason", Text),
    Column("declined", Text),
    Column("subject", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("later_text", Text, nullable=False),  # the rest of the thread, for search
    Column("answer", Text),
    Column("passages", JSON, nullable=False),
    # The queue's order, then what it is filtered by, so that a filter with few matches need not read the rows.
    Index(
        "ix_tickets_queue",
        *("urgency", "created_at", "id"),
        *("status", "route", "category", "severity", "assignee", "submitted_by", "unanswered_since"),
    ),
    Index("ix_tickets_assignee", "assignee", "urgency", "created_at", "id"),
    Index("ix_tickets_pending", "pending", "id"),
    Index("ix_tickets_requester", "requester_key", "id"),
    Index("ix_tickets_unanswered", "overdue_alerted", "unanswered_since"),
    sqlite_autoincrement=True,  # the number of an erased ticket is never given to another
)

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    _ticket_id(index=True),
    Column("key", Text, unique=True),
    Column("kind", Text, nullable=False),
    Column("author", Text),
    Column("message_id", Text, index=True),
    Column("automatic", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("text", Text, nullable=False),
    Column("raw", LargeBinary),
)

steps = Table(
    "steps",
    metadata,
    Column("id", Integer, primary_key=True),
    _ticket_id(),
    Column("turn", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("milliseconds", Float, nullable=False),
    Column("error", Text),
    Column("result", Text),  # JSON
    Index("ix_steps_ticket", "ticket_id", "turn"),
)

approvals = Table(
    "approvals",
    metadata,
    Column("id", Integer, primary_key=True),
    _ticket_id(),
    Column("draft_version", Integer, nullable=False),
    Column("approved_by", Text, nullable=False),
    Column("approved_at", Moment, nullable=False),
    Column("voided_at", Moment),
    Column("recipient", Text),
    Column("text", Text, nullable=False),
    UniqueConstraint("ticket_id", "draft_version"),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    _ticket_id(),
    Column("kind", Text, nullable=False),  # reply or alert
    Column("cause", Text, nullable=False),  # one message for each, however often it is asked for
    Column("approval_id", ForeignKey("approvals.id", ondelete="CASCADE"), index=True),
    Column("message_id", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False),  # pending, sent, failed or cancelled
    Column("attempts", Integer, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("due_at", Moment, nullable=False),
    Column("sent_at", Moment),
    Column("channel", Text),  # smtp or webhook
    Column("error", Text),
    Column("subject", Text, nullable=False),
    Column("text", Text, nullable=False),
    UniqueConstraint("ticket_id", "cause"),
    Index("ix_outbox_due", "state", "due_at"),
    sqlite_autoincrement=True,
)

promotions = Table(
    "promotions",
    metadata,
    _ticket_id(primary_key=True, autoincrement=False),
    Column("category", Text, index=True),
)

# One row, which every change to a ticket counts up first.
ticket_changes = Table(
    "ticket_changes",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("count", BigInteger, nullable=False),
)

_SEARCHED = ("subject", "requester", "requester_name", "external_id", "later_text", "body")
_COLUMNS = ", ".join(_SEARCHED)
_ADD = f"INSERT INTO ticket_words(rowid, {_COLUMNS}) VALUES (new.id, new.{', new.'.join(_SEARCHED)});"
_DROP = (
    f"INSERT INTO ticket_words(ticket_words, rowid, {_COLUMNS}) "
    f"VALUES ('delete', old.id, old.{', old.'.join(_SEARCHED)});"
)
_JOINED = " || ' ' || ".join(f"coalesce({name}, '')" for name in _SEARCHED)
# Punctuation splits words, as it does in SQLite, and the cut keeps a long log within a tsvector's limit.
POSTGRES_WORDS = f"to_tsvector('simple', regexp_replace(left({_JOINED}, 100000), '[[:punct:]]+', ' ', 'g'))"

SEARCH_DDL = {
    "sqlite": (
        f"CREATE VIRTUAL TABLE ticket_words USING fts5({_COLUMNS}, content=tickets, content_rowid=id, columnsize=0)",
        f"CREATE TRIGGER ticket_words_insert AFTER INSERT ON tickets BEGIN {_ADD} END",
        f"CREATE TRIGGER ticket_words_delete AFTER DELETE ON tickets BEGIN {_DROP} END",
        f"CREATE TRIGGER ticket_words_update AFTER UPDATE OF {_COLUMNS} ON tickets BEGIN {_DROP} {_ADD} END",
    ),
    "postgresql": (f"CREATE INDEX ticket_words ON tickets USING gin ({POSTGRES_WORDS})",),
}

for _dialect, _statements in SEARCH_DDL.items():
    for _statement in _statements:
        event.listen(tickets, "after_create", DDL(_statement).execute_if(dialect=_dialect))  # type: ignore[no-untyped-call]
