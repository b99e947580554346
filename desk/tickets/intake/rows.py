"""Turns the rows of a help desk's export into tickets."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from desk.tickets.intake.dates import DateOrder, find_order, read_date
from desk.tickets.intake.records import ImportOptions, Skipped
from desk.tickets.intake.table import Row, name_key, read_table
from desk.tickets.ticket import NewMessage, NewTicket, requester_key
from ingest.errors import UsageError

COLUMNS = {
    "id": ("issue key", "ticket id", "id", "number", "ticket number", "case number", "external id", "key"),
    "requester": (
        "requester email", "email", "email address", "contact email", "customer email", "reporter email",
        "fields.reporter.emailAddress", "requester", "from", "reporter", "author.login", "user.login", "author",
        "customer", "full name", "requester name",
    ),
    "name": ("requester name", "full name", "customer name", "contact name", "author.name", "requester"),
    "subject": ("subject", "summary", "title", "ticket subject", "fields.summary"),
    "body": (
        "body", "description text", "description", "text", "message", "content", "details", "question",
        "ticket description", "fields.description",
    ),
    "created": ("created at", "created", "created time", "created date", "date created", "date", "fields.created"),
    "status": ("status category", "status", "state", "ticket status", "fields.status.name", "status.name"),
    "resolved": ("resolved at", "resolved", "resolved time", "solved at", "closed at", "closed time"),
    "comments": ("comment", "comments.body"),
}  # fmt: skip

CLOSED = {
    "closed", "solved", "resolved", "done", "fixed", "complete", "completed", "cancelled", "canceled", "declined",
    "rejected", "duplicate", "merged", "archived", "deleted", "spam", "wontdo", "wontfix",
}  # fmt: skip
OPEN = {"new", "open", "reopened", "todo", "backlog", "inprogress", "pending", "hold", "onhold", "waiting", "drafted"}
# More words than a name, a tag list or a date usually has.
PROSE_WORDS = 10
WHOLE_NUMBER = re.compile(r"(\d+)\.0")


def read_tickets(path: Path, options: ImportOptions, notices: list[str]) -> Iterator[NewTicket | Skipped]:
    """A ticket or a complaint for each row. The file is checked to its end first, so a refused one gives nothing."""

    def rows() -> Iterator[Row]:
        required = [("subject", "body")]
        return read_table(path, COLUMNS, required=required, mapping=options.columns, encoding=options.encoding)

    survey = _Survey(options)
    dates = (date for row in rows() if not row.problem for date in survey.dates_of(row))
    order = find_order(date for date in dates if not options.dates) or options.dates
    notices.extend(survey.conclude())
    for row in rows():
        try:
            yield Skipped(row.place, row.problem) if row.problem else _ticket(row, options, order)
        except UsageError as error:
            yield Skipped(row.place, str(error))


class _Survey:
    """What the user should hear about the file as a whole."""

    def __init__(self, options: ImportOptions) -> None:
        self.options = options
        self.has_body = "body" in options.columns
        self.prose: str | None = None
        self.unread: dict[str, None] = {}
        self.statuses: dict[str, None] = {}

    def dates_of(self, row: Row) -> list[tuple[str, str]]:
        """Take note of a row."""
        self.has_body |= "body" in row.fields
        if not (self.has_body or self.prose):
            texts = ((name, text) for name, text in row.unread.items() if name.strip().lower() != "tags")
            self.prose = next((name for name, text in texts if text.count(" ") >= PROSE_WORDS), None)
        if len(self.unread) < 20:
            self.unread |= dict.fromkeys(row.unread)
        if row["status"] and name_key(row["status"]) not in OPEN and not _is_closed(row, self.options):
            self.statuses |= {row["status"][:40]: None} if len(self.statuses) < 20 else {}
        return [(row.place, row["created"]), (row.place, row["resolved"])]

    def conclude(self) -> Iterator[str]:
        if self.prose and not self.has_body:
            raise UsageError(
                f"No column is called body, but {self.prose!r} holds text. Pass --map 'body={self.prose}', "
                "or --map body= to import subjects alone. Nothing was imported."
            )
        if self.unread:
            yield f"Columns not read: {', '.join(name.strip()[:40] for name in list(self.unread)[:20])}."
        if self.statuses:
            yield f"Statuses taken as open: {', '.join(self.statuses)}. --closed STATUS imports one as history."


def _is_closed(row: Row, options: ImportOptions) -> bool:
    status = name_key(row["status"])
    if options.history or status in CLOSED or status in map(name_key, options.closed):
        return True
    return status not in OPEN and any(map(str.isdigit, row["resolved"].strip("0")))


def _moment(row: Row, name: str, options: ImportOptions, order: DateOrder | None) -> datetime | None:
    # A column called "resolved" may hold yes or no.
    if not row[name] or (name == "resolved" and (row[name].isalpha() or len(row[name]) == 1)):
        return None
    try:
        return read_date(row[name], order, options.timezone)
    except ValueError as error:
        raise UsageError(
            f"{row[name][:70]!r} is not a date that can be read{f' {order}' if order else ''}. Write it like "
            f"2026-03-05 09:15, name its zone with --timezone, or leave the column out with --map {name}="
        ) from error


def _ticket(row: Row, options: ImportOptions, order: DateOrder | None) -> NewTicket:
    created = _moment(row, "created", options, order)
    # A spreadsheet or a data frame writes the id 12 as 12.0.
    external_id = whole[1] if (whole := WHOLE_NUMBER.fullmatch(row["id"])) else row["id"]
    # The text is part of the key, because two systems, or two years of one, give out the same ids.
    identity = external_id or (created and created.isoformat())
    text = " ".join(f"{row['subject']} \0 {row['body']}".split())
    return NewTicket(
        body=row["body"],
        subject=row["subject"],
        requester=row["requester"] or None,
        requester_name=None if "@" in row["name"] else row["name"] or None,
        external_id=external_id or None,
        key=json.dumps(["row", identity, requester_key(row["requester"]), text]),
        channel="import",
        created_at=created,
        history=_is_closed(row, options),
        resolved_at=_moment(row, "resolved", options, order),
        thread=tuple(NewMessage(comment, "note", created_at=created) for comment in row.fields.get("comments", ())),
    )
