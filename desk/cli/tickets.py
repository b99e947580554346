"""Submitting tickets, and reading the queue."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from desk.cli import console
from desk.cli.console import Json, say
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from datetime import datetime

    from desk.desk import Desk
    from desk.tickets.ticket import Ticket

app = typer.Typer()

Id = Annotated[int, typer.Argument(metavar="ID", help="The ticket's number.")]
Ids = Annotated[list[int], typer.Argument(metavar="ID...", help="The tickets' numbers.")]
Text = Annotated[str, typer.Argument(help="The text, or - to read standard input.")]
Mode = Annotated[str | None, typer.Option(help="When the agent searches: before-invoke or on-demand.")]

PAGE = 50
JSON_PAGE = 200


@app.command()
def submit(
    text: Text,
    subject: Annotated[str, typer.Option(help="The subject line.")] = "",
    requester: Annotated[str | None, typer.Option(help="Who wrote it, usually a mail address.")] = None,
    key: Annotated[str | None, typer.Option(help="Submitting the same key again stores nothing new.")] = None,
    mode: Mode = None,
    json: Json = False,
) -> None:
    """Store a ticket and triage it."""
    from desk.tickets.ticket import NewTicket

    new = NewTicket(read_text(text), subject, requester or None, key=key and f"cli {key}", channel="cli")
    desk = console.open_desk(search_mode=mode)
    _report_triage(desk, desk.triage.submit(new), json)


@app.command()
def follow_up(ticket_id: Id, text: Text, mode: Mode = None, json: Json = False) -> None:
    """Add what the requester wrote next, and triage it."""
    if not (text := read_text(text)).strip():
        raise UsageError("The follow-up is empty. Give what the requester wrote.")
    desk = console.open_desk(search_mode=mode)
    _report_triage(desk, desk.triage.follow_up(ticket_id, text), json)


@app.command()
def tickets(
    everything: Annotated[bool, typer.Option("--all", help="Every ticket: closed ones too, and no paging.")] = False,
    search: Annotated[str, typer.Option(help="Words that must all occur. Newest first.")] = "",
    status: Annotated[list[str] | None, typer.Option(help="Only this status. May be repeated.")] = None,
    route: Annotated[str | None, typer.Option(help="agent, human or filed.")] = None,
    severity: Annotated[str | None, typer.Option(help="high, normal or low.")] = None,
    category: Annotated[str | None, typer.Option(help="Only this category.")] = None,
    assignee: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    unassigned: Annotated[bool, typer.Option("--unassigned", help="Only those that nobody has.")] = False,
    requester: Annotated[str | None, typer.Option(help="Only this requester's.")] = None,
    duplicates_of: Annotated[int | None, typer.Option(metavar="ID", help="Only duplicates of this ticket.")] = None,
    overdue: Annotated[bool, typer.Option("--overdue", help="Only those unanswered for too long.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help=f"Page size: {PAGE}, or {JSON_PAGE} as JSON.")] = None,
    page: Annotated[int, typer.Option(min=1, help="Which page.")] = 1,
    json: Json = False,
) -> None:
    """List the queue, most urgent first."""
    from desk.tickets.ticket import IN_QUEUE, STATUSES, Filter, overdue_before

    desk = console.open_desk()
    statuses = tuple(_one_of(each, "status", STATUSES) for each in status or ())
    wanted = Filter(
        statuses=statuses or (() if everything else IN_QUEUE),
        search=search,
        category=category,
        severity=severity and _one_of(severity, "severity", ("high", "normal", "low")),
        route=route and _one_of(route, "route", ("agent", "human", "filed")),
        assignee=assignee,
        unassigned=unassigned,
        requester=requester,
        duplicate_of=duplicates_of,
        unanswered_before=overdue_before(desk.settings.overdue_hours) if overdue else None,
    )
    unpaged = everything and not limit and page == 1
    size = limit or (JSON_PAGE if json else PAGE)
    found = (
        desk.tickets.each(wanted) if unpaged else desk.tickets.queue(wanted, limit=size + 1, offset=size * (page - 1))
    )
    shown = 0
    for shown, ticket in enumerate(found, 1):
        if shown > size and not unpaged:
            console.notice(f"There are more. Add --page {page + 1} for the next {size}, or --all for every ticket.")
        elif json:
            console.emit(ticket.as_json())
        else:
            if shown == 1:
                say(_row("ID", "SEVERITY", "STATUS", "ROUTE", "AGE", "ASSIGNEE", "SUBJECT"), bold=True)
            print_row(ticket)
    if not shown and not json:
        say("The queue is empty." if wanted == Filter() and page == 1 else "No ticket matches.")


@app.command()
def show(
    ticket_id: Id,
    original: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save its mails, as they came, here.")] = None,
    json: Json = False,
) -> None:
    """Show one ticket: its thread, route, draft and sources."""
    desk = console.open_desk()
    ticket, thread = desk.tickets.get(ticket_id), desk.tickets.thread(ticket_id)
    deliveries = desk.outbox.deliveries(ticket_id)
    if original:
        _save_originals({each.id: desk.tickets.original(ticket_id, each.id) for each in thread}, ticket_id, original)
    if json:
        return console.emit(ticket.as_json() | {"thread": thread, "deliveries": deliveries})
    _print_heading(ticket)
    for message in thread:
        who = f"{_when(message.created_at)}  {_line(message.author or '')}".rstrip()
        if message.kind == "event":
            say(f"\n{who} {_line(message.text)}", dim=True)
        else:
            say(f"\n{who} ({'private note' if message.kind == 'note' else message.kind})", bold=True)
            _indented(message.text)
    _print_findings(desk, ticket)
    for each in deliveries:
        approved = f", approved by {each.approved_by}" if each.approved_by else ""
        say(f"Outbox: {each.kind} {each.state}{approved}. {each.error or ''}".rstrip())
    return None


@app.command()
def resume(json: Json = False) -> None:
    """Finish unfinished tickets, alert on overdue ones, and retry the outbox."""
    desk = console.open_desk()
    finished = desk.triage.resume()
    for ticket in finished:
        console.emit(ticket.as_json()) if json else print_row(ticket)
    waiting = [each for each in desk.outbox.undelivered() if each.state == "pending"]
    console.notice(f"Tickets finished: {len(finished)}. Messages still in the outbox: {len(waiting)}.")
    for cause in dict.fromkeys(desk.outbox.why_waiting(each) for each in waiting):
        console.notice(cause)


@app.command()
def retriage(ticket_ids: Ids, json: Json = False) -> None:
    """Triage tickets afresh, as after ingesting the notes that were missing."""
    triage = console.open_desk().triage
    for ticket in map(triage.retriage, ticket_ids):
        console.emit(ticket.as_json()) if json else print_row(ticket)


@app.command()
def trace(ticket_id: Id, json: Json = False) -> None:
    """Show each step of a ticket's triage: timing, scores, passages, prompts and replies."""
    from desk.triage.trace import read_trace

    turn = 1
    for step in read_trace(console.open_desk().tickets, ticket_id):
        if json:
            console.emit(step)
            continue
        if step.turn != turn:
            say(f"\nTurn {(turn := step.turn)}", bold=True)
        say(f"{step.name:<11}", bold=True, end="")
        say(f"{step.milliseconds:8.1f} ms  {_line(step.summary)}")
        details = [", ".join(f"{name} {score:.2f}" for name, score in step.scores.items())]
        details += [f"understood: {step.result['understood']}"] if step.result.get("understood") else []
        details += [f"{'cited' if each['cited'] else 'near '} {_place(each)}" for each in step.passages]
        for detail in filter(None, details):
            say(f"{'':24}{_line(detail)}", dim=True)
        for call in step.model_calls:
            say(f"  Prompt to {call['model']} ({call['prompt_tokens'] or 'unknown'} tokens)", bold=True)
            _indented(call["prompt"])
            say(f"  Raw reply ({call['reply_tokens'] or 'unknown'} tokens)", bold=True)
            _indented(call["reply"])
            if call["rejected"]:
                say(f"  Not used: {_line(call['rejected'])}", bold=True)


