"""`desk mcp`."""

import typer

from desk.cli import console
from ingest.errors import DeskError

app = typer.Typer()


@app.command()
def mcp() -> None:
    """Offer search, ask, upgrade and submit to other agents over stdio."""
    from importlib.util import find_spec

    if not find_spec("mcp"):
        raise DeskError("`desk mcp` needs an extra. In the desk's folder: pip install '.[mcp]'")
    from desk.mcp import build_server

    build_server(console.open_desk()).run()
