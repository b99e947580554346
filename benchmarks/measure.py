"""Times whole processes, and the desk's commands, on a data folder of their own."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

DESK = Path(sys.executable).with_name("desk")

WARM_SEARCH = """
import json, statistics, sys, time
from desk import Desk

with Desk() as desk:
    seconds = []
    for line in open(sys.argv[1], encoding="utf-8"):
        question = json.loads(line)["question"]
        start = time.perf_counter()
        desk.search(question)
        seconds.append(time.perf_counter() - start)
    print(statistics.median(seconds))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    out: str
    err: str


def run(*command: object, home: Path | None = None) -> Run:
    """Run a command to its end, with no chat model. Memory is the peak resident size."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DESK_")}
    environment |= {"DESK_HOME": str(home), "DESK_CHAT_MODEL": "none"}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=out, stderr=err, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{err.read()[-2000:]}")
        return Run(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), out.read(), err.read())


def typical(*command: object, home: Path | None = None, times: int = 7) -> float:
    return median(run(*command, home=home).seconds for _ in range(times))


def warm_search(questions: Path, home: Path) -> float:
    """The median search, embedding included, each question asked once in one process."""
    return median(float(run(sys.executable, "-c", WARM_SEARCH, questions, home=home).out) for _ in range(3))


def read_lines(file: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line.strip()]


def write_lines(file: Path, rows: list[dict[str, str]]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return file


def unlabelled(tickets: Path) -> list[dict[str, str]]:
    return [{name: row[name] for name in ("id", "requester", "subject", "body")} for row in read_lines(tickets)]


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}, Python {platform.python_version()}"
