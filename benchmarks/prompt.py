"""What a ticket costs a chat model on a real Ollama: the desk against the tutorial recipe.

    python benchmarks/prompt.py CORPUS TICKETS --model llama3.1

TICKETS is JSON Lines of {subject, body} or {question}. The recipe makes a classifier call for every
ticket, and answers from the four nearest 800-character chunks. It answers only the tickets that the
desk gives to its agent, so that neither side pays for the other's routing.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import ollama
from measure import read_lines

from desk import Desk
from desk.settings import Settings
from ingest.embedding.servers import ollama_url

CLASSIFY = "Classify the support ticket as package_upgrade, billing or other. Reply with the category only."
ANSWER = "Answer the support ticket from the release notes below. Cite your sources. Say so if they do not answer it."
CHUNK, STRIDE, CHUNKS = 800, 680, 4


@dataclass
class Cost:
    """One ticket's."""

    started: float
    tokens: int = 0
    first_token: float | None = None
    """Seconds from the ticket's arrival to the first token of its answer, if a model wrote one."""


@contextmanager
def metered(cost: Cost) -> Iterator[None]:
    """Takes Ollama's own count from every chat call. An answer is stopped at its first token: only prompts differ."""
    chat = ollama.AsyncClient.chat

    async def counting(client: ollama.AsyncClient, **request: Any) -> AsyncIterator[Any]:
        is_answer = not request.get("format") and request["messages"][0]["content"] != CLASSIFY
        if is_answer and not request.get("tools"):
            request["options"] = {**request["options"], "num_predict": 1}

        async def parts() -> AsyncIterator[Any]:
            async for part in await chat(client, **request):
                if is_answer and cost.first_token is None and not part.message.tool_calls:
                    cost.first_token = time.perf_counter() - cost.started
                cost.tokens += part.prompt_eval_count or 0
                yield part

        return parts()

    with patch.object(ollama.AsyncClient, "chat", counting):
        yield


def measure(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Cost, Any]:
    with metered(cost := Cost(time.perf_counter())):
        return cost, work(*arguments, **options)


class Recipe:
    def __init__(self, desk: Desk, corpus: Path, model: str) -> None:
        self.desk, self.model = desk, model
        texts = [path.read_text(encoding="utf-8") for path in sorted(corpus.rglob("*")) if path.is_file()]
        self.chunks = [text[start : start + CHUNK] for text in texts for start in range(0, len(text), STRIDE)]
        self.vectors = desk.embedder.embed(self.chunks)

    def handle(self, ticket: str, answer: bool) -> None:
        asyncio.run(self._chat(CLASSIFY, ticket))
        if answer:
            nearest = np.argsort(-self.vectors @ self.desk.embedder.embed([ticket])[0])[:CHUNKS]
            notes = "\n\n".join(self.chunks[place] for place in nearest)
            asyncio.run(self._chat(ANSWER, f"{notes}\n\nTicket: {ticket}"))

    async def _chat(self, system: str, user: str) -> None:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        # The desk's own window, or Ollama would load the model again between the two sides.
        options = {"temperature": 0, "num_predict": 8, "num_ctx": self.desk.settings.context_tokens}
        async with ollama.AsyncClient(ollama_url(self.desk.settings.ollama_host), trust_env=False) as client:
            async for _ in await client.chat(model=self.model, messages=messages, options=options, stream=True):
                pass


def report(title: str, ours: list[float], theirs: list[float], middle: Callable[[list[float]], float]) -> None:
    if ours:
        desk, recipe = middle(ours), middle(theirs)
        print(f"{title:<50}{len(ours):>8}{desk:>10.2f}{recipe:>10.2f}{desk / recipe:>8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("tickets", type=Path)
    parser.add_argument("--model", default="llama3.1", help="an Ollama model, at OLLAMA_HOST")
    parser.add_argument("--mode", default="before-invoke")
    parser.add_argument("--count", type=int, default=40, help="how many tickets, taken evenly from the file")
    given = parser.parse_args()
    rows = read_lines(given.tickets)
    rows = rows[:: max(len(rows) // given.count, 1)][: given.count]
    texts = [row.get("question") or f"{row.get('subject', '')}\n\n{row['body']}".strip() for row in rows]

    settings = {"chat_model": f"ollama:{given.model}", "search_mode": given.mode, "model_timeout": 600}
    settings["ollama_host"] = Settings.load().ollama_host  # and no other: they could name a real database
    with tempfile.TemporaryDirectory() as home, Desk(Settings(Path(home), **settings)) as desk:
        if not (readiness := desk.assistant.check()).ready:
            raise SystemExit(readiness.message)
        desk.ingest(given.corpus)
        recipe = Recipe(desk, given.corpus, given.model)
        # Neither side is timed loading the model or its own modules.
        recipe.handle("Hello", False)
        measure(desk.submit, texts[-1])
        ours = [
            measure(desk.submit, text, requester=row.get("requester")) for text, row in zip(texts, rows, strict=True)
        ]
        theirs = [
            measure(recipe.handle, text, cost.first_token is not None or bool(ticket.answer or ticket.declined))[0]
            for text, (cost, ticket) in zip(texts, ours, strict=True)
        ]

    pairs = [(cost, other) for (cost, _), other in zip(ours, theirs, strict=True)]
    both = [(cost, other) for cost, other in pairs if cost.first_token and other.first_token]
    print(f"{'':<50}{'tickets':>8}{'desk':>10}{'recipe':>10}{'ratio':>8}")
    for title, chosen in (("Mean prompt tokens a ticket", pairs), ("The same, where the desk's model answers", both)):
        report(title, [a.tokens for a, _ in chosen], [b.tokens for _, b in chosen], statistics.mean)
    firsts = [[cost.first_token or 0 for cost in side] for side in zip(*both, strict=True)] or [[], []]
    report("Median seconds to the answer's first token", firsts[0], firsts[1], statistics.median)


if __name__ == "__main__":
    main()
