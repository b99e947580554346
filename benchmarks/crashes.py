"""Kills the desk at random moments of ingest, import and delivery, and checks what it left.

    python benchmarks/crashes.py --kills 100

Each command runs once whole, to learn how long it takes, and is then killed at a random moment of that time. Later
moments are likelier, since the first are spent importing.
Only a kill that finds the process alive counts. Exits with 1 if anything was lost, stale or sent without approval.
"""

import argparse
import asyncio
import email
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from email import policy
from pathlib import Path
from typing import Any

from aiosmtpd.controller import Controller
from sqlalchemy import select

from desk import Desk
from desk.tickets.tables import approvals, steps
from desk.tickets.ticket import Filter, NewTicket, Ticket
from ingest.tables import passages

DESK = Path(sys.executable).with_name("desk")
OPTION = re.compile(r"option_\d+")
TICKETS = [
    "We upgraded acme{package} from 1.0 to 1.9 and {option} is gone. What replaces it?",
    "Which payment methods do you accept? This is about order {number}.",
    "Production is down right now, and we need a person. Incident {number}.",
]
FILES, ENTRIES, IMPORTED, REPLIES = 6, 40, 45, 8
STAFF = "staff@example.com"


class Mailbox:
    def __init__(self) -> None:
        self.received: list[tuple[str, str, str]] = []
        """Recipient, Message-ID and text."""

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        mail = email.message_from_bytes(envelope.content.replace(b"\r\n", b"\n"), policy=policy.default)
        self.received += [(to, mail["Message-ID"], mail.get_content().strip()) for to in envelope.rcpt_tos]
        if STAFF not in envelope.rcpt_tos:
            await asyncio.sleep(0.05)  # so that kills also land between a mail's arrival and the desk's hearing of it
        return "250 OK"


