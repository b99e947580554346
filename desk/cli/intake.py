"""`desk import`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from desk.cli import console
from desk.cli.tickets import print_row
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from datetime import tzinfo

    from desk.tickets.intake.records import ImportReport

app = typer.Typer()


@app.command("import")
def import_tickets(
    file: Annotated[
        Path,
        typer.Argument(help="CSV, JSON, JSON Lines, .eml, mbox, a folder of .eml files, or - for standard input."),
    ],
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FIELD=COLUMN",
            help="The column for id, requester, name, subject, body, created, status, resolved or comments.",
        ),
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read a date like 05/03/2026.")
    ] = None,
    timezone: Annotated[str, typer.Option(help="The zone of times that name none, as in Europe/Berlin.")] = "UTC",
    encoding: Annotated[str | None, typer.Option(help="For a file that is not UTF-8 or UTF-16: cp1252, say.")] = None,
    closed: Annotated[
        list[str] | None, typer.Option(metavar="STATUS", help="Another status that means closed.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Take every ticket as closed.")] = False,
    as_json: console.Json = False,
) -> None:
    """Import tickets from an export or from mail, and triage them."""
    from desk.tickets.intake.importing import import_file
    from desk.tickets.intake.records import ImportOptions
    from desk.tickets.intake.table import parse_mapping

    desk = console.open_desk()
    options = ImportOptions(
        parse_mapping(columns or ()), encoding, dates, _zone(timezone), closed or (), history, desk.settings.mail_from
    )
    with _readable_twice(file) as path:
        report = import_file(desk.tickets, path, options)
    _show(report)
    for ticket in desk.triage.run_many(report.ids):
        if as_json:
            console.emit(ticket.as_json())
        else:
            print_row(ticket)
    if desk.triage.notice:
        console.notice(desk.triage.notice)
    if report.skipped:
        raise DeskError(
            f"{len(report.skipped):,} could not be imported, starting with {report.skipped[0].place}. "
            "Correct the file and import it again: nothing is added twice."
        )


def _show(report: ImportReport) -> None:
    for skipped in report.skipped:
        console.notice(f"Skipped {skipped.place}: {skipped.reason}")
    for notice in report.notices:
        console.notice(notice)
    console.notice(f"{report.added:,} stored, {report.known:,} already here, {len(report.skipped):,} skipped.")


def _zone(name: str) -> tzinfo:
    from datetime import UTC
    from zoneinfo import ZoneInfo

    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise UsageError(f"{name!r} is not a time zone. Write it like Europe/Berlin or America/New_York.") from error


@contextmanager
def _readable_twice(file: Path) -> Iterator[Path]:
    """The file, or a copy of what a pipe holds: an import checks its input to the end before it stores any."""
    is_stdin = str(file) == "-"
    if not (is_stdin or file.is_fifo()):
        yield file
        return
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "input" + file.suffix)
        with nullcontext(sys.stdin.buffer) if is_stdin else file.open("rb") as pipe, copy.open("wb") as out:
            shutil.copyfileobj(pipe, out)
        yield copy
