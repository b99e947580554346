"""Reads one mail: who wrote it, what it says, what it answers, and whether a machine sent it."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from itertools import count
from typing import Any, Literal

from desk.tickets.intake.dates import YEARS
from desk.tickets.intake.mailtext import decode, text_of
from desk.tickets.intake.table import clean
from desk.tickets.ticket import MAX_NAME, MAX_SUBJECT, MAX_TEXT, mail_address, requester_key
from ingest.database import now
from ingest.errors import DeskError

MAX_MAIL = 50 * 2**20
MAX_HEADER = 20_000
MAX_CONTENT_HEADER = 4000
MAX_PARTS = 2000
MAX_NESTING = 30

MESSAGE_ID = re.compile(r"<[^<>\s]{1,400}>")
RETURNED_ID = re.compile(rb"^[ >]{0,4}Message-ID:\s{0,20}(<[!-;=?-~]{1,400}>)", re.IGNORECASE | re.MULTILINE)
DAEMON = re.compile(r"(mailer-daemon|postmaster)\b", re.IGNORECASE)
NO_REPLY = re.compile(r"(no|do[-_.]?not)[-_.]?reply|^bounces?[-+@]", re.IGNORECASE)
AUTOMATIC_SUBJECT = re.compile(
    r"(auto(matic)?[- ]?(reply|response)|out of (the )?office( auto ?reply| reply)?) ?(:|$)", re.IGNORECASE
)
AUTOMATIC_HEADERS = ("x-autoreply", "x-autorespond", "list-id", "list-unsubscribe")

Report = Literal["bounce", "notice"]


class UnreadableMail(DeskError):
    pass


@dataclass(frozen=True, slots=True)
class Mail:
    raw: bytes = field(repr=False)
    subject: str
    text: str
    sender: str | None = None
    """The From address: the only one that can continue a ticket."""
    requester: str | None = None
    """The sender, or for a contact form, the Reply-To address."""
    name: str | None = None
    sent: datetime | None = None
    message_id: str | None = None
    answers: tuple[str, ...] = ()
    """The Message-IDs that it replies to or reports on, nearest first."""
    automatic: bool = False
    report: Report | None = None
    """For mail about a ticket that is not from its requester: a bounce, a delay warning, or the desk's own."""


def sent_at(date: str) -> datetime | None:
    """The time in a Date header, unless it is unreadable or in the future."""
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(date[:200])
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if moment.year in YEARS and moment <= now():
            return moment
    return None


def read_mail(raw: bytes, own_address: str | None = None) -> Mail:
    """Raises UnreadableMail."""
    if len(raw) > MAX_MAIL:
        raise UnreadableMail(f"it is over {MAX_MAIL >> 20} MB")
    try:
        return _read(raw, requester_key(own_address) if own_address else None)
    except DeskError as error:
        raise UnreadableMail(str(error)) from error
    # The standard parser answers malformed input with many kinds of error, and one mail must not stop the rest.
    except Exception as error:
        raise UnreadableMail(f"it is malformed ({type(error).__name__})") from error


def unreadable_mail(raw: bytes, why: str) -> Mail:
    """A stand-in, so that a person learns of a mail that could not be read."""
    text = f"This mail could not be read, because {why}. A person must open it in the mailbox."
    with suppress(UnreadableMail):
        known = read_mail(re.split(rb"\n\r?\n", raw[:MAX_HEADER], maxsplit=1)[0])
        text += f"\n\nFrom: {known.sender}\nSubject: {known.subject}\nMessage-ID: {known.message_id}"
    return Mail(raw if len(raw) <= MAX_MAIL else b"", "Unreadable mail", text)


