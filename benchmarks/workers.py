"""Three workers share tickets on PostgreSQL, and one is killed midway. None may be lost or handled twice."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from sqlalchemy import func, select

from desk import Desk
from desk.tickets.tables import steps, tickets
from desk.tickets.ticket import NewTicket
from desk.triage.job import START

DESK = Path(sys.executable).with_name("desk")
PATIENCE_SECONDS = 120
TEXTS = [
    "We're moving from EF Core 8 to EF Core 9. Anything that breaks LINQ translation?",
    "Since upgrading urllib3 from 1.26 to 2.0, our import fails with an OpenSSL error.",
    "We were charged twice this month. Please refund one payment.",
    "Where can I download last month's invoice?",
    "Thanks, that solved it!",
]


@dataclass(frozen=True)
class Outcome:
    finished: int
    lost: int
    handled_twice: int
    """Tickets with a step that finished twice, or with a second draft."""
    taken_over: int
    failed_steps: int
    seconds: float


def check(database_url: str, docs: Path, count: int, scratch: Path) -> Outcome:
    with Desk(scratch / "first", database_url=database_url) as desk, ExitStack() as running:
        if desk.tickets.marker():
            sys.exit("That database has held tickets. Give an empty one.")
        desk.ingest(docs)
        workers = [start_worker(database_url, scratch / f"worker-{number}", running) for number in range(3)]
        for worker in workers:
            assert worker.stderr and "Working" in worker.stderr.readline()
        began = time.monotonic()
        numbered = zip(range(count), cycle(TEXTS), strict=False)
        desk.tickets.add_many([NewTicket(text, f"Request {n}", f"user{n}@example.com") for n, text in numbered])
        wait_until_left(desk, count // 2)
        workers[0].kill()
        wait_until_left(desk, 0)
        seconds = time.monotonic() - began
        running.close()

        repeated = select(steps.c.ticket_id).group_by(steps.c.ticket_id, steps.c.name).having(func.count() > 1)
        with desk.database.read() as connection:
            finished = len(
                connection.scalars(select(tickets.c.id).where(~tickets.c.pending, tickets.c.route != "")).all()
            )
            twice = set(connection.scalars(repeated.where(steps.c.name != START)))
            twice |= set(connection.scalars(select(tickets.c.id).where(tickets.c.draft_version > 1)))
            resumed = connection.scalars(repeated.where(steps.c.name == START)).all()
            failed = connection.scalars(select(steps.c.id).where(steps.c.error.is_not(None))).all()
        return Outcome(finished, count - finished, len(twice), len(resumed), len(failed), round(seconds, 1))


def start_worker(database_url: str, home: Path, running: ExitStack) -> subprocess.Popen[str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DESK_")}
    environment |= {"DESK_HOME": str(home), "DESK_DATABASE_URL": database_url, "DESK_CHAT_MODEL": "none"}
    worker = running.enter_context(
        subprocess.Popen([DESK, "worker"], env=environment, stderr=subprocess.PIPE, text=True)
    )
    running.callback(lambda: print(worker.communicate()[1], end="", file=sys.stderr))
    running.callback(worker.terminate)
    return worker


def wait_until_left(desk: Desk, wanted: int) -> None:
    """Gives up when no ticket has finished for a long while."""
    left, progressed = None, time.monotonic()
    while (now := len(desk.tickets.unfinished())) > wanted and time.monotonic() - progressed < PATIENCE_SECONDS:
        if now != left:
            left, progressed = now, time.monotonic()
        time.sleep(0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url", help="an empty PostgreSQL database")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parent.parent / "release_notes")
    parser.add_argument("--tickets", type=int, default=1000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        outcome = check(given.database_url, given.docs, given.tickets, Path(scratch))
    print(outcome)
    sys.exit(bool(outcome.lost or outcome.handled_twice or outcome.failed_steps))


if __name__ == "__main__":
    main()
