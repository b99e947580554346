"""Erases a requester."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from sqlalchemy import delete, select, update

from desk.tickets.store import TicketStore
from desk.tickets.tables import promotions, tickets
from desk.tickets.ticket import PROMOTED, PROMOTED_SOURCE, requester_key
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from ingest.library import Library


def erase(store: TicketStore, requester: str, library: Callable[[], Library], forget: Callable[[str], object]) -> int:
    if not requester.strip():
        raise UsageError("Name the requester to erase, as their tickets show them.")
    theirs = tickets.c.requester_key == requester_key(requester)
    with store.database.read() as connection:
        promoted = connection.scalars(select(promotions.c.ticket_id).join(tickets).where(theirs)).all()
    # The tickets go last, so that an erasure that was cut short can be run again.
    for ticket_id in promoted:
        with suppress(DeskError):  # `desk sources` may have removed it already
            library().remove(PROMOTED, PROMOTED_SOURCE.format(ticket_id))
    forget(requester)
    with store.change() as change:
        connection = change.connection
        erased = set(connection.scalars(delete(tickets).where(theirs).returning(tickets.c.id)))
        later = select(*tickets.c["id", "similar"]).where(tickets.c.id > min(erased, default=0))
        for other, similar in connection.execute(later).all() if erased else ():
            if erased.intersection(similar):
                kept = [each for each in similar if each not in erased]
                connection.execute(update(tickets).where(tickets.c.id == other).values(similar=kept))
        if store.database.is_sqlite:
            # Until it is merged, the search index keeps the words of deleted rows.
            connection.exec_driver_sql("INSERT INTO ticket_words(ticket_words) VALUES ('optimize')")
    if store.database.is_sqlite:
        with store.database.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(erased)