class Trial:
    def __init__(self, folder: Path, mailbox: Mailbox, port: int, seed: int) -> None:
        self.folder, self.mailbox, self.random = folder, mailbox, random.Random(seed)
        self.notes = folder / "notes"
        self.notes.mkdir()
        settings = {"chat_model": "none", "smtp_url": f"smtp://127.0.0.1:{port}", "mail_from": "desk@example.com"}
        settings |= {"staff_email": STAFF}
        self.environment = os.environ | {f"DESK_{name.upper()}": value for name, value in settings.items()}
        self.environment["DESK_HOME"] = str(folder / "home")
        self.desk = Desk(folder / "home", **settings)
        self.numbers = iter(range(1, 10**9))
        self.seconds: dict[str, float] = {}
        self.accepted: set[str] = set()
        self.asked_to_send: set[tuple[str | None, str | None]] = set()
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []

    def ingest(self) -> None:
        for package in range(FILES):
            file = self.notes / f"acme{package}.md"
            if package and self.random.random() < 0.2:
                file.unlink(missing_ok=True)
                continue
            entries = (f"## 1.{n}.0\n\n- Removed `option_{next(self.numbers)}`.\n" for n in range(ENTRIES, 0, -1))
            file.write_text(f"# acme{package}\n\n" + "\n".join(entries))
        self._kill("ingest", self.notes)
        if self._stale():
            self.counts["kills that left an ingest unfinished"] += 1
        self._run("ingest", self.notes)
        self.faults += self._stale()

    def import_(self) -> None:
        options = OPTION.findall((self.notes / "acme0.md").read_text())
        rows = []
        for _ in range(IMPORTED):
            number = next(self.numbers)
            body = self.random.choice(TICKETS).format(package=0, option=self.random.choice(options[-9:]), number=number)
            rows.append({"id": str(number), "requester": f"r{number}@example.com", "subject": "", "body": body})
        file = self.folder / "tickets.jsonl"
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        printed = self._kill("import", file, "--json")
        if printed.strip():  # the first thing that it says is that the file is stored
            self.accepted |= {row["id"] for row in rows}
        self.counts["kills that left tickets unfinished"] += bool(self.desk.tickets.unfinished())
        self._run("resume")
        self.faults += self._lost()
        self._run("import", file)
        self.accepted |= {row["id"] for row in rows}
        self.faults += self._lost()

    def deliver(self) -> None:
        first, *others = (self._drafted() for _ in range(REPLIES + 2))
        chosen = others[: REPLIES - 1]
        self.asked_to_send |= {(each.requester, first.answer) for each in (first, *chosen)}
        self._kill("approve", first.id, *(f"--also={each.id}" for each in chosen))
        if waiting := [each.ticket_id for each in self.desk.outbox.undelivered() if each.kind == "reply"]:
            self.counts["kills that left replies undelivered"] += 1
            if len(waiting) > 1:  # the last has certainly not gone, and its approval does not survive an edit
                edited = self.desk.staff.edit(waiting[-1], "Edited after the crash, and never approved.")
                self.asked_to_send.remove((edited.requester, first.answer))
        self._run("resume")
        self.faults += self._misdelivered()

    def _drafted(self) -> Ticket:
        number = next(self.numbers)
        ticket = self.desk.triage.submit(NewTicket("Hello", requester=f"r{number}@example.com"))
        return self.desk.staff.edit(ticket.id, f"Draft {number}")

    def _stale(self) -> list[str]:
        written = Counter(OPTION.findall("".join(file.read_text() for file in self.notes.iterdir())))
        with self.desk.database.read() as connection:
            stored = {row.id: row.text for row in connection.execute(select(passages))}
        faults = [] if Counter(OPTION.findall(" ".join(stored.values()))) == written else ["passages differ from files"]
        if not faults and self.desk.library.index().ids() != set(stored):
            faults.append("the index differs from the database")
        return faults

    def _lost(self) -> Iterator[str]:
        stored = list(self.desk.tickets.each(Filter(statuses=())))
        times = Counter(each.external_id for each in stored)
        yield from (f"ticket {key} is stored {times[key]} times" for key in self.accepted if times[key] != 1)
        yield from (f"ticket {each.id} is unfinished" for each in stored if each.pending or not each.route)
        yield from (f"ticket {each.id}: {each.reason}" for each in stored if "failed" in (each.reason or ""))
        alerted = " ".join(text for to, _, text in self.mailbox.received if to == STAFF)
        high = (each.id for each in stored if each.severity == "high")
        yield from (f"no alert for ticket {each}" for each in high if f"Ticket {each} " not in alerted)
        with self.desk.database.read() as connection:
            ran = Counter(map(tuple, connection.execute(select(steps.c.ticket_id, steps.c.name))))
        once = ("classify", "duplicates", "severity", "advise", "escalate", "file")
        yield from (f"ticket {each} repeated {name}" for (each, name), n in ran.items() if name in once and n > 1)

    def _misdelivered(self) -> Iterator[str]:
        with self.desk.database.read() as connection:
            rows = connection.execute(select(approvals).where(approvals.c.voided_at.is_(None)))
            approved = {(row.recipient, row.text) for row in rows}
        replies = [each for each in self.mailbox.received if each[0] != STAFF]
        sent = Counter((to, text) for to, _, text in set(replies))
        yield from (f"sent to {to} unapproved" for to, _ in set(sent) - (approved & self.asked_to_send))
        yield from (f"approved for {to} but never sent" for to, _ in approved - set(sent))
        yield from (f"sent to {to} under {n} message ids" for (to, _), n in sent.items() if n > 1)
        self.counts["replies delivered"] = len(sent)
        self.counts["replies sent again under the same Message-ID"] = len(replies) - len(set(replies))

    def _run(self, *arguments: object) -> str:
        done = subprocess.run([DESK, *map(str, arguments)], env=self.environment, capture_output=True, text=True)
        if done.returncode:
            self.faults.append(f"desk {arguments[0]} failed: {done.stderr[-500:]}")
        return done.stdout

    def _kill(self, command: str, *arguments: object) -> str:
        """Returns what the command had printed."""
        began = time.monotonic()
        with tempfile.TemporaryFile("w+") as out:
            line = [str(DESK), command, *map(str, arguments)]
            process = subprocess.Popen(line, env=self.environment, stdout=out, stderr=out)
            try:
                whole = self.seconds.get(command)
                process.wait(whole and self.random.triangular(0, whole, whole))
                self.seconds[command] = time.monotonic() - began
            except subprocess.TimeoutExpired:
                process.kill()
            status = process.wait()
            out.seek(0)
            printed = out.read()
        if status < 0:
            self.counts["kills"] += 1
            self.counts[f"kills of desk {command}"] += 1
        elif status:
            self.faults.append(f"desk {command} failed: {printed[-500:]}")
        return printed


def crash(kills: int, seed: int) -> tuple[Counter[str], list[str]]:
    """What happened, and every fault found."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    mailbox = Mailbox()
    server = Controller(mailbox, "127.0.0.1", port, server_hostname="localhost", ready_timeout=30)
    server.start()
    try:
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(Path(folder), mailbox, port, seed)
            with trial.desk:
                phases = [trial.ingest, trial.import_, trial.deliver]
                for phase in phases:
                    phase()
                while trial.counts["kills"] < kills and not trial.faults:
                    phases[trial.counts["kills"] % len(phases)]()
            trial.counts["tickets accepted"] = len(trial.accepted)
            return trial.counts, trial.faults
    finally:
        server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    # The trial must never touch the database, index or mail server of a real desk.
    for name in [name for name in os.environ if name.startswith("DESK_")]:
        del os.environ[name]
    counts, faults = crash(arguments.kills, arguments.seed)
    for name, count in sorted(counts.items()):
        print(f"{count:6}  {name}")
    print(f"{len(faults):6}  faults", *faults, sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
