"""The one object that wires the parts together. Every interface goes through it.

Parts are built, and their modules imported, on first use: a command pays only for what it needs.
"""

from __future__ import annotations

import threading
from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypedDict, TypeVar, Unpack, cast

from desk.blocking import in_thread
from desk.settings import SearchMode, Settings

if TYPE_CHECKING:
    from desk.agent.assistant import Assistant
    from desk.agent.checked import CheckedAgent
    from desk.answers.answerer import Answerer
    from desk.answers.records import Answer, Checklist, Overrides
    from desk.tickets.outbox import Outbox
    from desk.tickets.staff import Staff
    from desk.tickets.store import TicketStore
    from desk.tickets.ticket import Ticket
    from desk.triage.judge import Judge
    from desk.triage.runner import Triage
    from desk.web.tokens import Tokens
    from ingest.database import Database
    from ingest.embedding import Embedder
    from ingest.library import Library
    from ingest.passage import Passage
    from ingest.sync import IngestReport


T = TypeVar("T")

_building = threading.RLock()


class part(Generic[T]):
    """Like `cached_property`, but built once even when threads race for it."""

    def __init__(self, build: Callable[[Desk], T]) -> None:
        self._build = build

    def __get__(self, desk: Desk | None, owner: type | None = None) -> T:
        if desk is None:
            return cast("T", self)
        with _building:
            built: dict[str, T] = vars(desk)
            name = self._build.__name__
            if name not in built:
                built[name] = self._build(desk)
            return built[name]


class AskOptions(TypedDict, total=False):
    overrides: Overrides | None
    requester: str | None
    conversation: str | None
    mode: SearchMode | None


class Desk:
    """A support desk on one data folder. Keyword arguments override settings of the same name."""

    def __init__(self, home: str | Path | Settings | None = None, **settings: Any) -> None:
        self.settings = replace(home, **settings) if isinstance(home, Settings) else Settings.load(home, **settings)

    def ingest(self, folder: str | Path, progress: Callable[[int, int], None] | None = None) -> IngestReport:
        """Make the library match a folder. `progress` is told the bytes done and the bytes in all."""
        return self.library.ingest(Path(folder), progress)

    def search(self, query: str, overrides: Overrides | None = None, *, limit: int = 10) -> list[Passage]:
        """The passages that bear on a query, best first."""
        return self.answerer.search(query, overrides, limit=limit)

    def ask(self, question: str, **options: Unpack[AskOptions]) -> Answer:
        """A cited answer, or the reason for declining."""
        return self.assistant.ask(question, **options)

    def stream(self, question: str, **options: Unpack[AskOptions]) -> AsyncGenerator[str | Answer, None]:
        """The model's text as it is written, unchecked, and last the Answer, which alone counts."""
        return self.assistant.stream(question, **options)

    def upgrade(self, package: str, from_version: str, to_version: str, *, everything: bool = False) -> Checklist:
        """What can break between two versions, or every change."""
        return self.answerer.upgrade(package, from_version, to_version, everything)

    def submit(self, text: str, *, subject: str = "", requester: str | None = None) -> Ticket:
        """Store a ticket, then triage it. Nothing is sent to the requester."""
        from desk.tickets.ticket import NewTicket

        return self.triage.submit(NewTicket(text, subject, requester))

    async def ingest_async(self, folder: str | Path) -> IngestReport:
        return await in_thread(self.ingest, folder)

    async def search_async(self, query: str, overrides: Overrides | None = None, *, limit: int = 10) -> list[Passage]:
        return await in_thread(self.search, query, overrides, limit=limit)

    async def ask_async(self, question: str, **options: Unpack[AskOptions]) -> Answer:
        return await self.assistant.ask_async(question, **options)

    async def submit_async(self, text: str, *, subject: str = "", requester: str | None = None) -> Ticket:
        return await in_thread(self.submit, text, subject=subject, requester=requester)

    def agent(self, *, requester: str | None = None, mode: SearchMode | None = None) -> CheckedAgent:
        """The release-notes agent as an Agent Framework agent, which `.as_tool()` hands to another."""
        return self.assistant.agent(requester=requester, mode=mode)

    @part
    def database(self) -> Database:
        from desk.schema import open_database

        return open_database(self.settings)

    @part
    def embedder(self) -> Embedder:
        from ingest.embedding import Endpoints, open_embedder

        s = self.settings
        return open_embedder(s.embedder, Endpoints(s.ollama_host, s.openai_base_url, s.openai_api_key, s.model_timeout))

    @part
    def library(self) -> Library:
        from ingest.library import Library

        s = self.settings
        return Library(self.database, self.embedder, s.home, s.qdrant_url, s.qdrant_api_key)

    @part
    def answerer(self) -> Answerer:
        from desk.answers.answerer import Answerer

        return Answerer(self.library)

    @part
    def tickets(self) -> TicketStore:
        from desk.tickets.store import TicketStore

        return TicketStore(self.database)

    @part
    def assistant(self) -> Assistant:
        from desk.agent.assistant import Assistant

        return Assistant(self.settings, self.database, self.answerer, self.tickets)

    @part
    def judge(self) -> Judge:
        from desk.triage.judge import Judge

        return Judge(self.settings, self.database, self.embedder, self.answerer)

    @part
    def outbox(self) -> Outbox:
        from desk.tickets.outbox import Outbox

        return Outbox(self.settings, self.tickets)

    @part
    def staff(self) -> Staff:
        from desk.tickets.staff import Staff

        return Staff(
            self.settings,
            self.tickets,
            self.outbox,
            library=lambda: self.library,
            deliver=lambda ticket_id: self.triage.deliver(ticket_id),
            forget=lambda requester: self.assistant.forget(requester),
        )

    @part
    def triage(self) -> Triage:
        from desk.triage.runner import Triage

        return Triage(
            self.settings, self.tickets, self.outbox, judge=lambda: self.judge, assistant=lambda: self.assistant
        )

    @part
    def tokens(self) -> Tokens:
        from desk.web.tokens import Tokens

        return Tokens(self.database)

    def close(self) -> None:
        """Let go of the index and the database."""
        for name in ("triage", "tickets", "library", "database"):
            if name in self.__dict__:
                self.__dict__[name].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
