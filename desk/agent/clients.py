"""The framework's chat clients, set up so that no call hangs, retries for ever, or goes unrecorded."""

import asyncio
import json
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import cache
from http import HTTPStatus
from typing import Any, TypeVar

from agent_framework import (
    ChatContext,
    ChatMiddleware,
    ChatResponse,
    ChatResponseUpdate,
    FunctionInvocationConfiguration,
    Message,
    ResponseStream,
)
from pydantic import TypeAdapter, ValidationError

from desk.agent.budget import MESSAGE_TOKENS, REPLY_TOKENS, clip, count_tokens
from desk.agent.chat_model import ChatModel, Readiness
from desk.answers.records import ModelCall
from desk.tickets.ticket import storable
from ingest.embedding.servers import OPENAI_URL, RETRY_SECONDS, is_loopback

T = TypeVar("T")

KEEP_ALIVE = "30m"
MAX_REPLY_CHARACTERS = 8000
"""For an endpoint that ignores the limit on tokens."""
MAX_TOOL_ROUNDS = 4
REASONING = re.compile(r"</?(?:think|thinking|reasoning|thought)>|\[/?THINK\]|<\|channel\|>", re.IGNORECASE)
TEMPLATE_TOKEN = re.compile(r"<(?=[|｜]|/?s>|/?(?:start|end)_of_turn>|/?tool_(?:call|response)>)|\[(?=/?INST\])")


class ModelFailed(Exception):
    """A call gave no usable reply. The message says why, for the trace."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class Supervisor(ChatMiddleware):
    """Wraps each streamed call: refuses a prompt over budget, sets a deadline, retries, and records what happened."""

    def __init__(self, model: ChatModel, calls: list[ModelCall]) -> None:
        self.model = model
        self.calls = calls

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        context.messages = [_as_data(message) for message in context.messages]
        prompt = _transcript(context)
        self.calls.append(ModelCall(self.model.label, prompt))
        window = self.model.settings.context_tokens
        if count_tokens(prompt) + MESSAGE_TOKENS * len(context.messages) + REPLY_TOKENS > window:
            raise self._reject(f"the prompt does not fit in {window} tokens; raise DESK_CONTEXT_TOKENS")
        deadline = asyncio.get_running_loop().time() + self.model.settings.model_timeout
        pauses = list(RETRY_SECONDS)
        while True:
            await call_next()
            stream = context.result
            assert isinstance(stream, ResponseStream), "the desk always streams"
            try:
                first = await self._next(stream, deadline)
                break
            except ModelFailed as failure:
                # Nothing has been shown yet, so asking again is safe.
                status = failure.status or 0
                if not pauses or not (status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500):
                    raise
                await asyncio.sleep(pauses.pop(0))
        context.result = ResponseStream(self._relay(stream, first, deadline), finalizer=ChatResponse.from_updates)

    async def _relay(
        self, stream: ResponseStream[Any, Any], update: ChatResponseUpdate | None, deadline: float
    ) -> AsyncIterator[ChatResponseUpdate]:
        updates, length = [], 0
        try:
            async with stream:
                while update and (length := length + len(update.text)) <= MAX_REPLY_CHARACTERS:
                    updates.append(update)
                    yield update
                    update = await self._next(stream, deadline)
        finally:
            response = ChatResponse.from_updates(updates)
            usage = response.usage_details or {}
            self.calls[-1] = replace(
                self.calls[-1],
                reply=storable("\n".join(map(_spoken, response.messages))),
                prompt_tokens=usage.get("input_token_count"),
                reply_tokens=usage.get("output_token_count"),
            )
        if update or response.finish_reason == "length":
            raise self._reject("the reply ran past its length limit")
        if response.finish_reason not in ("stop", "tool_calls"):
            raise self._reject("the reply was cut off")
        if REASONING.search(response.text):
            raise self._reject("the reply holds the model's reasoning")
        self.calls[-1] = replace(self.calls[-1], rejected=None)

    async def _next(self, stream: ResponseStream[Any, Any], deadline: float) -> ChatResponseUpdate | None:
        try:
            async with asyncio.timeout_at(deadline):
                update: ChatResponseUpdate | None = await anext(stream, None)
                return update
        except TimeoutError as error:
            problem = f"took over {self.model.settings.model_timeout:g} seconds (DESK_MODEL_TIMEOUT)"
            # The tickets behind this one should not each wait as long.
            self.model.note(self.model.unusable(problem))
            raise self._reject(f"the model {problem}") from error
        except Exception as error:  # each SDK, and each layer under it, has errors of its own
            cause: BaseException = error
            while not hasattr(cause, "status_code") and cause.__cause__:
                cause = cause.__cause__
            said = " ".join(str(cause).split())[:300] or type(cause).__name__
            raise self._reject(f"the call failed: {said}", getattr(cause, "status_code", None)) from error

    def _reject(self, reason: str, status: int | None = None) -> ModelFailed:
        reject_last(self.calls, reason)
        return ModelFailed(reason, status)


def reject_last(calls: list[ModelCall], reason: str) -> None:
    if calls:
        calls[-1] = replace(calls[-1], rejected=storable(reason))


def as_data(text: str) -> str:
    """Servers read a template's own tokens wherever they stand, so a ticket could otherwise open a system turn."""
    return TEMPLATE_TOKEN.sub(r"\g<0> ", text)


