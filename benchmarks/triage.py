"""Measures triage with no chat model, through the `desk` command, each set in a new data folder.

    python benchmarks/triage.py --tickets tickets.jsonl [--corpus DIR] --intents DIR --reports reports.csv

Prints one JSON object a measurement. With --check, exits with 1 if a figure is below its target.
"""

import argparse
import csv
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from typing import Any

from measure import DESK, read_lines, run, write_lines

Record = dict[str, Any]

LABELS = ("category", "needs_human", "severity", "duplicate_of")
TARGETS = {
    "category_f1": 0.95,
    "human_recall": 0.95,
    "human_precision": 0.80,
    "severity_f1": 0.82,
    "high_recall": 0.90,
    "duplicate_recall": 0.65,
    "duplicate_precision": 0.75,
    "accuracy": 0.935,
    "top_five": 0.90,
}


@contextmanager
def new_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def desk(home: Path, *arguments: object) -> list[Record]:
    return [json.loads(line) for line in run(DESK, *arguments, "--json", home=home).out.splitlines()]


def triaged(tickets: list[Record], corpus: Path | None) -> list[Record]:
    """What the desk makes of the tickets without their labels, with its links given as the file's ids."""
    with new_home() as home:
        if corpus:
            desk(home, "ingest", corpus)
        rows = [{key: value for key, value in ticket.items() if key not in LABELS} for ticket in tickets]
        outputs = desk(home, "import", write_lines(home / "tickets.jsonl", rows))
    ids = {output["id"]: output["external_id"] for output in outputs}
    return [
        o | {"duplicate_of": ids.get(o["duplicate_of"]), "similar": [ids[n] for n in o["similar"]]} for o in outputs
    ]


def rate(values: Iterable[float]) -> float | None:
    values = list(values)
    return round(mean(values), 3) if values else None


def macro_f1(pairs: list[tuple[Record, Record]], key: str) -> float | None:
    return rate(
        2 * sum(t[key] == o[key] == label for t, o in pairs) / sum([t[key], o[key]].count(label) for t, o in pairs)
        for label in {truth[key] for truth, _ in pairs}
    )


def measure_tickets(file: Path, corpus: Path | None) -> Iterator[Record]:
    tickets = read_lines(file)
    problem = {ticket["id"]: ticket["duplicate_of"] or ticket["id"] for ticket in tickets}
    every = list(zip(tickets, triaged(tickets, corpus), strict=True))
    half = len(every) // 2
    for part, pairs in (("all", every), ("first half", every[:half]), ("second half", every[half:])):
        linked = [(t, o, problem.get(o["duplicate_of"]) == problem[t["id"]]) for t, o in pairs]
        yield {
            "set": "tickets",
            "part": part,
            "corpus": corpus is not None,
            "category_f1": macro_f1(pairs, "category"),
            "human_recall": rate(o["needs_human"] for t, o in pairs if t["needs_human"]),
            "human_precision": rate(t["needs_human"] for t, o in pairs if o["needs_human"]),
            "severity_f1": macro_f1(pairs, "severity"),
            "high_recall": rate(o["severity"] == "high" for t, o in pairs if t["severity"] == "high"),
            "duplicate_recall": rate(right for t, _, right in linked if t["duplicate_of"]),
            "duplicate_precision": rate(right for _, o, right in linked if o["duplicate_of"]),
        }


def read_csv(file: Path) -> list[Record]:
    csv.field_size_limit(1 << 24)
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def measure_intents(folder: Path) -> Record:
    with new_home() as home:
        (report,) = desk(home, "train", folder / "train.csv")
        guesses = desk(home, "classify", "--file", folder / "test.csv")
    pairs = zip(read_csv(folder / "test.csv"), guesses, strict=True)
    accuracy = mean(row["category"].casefold() == guess["category"].casefold() for row, guess in pairs)
    return {"set": "intents", "accuracy": round(accuracy, 4), "held_out_accuracy": round(report["accuracy"], 4)}


def measure_reports(file: Path) -> Record:
    reports = read_csv(file)
    pairs = zip(reports, triaged(reports, None), strict=True)
    found = [(report["duplicate_of"], output["similar"]) for report, output in pairs if report["duplicate_of"]]
    return {
        "set": "reports",
        "first": rate(similar[:1] == [original] for original, similar in found),
        "top_five": rate(original in similar for original, similar in found),
    }


def measurements(given: argparse.Namespace) -> Iterator[Record]:
    if given.tickets:
        yield from measure_tickets(given.tickets, given.corpus)
    if given.intents:
        yield measure_intents(given.intents)
    if given.reports:
        yield measure_reports(given.reports)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tickets", type=Path, help=f"JSON Lines: id, requester, subject, body, {', '.join(LABELS)}")
    parser.add_argument("--corpus", type=Path, help="release notes to ingest before the tickets")
    parser.add_argument("--intents", type=Path, help="a folder with train.csv and test.csv: text, category")
    parser.add_argument("--reports", type=Path, help="CSV in arrival order: id, subject, body, duplicate_of")
    parser.add_argument(
        "--check", type=float, nargs="?", const=0.0, metavar="SLACK", help="fail below target less SLACK"
    )
    given = parser.parse_args()
    if not (given.tickets or given.intents or given.reports):
        parser.error("give --tickets, --intents or --reports")
    missed = []
    for figures in measurements(given):
        print(json.dumps(figures), flush=True)
        if given.check is not None and figures.get("part", "all") == "all":
            missed += [
                name for name in TARGETS if name in figures and (figures[name] or 0) < TARGETS[name] - given.check
            ]
    if missed:
        sys.exit(f"Below target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
