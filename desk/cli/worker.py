"""`desk worker`."""

import typer

from desk.cli import console

app = typer.Typer()


@app.command()
def worker() -> None:
    """Triage tickets, deliver replies and read mail, with no web server."""
    import signal
    import time
    from contextlib import suppress

    from desk.triage.worker import Worker

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Worker(console.open_desk()):
        console.notice("Working. Ctrl+C stops it.")
        while True:
            time.sleep(3600)
