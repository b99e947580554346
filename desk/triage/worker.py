"""The desk's background work: triage, the outbox, overdue alerts and the mailbox.

The tickets table says what is unfinished, and triage lets one process at a time have a ticket. A queue
only decides who tries next, so one that loses or repeats an entry delays a ticket and harms nothing.
"""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from time import monotonic
from typing import TYPE_CHECKING, Protocol, Self

from desk.tickets.ticket import NoSuchTicket
from ingest.errors import DeskError

if TYPE_CHECKING:
    from desk.desk import Desk
    from desk.tickets.intake.imap import Mailbox
    from desk.tickets.store import TicketStore

SWEEP_SECONDS = 2.0
"""How often to look for tickets that nobody announced: another process stored them, or died over them."""
OUTBOX_SECONDS = 10.0
STOP_SECONDS = 10.0
"""How long to wait for the work in hand. What is cut off after that is resumed like any crash."""

log = logging.getLogger(__name__)


class Queue(Protocol):
    def announce(self, ticket_id: int) -> None:
        """Put a ticket ahead of the backlog. Returns at once, from any thread."""

    def serve(self, stop: Event) -> None:
        """Triage tickets until `stop` is set."""


class LocalQueue:
    """For SQLite: this process takes every unfinished ticket itself."""

    def __init__(self, store: TicketStore, triage: Callable[[int], None]) -> None:
        self._store, self._triage = store, triage
        self._announced: deque[int] = deque()
        self._wake = Event()

    def announce(self, ticket_id: int) -> None:
        self._announced.append(ticket_id)
        self._wake.set()

    def serve(self, stop: Event) -> None:
        backlog: deque[int] = deque()
        due = 0.0
        while not stop.is_set():
            self._wake.clear()
            if not backlog and monotonic() >= due:
                backlog.extend(self._store.unfinished())
                due = monotonic() + SWEEP_SECONDS
            if waiting := self._announced or backlog:
                self._triage(waiting.popleft())
            else:
                self._wake.wait(0.2)


class Worker:
    """Works in threads of its own for the length of a `with` block. Any number may share a database."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._triage = desk, desk.triage
        self._stop = Event()
        self._queue: Queue
        if desk.database.is_sqlite:
            self._queue = LocalQueue(desk.tickets, self._run)
        else:
            from desk.triage.queue import SharedQueue

            self._queue = SharedQueue(desk.tickets, self._run, SWEEP_SECONDS)
        chores: list[tuple[str, float, Callable[[], object]]] = [
            ("Triage", SWEEP_SECONDS, lambda: self._queue.serve(self._stop)),
            ("Delivery", OUTBOX_SECONDS, desk.outbox.tend),
        ]
        if desk.settings.imap_url:
            from desk.tickets.intake.imap import Mailbox

            mailbox = Mailbox(desk.settings.imap_url)
            chores.append(("Reading mail", desk.settings.imap_poll_seconds, lambda: self._collect(mailbox)))
        self._threads = [Thread(target=self._repeat, args=chore, name=chore[0], daemon=True) for chore in chores]

    def announce(self, ticket_id: int) -> None:
        """Have a stored ticket or follow-up triaged soon. Returns at once, from any thread."""
        self._queue.announce(ticket_id)

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        deadline = monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - monotonic(), 0))

    def _run(self, ticket_id: int) -> None:
        try:
            with suppress(NoSuchTicket):
                self._triage.run(ticket_id, wait=False)
        except Exception as error:
            _report(f"Triage of ticket {ticket_id}", error)
            # The cause is usually shared, such as a database that is down, so hurrying on would only fill the log.
            self._stop.wait(SWEEP_SECONDS)

    def _collect(self, mailbox: Mailbox) -> None:
        for ticket_id in mailbox.collect(self._desk.tickets, self._desk.settings.mail_from):
            self.announce(ticket_id)
            if self._stop.is_set():
                return

    def _repeat(self, name: str, seconds: float, chore: Callable[[], object]) -> None:
        reported = None
        while not self._stop.is_set():
            try:
                chore()
                reported = None
            except Exception as error:
                if repr(error) != reported:
                    _report(name, error)
                reported = repr(error)
            self._stop.wait(seconds)


def _report(what: str, error: Exception) -> None:
    log.error("%s failed and will be tried again: %s", what, error, exc_info=not isinstance(error, DeskError))
