"""Answers a requester: by quoting, or in a chat model's words once they are checked against the sources."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from desk.agent import small_talk
from desk.agent.chat_model import ChatModel, Readiness
from desk.agent.conversations import RECENT_TURNS, Conversation, Conversations, Turn
from desk.agent.inquiry import Inquiry
from desk.agent.requesters import Requesters, optional_key
from desk.answers.records import Answer, ModelCall, Overrides, Scope, Understanding
from desk.settings import SearchMode, Settings
from desk.tickets.ticket import storable
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from desk.agent.checked import CheckedAgent
    from desk.answers.answerer import Answerer
    from desk.tickets.store import TicketStore
    from ingest.database import Database

T = TypeVar("T")

History = Sequence[tuple[str, str]]
"""Earlier turns, oldest first: what the requester wrote, and the reply that they got."""


class Assistant:
    """Safe to share between threads and tasks. With no usable chat model, `ask` loads no framework and no asyncio."""

    def __init__(self, settings: Settings, database: Database, answerer: Answerer, tickets: TicketStore) -> None:
        self.settings = settings
        self.database = database
        self.answerer = answerer
        self.tickets = tickets
        self.model = ChatModel(settings)
        self.conversations = Conversations(database)
        self.requesters = Requesters(database)

    def ask(
        self,
        question: str,
        *,
        overrides: Overrides | None = None,
        requester: str | None = None,
        conversation: str | None = None,
        mode: SearchMode | None = None,
        history: History = (),
    ) -> Answer:
        """Answer or decline. A chat model that fails in any way leaves the quoted answer; a failed search raises.

        A named `conversation` is stored and resumed. A caller that keeps its own passes `history` instead.
        """
        inquiry, readiness = self._begin(question, overrides, requester, conversation, mode, history)
        if not readiness:
            return self._end(inquiry, inquiry.quoted)
        from desk.blocking import wait_for

        return wait_for(_last(self._finish(inquiry, readiness)))

    async def ask_async(self, question: str, **options: Any) -> Answer:
        """As `ask`, with the same options, leaving the event loop free."""
        return await _last(self.stream(question, **options))

    async def stream(
        self,
        question: str,
        *,
        overrides: Overrides | None = None,
        requester: str | None = None,
        conversation: str | None = None,
        mode: SearchMode | None = None,
        history: History = (),
    ) -> AsyncGenerator[str | Answer, None]:
        """Pieces of the model's text as it writes, then the Answer. The pieces are unchecked: never keep them."""
        from asyncio import to_thread

        inquiry, readiness = await to_thread(self._begin, question, overrides, requester, conversation, mode, history)
        if not readiness:
            yield await to_thread(self._end, inquiry, inquiry.quoted)
            return
        async with aclosing(self._finish(inquiry, readiness)) as parts:
            async for part in parts:
                yield part

    @property
    def has_model(self) -> bool:
        """Whether a chat model can be used now. Cheap to ask often."""
        return self.model.readiness().ready

    async def structured(self, prompt: str, schema: type[T], calls: list[ModelCall] | None = None) -> T | None:
        """The model's reply as `schema`, a dataclass or a pydantic model. None with no model, or if it fails.

        Each exchange is appended to `calls`, for a trace.
        """
        from asyncio import to_thread

        if not (readiness := await to_thread(self.model.readiness)).ready:
            return None
        from desk.agent.clients import ask_structured

        return await ask_structured(self.model, readiness, prompt, schema, [] if calls is None else calls)

    def agent(self, *, requester: str | None = None, mode: SearchMode | None = None) -> CheckedAgent:
        """This assistant as an Agent Framework agent, for a workflow or, with `.as_tool()`, for another agent."""
        from desk.agent.checked import CheckedAgent

        return CheckedAgent(self, requester, mode)

    def check(self) -> Readiness:
        """Ask the chat model's server now whether the model can be used. The message names the fix."""
        return self.model.note(self.model.probe())

    def forget(self, requester: str) -> None:
        """Erase a requester's profile, memory and conversations."""
        self.requesters.erase(requester)

    def _begin(
        self,
        question: str,
        overrides: Overrides | None,
        requester: str | None,
        name: str | None,
        mode: SearchMode | None,
        history: History,
    ) -> tuple[Inquiry, Readiness | None]:
        """All that needs no model. The readiness is None when the quoted answer is final."""
        if mode not in (None, *get_args(SearchMode)):
            raise UsageError(f"{mode!r} is not a search mode. Use before-invoke or on-demand.")
        question, requester = storable(question), optional_key(requester)
        turns: list[Turn] = []
        if name is not None:
            resumed = self.conversations.resume(name, requester)
            name, requester, turns = resumed.name, resumed.requester, list(resumed.turns)
        earlier = turns[-1].understanding if turns else None
        for asked, replied in history[-RECENT_TURNS:]:
            earlier = self.answerer.understand(asked, overrides, earlier)
            turns.append(Turn(asked, replied, understanding=earlier))
        quoted = self._quote(question, overrides, requester, earlier)
        mode = mode or self.settings.search_mode
        inquiry = Inquiry(question, overrides, requester, name, mode, tuple(turns), quoted)
        if not quoted.answered:
            return inquiry, None
        if not (readiness := self.model.readiness()).ready:
            return replace(inquiry, quoted=replace(quoted, notice=readiness.message)), None
        return inquiry, readiness if inquiry.wants_prose else None

    def _quote(
        self, question: str, overrides: Overrides | None, requester: str | None, earlier: Understanding | None
    ) -> Answer:
        if small_talk.is_small_talk(question):
            return Answer(False, small_talk.REPLY, understanding=earlier or Understanding(), declined="no_question")
        answer = self.answerer.answer(question, overrides, earlier)
        if requester and (assumed := self._recall(requester, answer.understanding)):
            recalled = self.answerer.answer(question, overrides, Understanding(scopes=assumed))
            if recalled.answered:
                return recalled
        return answer

    def _recall(self, requester: str, understood: Understanding) -> tuple[Scope, ...]:
        """What memory can add: the package when none is named, and where "is it fixed?" looks forward from."""
        if understood.unknown or any(s.running or s.from_version or s.to_version for s in understood.scopes):
            return ()
        named = {scope.package for scope in understood.scopes}
        if named and understood.intent != "fix":
            return ()
        memory = self.requesters.memory(requester)
        return tuple(Scope(m.package, running=m.version) for m in memory if not named or m.package in named)

    async def _finish(self, inquiry: Inquiry, readiness: Readiness) -> AsyncGenerator[str | Answer, None]:
        from asyncio import to_thread

        from desk.agent.release_notes import ReleaseNotesAgent

        async with aclosing(ReleaseNotesAgent(self, inquiry, readiness).answer()) as parts:
            async for part in parts:
                yield await to_thread(self._end, inquiry, part) if isinstance(part, Answer) else part

    def _end(self, inquiry: Inquiry, answer: Answer) -> Answer:
        """Store the turn, and remember what the requester said they run."""
        said = {}
        if inquiry.requester:
            from desk.agent.running import said_to_run

            said = said_to_run(inquiry.question, answer.understanding.scopes)
        if inquiry.conversation or said:
            turn = Turn.of(inquiry.question, answer)
            with self.database.write(durable=False) as connection:
                if inquiry.conversation:
                    self.conversations.append(
                        connection, Conversation(inquiry.conversation, (turn,), inquiry.requester)
                    )
                if inquiry.requester:
                    self.requesters.remember(connection, inquiry.requester, said)
        return answer


async def _last(parts: AsyncGenerator[str | Answer, None]) -> Answer:
    async with aclosing(parts):
        async for part in parts:
            if isinstance(part, Answer):
                return part
    raise DeskError("The agent ended without an answer.")