def _as_data(message: Message) -> Message:
    is_text = all(content.type == "text" for content in message.contents)
    return (
        Message(message.role, [as_data(message.text)]) if is_text and TEMPLATE_TOKEN.search(message.text) else message
    )


def _spoken(message: Message) -> str:
    calls = [f"{each.name}({each.arguments})" for each in message.contents if each.type == "function_call"]
    results = [str(each.result) for each in message.contents if each.type == "function_result"]
    return "\n".join(filter(None, [message.text, *calls, *results]))


def _transcript(context: ChatContext) -> str:
    options = context.options or {}
    tools: Sequence[Any] = options.get("tools") or ()
    parts = [("system", options.get("instructions"))]
    parts += [("tool", json.dumps(tool.to_json_schema_spec()["function"])) for tool in tools]
    parts += [(message.role, _spoken(message)) for message in context.messages]
    return "\n\n".join(f"{role}: {text}" for role, text in parts if text)


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than a short call, and each turn makes a client of its own."""
    import httpx

    return httpx.create_ssl_context()


@asynccontextmanager
async def open_client(model: ChatModel, calls: list[ModelCall]) -> AsyncIterator[Any]:
    """A chat client for one turn: its connections belong to the running event loop."""
    limits = FunctionInvocationConfiguration(max_iterations=MAX_TOOL_ROUNDS, allow_concurrent_invocation=False)
    common: dict[str, Any] = {
        "model": model.name,
        "middleware": [Supervisor(model, calls)],
        "function_invocation_configuration": limits,
    }
    transport: dict[str, Any] = {
        "trust_env": not is_loopback(model.url),
        "verify": _certificates(),
        "follow_redirects": False,
    }
    async with AsyncExitStack() as stack:
        if model.backend == "ollama":
            import ollama
            from agent_framework_ollama import OllamaChatClient

            class Untruncated(ollama.AsyncClient):
                """Has Ollama refuse a prompt that does not fit. Neither SDK has an option for this field."""

                async def _request(self, cls: Any, *arguments: Any, **request: Any) -> Any:
                    request["json"] |= {"truncate": False}
                    return await super()._request(cls, *arguments, **request)

            yield OllamaChatClient(
                client=await stack.enter_async_context(Untruncated(model.url, **transport)), **common
            )
        else:
            import openai
            from agent_framework_openai import OpenAIChatCompletionClient

            sdk = openai.AsyncOpenAI(
                base_url=model.url,
                api_key=model.settings.openai_api_key or "none",
                max_retries=0,
                timeout=None,  # the Supervisor keeps the deadline
                http_client=openai.DefaultAsyncHttpxClient(**transport),
            )
            yield OpenAIChatCompletionClient(async_client=await stack.enter_async_context(sdk), **common)


def chat_options(model: ChatModel, readiness: Readiness) -> dict[str, Any]:
    """The same on every call: Ollama loads the model again when `num_ctx` changes."""
    if model.backend == "ollama":
        options = {"temperature": 0, "max_tokens": REPLY_TOKENS, "num_ctx": model.settings.context_tokens}
        return options | {"keep_alive": KEEP_ALIVE} | ({"think": False} if readiness.thinks else {})
    if model.url == OPENAI_URL:
        # Its reasoning models refuse a temperature, and count their hidden tokens towards the limit.
        return {"max_tokens": 8 * REPLY_TOKENS}
    # The framework renames the limit to max_completion_tokens, which compatible servers may ignore.
    return {"temperature": 0, "extra_body": {"max_tokens": REPLY_TOKENS}}


async def ask_structured(
    model: ChatModel, readiness: Readiness, prompt: str, schema: type[T], calls: list[ModelCall]
) -> T | None:
    adapter = TypeAdapter(schema)
    shape = adapter.json_schema()
    if model.backend == "openai":
        shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": shape}}
    message = Message("user", [clip(storable(prompt), model.settings.context_tokens - 2 * REPLY_TOKENS)])
    options = chat_options(model, readiness) | {"response_format": shape}
    try:
        async with open_client(model, calls) as client:
            stream = client.get_response([message], stream=True, options=options)
            return adapter.validate_json("".join([update.text async for update in stream]))
    except ValidationError:
        reject_last(calls, "the reply is not the JSON that was asked for")
    except Exception as failure:  # the caller has a decision of its own to fall back on
        reject_last(calls, str(failure))
    return None
