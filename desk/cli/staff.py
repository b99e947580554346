"""What staff do to tickets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from desk.cli import console
from desk.cli.console import Json
from desk.cli.tickets import Id, Ids, Text, read_text
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from desk.desk import Desk
    from desk.tickets.ticket import Ticket

app = typer.Typer()

By = Annotated[str | None, typer.Option(help="Who is acting. The default is DESK_STAFF_NAME, or else your login.")]
Version = Annotated[int | None, typer.Option(help="The draft version that you read. Refused if it has changed since.")]
Also = Annotated[list[int] | None, typer.Option(metavar="ID", help="Send it to this ticket too. May be repeated.")]
To = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Set the requester's mail address first.")]
Edited = Annotated[str | None, typer.Argument(help="The text, or - for standard input. Left out, an editor opens.")]


@app.command()
def approve(
    ticket_id: Id, version: Version = None, also: Also = None, to: To = None, by: By = None, json: Json = False
) -> None:
    """Approve a ticket's draft and deliver it."""
    desk = console.open_desk()
    if to:
        readdressed = desk.staff.readdress(ticket_id, to, version=version, by=by)
        version = readdressed.draft_version
    _report_delivery(desk, desk.staff.approve(ticket_id, version=version, also=also or (), by=by), also, json)


@app.command()
def reply(
    ticket_id: Id, text: Edited = None, also: Also = None, to: To = None, by: By = None, json: Json = False
) -> None:
    """Send your own reply, exactly as written."""
    desk = console.open_desk()
    words = _written(text, "")
    if to:
        desk.staff.readdress(ticket_id, to, by=by)
    _report_delivery(desk, desk.staff.reply(ticket_id, words, also=also or (), by=by), also, json)


@app.command()
def edit(ticket_id: Id, text: Edited = None, by: By = None, json: Json = False) -> None:
    """Replace a ticket's draft. This voids any approval of the old text."""
    desk = console.open_desk()
    seen = desk.tickets.get(ticket_id)
    ticket = desk.staff.edit(ticket_id, _written(text, seen.answer or ""), version=seen.draft_version, by=by)
    _report(ticket, f"the draft is now version {ticket.draft_version}", json)


@app.command()
def reject(
    ticket_id: Id,
    why: Annotated[str, typer.Argument(help="Why, for the record.")] = "",
    by: By = None,
    json: Json = False,
) -> None:
    """Throw a draft away and leave the ticket to a person."""
    _report(console.open_desk().staff.reject(ticket_id, why, by=by), "the draft is rejected", json)


@app.command()
def assign(
    ticket_id: Id,
    name: Annotated[str | None, typer.Argument(help="Who gets it. Left out, you do.")] = None,
    nobody: Annotated[bool, typer.Option("--nobody", help="Unassign it.")] = False,
    by: By = None,
    json: Json = False,
) -> None:
    """Give a ticket to a person. The agent then stays out of it."""
    staff = console.open_desk().staff
    ticket = staff.assign(ticket_id, None if nobody else name or staff.name(by), by=by)
    _report(ticket, f"assigned to {ticket.assignee or 'nobody'}", json)


@app.command()
def note(ticket_id: Id, text: Text, by: By = None, json: Json = False) -> None:
    """Add a private note to a ticket."""
    _report(console.open_desk().staff.note(ticket_id, read_text(text), by=by), "noted", json)


@app.command()
def wait(ticket_id: Id, by: By = None, json: Json = False) -> None:
    """Take a ticket out of the queue until the requester writes again."""
    _report(console.open_desk().staff.wait(ticket_id, by=by), "waiting on the requester", json)


@app.command()
def resolve(ticket_ids: Ids, by: By = None, json: Json = False) -> None:
    """Resolve one or more tickets."""
    for ticket in console.open_desk().staff.resolve(ticket_ids, by=by):
        _report(ticket, "resolved", json)


@app.command()
def reopen(ticket_id: Id, by: By = None, json: Json = False) -> None:
    """Put a ticket back in the queue."""
    _report(console.open_desk().staff.reopen(ticket_id, by=by), "in the queue", json)


@app.command()
def promote(
    ticket_id: Id,
    text: Edited = None,
    title: Annotated[str | None, typer.Option(help="The question that it answers. The default is the subject.")] = None,
    by: By = None,
    json: Json = False,
) -> None:
    """Make a reply, once you have edited it, knowledge that later tickets are answered from."""
    staff = console.open_desk().staff
    ticket = staff.promote(ticket_id, _written(text, staff.promotable(ticket_id)), title=title, by=by)
    _report(ticket, "the reply is now knowledge", json)


@app.command()
def erase(
    requester: Annotated[str, typer.Argument(help="Their address or name, as their tickets show it.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    json: Json = False,
) -> None:
    """Erase a requester: their tickets, mails, conversations and memory. This cannot be undone."""
    if not yes:
        _need_terminal("Erasing cannot be undone. Add --yes to confirm.")
        typer.confirm(f"Erase everything about {console.plain(requester)}?", abort=True, err=True)
    erased = console.open_desk().staff.erase(requester)
    console.emit({"tickets": erased}) if json else console.say(f"Erased {requester}. Tickets deleted: {erased}.")


def _written(argument: str | None, start: str) -> str:
    if argument is not None:
        return read_text(argument)
    _need_terminal("Give the text as an argument, or - to read standard input.")
    import click

    try:
        text = click.edit(start)
    except click.ClickException as error:
        raise UsageError(f"{error.message}. Set EDITOR, or give the text as an argument.") from error
    if text is None:
        raise UsageError("The editor closed without saving, so nothing was changed.")
    return text


def _need_terminal(otherwise: str) -> None:
    import sys

    if not sys.stdin.isatty():
        raise UsageError(otherwise)


def _report(ticket: Ticket, outcome: str, json: bool) -> None:
    console.emit(ticket.as_json()) if json else console.say(f"Ticket {ticket.id}: {outcome}.")


def _report_delivery(desk: Desk, ticket: Ticket, also: list[int] | None, json: bool) -> None:
    failures = []
    for each in desk.tickets.many(list(dict.fromkeys([ticket.id, *(also or ())]))):
        last = [delivery for delivery in desk.outbox.deliveries(each.id) if delivery.kind == "reply"][-1]
        outcome = "sent" if last.state == "sent" else "not sent" if last.state == "failed" else "in the outbox"
        _report(each, f"approved by {last.approved_by}, and {outcome}", json)
        if last.state == "failed":
            failures.append(f"The reply to ticket {each.id} was refused. {last.error}")
        elif last.state == "pending":
            waiting = f"{desk.outbox.why_waiting(last)} Then `desk resume`, or a running server, sends it."
            failures.append(waiting) if desk.outbox.can_reply else console.notice(waiting)
    if failures:
        raise DeskError("\n".join(dict.fromkeys(failures)))
