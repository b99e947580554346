"""One turn of one ticket on its way through the graph, with the results of the steps so far."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self, get_type_hints

import msgspec
from sqlalchemy import Connection, bindparam, select
from sqlalchemy.exc import IntegrityError

from desk.answers.records import ModelCall
from desk.settings import Settings
from desk.tickets.outbox import Outbox
from desk.tickets.store import TicketStore
from desk.tickets.tables import steps
from desk.tickets.ticket import NoSuchTicket, Route, Ticket, storable
from desk.triage.judging.records import Classification, Duplicates, Severity
from ingest.database import now
from ingest.errors import DeskError

if TYPE_CHECKING:
    from desk.agent.assistant import Assistant
    from desk.triage.judge import Judge

START = "ticket"
# These look at what is true now, so a stored result says nothing about the next run.
ALWAYS_RUN = (START, "approval", "deliver")
# These change nothing and the next write is close, so their results wait for it, unless a chat model was called.
STORED_WITH_NEXT = ("severity", "route", "advise", "escalate", "file", "draft", "approval")

_INSERT = steps.insert()
_STORED = (
    select(*steps.c["name", "error", "result"])
    .where(steps.c.ticket_id == bindparam("ticket"), steps.c.turn == bindparam("turn"))
    .order_by(steps.c.id)
)


@dataclass(frozen=True)
class Parts:
    """What steps work with. The judge and the assistant are costly to load, and delivery needs neither."""

    settings: Settings
    store: TicketStore
    outbox: Outbox
    judge: Callable[[], Judge]
    assistant: Callable[[], Assistant]


@dataclass(frozen=True, slots=True)
class Remark:
    reason: str


@dataclass(frozen=True, slots=True)
class Classified(Classification):
    model_calls: tuple[ModelCall, ...] = ()


@dataclass(frozen=True, slots=True)
class Decision:
    """A route and why. The steps that ask the documents add what came of asking."""

    route: Route
    reason: str
    reply: str | None = None
    """The answer with its sources, for a customer."""
    declined: str | None = None
    package: str | None = None
    understood: str | None = None
    notice: str | None = None
    passages: tuple[dict[str, Any], ...] = ()
    model_calls: tuple[ModelCall, ...] = ()


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    reason: str


@dataclass(frozen=True, slots=True)
class Consent:
    approved_by: tuple[str, ...]
    reason: str


class Job:
    """The one message that passes along every edge. Each step adds its own result and changes no other."""

    def __init__(self, parts: Parts, ticket: Ticket, *, delivering: bool = False) -> None:
        self.parts = parts
        self.ticket = ticket
        self.delivering = delivering
        self.results: dict[str, Any] = {}
        self.fruitless = 0
        """Runs that have started, and died or failed, since a step last finished."""
        self.error: str | None = None
        self.failed = False
        self._stored: dict[str, str] = {}
        self._unwritten: list[dict[str, Any]] = []
        with parts.store.database.read() as connection:
            for name, error, result in connection.execute(_STORED, {"ticket": ticket.id, "turn": ticket.turn}):
                if name == START:
                    self.fruitless += 1
                elif error:
                    self.error = f"{name}: {error}"
                elif name not in ALWAYS_RUN:
                    self._stored[name] = result
                    self.fruitless, self.error = 1, None

    def __deepcopy__(self, memo: object) -> Self:
        """The framework copies each message for its event log, which we do not read."""
        return self

    @property
    def classification(self) -> Classified:
        return self.results["classify"]  # type: ignore[no-any-return]

    @property
    def duplicates(self) -> Duplicates:
        return self.results["duplicates"]  # type: ignore[no-any-return]

    @property
    def severity(self) -> Severity:
        return self.results["severity"]  # type: ignore[no-any-return]

    @property
    def decision(self) -> Decision:
        """The branch has the last word: it may send the ticket another way than `route` chose."""
        return next(self.results[name] for name in ("advise", "escalate", "file", "route") if name in self.results)  # type: ignore[no-any-return]

    @property
    def answered(self) -> bool:
        return self.decision.reply is not None

    @property
    def question(self) -> Ticket:
        """The ticket, with all that the requester has written since they were last answered as its text."""
        return self._conversation[0]

    @property
    def earlier(self) -> list[tuple[str, str]]:
        """What the requester wrote before that, each with the reply that it got."""
        return self._conversation[1]

    def restore(self, work: Callable[[Job], Any]) -> bool:
        """Take up the result that an earlier run of this step stored, if there is one."""
        if (stored := self._stored.get(work.__name__)) is not None:
            self.results[work.__name__] = msgspec.json.decode(stored, type=_result_type(work))
        return stored is not None

    @contextmanager
    def performing(self, name: str) -> Iterator[Callable[[object], None]]:
        """Time a step, and store its result, which it gives to the yielded function, or else its error."""
        row = {"ticket_id": self.ticket.id, "turn": self.ticket.turn, "name": name, "started_at": now()}
        began = time.perf_counter()

        def record(result: str | None, error: str | None) -> None:
            took = round((time.perf_counter() - began) * 1000, 3)
            self._unwritten.append(row | {"milliseconds": took, "result": result, "error": error})

        try:
            yield lambda result: self.results.__setitem__(name, result)
            record(msgspec.json.encode(self.results[name]).decode(), None)
        except Exception as error:
            record(None, describe(error))
            self.save()
            self.failed = True
            raise
        is_due = name not in STORED_WITH_NEXT or bool(getattr(self.results[name], "model_calls", ()))
        if is_due and not self.delivering:
            self.save()

    def save(self, connection: Connection | None = None) -> None:
        rows, self._unwritten = self._unwritten, []
        if not rows:
            return
        try:
            if connection:
                connection.execute(_INSERT, rows)
                return
            with self.parts.store.database.write(durable=False) as own:
                own.execute(_INSERT, rows)
        except IntegrityError as error:
            raise NoSuchTicket(self.ticket.id) from error

    @cached_property
    def _conversation(self) -> tuple[Ticket, list[tuple[str, str]]]:
        ticket = self.ticket
        if ticket.turn == 1:
            return ticket, []
        thread = [each for each in self.parts.store.thread(ticket.id) if each.kind in ("requester", "reply")]
        written = [each for each in thread if each.kind == "requester" and not each.automatic]
        unanswered = written[-max(ticket.turn - ticket.closed_turn, 1) :] if ticket.closed_turn else written
        earlier: list[tuple[str, str]] = []
        for message in thread[: thread.index(unanswered[0])]:
            if message.kind == "requester":
                earlier.append((message.text if earlier else ticket.text, ""))
            else:
                earlier[-1] = (earlier[-1][0], message.text)
        body = "\n\n".join(each.text for each in unanswered)
        return replace(ticket, subject="" if earlier else ticket.subject, body=body), earlier


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, DeskError) else f"{type(error).__name__}: {error}"
    return storable(text[:1000])


@cache
def _result_type(work: Callable[[Job], Any]) -> Any:
    return get_type_hints(work).get("return", Any)