@app.command()
def graph(json: Json = False) -> None:
    """Print the triage workflow as a Mermaid diagram."""
    from agent_framework import WorkflowViz

    from desk.triage.workflow import triage_graph

    diagram = WorkflowViz(triage_graph().build()).to_mermaid()
    console.emit({"mermaid": diagram}) if json else say(diagram)


def read_text(argument: str) -> str:
    """The argument itself, or standard input for `-`."""
    if argument != "-":
        return argument
    from desk.tickets.ticket import MAX_TEXT
    from ingest.reading.formats import decode

    if len(data := sys.stdin.buffer.read(4 * MAX_TEXT + 1)) > 4 * MAX_TEXT:
        raise UsageError(f"Standard input is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    try:
        return decode(data).replace("\r\n", "\n")
    except DeskError as error:
        raise UsageError(f"Cannot read standard input. {error}") from error


def print_row(ticket: Ticket) -> None:
    cells = (ticket.severity, ticket.status, ticket.route, _age(ticket.created_at), _line(ticket.assignee or "")[:10])
    title = ticket.title + (f" (duplicate of {ticket.duplicate_of})" if ticket.duplicate_of else "")
    style = {"fg": "red"} if ticket.severity == "high" else {"dim": not ticket.needs_reply}
    say(_row(str(ticket.id), *(cell or "-" for cell in cells), title), **style)


def _row(*cells: str) -> str:
    return "{:>6}  {:<8}  {:<8}  {:<5}  {:>4}  {:<10}  {}".format(*cells)


def _report_triage(desk: Desk, ticket: Ticket, json: bool) -> None:
    if desk.triage.notice:
        console.notice(desk.triage.notice)
    if json:
        console.emit(ticket.as_json())
    else:
        print_triaged(desk, ticket)


def print_triaged(desk: Desk, ticket: Ticket, *, hint: bool = True) -> None:
    """A ticket's route and reason, and its draft with the sources."""
    _print_heading(ticket)
    _print_findings(desk, ticket, hint=hint)


def _print_heading(ticket: Ticket) -> None:
    say(f"Ticket {ticket.id}: {ticket.title}", bold=True)
    facts = {
        "From": ticket.requester,
        "Status": ticket.status,
        "Assignee": ticket.assignee,
        "Category": ticket.category,
        "Severity": ticket.severity,
        "Route": ticket.route,
        "Reason": ticket.reason,
    }
    for name, value in facts.items():
        if value:
            say(f"{name + ':':<10}{_line(value)}")


def _print_findings(desk: Desk, ticket: Ticket, *, hint: bool = True) -> None:
    if similar := desk.tickets.many(ticket.similar):
        say("\nSimilar tickets", bold=True)
        for other in similar:
            say(f"  {other.id}: {other.title}" + (" (the same problem)" if other.id == ticket.duplicate_of else ""))
    if ticket.answer and ticket.status in ("drafted", "sending"):
        suggested = ticket.route == "human" and not ticket.taken
        say(f"\n{'Suggested draft' if suggested else 'Draft'} (version {ticket.draft_version})", bold=True)
        _indented(ticket.answer)
    cited = [each for each in ticket.passages if each["cited"]]
    if ticket.passages:
        say("\nCited passages" if cited else "\nNearest passages", bold=True)
    for number, passage in enumerate(cited or ticket.passages, 1):
        say(f"  [{number}] {_place(passage)}")
        if not cited:
            say(f"      {_line(passage['text'])[:160]}", dim=True)
    if hint and ticket.status == "drafted":
        say(f"\nNothing has been sent. To send this draft: desk approve {ticket.id} --version {ticket.draft_version}")


def _save_originals(mails: dict[int, bytes | None], ticket_id: int, folder: Path) -> None:
    if not any(mails.values()):
        raise UsageError(f"Ticket {ticket_id} did not come by mail, so it has no original to save.")
    for number, raw in enumerate(filter(None, mails.values()), 1):
        file = folder / f"ticket-{ticket_id}-{number}.eml"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            file.write_bytes(raw)
        except OSError as error:
            raise UsageError(f"Cannot write {file}: {error.strerror}. Choose another folder.") from error
        console.notice(f"Saved {file}")


def _one_of(value: str, name: str, choices: tuple[str, ...]) -> Any:
    if value.lower() not in choices:
        raise UsageError(f"{value!r} is not a {name}. Use one of: {', '.join(choices)}.")
    return value.lower()


def _indented(text: str) -> None:
    """The indent keeps a requester's text from passing for the desk's own lines."""
    say("\n".join(f"    {line}".rstrip() for line in text.splitlines()))


def _line(text: str) -> str:
    return " ".join(text.split())


def _place(passage: dict[str, Any]) -> str:
    first, last = passage["lines"]
    release = " ".join(filter(None, (passage["package"], passage["version"])))
    return f"{passage['source']}:{first}" + (f"-{last}" if last != first else "") + (f" ({release})" if release else "")


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _age(moment: datetime) -> str:
    minutes = max(int((moment.now(moment.tzinfo) - moment).total_seconds()) // 60, 0)
    return f"{minutes}m" if minutes < 60 else f"{minutes // 60}h" if minutes < 2880 else f"{minutes // 1440}d"
