"""The context providers that come before the search. Each is made for one requester and one turn."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from agent_framework import AgentSession, ContextProvider, HistoryProvider, Message, SessionContext, SupportsAgentRun

from desk.agent.budget import clip
from desk.agent.conversations import Turn
from desk.agent.requesters import Requesters
from desk.agent.statements import without_marks
from desk.tickets.store import TicketStore

RECENT_TICKETS = 3
TITLE_TOKENS = 24


class ConversationHistory(HistoryProvider):
    """Loads stored turns. It saves none, since the model's text is not an answer until it has been checked."""

    def __init__(self, turns: Sequence[Turn], tokens_each: int) -> None:
        super().__init__("conversation", store_inputs=False, store_outputs=False)
        self.turns = turns
        self.tokens_each = tokens_each

    async def get_messages(self, session_id: str | None, **_: Any) -> list[Message]:
        # An old answer's marks would point at this turn's passages.
        said = [pair for t in self.turns for pair in (("user", t.question), ("assistant", without_marks(t.answer)))]
        return [Message(role, [clip(text, self.tokens_each)]) for role, text in said if text.strip()]

    async def save_messages(self, session_id: str | None, messages: Sequence[Message], **_: Any) -> None:
        """Never called, as nothing is marked for storing."""


class Facts(ContextProvider):
    """Adds one line about the requester, when there is something to say."""

    def __init__(self, source_id: str, heading: str, facts: Callable[[], list[str]], tokens: int) -> None:
        super().__init__(source_id)
        self.heading = heading
        self.facts = facts
        self.tokens = tokens

    async def before_run(
        self, *, agent: SupportsAgentRun, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        if facts := await asyncio.to_thread(self.facts):
            context.extend_messages(self, [Message("user", [clip(f"{self.heading}: {'; '.join(facts)}", self.tokens)])])


def requester_providers(
    requester: str, question: str, requesters: Requesters, tickets: TicketStore, tokens: int
) -> list[ContextProvider]:
    """Their profile, their recent tickets and what they said they run, in that order."""

    def profile() -> list[str]:
        return [f"{name}: {value}" for name, value in requesters.profile(requester).items()]

    def recent() -> list[str]:
        # A ticket is stored before it is answered, so the newest is usually the question itself.
        others = [each for each in tickets.recent(requester, RECENT_TICKETS + 1) if each.text != question.strip()]
        return [clip(each.title, TITLE_TOKENS) for each in others[:RECENT_TICKETS]]

    def memory() -> list[str]:
        return [f"{each.package} {each.version}" for each in requesters.memory(requester)]

    return [
        Facts("profile", "Requester", profile, tokens),
        Facts("recent_tickets", "Their other tickets", recent, tokens),
        Facts("memory", "They said earlier that they run", memory, tokens),
    ]
