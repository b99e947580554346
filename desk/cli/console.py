"""What every command shares: opening the desk, and printing."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from desk.desk import Desk

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]

# Escape sequences and direction overrides in a ticket would otherwise drive the reader's terminal.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

opened: list[Desk] = []


def open_desk(home: str | None = None, **settings: Any) -> Desk:
    """The desk, with flags as overrides (None leaves a setting alone). It is closed when the command ends."""
    from desk.desk import Desk

    opened.append(Desk(home, **settings))
    return opened[-1]


def plain(text: str) -> str:
    return CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "", *, end: str = "\n", **style: Any) -> None:
    """Print text for a person. `style` is Typer's (`bold`, `dim`, `fg`), and applies on a terminal only."""
    typer.echo((typer.style(plain(text), **style) if style else plain(text)) + end, nl=False)


def notice(text: str) -> None:
    """Print to standard error, which leaves standard output to the result."""
    typer.echo(plain(text), err=True)


def emit(record: object) -> None:
    """Print one line of JSON. Dataclasses and times are converted."""
    import json

    import msgspec

    sys.stdout.write(json.dumps(msgspec.to_builtins(record)) + "\n")
    sys.stdout.flush()
