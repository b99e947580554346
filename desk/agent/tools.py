"""What the agent can do on demand besides searching. Nothing here writes, sends or changes anything."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, Literal

from agent_framework import (
    AgentSession,
    ContextProvider,
    FunctionTool,
    MiddlewareFailure,
    SessionContext,
    SupportsAgentRun,
)

from desk.agent.text_search import SearchFailed, TextSearchResult
from desk.answers.answerer import Answerer
from ingest.errors import DeskError
from ingest.passage import Passage

Reason = Literal["wants_a_person", "notes_do_not_answer", "needs_staff_action"]

HAND_OFF_TEXTS: dict[Reason, str] = {
    "wants_a_person": "The requester asks for a person.",
    "notes_do_not_answer": "The release notes do not settle this, so it needs a person.",
    "needs_staff_action": "This needs something that only staff can do.",
}


class HandOff(MiddlewareFailure):
    """Ends the run at once. The reason is one of a fixed few, so no unchecked text gets out through it."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(HAND_OFF_TEXTS[reason])


class DeskTools(ContextProvider):
    """Stack it after the search provider, whose numbering the listed changes continue."""

    def __init__(
        self, answerer: Answerer, search_id: str, fit: Callable[[Iterable[Passage]], list[TextSearchResult]]
    ) -> None:
        super().__init__("desk_tools")
        self.answerer = answerer
        self.search_id = search_id
        self.fit = fit

    async def before_run(
        self, *, agent: SupportsAgentRun, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        async def list_breaking_changes(package: str, from_version: str, to_version: str) -> str:
            """List what can break between two versions."""
            try:
                checklist = await asyncio.to_thread(self.answerer.upgrade, package, from_version, to_version)
            except DeskError as error:
                return str(error)
            except Exception as error:
                raise SearchFailed(f"The search failed: {error}") from error
            shown = self.fit(checklist.changes)
            count = f"{len(shown)} of the {len(checklist.changes)} changes in {checklist.scope}:"
            return f"{count}\n{context.metadata[self.search_id].add(shown)}"

        async def hand_off(reason: Reason) -> str:
            """Pass the question to a person."""
            raise HandOff(reason)

        tools = (list_breaking_changes, hand_off)
        context.extend_tools(
            self.source_id, [FunctionTool(name=t.__name__, description=t.__doc__ or "", func=t) for t in tools]
        )
