"""`desk ingest`, `desk sources` and `desk reindex`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from desk.cli.console import Json, emit, notice, open_desk, say

if TYPE_CHECKING:
    from ingest.sync import IngestReport

app = typer.Typer()
sources_app = typer.Typer(invoke_without_command=True)
app.add_typer(sources_app, name="sources")


@app.command()
def ingest(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and follow changes.")] = False,
    as_json: Json = False,
) -> None:
    """Read a folder of documents; run it again to sync."""
    desk = open_desk()
    present = emit if as_json else show_report
    with progress_bar() as progress:
        report = desk.ingest(folder, progress)
    present(report)
    if watch:
        from threading import Event

        from ingest.watch import follow

        notice(f"Following {folder}. Press Ctrl+C to stop.")
        follow(desk.library, Event(), folder.expanduser().resolve(), lambda _, change: present(change))


@sources_app.callback()
def sources(context: typer.Context, as_json: Json = False) -> None:
    """List or remove ingested folders."""
    if context.invoked_subcommand:
        return
    found = open_desk().library.sources()
    if not found:
        notice("Nothing has been ingested. Run `desk ingest DIR`.")
    for source in found:
        if as_json:
            emit(source)
            continue
        absent = ", not on this machine" if source.is_folder and not Path(source.path).is_dir() else ""
        say(source.path, bold=True, end="")
        say(f"  ({source.files:,} files, {source.passages:,} passages{absent})")
        for package in source.packages:
            versions = package.versions
            span = f"{versions[0]} to {versions[-1]} ({len(versions)} releases)" if versions[1:] else "".join(versions)
            aliases = f"; also called {', '.join(package.aliases)}" if package.aliases else ""
            say(f"  {package.name}  {span or 'no versions'}{aliases}")


@sources_app.command()
def remove(
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    document: Annotated[str | None, typer.Argument(help="Only this document, as a citation names it.")] = None,
    as_json: Json = False,
) -> None:
    """Forget an ingested folder. Its files are not touched."""
    removed = open_desk().library.remove(folder, document)
    if as_json:
        emit({"removed": removed})
    else:
        say(f"Removed {removed:,} of {folder}'s documents from the library.")


@app.command()
def reindex(
    embed: Annotated[bool, typer.Option("--embed", help="Also embed every passage again.")] = False,
    as_json: Json = False,
) -> None:
    """Build the search index afresh from the database."""
    embedded = open_desk().library.rebuild(embed=embed)
    if as_json:
        emit({"embedded": embedded})
    else:
        say(f"The index is rebuilt. {embedded:,} passages were embedded.")


def show_report(report: IngestReport) -> None:
    for item in report.skipped:
        notice(f"Skipped {item.source}: {item.reason}")
    say(
        f"Files: {report.added:,} added, {report.updated:,} updated, {report.removed:,} removed, "
        f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped. "
        f"Passages: {report.passages:,} in all, {report.embedded:,} embedded now."
    )


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Ingesting", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
