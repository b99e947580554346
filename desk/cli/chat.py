"""`desk chat`, and the commands for conversations, profiles and memory."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from desk.cli import console
from desk.cli.ask import Mode, show_answer
from desk.cli.console import Json
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from collections.abc import AsyncIterator

    from desk.answers.records import Answer

app = typer.Typer()
conversations = typer.Typer(help="List, export, import and delete conversations.", no_args_is_help=True)
app.add_typer(conversations, name="conversations")

Name = Annotated[str, typer.Argument(help="The conversation's name.")]
Requester = Annotated[str, typer.Argument(help="The requester's address or name.")]

LEAVE = ("/quit", "/exit", "quit", "exit")


@app.command()
def chat(
    conversation: Annotated[str | None, typer.Option(help="Store the chat under this name, or continue it.")] = None,
    requester: Annotated[str | None, typer.Option(help="Whose profile, tickets and memory to use.")] = None,
    mode: Mode = None,
    as_json: Json = False,
) -> None:
    """Talk to the release-notes agent, a question a line."""
    import asyncio

    assistant = console.open_desk(search_mode=mode).assistant
    if conversation is not None and (earlier := assistant.conversations.resume(conversation, requester).turns):
        console.notice(f"Continuing {conversation}, which is about {earlier[-1].understanding}.")
    is_live = sys.stdin.isatty() and not as_json
    if is_live:
        console.notice("Ask about an upgrade. /quit or Ctrl-D ends the chat.")
    history: list[tuple[str, str]] = []
    noticed = None
    while (question := _read(is_live)) is not None:
        parts = assistant.stream(question, requester=requester, conversation=conversation, history=history)
        try:
            answer = asyncio.run(_follow(parts))
        except DeskError as error:
            if not is_live:
                raise
            console.notice(f"desk: {error}")
            continue
        if conversation is None:
            history.append((question, answer.text))
        if answer.notice and answer.notice != noticed:
            console.notice(noticed := answer.notice)
        if as_json:
            console.emit(answer.as_json())
        else:
            show_answer(answer)
            console.say()


def _read(is_live: bool) -> str | None:
    """The next question, or None at the end."""
    while True:
        try:
            line = input("you> " if is_live else "").strip()
        except EOFError:
            return None
        except UnicodeDecodeError as error:
            raise UsageError("The input is not UTF-8 text. Save it as UTF-8.") from error
        if line:
            return None if line.lower() in LEAVE else line


async def _follow(parts: AsyncIterator[str | Answer]) -> Answer:
    """Show the model's text as it comes. It goes to standard error, so that only checked text is ever the output."""
    started = False
    async for part in parts:
        if not isinstance(part, str):
            answer = part
            continue
        typer.secho(console.plain(part if started else f"(unchecked draft) {part}"), dim=True, nl=False, err=True)
        started = True
    if started:
        console.notice("\n")
    return answer


@conversations.command("list")
def list_conversations(
    requester: Annotated[str | None, typer.Option(help="Only this requester's.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    as_json: Json = False,
) -> None:
    """List conversations, the most recently used first."""
    found = console.open_desk().assistant.conversations.latest(requester, limit)
    for each in found:
        if as_json:
            console.emit(each)
        else:
            turns = f"{each.turns} turn{'s' * (each.turns != 1)}"
            console.say(
                f"{each.updated_at.astimezone():%Y-%m-%d %H:%M}  {turns:>9}  {each.name}  {each.requester or ''}"
            )
    if not found:
        console.notice("No conversations. Begin one with `desk chat --conversation NAME`.")


@conversations.command("export")
def export_conversation(name: Name) -> None:
    """Print a whole conversation as JSON."""
    console.emit(console.open_desk().assistant.conversations.get(name))


@conversations.command("import")
def import_conversation(
    file: Annotated[Path, typer.Argument(help="What `desk conversations export` wrote; - reads standard input.")],
    name: Annotated[str | None, typer.Option(help="Store it under another name.")] = None,
    as_json: Json = False,
) -> None:
    """Store an exported conversation, so that it can be continued here."""
    from desk.agent.conversations import MAX_IMPORT_BYTES

    try:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as opened:
            export = opened.read(MAX_IMPORT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    stored = console.open_desk().assistant.conversations.load(export, name)
    if as_json:
        console.emit({"name": stored.name, "turns": len(stored.turns)})
    else:
        console.say(f"Imported {stored.name}.")


@conversations.command("delete")
def delete_conversation(name: Name) -> None:
    """Delete a conversation."""
    from desk.agent.conversations import NoSuchConversation

    if not console.open_desk().assistant.conversations.delete(name):
        raise NoSuchConversation(name)
    console.notice(f"Deleted {name}.")


@app.command()
def profile(
    requester: Requester,
    fields: Annotated[list[str] | None, typer.Argument(help="NAME=VALUE sets a field; NAME= removes it.")] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Remove every field first.")] = False,
    as_json: Json = False,
) -> None:
    """Show or change the profile that the agent reads for a requester."""
    if wrong := [field for field in fields or () if "=" not in field]:
        raise UsageError(f"{wrong[0]!r} is not a field. Write it as NAME=VALUE, such as plan=enterprise.")
    requesters = console.open_desk().assistant.requesters
    stored = requesters.profile(requester)
    changes = dict.fromkeys(stored if erase else (), "") | dict(field.split("=", 1) for field in fields or ())
    if changes:
        stored = requesters.set_profile(requester, changes)
    if as_json:
        console.emit(stored)
    elif stored:
        console.say("\n".join(f"{name}: {value}" for name, value in stored.items()))
    else:
        console.notice(f"{requester} has no profile. Add NAME=VALUE to this command to set a field.")


@app.command()
def memory(
    requester: Requester,
    erase: Annotated[bool, typer.Option("--erase", help="Forget it.")] = False,
    package: Annotated[str | None, typer.Option(help="Only this package.")] = None,
    as_json: Json = False,
) -> None:
    """Show or erase the packages and versions that a requester said they run."""
    requesters = console.open_desk().assistant.requesters
    if erase:
        count = requesters.erase_memory(requester, package)
        if as_json:
            console.emit({"erased": count})
        else:
            console.say(f"Forgot {count} package{'s' * (count != 1)}.")
        return
    remembered = requesters.memory(requester, package)
    for each in remembered:
        if as_json:
            console.emit(each)
        else:
            console.say(f"{each.package} {each.version}  (said on {each.at.astimezone():%Y-%m-%d})")
    if not remembered:
        console.notice(f"Nothing is remembered about {requester}.")
