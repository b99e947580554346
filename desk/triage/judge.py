"""The judgements that triage makes about a ticket, with no chat model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from desk.triage.judging.records import Classification, Duplicates, Level, Severity

if TYPE_CHECKING:
    from desk.answers.answerer import Answerer
    from desk.settings import Settings
    from desk.tickets.ticket import Ticket
    from ingest.database import Database
    from ingest.embedding import Embedder


class Judge:
    """Safe to share between threads. Every method may be called again for the same ticket."""

    def __init__(self, settings: Settings, database: Database, embedder: Embedder, answerer: Answerer) -> None:
        self._settings = settings

    def categories(self) -> list[str]:
        """Every category that a ticket can be given."""
        return list(self._settings.handlers)

    def classify(self, ticket: Ticket) -> Classification:
        text = f"{ticket.subject} {ticket.body}".lower()
        words = {"billing": ("invoice", "refund", "charge"), "package_upgrade": ("upgrad", "migrat", "moving", "break")}
        category = next((name for name, cues in words.items() if any(cue in text for cue in cues)), "other")
        human = any(cue in text for cue in ("refund", "a human", "a person", "is down", "data loss"))
        return Classification(category, 1.0, human, "thank" not in text[:12], False, "Keywords.")

    def severity(self, ticket: Ticket) -> Severity:
        return Severity("high" if "is down" in ticket.body.lower() else "normal", "Keywords.")

    def duplicates(self, ticket: Ticket) -> Duplicates:
        """Compare a stored ticket with earlier ones, and remember it for later ones."""
        return Duplicates(None, (), "No earlier ticket is like it.")

    def remember(self, ticket: Ticket) -> None:
        """Make a stored ticket that is not triaged, such as imported history, findable by later ones."""

    def relabel(
        self,
        ticket: Ticket,
        *,
        category: str | None = None,
        needs_human: bool | None = None,
        severity: Level | None = None,
    ) -> None:
        """Learn from a person's correction. Changing the ticket itself is the caller's part."""
