"""Finds the mails in an mbox, an .eml file or a folder of them, without holding any in memory."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from desk.tickets.intake.mail import MAX_MAIL, sent_at
from ingest.errors import DeskError

# Stricter than the standard library's "From ", which splits a mail at any sentence that starts so.
SEPARATOR = re.compile(rb"From \S+ +(?:\w{3},? .{0,20}\d:\d\d|\s*$)")
ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Entry:
    number: int
    path: Path
    start: int
    end: int
    sent: float
    """A mail with no date counts as sent with the one before it."""

    @property
    def place(self) -> str:
        return f"message {self.number}" + ("" if self.start else f" ({self.path.name})")

    def read(self) -> bytes:
        """The mail as it was before an mbox escaped it. One over the size limit is cut just past the limit."""
        with self.path.open("rb") as file:
            file.seek(self.start)
            raw = file.read(min(self.end - self.start, MAX_MAIL + 1))
        return ESCAPED.sub(rb"\1", raw) if self.start and len(raw) <= MAX_MAIL else raw


def list_mail(path: Path) -> list[Entry]:
    files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".eml") if path.is_dir() else [path]
    entries: list[Entry] = []
    sent = 0.0
    for file in files:
        for start, end, date in _spans(file):
            sent = moment.timestamp() if (moment := sent_at(date.decode("latin-1"))) else sent
            entries.append(Entry(len(entries) + 1, file, start, end, sent))
    if not entries:
        raise DeskError(f"{path} holds no .eml files. Name a file to import.")
    return entries


def _spans(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """Where each mail starts and ends, and its Date header."""
    start = at = blank = 0
    date, in_headers, is_mbox, begun = b"", True, False, False
    with path.open("rb") as file:
        for line in iter(lambda: file.readline(2**16), b""):
            text = line if at else line.removeprefix(codecs.BOM_UTF8)
            if (is_mbox or not begun) and SEPARATOR.match(text):
                if is_mbox:
                    yield start, at - blank, date
                start, date, in_headers, is_mbox = at + len(line), b"", True, True
            elif in_headers and text[:5].lower() == b"date:":
                date = text[5:]
            at += len(line)
            blank = 0 if text.strip() else len(line)
            in_headers &= not (blank and begun)
            begun |= not blank
            if not (is_mbox or in_headers):
                break
    yield start, at - blank if is_mbox else path.stat().st_size, date
