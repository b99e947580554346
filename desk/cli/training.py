"""Teaching the desk its categories: `desk train`, `desk classify` and `desk relabel`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from desk.cli import console
from desk.cli.staff import By
from desk.cli.tickets import Id, read_text
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from desk.tickets.intake.table import Row
    from desk.triage.judging.records import TrainingReport

app = typer.Typer()

TEXT = {"subject": ("subject", "summary", "title"), "text": ("text", "body", "description", "message", "question")}
LABELLED = TEXT | {"category": ("category", "label", "intent", "class", "topic")}
LISTED = 12

Columns = Annotated[
    list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="The column for text, subject or category.")
]
Encoding = Annotated[str | None, typer.Option(help="For a file that is not UTF-8 or UTF-16: cp1252, say.")]


@app.command()
def train(
    file: Annotated[Path | None, typer.Argument(help="CSV, JSON or JSON Lines, with text and category.")] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    reset: Annotated[bool, typer.Option("--reset", help="Return to the built-in categories.")] = False,
    as_json: console.Json = False,
) -> None:
    """Learn your own categories from labelled tickets, in place of the present ones."""
    if reset == (file is not None):
        raise UsageError("Give either a file of labelled tickets or --reset.")
    desk = console.open_desk()
    if file is None:
        was_trained = desk.judge.forget_training()
        if as_json:
            console.emit({"reset": was_trained})
        else:
            console.say("The desk uses its built-in categories" + (" again." if was_trained else " already."))
        return
    skipped: list[dict[str, str | None]] = []

    def examples() -> Iterator[tuple[str, str]]:
        for row in _rows(file, LABELLED, columns, encoding):
            problem = row.problem or ("it has several categories" if len(row.fields["category"]) > 1 else None)
            if problem:
                console.notice(f"Skipped {row.place}: {problem}.")
                skipped.append({"place": row.place, "reason": problem})
            else:
                yield _text(row), row["category"]

    report = desk.judge.train(examples())
    if as_json:
        from dataclasses import asdict

        console.emit(asdict(report) | {"skipped": skipped})
    else:
        _show(report)
    handlers = desk.settings.handlers
    if unhandled := [name for name in report.categories if name not in handlers]:
        console.notice(
            f"Tickets in {_listed(unhandled)} will be filed for staff. "
            'To change that, add lines like NAME = "agent" or "human" to [categories] in desk.toml.'
        )


@app.command()
def classify(
    text: Annotated[str | None, typer.Argument(help="The text, or - for standard input.")] = None,
    file: Annotated[Path | None, typer.Option(help="CSV, JSON or JSON Lines, with a text column.")] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    as_json: console.Json = False,
) -> None:
    """Say which category a text belongs to. Nothing is stored."""
    desk = console.open_desk()
    if file is not None and text is None:
        rows, again = tee(_rows(file, TEXT, columns, encoding))
        guesses = desk.judge.guess(_text(row) for row in again if not row.problem)
        unread = 0
        for row in rows:
            if row.problem:
                # It keeps its line, so that the output still lines up with the file.
                console.notice(f"Skipped {row.place}: {row.problem}.")
                _print_guess(None, 0, as_json)
                unread += 1
            else:
                guess = next(guesses)
                _print_guess(guess.category, guess.confidence, as_json, _text(row))
        if unread:
            raise DeskError(f"{unread:,} of the rows could not be read. Correct them and run this again.")
    elif file is None and text is not None and (words := read_text(text).strip()):
        (guess,) = desk.judge.guess([words])
        _print_guess(guess.category, guess.confidence, as_json)
    else:
        raise UsageError("Give either a text or --file.")


@app.command()
def relabel(
    ticket_id: Id,
    category: Annotated[str | None, typer.Argument(help="The right category.")] = None,
    severity: Annotated[Literal["low", "normal", "high"] | None, typer.Option(help="The right severity.")] = None,
    needs_human: Annotated[
        bool | None, typer.Option("--needs-human/--no-needs-human", help="Whether it calls for a person.")
    ] = None,
    by: By = None,
    as_json: console.Json = False,
) -> None:
    """Correct a ticket's labels. Tickets like it are labelled the same way from then on."""
    desk = console.open_desk()
    desk.judge.relabel(desk.tickets.get(ticket_id), category=category, needs_human=needs_human, severity=severity)
    ticket = desk.staff.relabel(ticket_id, category=category, needs_human=needs_human, severity=severity, by=by)
    if as_json:
        console.emit(ticket.as_json())
    else:
        person = "needs a person" if ticket.needs_human else "needs no person"
        console.say(f"Ticket {ticket.id}: {ticket.category}, {ticket.severity} severity, {person}.")


def _rows(
    file: Path, fields: Mapping[str, Sequence[str]], columns: list[str] | None, encoding: str | None
) -> Iterator[Row]:
    from desk.tickets.intake.table import parse_mapping, read_table

    required: list[str | tuple[str, ...]] = [("subject", "text"), *(fields.keys() - TEXT.keys())]
    return read_table(file, fields, required=required, mapping=parse_mapping(columns or ()), encoding=encoding)


def _text(row: Row) -> str:
    return f"{row['subject']}\n\n{row['text']}".strip()


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")


def _show(report: TrainingReport) -> None:
    counts = [f"{name} ({count:,})" for name, count in report.categories.items()]
    console.say(f"Learned {len(counts)} categories from {report.examples:,} examples: {_listed(counts)}.")
    if report.accuracy is None:
        console.say("Accuracy was not measured: that takes five examples of a category.")
    else:
        console.say(f"Held-out accuracy: {report.accuracy:.3f}, on {report.held_out:,} examples.")


def _print_guess(category: str | None, confidence: float, as_json: bool, text: str = "") -> None:
    if as_json:
        console.emit({"category": category, "confidence": confidence})
    else:
        console.say(f"{confidence:4.0%}  {category or '-'}  {' '.join(text[:200].split())[:70]}".rstrip())
