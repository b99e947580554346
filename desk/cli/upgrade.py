"""`desk upgrade`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from desk.cli import console
from ingest.errors import UsageError

if TYPE_CHECKING:
    from desk.answers.records import Checklist

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


@app.command()
def upgrade(
    package: Annotated[str | None, typer.Argument()] = None,
    from_version: Annotated[str | None, typer.Argument(metavar="[FROM]")] = None,
    to_version: Annotated[str | None, typer.Argument(metavar="[TO]")] = None,
    diff: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="OLD NEW", help="Two requirements.txt, package-lock.json or .csproj files."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list what cannot break you.")] = False,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print.")] = Format.TEXT,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a Markdown task list.")] = False,
    json: console.Json = False,
) -> None:
    """List everything that can break you after version FROM, up to version TO."""
    form = Format.JSON if json else Format.MARKDOWN if markdown else form
    if diff and not package:
        from desk.answers.lockfiles import changed_packages

        changes = changed_packages(*diff)
        lists, unlisted = console.open_desk().answerer.upgrades(changes, everything)
        if not changes:
            console.notice("No package is at a different version in the two files.")
    elif package and from_version and to_version and not diff:
        lists, unlisted = [console.open_desk().answerer.upgrade(package, from_version, to_version, everything)], []
    else:
        raise UsageError("Give PACKAGE FROM TO, as in `desk upgrade acme 8 9`, or else --diff OLD NEW.")

    for found in lists:
        _show(found, form, everything)
    if unlisted:
        say = console.notice if form is Format.JSON else console.say
        say("## Not checked\n" if form is Format.MARKDOWN else "Not checked")
        for line in unlisted:
            say(f"- {line}")


def _show(found: Checklist, form: Format, everything: bool) -> None:
    from desk.answers.checklist import summary
    from desk.answers.records import citation, passage_json

    nothing = "The notes list no change." if everything else "The notes mark nothing as breaking. --all lists the rest."
    remarks = [remark for remark in (found.caveat, not found.changes and nothing) if remark]
    if form is Format.JSON:
        for change in found.changes:
            console.emit(passage_json(change))
        for remark in remarks:
            console.notice(f"{found.scope}: {remark}")
        return
    is_markdown = form is Format.MARKDOWN
    console.say(f"{'## ' * is_markdown}{found.scope}\n", bold=True)
    for remark in remarks:
        console.say(f"{remark}\n")
    for heading, changes in found.by_kind().items():
        console.say(f"### {heading}\n" if is_markdown else f"{heading} ({len(changes)})", bold=True)
        for change in changes:
            if is_markdown:
                source = f"[notes](<{change.url}>)" if change.url else f"`{citation(change)}`"
                console.say(f"- [ ] {_inert(summary(change))} ({change.version}, {source})")
            else:
                console.say(f"- {summary(change)}")
                console.say(f"  {change.version}  {citation(change)}", dim=True)
        console.say()


def _inert(text: str) -> str:
    """Outside code spans, Markdown would take `List<T>` for a tag."""
    pieces = text.split("`")
    is_code = [place % 2 and place < len(pieces) - 1 for place in range(len(pieces))]
    return "`".join(p if code else p.replace("<", "&lt;") for p, code in zip(pieces, is_code, strict=True))
