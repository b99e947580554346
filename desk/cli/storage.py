"""`desk backup`, `desk restore` and `desk move`."""

from pathlib import Path
from typing import Annotated

import typer

from desk.cli.console import Json, emit, open_desk, say
from ingest.errors import DeskError, UsageError

app = typer.Typer()


@app.command()
def backup(file: Path, as_json: Json = False) -> None:
    """Save the whole desk to one new file, while it runs."""
    from desk.backup import back_up

    copied = back_up(open_desk().database, file)
    emit(copied) if as_json else say(f"Saved {copied} to {file}.")


@app.command()
def restore(file: Path, as_json: Json = False) -> None:
    """Replace the desk with a backup, keeping a copy of what was there."""
    from desk.backup import restore

    desk = open_desk()
    copied = restore(desk.database, file, desk.settings.home)
    kept = f" What they replaced is saved as {copied.replaced}." if copied.replaced else ""
    emit(copied) if as_json else say(f"Restored {copied}.{kept}")


@app.command()
def move(
    url: Annotated[str | None, typer.Argument(help="The database. DESK_DATABASE_URL by default.")] = None,
    as_json: Json = False,
) -> None:
    """Copy this machine's desk to PostgreSQL, without embedding again."""
    from desk.backup import move

    embedded, shared = open_desk(database_url=""), open_desk(database_url=url)
    if not shared.settings.database_url:
        raise UsageError("Say where to: desk move postgresql://USER@HOST/NAME, or set DESK_DATABASE_URL.")
    if not embedded.settings.database_file.exists():
        raise DeskError(f"{embedded.settings.home} holds no desk to move. Check DESK_HOME.")
    copied = move(embedded.database, shared.database)
    shared.library.index()
    advice = "Set DESK_DATABASE_URL on every machine, this one too, and restart the desk."
    emit(copied) if as_json else say(f"Copied {copied}. {advice} {embedded.settings.database_file} is unchanged.")
