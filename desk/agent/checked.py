"""The assistant as an Agent Framework agent."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from agent_framework import (
    AgentResponse,
    AgentResponseUpdate,
    AgentSession,
    BaseAgent,
    Content,
    ResponseStream,
    normalize_messages,
)

from desk.agent.conversations import RECENT_TURNS
from desk.answers.records import citation
from desk.settings import SearchMode

if TYPE_CHECKING:
    from desk.agent.assistant import Assistant


class CheckedAgent(BaseAgent):
    """Says only final answers, streamed or not: another agent could not tell provisional text from the answer.

    A session carries the conversation in its own state, so nothing but the requester's memory is stored.
    """

    def __init__(self, assistant: Assistant, requester: str | None, mode: SearchMode | None) -> None:
        super().__init__(
            name="release_notes",
            description="Answers what changed or broke between versions of a package, citing its release notes.",
        )
        self._assistant = assistant
        self._requester = requester
        self._mode = mode

    def run(self, messages: Any = None, *, stream: bool = False, session: AgentSession | None = None, **_: Any) -> Any:
        """An awaitable AgentResponse, or with `stream` a ResponseStream."""
        updates = ResponseStream(self._updates(messages, session), finalizer=AgentResponse.from_updates)
        return updates if stream else updates.get_final_response()

    async def _updates(self, messages: Any, session: AgentSession | None) -> AsyncIterator[AgentResponseUpdate]:
        asked = [message.text for message in normalize_messages(messages) if message.role == "user"]
        question = asked[-1] if asked else ""
        # Keyed by requester, in case one session is handed to the agents of two.
        history = (session.state if session else {}).setdefault(f"desk:{self._requester or ''}", [])
        answer = await self._assistant.ask_async(question, requester=self._requester, mode=self._mode, history=history)
        history[:] = [*history, [question, answer.text]][-RECENT_TURNS:]
        sources = "".join(f"\n[{number}] {citation(passage)}" for number, passage in enumerate(answer.cited, 1))
        text = f"{answer.text}\n{sources}".strip()
        yield AgentResponseUpdate(contents=[Content.from_text(text)], role="assistant", author_name=self.name)
