"""Loads a real `desk serve` on loopback, with no chat model.

    python benchmarks/load.py DOCS TICKETS.jsonl QUESTIONS.jsonl [--count 2000] [--clients 32]

TICKETS has lines of {subject, body, requester} and QUESTIONS lines of {question}. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from measure import DESK, read_lines

from desk import Desk

MAX_PAGE_RATIO = 5
MAX_ASK_RATIO = 1.5
WARM_UP = 8
IDLE_SAMPLES = 60
PAUSE_SECONDS = 0.05
MAX_SECONDS = 1800


class Client:
    """One kept-alive connection, on the standard library so that the client's own cost stays small."""

    def __init__(self, port: int, token: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=300)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.statuses: Counter[int] = Counter()

    def call(self, path: str, body: object = None, **headers: str) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        self.connection.request("POST" if data else "GET", path, data, self.headers | headers)
        response = self.connection.getresponse()
        self.statuses[response.status] += 1
        return response.read()

    def close(self) -> None:
        self.connection.close()


@contextmanager
def serve(home: Path) -> Iterator[tuple[int, str]]:
    command = [str(DESK), "serve", "--port", "0"]
    with subprocess.Popen(command, env=os.environ | {"DESK_HOME": str(home)}, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            if not (link := re.search(rb":(\d+)/signin#token=(\S+)", b"".join(islice(process.stdout, 2)))):
                sys.exit("The server did not start.")
            yield int(link[1]), link[2].decode()
        finally:
            process.terminate()


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)


def time_asking(desk: Desk, client: Client, questions: list[str]) -> tuple[float, float]:
    """Medians in Python and over HTTP. They take turns, and neither sees a question twice, so no cache helps."""

    def over_http(question: str) -> object:
        return json.loads(client.call("/api/ask", {"question": question}))

    pairs = [(milliseconds(desk.ask, each), milliseconds(over_http, each)) for each in dict.fromkeys(questions)]
    direct, served = zip(*pairs[WARM_UP:], strict=True)
    return median(direct), median(served)


def time_pages(client: Client, done: Callable[[int], bool]) -> list[float]:
    times: list[float] = []
    deadline = time.monotonic() + MAX_SECONDS
    while len(times) < 2 or not (done(len(times)) or time.monotonic() > deadline):
        time.sleep(PAUSE_SECONDS)
        times.append(milliseconds(client.call, "/"))
    return times


def post_all(port: int, token: str, tickets: list[dict[str, Any]], clients: int) -> Counter[int]:
    def post(first: int) -> Counter[int]:
        with closing(Client(port, token)) as client:
            for number in range(first, len(tickets), clients):
                client.call("/api/tickets", tickets[number], **{"Idempotency-Key": str(number)})
            return client.statuses

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(post, range(clients)), Counter())


def measure(docs: Path, tickets: list[dict[str, Any]], questions: list[str], clients: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        home, copy = Path(folder, "served"), Path(folder, "direct")
        with Desk(home) as desk:
            desk.ingest(docs)
        shutil.copytree(home, copy)  # or the two would pass the index back and forth
        with (
            serve(home) as address,
            closing(Client(*address)) as client,
            Desk(home) as desk,
            # The writers get a process of their own, so that they do not delay the client that times the page.
            ProcessPoolExecutor(1, get_context("spawn")) as writers,
        ):
            writers.submit(post_all, *address, [], 1).result()
            with Desk(copy) as direct:
                ask_direct, ask_served = time_asking(direct, client, questions)
            empty = time_pages(client, lambda count: count >= IDLE_SAMPLES)

            start = time.perf_counter()
            posting = writers.submit(post_all, *address, tickets, clients)
            pages = {"while_posting": time_pages(client, lambda _: posting.done())}
            stored = time.perf_counter() - start
            pages["while_triaging"] = time_pages(client, lambda _: not desk.tickets.unfinished(1))
            finished = time.perf_counter() - start
            pages = {"idle_empty": empty, "idle": time_pages(client, lambda count: count >= IDLE_SAMPLES), **pages}

            once = 0
            for ticket in desk.tickets.many(range(1, len(tickets) + 1)):
                runs = Counter(step.name for step in desk.triage.trace(ticket.id))
                once += bool(ticket.route) and set(runs.values()) == {1}
            return {
                "tickets": len(tickets),
                "triaged_once": once,
                "statuses": dict(posting.result() + client.statuses),
                "seconds_to_store": round(stored, 1),
                "seconds_to_triage": round(finished, 1),
                "page_ms": {name: _spread(times) for name, times in pages.items()},
                "page_ratio": round(max(map(median, pages.values())) / median(pages["idle"]), 2),
                "ask_ms": {"python": round(ask_direct, 2), "http": round(ask_served, 2)},
                "ask_ratio": round(ask_served / ask_direct, 2),
            }


def _spread(times: list[float]) -> dict[str, float]:
    slow = quantiles(times, n=20, method="inclusive")[-1]
    return {"median": round(median(times), 1), "p95": round(slow, 1), "samples": len(times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("docs", "tickets", "questions"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=32)
    options = parser.parse_args()

    # The developer's settings could name a real database, mailbox or alert address.
    for name in [name for name in os.environ if name.startswith("DESK_")]:
        del os.environ[name]
    os.environ["DESK_CHAT_MODEL"] = "none"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, so that both sides of `ask` are alike

    tickets = [
        {"subject": row.get("subject"), "body": f"{row['body']}\n\nRef {number}", "requester": row.get("requester")}
        for number, row in enumerate(islice(cycle(read_lines(options.tickets)), options.count))
    ]
    result = measure(options.docs, tickets, [row["question"] for row in read_lines(options.questions)], options.clients)
    targets = {
        "each ticket triaged once": result["triaged_once"] == options.count,
        "every request succeeded": max(result["statuses"]) < 300,
        f"queue page within {MAX_PAGE_RATIO} times idle": result["page_ratio"] <= MAX_PAGE_RATIO,
        f"ask within {MAX_ASK_RATIO} times the Python call": result["ask_ratio"] <= MAX_ASK_RATIO,
    }
    print(json.dumps(result | {"missed": [name for name, met in targets.items() if not met]}, indent=2))
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
