"""Run the desk and the peer stacks in turn on one corpus, and print ratios against the fastest peer.

PEERS is a script with the commands `PEER ingest CORPUS STORE` and `PEER ask QUESTIONS STORE`, of which
the second reports "median search: N ms" on standard error. It runs in an environment of its own.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from html import escape
from math import log10
from pathlib import Path
from statistics import median

from measure import DESK, machine, read_lines, run, typical, unlabelled, warm_search, write_lines

# The quickest runs last, next to the desk, since a shared machine's speed drifts.
PEERS = ["haystack", "llamaindex", "recipe", "fastembed"]

# Each row: the desk's measure, what it is held against, and how many times better it should be.
TARGETS = [
    ("ingest", "ingest", 5),
    ("ingest again, unchanged", "ingest", 100),
    ("ingest one new entry", "ingest", 40),
    ("warm search", "warm search", 3),
    ("warm ask", "warm search", 2),
    ("ask, whole process", "cold search", 3),
    ("submit, whole process", "cold search", 2),
    ("import, per ticket", "warm search", 1),
    ("ingest memory", "ingest memory", 1 / 0.6),
]


@dataclass(frozen=True)
class Inputs:
    corpus: Path
    questions: Path
    first_question: Path
    tickets: list[dict[str, str]]
    scratch: Path


def measure_peer(command: list[object], inputs: Inputs) -> dict[str, float]:
    store = inputs.scratch / str(command[-1])
    ingest = run(*command, "ingest", inputs.corpus, store)
    report = run(*command, "ask", inputs.questions, store).err
    return {
        "ingest": ingest.seconds,
        "ingest memory": ingest.megabytes,
        "warm search": float(re.findall(r"median search: ([\d.]+) ms", report)[-1]) / 1000,
        "cold search": typical(*command, "ask", inputs.first_question, store, times=3),
    }


def measure_desk(inputs: Inputs) -> dict[str, float]:
    home, corpus = inputs.scratch / "home", shutil.copytree(inputs.corpus, inputs.scratch / "corpus")
    ingest = run(DESK, "ingest", corpus, home=home)
    figures = {"ingest": ingest.seconds, "ingest memory": ingest.megabytes}
    figures["ingest again, unchanged"] = typical(DESK, "ingest", corpus, home=home)
    figures["ingest one new entry"] = median(add_entry(corpus, home, number) for number in range(3))
    figures["warm search"] = warm_search(inputs.questions, home)

    questions = read_lines(inputs.questions)
    whole, first = (
        typical(DESK, "ask", "--json", "--file", file, home=home, times=3)
        for file in (inputs.questions, inputs.first_question)
    )
    figures["warm ask"] = (whole - first) / (len(questions) - 1)
    figures["ask, whole process"] = typical(DESK, "ask", questions[0]["question"], home=home)

    one, rest = (
        run(DESK, "import", "--json", write_lines(inputs.scratch / "tickets.jsonl", rows), home=home).seconds
        for rows in (inputs.tickets[:1], inputs.tickets[1:])
    )
    figures["import, per ticket"] = (rest - one) / (len(inputs.tickets) - 2)
    figures["submit, whole process"] = median(
        run(DESK, "submit", row["question"], home=home).seconds for row in questions[:7]
    )
    figures["python"] = typical(sys.executable, "-c", "pass", times=21)
    figures["--help"] = typical(DESK, "--help", home=home, times=21)
    figures["tickets"] = typical(DESK, "tickets", home=home)
    return figures


def add_entry(corpus: Path, home: Path, number: int) -> float:
    """Put a new bullet in the largest Markdown file, and time the ingest that follows."""
    file = max(corpus.rglob("*.md"), key=lambda path: path.stat().st_size)
    entry = rf"\1 Fix stalled upload number {number} on slow links\n\1 "
    file.chmod(0o644)
    file.write_text(re.sub(r"(?m)^([-*]) ", entry, file.read_text(encoding="utf-8"), count=1), encoding="utf-8")
    result = run(DESK, "ingest", "--json", corpus, home=home)
    if (embedded := json.loads(result.out)["embedded"]) != 1:
        print(f"One new entry embedded {embedded} passages.")
    return result.seconds


def shown(measure: str, value: float) -> str:
    if "memory" in measure:
        return f"{value:.0f} MB"
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def chart(ratios: list[tuple[str, float, float]]) -> str:
    """An SVG with a bar for each ratio and a tick at its target, on a logarithmic scale."""

    def x(ratio: float) -> int:
        return round(190 + 150 * (log10(ratio) + 0.3))

    height = 30 * len(ratios) + 50
    parts = [f'<rect width="700" height="{height}" fill="#fff"/>']
    for row, (name, ratio, target) in enumerate(ratios):
        y = 14 + 30 * row
        parts += [
            f'<text x="180" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="190" y="{y}" width="{max(x(ratio) - 190, 1)}" height="20" rx="2" fill="#4c7fc4"/>',
            f'<rect x="{x(target) - 1}" y="{y - 3}" width="2" height="26" fill="#222"/>',
            f'<text x="{max(x(ratio), x(target)) + 8}" y="{y + 14}">{ratio:.1f}×</text>',
        ]
    legend = "Times better than the fastest peer, on a log scale. The tick is the target."
    parts.append(f'<text x="190" y="{height - 14}" fill="#555">{legend}</text>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {height}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "questions", "tickets"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--peers", type=Path, help="the peers' script; without it only the desk is timed")
    parser.add_argument("--peers-python", type=Path, default=sys.executable)
    parser.add_argument("--only", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--chart", type=Path, help="write the ratios as an SVG")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        first = write_lines(Path(folder, "first.jsonl"), read_lines(options.questions)[:1])
        inputs = Inputs(options.corpus, options.questions, first, unlabelled(options.tickets), Path(folder))
        peers = {}
        for name in options.only if options.peers else []:
            peers[name] = measure_peer([options.peers_python, options.peers, name], inputs)
            print(f"{name}:", ", ".join(f"{key} {shown(key, value)}" for key, value in peers[name].items()), flush=True)
        desk = measure_desk(inputs)

    print(f"\n{machine()}\n\n| Measure | Desk | Fastest peer | Times better | Target |\n|---|---|---|---|---|")
    ratios = []
    for measure, against, target in TARGETS:
        comparison = " | "
        if peers:
            best, name = min((figures[against], name) for name, figures in peers.items())
            ratios.append((measure, best / desk[measure], target))
            comparison = f"{shown(against, best)} ({name}) | {best / desk[measure]:.1f}"
        print(f"| {measure} | {shown(measure, desk[measure])} | {comparison} | {target:.3g} |")
    for command, limit in (("--help", 10), ("tickets", 35)):
        print(f"desk {command}: {desk[command] / desk['python']:.1f} times `python -c pass` (target: at most {limit})")
    if options.chart and ratios:
        options.chart.write_text(chart(ratios), encoding="utf-8")


if __name__ == "__main__":
    main()
