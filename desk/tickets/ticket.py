"""A ticket and the records around it."""

import re
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, get_args

from ingest.errors import DeskError, UsageError

Severity = Literal["high", "normal", "low"]
Route = Literal["agent", "human", "filed"]
Status = Literal["new", "drafted", "open", "sending", "answered", "waiting", "resolved"]
MessageKind = Literal["requester", "reply", "note", "bounce", "event"]

STATUSES: tuple[Status, ...] = get_args(Status)
IN_QUEUE: tuple[Status, ...] = ("new", "drafted", "open", "sending")
"""Not triaged yet; a draft awaits approval; a person must act; approved but not delivered yet."""

PROMOTED = "promoted-replies"
"""The library's collection of replies that staff made knowledge."""
PROMOTED_SOURCE = "promoted-ticket{}.md"

MAX_TEXT = 1_000_000
MAX_SUBJECT = 2000
MAX_NAME = 500
MAX_ID = 2**31 - 1

ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(?:\.[\w-]+)*")
# PostgreSQL stores no NUL, and neither database stores half a surrogate pair.
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class NoSuchTicket(DeskError):
    def __init__(self, ticket_id: int) -> None:
        super().__init__(f"There is no ticket {ticket_id}. `desk tickets --all` lists them.")


class Conflict(DeskError):
    """The ticket is not in the state that the action needs, often because someone else acted first."""


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def checked(text: str, what: str, limit: int = MAX_TEXT) -> str:
    if len(text) > limit:
        raise UsageError(f"The {what} has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")
    return storable(text)


def mail_address(requester: str | None) -> str | None:
    """The one address in `ana@example.com` or `Ana <ana@example.com>`."""
    text = (requester or "").strip()
    if text.endswith(">"):
        text = text[:-1].rpartition("<")[2].strip()
    return text if ADDRESS.fullmatch(text) else None


def requester_key(requester: str) -> str:
    """What identifies a requester, however their address is written."""
    return storable(mail_address(requester) or requester.strip()).lower()


def overdue_before(hours: float) -> datetime:
    """A ticket that has gone unanswered since before this time is overdue."""
    return datetime.now(UTC) - timedelta(hours=min(hours, 100_000))


def _check_fields(record: object, **limits: int) -> None:
    for name, limit in limits.items():
        if (text := getattr(record, name)) is not None:
            object.__setattr__(record, name, checked(text, name.replace("_", " "), limit))


@dataclass(frozen=True, slots=True)
class NewMessage:
    """Something to add to a ticket's thread. Making one that is over the limits raises UsageError."""

    text: str
    kind: MessageKind = "requester"
    """A `note` is private, and an `event` records what staff or the desk did."""
    author: str | None = None
    key: str | None = None
    """A message whose key is already stored is not added again."""
    message_id: str | None = None
    """The mail's Message-ID, with its angle brackets."""
    raw: bytes | None = field(default=None, repr=False)
    created_at: datetime | None = None
    automatic: bool = False
    """Automatic mail joins the thread, but reopens nothing and gets no reply."""

    def __post_init__(self) -> None:
        _check_fields(self, text=MAX_TEXT, author=MAX_NAME, message_id=MAX_NAME)


@dataclass(frozen=True, slots=True)
class NewTicket:
    """A ticket as it arrives. Making one that is empty or over the limits raises UsageError."""

    body: str
    subject: str = ""
    requester: str | None = None
    requester_name: str | None = None
    external_id: str | None = None
    key: str | None = None
    """An idempotency or origin key of any length: adding the same key again returns the first ticket."""
    channel: str = "api"
    """How it came: cli, api, import, mail or mcp."""
    submitted_by: str | None = None
    """The name of the access token that submitted it."""
    created_at: datetime | None = None
    history: bool = False
    """Closed before it came here: kept for finding duplicates, with no draft, alert or reply."""
    resolved_at: datetime | None = None
    automatic: bool = False
    """Automatic mail, which never gets a reply."""
    message_id: str | None = None
    raw: bytes | None = field(default=None, repr=False)
    thread: tuple[NewMessage, ...] = ()
    """Later messages that came with it, such as an export's comments."""

    def __post_init__(self) -> None:
        names = dict.fromkeys(("requester", "requester_name", "external_id", "submitted_by", "message_id"), MAX_NAME)
        _check_fields(self, body=MAX_TEXT, subject=MAX_SUBJECT, **names)
        if not (self.body.strip() or self.subject.strip()):
            raise UsageError("The ticket is empty. Give it a subject or some text.")


@dataclass(frozen=True, slots=True)
class Message:
    id: int
    ticket_id: int
    kind: MessageKind
    author: str | None
    text: str
    message_id: str | None
    automatic: bool
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Ticket:
    """A stored ticket. What triage decides is None until it has run."""

    id: int
    body: str
    created_at: datetime
    updated_at: datetime
    subject: str = ""
    requester: str | None = None
    requester_name: str | None = None
    external_id: str | None = None
    channel: str = "api"
    submitted_by: str | None = None
    history: bool = False
    automatic: bool = False

    status: Status = "new"
    turn: int = 1
    """How many times the requester has written. Triage runs once for each turn."""
    closed_turn: int = 0
    """The last turn that was answered, or that staff resolved."""
    pending: bool = True
    """Whether triage has yet to finish the latest turn."""
    category: str | None = None
    severity: Severity | None = None
    needs_human: bool | None = None
    needs_reply: bool = True
    duplicate_of: int | None = None
    similar: tuple[int, ...] = ()
    route: Route | None = None
    reason: str | None = None
    declined: str | None = None
    """Why the documents could not answer, when they were asked and could not."""
    package: str | None = None

    answer: str | None = None
    """The draft: the whole mail, as it would be sent."""
    draft_version: int = 0
    """Goes up whenever the draft changes."""
    passages: tuple[dict[str, Any], ...] = ()
    """The cited and the nearest passages, in their JSON shape, as they read when the ticket was triaged."""

    assignee: str | None = None
    taken: bool = False
    """A person has taken it, so the agent stays out."""
    unanswered_since: datetime | None = None
    first_reply_at: datetime | None = None
    resolved_at: datetime | None = None

    @property
    def text(self) -> str:
        """Subject and body as one text."""
        subject, body = self.subject.strip(), self.body.strip()
        return body if body.startswith(subject) else f"{subject}\n\n{body}".strip()

    @property
    def title(self) -> str:
        """One line for a list: the subject, or the start of the body."""
        line = " ".join((self.subject.strip() or self.body.lstrip()[:400]).split())
        return line if len(line) <= 120 else line[:119] + "…"

    def as_json(self) -> dict[str, Any]:
        return {name: _plain(getattr(self, name)) for name in TICKET_FIELDS}


TICKET_FIELDS = tuple(column.name for column in fields(Ticket))


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value


@dataclass(frozen=True, slots=True)
class Added:
    ticket: Ticket
    created: bool
    """False when the key was known, and the ticket is the earlier one."""


@dataclass(frozen=True, slots=True)
class Filter:
    """Which tickets to list. The default is the queue."""

    statuses: tuple[Status, ...] = IN_QUEUE
    """Empty for every status."""
    search: str = ""
    """Words that must all occur in the subject, requester or thread. Matches come newest first."""
    category: str | None = None
    severity: str | None = None
    route: str | None = None
    assignee: str | None = None
    unassigned: bool = False
    requester: str | None = None
    submitted_by: str | None = None
    duplicate_of: int | None = None
    unanswered_before: datetime | None = None
    """For overdue tickets."""
