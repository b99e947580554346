"""The one object that wires the parts together. Every interface goes through it.

Parts are built, and their modules imported, on first use: a command pays only for what it needs.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from desk.settings import Settings

if TYPE_CHECKING:
    from desk.agent.assistant import Assistant
    from desk.answers.answerer import Answerer
    from desk.tickets.outbox import Outbox
    from desk.tickets.staff import Staff
    from desk.tickets.store import TicketStore
    from desk.triage.judge import Judge
    from desk.triage.runner import Triage
    from ingest.database import Database
    from ingest.embedding import Embedder
    from ingest.library import Library
    from ingest.sync import IngestReport


class Desk:
    """A support desk on one data folder. Keyword arguments override settings of the same name."""

    def __init__(self, home: str | Path | None = None, **settings: Any) -> None:
        self.settings = Settings.load(home, **settings)

    def ingest(self, folder: str | Path, progress: Callable[[int, int], None] | None = None) -> IngestReport:
        """Make the library match a folder. `progress` is told the bytes done and the bytes in all."""
        return self.library.ingest(Path(folder), progress)

    @cached_property
    def database(self) -> Database:
        from desk.schema import open_database

        return open_database(self.settings)

    @cached_property
    def embedder(self) -> Embedder:
        from ingest.embedding import Endpoints, open_embedder

        s = self.settings
        return open_embedder(s.embedder, Endpoints(s.ollama_host, s.openai_base_url, s.openai_api_key, s.model_timeout))

    @cached_property
    def library(self) -> Library:
        from ingest.library import Library

        s = self.settings
        return Library(self.database, self.embedder, s.home, s.qdrant_url, s.qdrant_api_key)

    @cached_property
    def answerer(self) -> Answerer:
        from desk.answers.answerer import Answerer

        return Answerer(self.library)

    @cached_property
    def tickets(self) -> TicketStore:
        from desk.tickets.store import TicketStore

        return TicketStore(self.database)

    @cached_property
    def assistant(self) -> Assistant:
        from desk.agent.assistant import Assistant

        return Assistant(self.settings, self.database, self.answerer, self.tickets)

    @cached_property
    def judge(self) -> Judge:
        from desk.triage.judge import Judge

        return Judge(self.settings, self.database, self.embedder, self.answerer)

    @cached_property
    def outbox(self) -> Outbox:
        from desk.tickets.outbox import Outbox

        return Outbox(self.settings, self.tickets)

    @cached_property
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

    @cached_property
    def triage(self) -> Triage:
        from desk.triage.runner import Triage

        return Triage(self.settings, self.tickets, self.outbox, judge=lambda: self.judge, assistant=lambda: self.assistant)

    def close(self) -> None:
        """Let go of the index and the database."""
        for name in ("triage", "tickets", "library", "database"):
            if name in self.__dict__:
                self.__dict__[name].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
