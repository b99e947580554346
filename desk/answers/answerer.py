"""Reads a question, ranks the library's passages, and answers by quoting them or declines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from desk.answers.catalog import Catalog
from desk.answers.message import essence
from desk.answers.records import Answer, Checklist, Overrides, Understanding
from ingest.passage import Passage

if TYPE_CHECKING:
    from ingest.library import Library


class Answerer:
    """Needs no chat model. Safe to share between threads."""

    def __init__(self, library: Library) -> None:
        self.library = library

    def catalog(self) -> Catalog:
        """The packages and releases that have notes now."""
        return Catalog()

    def understand(
        self, text: str, overrides: Overrides | None = None, earlier: Understanding | None = None
    ) -> Understanding:
        """The packages, versions and intent of a text. A follow-up keeps what it leaves unsaid from `earlier`."""
        return Understanding(essence(text))

    def search(
        self, query: str, overrides: Overrides | None = None, earlier: Understanding | None = None, limit: int = 10
    ) -> list[Passage]:
        """The passages that bear on a query, best first."""
        return []

    def answer(self, question: str, overrides: Overrides | None = None, earlier: Understanding | None = None) -> Answer:
        """Quote the passages that answer a question, or say why none does."""
        understanding = self.understand(question, overrides, earlier)
        return Answer(False, "No documents yet. Run `desk ingest DIR`.", understanding=understanding, declined="empty")

    def upgrade(self, package: str, from_version: str, to_version: str, everything: bool = False) -> Checklist:
        """What can break between two versions, or every change. Raises DeskError when the notes do not cover them."""
        raise NotImplementedError