class _Part(Message):
    """Bounds the parser, whose time is quadratic in a Content header, and grows with the lines times the nesting."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.depth = 0
        self.numbers = count(2)

    def set_raw(self, name: str, value: str) -> None:
        super().set_raw(name, value[: MAX_CONTENT_HEADER if name.lower().startswith("content-") else MAX_HEADER])

    def attach(self, payload: Any) -> None:
        payload.depth, payload.numbers = self.depth + 1, self.numbers
        if payload.depth > MAX_NESTING or next(self.numbers) > MAX_PARTS:
            raise UnreadableMail(f"it has over {MAX_PARTS} parts, or they are nested over {MAX_NESTING} deep")
        super().attach(payload)


def _read(raw: bytes, own_address: str | None) -> Mail:
    message = message_from_bytes(raw.removeprefix(codecs.BOM_UTF8).lstrip(), _Part)
    headers: dict[str, str] = {}
    for header, value in message.raw_items():
        unfolded = " ".join(decode(value.encode("ascii", "surrogateescape")).split())
        headers.setdefault(header.lower(), clean(unfolded))
    if headers.keys().isdisjoint(("from", "subject")):
        raise UnreadableMail("it has no From or Subject header. Save it as .eml or mbox from the mail program")

    name, sender = _address(headers.get("from", ""))
    requester = sender
    is_own = sender is not None and sender == own_address
    if is_own or NO_REPLY.search(sender or ""):
        form_name, form_address = _address(headers.get("reply-to", ""))
        if form_address and form_address != own_address and not NO_REPLY.search(form_address):
            name, requester, is_own = form_name, form_address, False

    subject = _words(headers.get("subject", ""))[:MAX_SUBJECT]
    text = clean(text_of(message))
    if len(text) > MAX_TEXT:
        text = text[: MAX_TEXT - 100] + "\n\n[Cut short. The original mail has the rest.]"
    answers = MESSAGE_ID.findall(headers.get("in-reply-to", ""))
    answers += MESSAGE_ID.findall(headers.get("references", ""))[::-1]
    report = "notice" if is_own else _report(message, headers)
    if report and not is_own:
        answers = [found.decode() for found in RETURNED_ID.findall(raw)] + answers
    message_id = next(iter(MESSAGE_ID.findall(headers.get("message-id", ""))), None)
    return Mail(
        raw=raw,
        subject=subject if subject or text else "(no subject)",
        text=text,
        sender=sender,
        requester=requester,
        name=name,
        sent=sent_at(headers.get("date", "")),
        message_id=message_id,
        answers=tuple(each for each in dict.fromkeys(answers) if each != message_id),
        automatic=bool(report or NO_REPLY.search(requester or "") or _is_automatic(message, headers, subject)),
        report=report,
    )


def _words(header: str) -> str:
    """A header with its encoded words decoded."""
    if "=?" in header:
        header = str(policy.default.header_factory("subject", header[: 4 * MAX_SUBJECT]))
    return " ".join(clean(header).split())


def _address(header: str) -> tuple[str | None, str | None]:
    """The name and the address. The name is decoded last, so that nothing in it can pass for the address."""
    name, address = parseaddr(header[:1000])
    found = mail_address(header[:1000]) or mail_address(address)
    usable = found and len(found) <= MAX_NAME
    return _words(name)[:MAX_NAME] or None, requester_key(found) if found and usable else None


def _report(message: Message, headers: dict[str, str]) -> Report | None:
    statuses = [part for part in message.walk() if part.get_content_type().endswith("delivery-status")]
    if statuses and message.get_content_type() == "multipart/report":
        actions = {str(block.get("action", "")).strip().lower() for part in statuses for block in part.walk()} - {""}
        return "notice" if actions and "failed" not in actions else "bounce"
    daemon = DAEMON.match(parseaddr(headers.get("from", "")[:1000])[1])
    return "bounce" if daemon or "x-failed-recipients" in headers else None


def _is_automatic(message: Message, headers: dict[str, str], subject: str) -> bool:
    """The marks of RFC 3834, and those that common servers use in their place."""
    return (
        not re.match(r"no\b", headers.get("auto-submitted", "no"), re.IGNORECASE)
        or headers.get("precedence", "").lower() in ("bulk", "junk", "list", "auto_reply")
        or headers.get("x-auto-response-suppress", "").lower() == "all"
        or headers.get("return-path") == "<>"
        or not headers.keys().isdisjoint(AUTOMATIC_HEADERS)
        or message.get_content_type() == "multipart/report"
        or bool(AUTOMATIC_SUBJECT.match(subject))
    )
