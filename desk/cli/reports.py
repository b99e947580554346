"""`desk stats` and `desk export`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from desk.cli.console import Json, emit, notice, open_desk, plain, say
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from desk.tickets.reports.records import Stats

app = typer.Typer()

BARS = "·▁▂▃▄▅▆▇█"
MAX_BARS = 60
GAPS_SHOWN = 10


@app.command()
def stats(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="How far back to look, today included.")] = 30,
    as_json: Json = False,
) -> None:
    """Show volume, routes, reply times, and the questions that the docs could not answer."""
    from desk.tickets.reports.stats import gather_stats

    desk = open_desk()
    found = gather_stats(desk.database, lambda ids: desk.judge.meanings(ids), days)  # loads the judge only if needed
    if as_json:
        emit(found)
    else:
        _show(found)
    if found.earlier:
        notice(f"Not counted: {found.earlier:,} that arrived earlier. --days looks further back.")


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="A new .csv or .jsonl file. Default: standard output.")] = None,
    form: Annotated[
        Literal["csv", "jsonl"] | None, typer.Option("--format", help="Default: as the file's name says, or csv.")
    ] = None,
    requester: Annotated[str | None, typer.Option(help="Only this requester's tickets.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Write out every ticket, as CSV or as JSON Lines with its thread."""
    from desk.tickets.reports.export import csv_lines, json_lines, ticket_ids

    if as_json and form == "csv":
        raise UsageError("--json and --format csv ask for different things. Leave one out.")
    named_json = file is not None and file.suffix.lower() in (".jsonl", ".ndjson", ".json")
    is_csv = form == "csv" if form else not (as_json or named_json)
    store = open_desk().tickets
    ids = ticket_ids(store, requester)
    lines = (csv_lines if is_csv else json_lines)(store, ids)
    if file is None or str(file) == "-":
        on_terminal = sys.stdout.isatty()
        sys.stdout.buffer.writelines((plain(line) if on_terminal else line).encode() for line in lines)
        sys.stdout.flush()
        return
    if file.exists() and not force:
        raise UsageError(f"{file} exists. Choose another name, or add --force to replace it.")
    # Without a byte-order mark, Excel reads UTF-8 as the system's code page.
    _write_whole(file, lines, "utf-8-sig" if is_csv else "utf-8")
    notice(f"Tickets written to {file}: {len(ids):,}.")


def _write_whole(file: Path, lines: Iterable[str], encoding: str) -> None:
    """The file appears complete or not at all, and only its owner can read it."""
    import tempfile

    if file.exists() and not file.is_file():
        raise UsageError(f"{file} is not a plain file. Name one, or leave it out to write to standard output.")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".desk-export-") as folder:
            partial = Path(folder, "partial")
            partial.touch(0o600)
            with partial.open("w", encoding=encoding, newline="") as out:
                out.writelines(lines)
            partial.replace(file)
    except OSError as error:
        raise DeskError(f"Cannot write {file}: {error.strerror}. Choose another place.") from error


def _show(found: Stats) -> None:
    say(f"Last {found.days:,} days: {found.total:,} tickets, {found.open:,} still open", bold=True)
    if not found.total:
        return
    step = -(-found.days // MAX_BARS)
    counts = [sum(day.tickets for day in found.volume[at : at + step]) for at in range(0, found.days, step)]
    bars = "".join(BARS[-(-count * (len(BARS) - 1) // max(*counts, 1))] for count in counts)
    reply = found.first_reply
    times = f"median {_span(reply.median_seconds)}, 90% within {_span(reply.p90_seconds)}, " * bool(reply.count)
    lines = {
        "Volume": f"{bars}  (at most {max(counts):,} {'a day' if step == 1 else f'in {step} days'})",
        "Routes": _shares(found.routes),
        "Categories": _shares(found.categories),
        "Severities": _shares(found.severities),
        "Statuses": _shares(found.statuses),
        "First reply": f"{times}{reply.count:,} replied to, {found.unreplied:,} waiting",
    }
    for name, line in lines.items():
        say(f"{name:<13}{line}")
    if found.gaps:
        say("\nWhat the docs could not answer", bold=True)
    for gap in found.gaps[:GAPS_SHOWN]:
        say(f"{gap.count:>5}  {gap.title}")
        listed = ", ".join(map(str, gap.tickets[:8])) + ", ..." * (gap.count > 8)
        say(f"       {' '.join(gap.reason.split())} Tickets: {listed}", dim=True)


def _shares(counts: dict[str, int]) -> str:
    total = sum(counts.values())
    return ", ".join(f"{name} {count:,} ({count / total:.0%})" for name, count in counts.items()) or "none"


def _span(seconds: float | None) -> str:
    seconds = seconds or 0
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
