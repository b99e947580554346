"""`desk demo` and `desk doctor`."""

from pathlib import Path

import typer

from desk.cli.console import Json, emit, notice, open_desk, say
from desk.cli.library import progress_bar, show_report
from desk.cli.tickets import print_row, print_triaged

app = typer.Typer()

SAMPLES = Path(__file__).parents[2] / "release_notes"

DEMO_TICKETS = [
    "We're moving from EF Core 8 to EF Core 9. Anything that breaks LINQ translation?",
    "We upgraded Jackson from 2.15 to 2.17 and dates now serialise differently. Is that on purpose?",
    "Production is down for all of our customers since this morning's deploy. We need a person now.",
    "Where can I download last month's invoice?",
]

# The demo takes the user's models, and nothing else that could reach their real desk or their customers.
DEMO_KEEPS = ("chat_model", "embedder", "search_mode", "ollama_host", "openai_base_url", "openai_api_key")


@app.command()
def demo(as_json: Json = False) -> None:
    """Try the desk on sample notes, in a throwaway data folder."""
    from tempfile import TemporaryDirectory

    from desk.desk import Desk
    from desk.settings import Settings

    own = Settings.load()
    with TemporaryDirectory(prefix="desk-demo-") as folder:
        settings = Settings(Path(folder), **{name: getattr(own, name) for name in DEMO_KEEPS})
        with Desk(settings) as desk:
            notice("Ingesting the sample release notes. The first run downloads the embedding model (23 MB).")
            with progress_bar() as progress:
                report = desk.ingest(SAMPLES, progress)
            if not as_json:
                show_report(report)
            for number, text in enumerate(DEMO_TICKETS, 1):
                ticket = desk.submit(text, requester=f"customer{number}@example.com")
                if as_json:
                    emit(ticket.as_json())
                else:
                    say("\n" + "-" * 80, dim=True)
                    print_triaged(desk, ticket, hint=False)
            if not as_json:
                say("\nThe queue, most urgent first", bold=True)
                for ticket in desk.tickets.queue():
                    print_row(ticket)
                say('\nThe demo kept nothing. For your own desk: desk ingest DIR, then desk submit "TEXT".')
            if desk.triage.notice:
                notice(desk.triage.notice)


@app.command()
def doctor(as_json: Json = False) -> None:
    """Check every part, and name the fix for each failure."""
    from desk.doctor import examine

    failed = False
    for finding in examine(open_desk()):
        failed |= finding.state == "failed"
        if as_json:
            emit(finding)
        else:
            say(f"{finding.state:<8}", end="", fg={"ok": "green", "note": "yellow", "failed": "red"}[finding.state])
            say(f"{finding.part}: {finding.message}")
    raise typer.Exit(int(failed))
