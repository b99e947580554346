"""The `desk` command."""

import sys
from importlib import import_module

import typer

from desk.cli import console
from ingest.errors import DeskError, UsageError

GROUPS = ["library", "ask", "upgrade", "chat", "tickets", "staff", "intake", "reports", "training", "serve", "worker",
          "mcp", "setup", "storage"]  # fmt: skip

app = typer.Typer(
    help="A local-first support desk that answers upgrade tickets from release notes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in GROUPS:
    try:
        app.add_typer(import_module(f"desk.cli.{group}").app)
    except ModuleNotFoundError:
        continue


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    try:
        app(arguments, prog_name="desk")
    except SystemExit as stop:
        return int(stop.code or 0)
    except DeskError as error:
        console.notice(f"desk: {error}")
        return 2 if isinstance(error, UsageError) else 1
    finally:
        while console.opened:
            console.opened.pop().close()
    return 0


def main() -> None:
    sys.exit(run(sys.argv[1:]))
