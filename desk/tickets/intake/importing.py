"""Stores the tickets of an export or a mail archive. Triage comes afterwards, so a crash in it loses none."""

import re
from array import array
from itertools import islice
from pathlib import Path

from desk.tickets.intake.records import ImportOptions, ImportReport, Skipped
from desk.tickets.intake.rows import read_tickets
from desk.tickets.store import TicketStore
from ingest.errors import DeskError

# One flush to disk for this many rows, and short enough that no other writer waits long.
BATCH = 200
MAIL_SUFFIXES = (".eml", ".mbox", ".mbx")
TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
MAIL_START = re.compile(rb"From \S+ .*\d:\d\d|(?i:from|to|received|return-path|delivered-to|message-id|mime-version):")
OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel or Outlook file. Save it as CSV or .eml",
    b"\x1f\x8b": "compressed. Unpack it",
}


def import_file(store: TicketStore, path: Path, options: ImportOptions | None = None) -> ImportReport:
    """Store what is new in a CSV, JSON, JSON Lines, .eml or mbox file, or in a folder of .eml files."""
    try:
        return (_import_mail if _holds_mail(path) else _import_rows)(store, path, options or ImportOptions())
    except OSError as error:
        raise DeskError(f"Cannot read {error.filename or path}: {error.strerror}. Check the path.") from error


def _holds_mail(path: Path) -> bool:
    if path.is_dir():
        return True
    with path.open("rb") as file:
        start = file.read(200)
    for magic, advice in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise DeskError(f"{path} is {advice}.")
    suffix = path.suffix.lower()
    return suffix in MAIL_SUFFIXES or (suffix not in TABLE_SUFFIXES and bool(MAIL_START.match(start)))


def _import_rows(store: TicketStore, path: Path, options: ImportOptions) -> ImportReport:
    ids, added = array("q"), 0
    skipped: list[Skipped] = []
    notices: list[str] = []
    rows = read_tickets(path, options, notices)
    while batch := list(islice(rows, BATCH)):
        skipped += [row for row in batch if isinstance(row, Skipped)]
        for stored in store.add_many([row for row in batch if not isinstance(row, Skipped)]):
            ids.append(stored.ticket.id)
            added += stored.created
    return ImportReport(ids, added, len(ids) - added, skipped, notices)


def _import_mail(store: TicketStore, path: Path, options: ImportOptions) -> ImportReport:
    from desk.tickets.intake.archive import list_mail
    from desk.tickets.intake.mail import UnreadableMail, read_mail
    from desk.tickets.intake.threads import receive

    ids: dict[int, int] = {}
    added, skipped = 0, []
    # Oldest first, so that a reply finds its ticket in an archive that lists the newest first.
    for entry in sorted(list_mail(path), key=lambda entry: entry.sent):
        try:
            mail = read_mail(entry.read(), options.own_address)
        except UnreadableMail as error:
            skipped.append(Skipped(entry.place, str(error)))
            continue
        stored = receive(store, mail, arrived=mail.sent, history=options.history)
        ids[entry.number] = stored.ticket.id
        added += stored.created
    return ImportReport(list(dict.fromkeys(ids[number] for number in sorted(ids))), added, len(ids) - added, skipped)
