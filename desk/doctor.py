"""Checks each part of a desk, and names the fix for what fails."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from desk.desk import Desk
from ingest.errors import DeskError

LOW_DISK_BYTES = 200 * 2**20


@dataclass(frozen=True)
class Finding:
    part: str
    state: Literal["ok", "note", "failed"]
    """A note is about something that the desk works without."""
    message: str


def examine(desk: Desk) -> Iterator[Finding]:
    """The parts in the order that they depend on each other. One is passed over when what it needs has failed."""
    yield (folder := _finding("Data folder", lambda: _data_folder(desk)))
    if folder.state == "failed":
        return
    yield (database := _finding("Database", lambda: _database(desk)))
    yield (embedder := _finding("Embedder", lambda: _embedder(desk)))
    if database.state == "failed":
        return
    if embedder.state == "ok":
        yield _finding("Index", lambda: _index(desk))
    try:
        readiness = desk.assistant.check()
        yield Finding("Chat model", "ok" if readiness.ready else "note", readiness.message or desk.settings.chat_model)
    except DeskError as error:
        yield Finding("Chat model", "failed", str(error))
    for check in desk.outbox.check():
        yield Finding(check.name, "ok" if check.ok else "failed", check.detail)
    if not (desk.settings.smtp_url or desk.settings.reply_webhook_url):
        yield Finding("Delivery", "note", "Approved replies cannot be sent yet. Set DESK_SMTP_URL and DESK_MAIL_FROM.")
    if url := desk.settings.imap_url:
        yield _finding("Mailbox", lambda: _mailbox(url))


def _finding(part: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(part, "ok", check())
    except DeskError as error:
        return Finding(part, "failed", str(error))


def _data_folder(desk: Desk) -> str:
    home = desk.settings.make_home()
    free = shutil.disk_usage(home).free
    if free < LOW_DISK_BYTES:
        raise DeskError(f"{home} has only {free >> 20} MB free. Make room on that disk, or set DESK_HOME.")
    return f"{home}, with {free / 2**30:.0f} GB free"


def _database(desk: Desk) -> str:
    fix = (
        "Check that PostgreSQL is running, and DESK_DATABASE_URL."
        if desk.settings.database_url
        else f"If it is damaged, move {desk.settings.database_file} away and run `desk restore BACKUP`."
    )
    try:
        with desk.database.read() as connection:
            if not desk.database.is_sqlite:
                return f"PostgreSQL {connection.exec_driver_sql('SHOW server_version').scalar()}"
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    except DeskError as error:
        raise DeskError(f"{str(error).partition(' Run `desk doctor`')[0]} {fix}") from error
    if verdict != "ok":
        raise DeskError(f"SQLite reports: {verdict}. {fix}")
    return "SQLite, intact"


def _embedder(desk: Desk) -> str:
    return f"{desk.embedder.name}, {len(desk.embedder.embed_one('a check'))} dimensions"


def _index(desk: Desk) -> str:
    stored = sum(source.passages for source in desk.library.sources())
    indexed = len(desk.library.index().ids())
    if indexed != stored:
        raise DeskError(f"It has {indexed:,} passages, and the database {stored:,}. Run `desk reindex`.")
    desk.search("a check")
    place = "Qdrant server" if desk.settings.qdrant_url else "embedded Qdrant"
    return f"{place}, {stored:,} passages" + ("" if stored else ". Add some with `desk ingest DIR`.")


def _mailbox(url: str) -> str:
    from desk.tickets.intake.imap import Mailbox

    Mailbox(url).check()
    return "signed in over TLS"
