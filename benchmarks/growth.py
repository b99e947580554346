"""Measure the desk at ten times a corpus, on one 20 MB changelog, and over 50,000 tickets."""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

from measure import DESK, machine, read_lines, run, typical, unlabelled, warm_search, write_lines

SUFFIXES = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath", "ivory"]


def ingest(label: str, folder: Path, home: Path) -> None:
    result = run(DESK, "ingest", "--json", folder, home=home)
    report = json.loads(result.out)
    print(
        f"{label}: {report['passages']:,} passages, {report['embedded']:,} embedded, {result.seconds:.1f} s "
        f"({1000 * result.seconds / report['embedded']:.2f} ms each), {result.megabytes:.0f} MB",
        flush=True,
    )


def tenfold(corpus: Path, questions: Path, scratch: Path) -> None:
    """Nine more copies as other packages, with a word added to each entry so that every passage is embedded."""
    home, copies = scratch / "home", scratch / "copies"
    unscoped = write_lines(scratch / "unscoped.jsonl", [{"question": text} for text in sentences(corpus)[::37][:150]])
    for file in (path for path in corpus.rglob("*") if path.is_file()):
        top, *rest = file.relative_to(corpus).parts
        for word in ["", *SUFFIXES]:
            text = file.read_text(encoding="utf-8")
            text = re.sub(r"(?m)^([-*] +|  \* |(?=[A-Z][a-z]+ [a-z]))", rf"\1{word} ", text) if word else text
            copy = copies.joinpath(word + top, *rest)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(text, encoding="utf-8")
    ingest("The corpus", corpus, home)
    ingest("Ten times the corpus", copies, scratch / "large")
    for label, file in (("the questions", questions), ("text that names no package", unscoped)):
        small, large = (warm_search(file, folder) for folder in (home, scratch / "large"))
        print(f"Search for {label}: {small * 1000:.1f} ms, then {large * 1000:.1f} ms ({large / small:.2f} times)")
    question = read_lines(questions)[0]["question"]
    small, large = (typical(DESK, "ask", question, home=folder) for folder in (home, scratch / "large"))
    print(f"Ask, whole process: {small:.2f} s, then {large:.2f} s", flush=True)


def sentences(corpus: Path) -> list[str]:
    text = "\n".join(file.read_text(encoding="utf-8") for file in sorted(corpus.rglob("*.md")))
    return re.findall(r"(?m)^ *[-*] +([A-Za-z][^\n\[(]{30,160})", text)


def long_changelog(corpus: Path, megabytes: float, scratch: Path) -> None:
    entries, chance = sentences(corpus), random.Random(1)
    (scratch / "long/long").mkdir(parents=True)
    with (scratch / "long/long/CHANGELOG.md").open("w", encoding="utf-8") as file:
        release = 0
        while file.tell() < megabytes * 2**20:
            release += 1
            file.write(f"\n## {release // 100}.{release % 100}.0\n\n")
            file.writelines(f"- {chance.choice(entries)} and {chance.choice(entries)}\n" for _ in range(40))
    ingest(f"One {megabytes:g} MB changelog", scratch / "long", scratch / "long-home")


def many_tickets(corpus: Path, tickets: Path, count: int, scratch: Path) -> None:
    """Each ticket is a given one with a sentence from the corpus added, from one of 5,000 requesters."""
    home, given, extra, chance = scratch / "tickets-home", unlabelled(tickets), sentences(corpus), random.Random(2)
    rows = [
        row
        | {"id": f"g{n}", "requester": f"user{n % 5000}@example.com", "body": f"{chance.choice(extra)}. {row['body']}"}
        for n, row in enumerate(chance.choices(given, k=count))
    ]
    run(DESK, "ingest", corpus, home=home)
    run(DESK, "import", write_lines(scratch / "few.jsonl", rows[:100]), home=home)
    commands = {"tickets": ["tickets"], "submit": ["submit", given[0]["body"]], "stats": ["stats"]}
    before = {name: typical(DESK, *command, home=home, times=5) for name, command in commands.items()}

    environment = os.environ | {"DESK_HOME": str(home), "DESK_CHAT_MODEL": "none"}
    command = [DESK, "import", "--json", write_lines(scratch / "many.jsonl", rows[100:])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        times = [time.perf_counter() for _ in process.stdout or ()]
    first, last = times[1000] - times[0], times[-1] - times[-1001]
    print(f"{len(times) + 100:,} tickets: first thousand {first:.1f} s, last {last:.1f} s ({last / first:.2f} times)")
    for name, arguments in commands.items():
        print(f"desk {name}: {before[name]:.2f} s, then {typical(DESK, *arguments, home=home, times=5):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "questions", "tickets"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", choices=["corpus", "changelog", "tickets"])
    parser.add_argument("--megabytes", type=float, default=20)
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        scratch = options.keep or Path(folder)
        scratch.mkdir(exist_ok=True)
        if options.only in (None, "corpus"):
            tenfold(options.corpus, options.questions, scratch)
        if options.only in (None, "changelog"):
            long_changelog(options.corpus, options.megabytes, scratch)
        if options.only in (None, "tickets"):
            many_tickets(options.corpus, options.tickets, options.count, scratch)


if __name__ == "__main__":
    main()
