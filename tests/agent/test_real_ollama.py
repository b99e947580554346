"""The tiny real model shows that the protocol works, and that what it invents never gets through."""

import asyncio
from dataclasses import dataclass
from typing import Literal

import pytest

from desk import Desk
from desk.agent.budget import count_tokens

pytestmark = pytest.mark.ollama

QUESTION = "We upgraded fetchwell from 2.1 to 3.0 and Session rejects the retries argument."


@pytest.fixture(autouse=True)
def tiny_model(ollama, monkeypatch):
    monkeypatch.setenv("DESK_CHAT_MODEL", "ollama:smollm2-135m")
    monkeypatch.setenv("DESK_OPENAI_BASE_URL", f"http://{ollama}/v1")
    monkeypatch.setattr("desk.agent.clients.REPLY_TOKENS", 48)


@pytest.mark.parametrize("mode", ["before-invoke", "on-demand"])
@pytest.mark.parametrize("backend", ["ollama", "openai"])
@pytest.mark.parametrize("name", ["smollm2-135m", "smollm2-135m-notools"])
def test_each_mode_and_back_end_ends_in_a_cited_answer(open_desk, mode, backend, name):
    answer = open_desk(chat_model=f"{backend}:{name}").ask(QUESTION, mode=mode)
    last = answer.model_calls[-1]
    assert last.prompt_tokens > 0 and 0 < last.reply_tokens <= 48
    assert "`retries`" in answer.cited[0].text
    assert last.rejected is None or answer.text == open_desk(chat_model="none").ask(QUESTION).text


def test_a_resumed_conversation_streams_and_keeps_its_range(open_desk):
    with open_desk(chat_model="none") as desk:
        desk.ask(QUESTION, conversation="c")

    async def collect():
        return [part async for part in open_desk().stream("And the connect timeout?", conversation="c")]

    *provisional, answer = asyncio.run(collect())
    (call,) = answer.model_calls
    assert len(provisional) > 1 and "".join(provisional) == call.reply
    assert "rejects the retries" in call.prompt and "to 10 seconds" in answer.cited[0].text
    assert count_tokens(call.prompt) >= call.prompt_tokens


@dataclass
class Verdict:
    category: Literal["billing", "other"]


@pytest.mark.parametrize("backend", ["ollama", "openai"])
def test_structured_output_follows_the_schema(open_desk, backend):
    assistant = open_desk(chat_model=f"{backend}:smollm2-135m").assistant
    assert isinstance(asyncio.run(assistant.structured("I was charged twice. Category, as JSON?", Verdict)), Verdict)


def test_a_prompt_that_the_estimate_misses_is_refused_and_not_cut(open_desk, monkeypatch):
    for module in ("budget", "clients"):
        monkeypatch.setattr(f"desk.agent.{module}.count_tokens", lambda _: 1)
    calls = []
    assert asyncio.run(open_desk().assistant.structured("1 2 3 " * 2000, Verdict, calls)) is None
    assert "context" in calls[0].rejected


def test_a_model_that_is_not_pulled_names_the_command(open_desk):
    assert "ollama pull absent" in open_desk(chat_model="ollama:absent").ask(QUESTION).notice


@pytest.mark.parametrize("backend", ["ollama", "openai"])
def test_a_second_embedder_still_answers_and_declines(stocked, backend):
    answered = {
        "After upgrading React from 18 to 19, findDOMNode is not a function.": True,
        "We moved from EF Core 8 to 9, and Migrate() throws because the model has pending changes.": True,
        "After upgrading React from 18 to 19 our printer feeds blank paper.": False,
        "What is a good recipe for lentil soup?": False,
    }
    with Desk(embedder=f"{backend}:all-minilm", chat_model="none") as desk:
        assert {question: desk.ask(question).answered for question in answered} == answered
