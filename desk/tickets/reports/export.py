"""Writes tickets out as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import msgspec
from sqlalchemy import select

from desk.tickets.store import TicketStore
from desk.tickets.tables import tickets
from desk.tickets.ticket import requester_key
from ingest.database import batches

CSV_COLUMNS = (
    "id", "external_id", "created_at", "status", "requester", "requester_name", "subject", "body", "channel",
    "category", "severity", "needs_human", "route", "reason", "package", "duplicate_of", "assignee", "answer",
    "first_reply_at", "resolved_at",
)  # fmt: skip

MARK = r"[-=+@\uff0d\uff1d\uff0b\uff20]"
# Where the list separator is a semicolon, a spreadsheet ignores our quotes and starts a cell after each
# semicolon, tab and line break. There a mark counts when a call or a link follows it, so most lists stay as they are.
FORMULA = re.compile(rf'\A(?=[\t\r]|\s*{MARK})|(?<=[;\t\r\n])(?=[ "]*{MARK}[^;\t\r\n(|!]*[(|!])')


def ticket_ids(store: TicketStore, requester: str | None = None) -> Sequence[int]:
    """Every ticket, or one requester's, in the order that they were stored."""
    theirs = [] if requester is None else [tickets.c.requester_key == requester_key(requester)]
    with store.database.read() as connection:
        return connection.scalars(select(tickets.c.id).where(*theirs).order_by(tickets.c.id)).all()


def csv_lines(store: TicketStore, ids: Sequence[int]) -> Iterator[str]:
    """A header, then a row a ticket, in which no cell is a formula."""
    # `writerow` returns what `write` does, so with `str` as `write` it returns the line.
    writer = csv.writer(SimpleNamespace(write=str))
    yield writer.writerow(CSV_COLUMNS)
    for record in _records(store, ids):
        yield writer.writerow(_cell(record[name]) for name in CSV_COLUMNS)


def json_lines(store: TicketStore, ids: Sequence[int]) -> Iterator[str]:
    """Each ticket unaltered, with its whole thread."""
    for record in _records(store, ids):
        yield json.dumps(record | {"thread": msgspec.to_builtins(store.thread(record["id"]))}) + "\n"


def _records(store: TicketStore, ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    return (ticket.as_json() for part in batches(ids, 200) for ticket in store.many(part))


def _cell(value: Any) -> Any:
    return FORMULA.sub("'", value) if isinstance(value, str) else value
