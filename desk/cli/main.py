"""The `desk` command."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command_name

from desk.cli import console
from ingest.errors import DeskError, UsageError

# Each section of the help, with its modules and their commands. Running a command loads its module alone.
SECTIONS = {
    "Getting started": {"setup": "demo doctor", "library": "ingest sources reindex"},
    "Asking": {"ask": "ask search eval", "upgrade": "upgrade", "chat": "chat conversations profile memory"},
    "Tickets": {"tickets": "submit tickets show follow-up resume retriage trace graph", "intake": "import"},
    "Working the queue": {"staff": "approve reply edit reject assign note wait resolve reopen promote erase"},
    "Reports and training": {"reports": "stats export", "training": "train classify relabel"},
    "Running for a team": {"serve": "serve token", "worker": "worker", "mcp": "mcp", "storage": "backup restore move"},
}
MODULES = {name: module for section in SECTIONS.values() for module, names in section.items() for name in names.split()}
HELP = ["--help", "-h"]


class Sectioned(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, section in SECTIONS.items():
            names = " ".join(section.values()).split()
            with formatter.section(title):
                formatter.write_dl([(name.ljust(13), self.commands[name].get_short_help_str(120)) for name in names])


def print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        console.say(f"desk {version('desk')}")
        raise typer.Exit


def options(
    _: Annotated[bool, typer.Option("--version", callback=print_version, help="Show the version and exit.")] = False,
) -> None:
    """A local-first support desk that answers upgrade tickets from release notes."""


def application(command: str = "--help") -> typer.Typer:
    """The commands of the module that has `command`, or else all of them."""
    app = typer.Typer(
        cls=Sectioned,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": HELP, "max_content_width": 110},
    )
    app.callback()(options)
    for module in [MODULES[command]] if command in MODULES else dict.fromkeys(MODULES.values()):
        commands = import_module(f"desk.cli.{module}").app
        app.add_typer(outline(commands) if command in HELP else commands)
    return app


def outline(commands: typer.Typer) -> typer.Typer:
    """The names and descriptions alone, since reading every command's options would be a third of `--help`."""
    app = typer.Typer()
    for info in commands.registered_commands:
        assert info.callback
        app.command(info.name or get_command_name(info.callback.__name__), help=info.callback.__doc__)(lambda: None)
    app.registered_groups = commands.registered_groups
    return app


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    try:
        application(*arguments[:1])(arguments, prog_name="desk")
    except SystemExit as stop:
        return int(stop.code or 0)
    except DeskError as error:
        console.notice(f"desk: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        console.notice(f"desk: {error}. Check the path, its permissions, and the free space on its disk.")
        return 1
    finally:
        while console.opened:
            console.opened.pop().close()
    return 0


def main() -> None:
    # Most commands are mostly imports, which make many objects and no garbage.
    gc.set_threshold(200_000)
    # Starting a BLAS thread for each core costs more than the desk's small products gain.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
