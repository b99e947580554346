"""Everything that leaves the desk: approved replies, and alerts to staff.

A message is stored, with the id that it keeps through every retry, before any attempt to send it.
"""

from __future__ import annotations

import re
import time
import uuid
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import Row, select, update

from desk.settings import Settings
from desk.tickets.claims import Work
from desk.tickets.store import Change, TicketStore
from desk.tickets.tables import approvals, messages, outbox, tickets
from desk.tickets.ticket import IN_QUEUE, NewMessage, NoSuchTicket, Ticket, mail_address, overdue_before, storable
from ingest.database import batches, now
from ingest.errors import DeskError

if TYPE_CHECKING:
    from desk.tickets.channels import Letter, Smtp, Undelivered, Webhook

Kind = Literal["reply", "alert"]
Channel = Literal["smtp", "webhook"]

NO_CHANNEL = "No way to send is set. Set DESK_SMTP_URL and DESK_MAIL_FROM, or DESK_REPLY_WEBHOOK_URL."
# The waits double from the first to the longest, so that the attempts span about a day.
FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(hours=1)
MAX_ATTEMPTS = 30
MAX_LISTED = 100
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,300}>")

_APPROVED = outbox.outerjoin(approvals)
_APPROVED_TEXT = approvals.c.text.label("approved_text")


@dataclass(frozen=True, slots=True)
class Delivery:
    """A message in the outbox, and how far it has got."""

    id: int
    ticket_id: int
    kind: Kind
    message_id: str
    state: Literal["pending", "sent", "failed", "cancelled"]
    channel: Channel | None
    attempts: int
    error: str | None
    created_at: datetime
    sent_at: datetime | None
    text: str
    approved_by: str | None


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str
    """What was found, or the cause and the fix."""


_DELIVERIES = select(*(outbox.c[each.name] for each in fields(Delivery)[:-1]), approvals.c.approved_by)


class Outbox:
    """Any number of threads and processes may send from it at once."""

    def __init__(self, settings: Settings, store: TicketStore) -> None:
        self._settings = settings
        self._store = store
        self._down_until: dict[tuple[Kind, Channel], float] = {}

    @property
    def can_reply(self) -> bool:
        return bool(self._settings.smtp_url or self._settings.reply_webhook_url)

    @property
    def alert_channels(self) -> list[Channel]:
        targets: dict[Channel, str | None] = {
            "smtp": self._settings.staff_email,
            "webhook": self._settings.staff_webhook_url,
        }
        return [channel for channel, target in targets.items() if target]

    def reply_channel(self, recipient: str | None) -> Channel | None:
        """Mail for those who have an address, and the webhook for the rest."""
        if self._settings.smtp_url and mail_address(recipient):
            return "smtp"
        return "webhook" if self._settings.reply_webhook_url else None

    def add_reply(self, change: Change, ticket: Ticket, approval_id: int, text: str) -> None:
        subject = ticket.subject.strip() or ticket.title
        subject = subject if subject.lower().startswith("re:") else f"Re: {subject}"
        self._add(change, ticket.id, "reply", f"approval {approval_id}", subject, text, approval_id=approval_id)

    def alert_high(self, ticket: Ticket, why: str) -> list[Delivery]:
        """Tell staff of a high-severity ticket, once."""
        if not self.alert_channels or ticket.automatic or ticket.status not in IN_QUEUE:
            return []
        with self._store.change() as change:
            text = f"Ticket {ticket.id} has high severity. {why}\n\n{ticket.title}\n\ndesk show {ticket.id}"
            self._add_alert(change, change.get(ticket.id).id, "high", f"High severity: ticket {ticket.id}", text)
        return self.flush(ticket.id, "alert")

    def tend(self, *, early: bool = False) -> list[Delivery]:
        """Alert staff to tickets that have become overdue, then `flush`. A server calls this every so often."""
        if self.alert_channels:
            self._alert_overdue()
        return self.flush(early=early)

    def flush(self, ticket_id: int | None = None, kind: Kind | None = None, *, early: bool = False) -> list[Delivery]:
        """Try each message that is due, and return those tried. `early` also tries those waiting for a retry."""
        if early:
            self._down_until.clear()
        due = [outbox.c.state == "pending"]
        due += [] if early else [outbox.c.due_at <= now()]
        due += [outbox.c.ticket_id == ticket_id] if ticket_id else []
        due += [outbox.c.kind == kind] if kind else []
        with self._store.database.read() as connection:
            waiting = connection.execute(select(*outbox.c["id", "ticket_id"]).where(*due).order_by(outbox.c.id)).all()
        tried = []
        for message in waiting:
            with self._store.claims.hold(Work.DELIVERY, message.ticket_id):
                # Another process may have sent it, or a person withdrawn it, before the claim was won.
                query = select(outbox, *approvals.c["approved_by", "recipient", "voided_at"], _APPROVED_TEXT)
                with self._store.database.read() as connection:
                    row = connection.execute(
                        query.select_from(_APPROVED).where(outbox.c.id == message.id, *due)
                    ).first()
                if row and self._attempt(row):
                    tried += self._deliveries(outbox.c.id == row.id)
        return tried

    def deliveries(self, ticket_id: int) -> list[Delivery]:
        """A ticket's replies and alerts, oldest first."""
        return self._deliveries(outbox.c.ticket_id == ticket_id)

    def approvers(self, ticket_id: int) -> list[str]:
        """Who approved each of a ticket's replies that have yet to go."""
        query = select(approvals.c.approved_by).where(approvals.c.id.in_(unsent(ticket_id)))
        with self._store.database.read() as connection:
            return list(connection.scalars(query))

    def undelivered(self) -> list[Delivery]:
        return self._deliveries(outbox.c.state.in_(("pending", "failed")))

    def why_waiting(self, delivery: Delivery) -> str:
        return delivery.error or ("It has yet to be tried." if self.can_reply else NO_CHANNEL)

    def check(self) -> list[Check]:
        """Connect to each channel that is configured. Nothing is sent."""
        s = self._settings
        configured: list[tuple[str, Kind, Channel, object]] = [
            ("SMTP", "alert" if s.staff_email else "reply", "smtp", s.smtp_url or s.staff_email),
            ("Reply webhook", "reply", "webhook", s.reply_webhook_url),
            ("Staff webhook", "alert", "webhook", s.staff_webhook_url),
        ]
        checks = []
        for name, kind, channel, wanted in configured:
            try:
                checks += [Check(name, True, self._open(kind, channel).check())] if wanted else []
            except DeskError as error:
                checks.append(Check(name, False, str(error)))
        return checks

    def _deliveries(self, condition: Any) -> list[Delivery]:
        with self._store.database.read() as connection:
            rows = connection.execute(_DELIVERIES.select_from(_APPROVED).where(condition).order_by(outbox.c.id))
            return [Delivery(**row._asdict()) for row in rows]

    def _add(
        self, change: Change, ticket_id: int, kind: Kind, cause: str, subject: str, text: str, **more: Any
    ) -> None:
        domain = (mail_address(self._settings.mail_from) or "").rpartition("@")[2]
        message_id = f"<{uuid.uuid4().hex}@{domain if domain and domain.isascii() else 'desk.invalid'}>"
        row = {"ticket_id": ticket_id, "kind": kind, "cause": cause, "subject": subject, "text": text, **more}
        row |= {"message_id": message_id, "state": "pending", "attempts": 0, "created_at": now(), "due_at": now()}
        change.connection.execute(self._store.database.insert(outbox).on_conflict_do_nothing(), row)

    def _add_alert(self, change: Change, ticket_id: int, cause: str, subject: str, text: str) -> None:
        for channel in self.alert_channels:
            self._add(change, ticket_id, "alert", f"{cause} by {channel}", subject, text, channel=channel)

    def _alert_overdue(self) -> None:
        """One alert lists all that are newly overdue, so that importing a backlog does not flood staff."""
        hours = self._settings.overdue_hours
        late = select(tickets.c.id).where(
            ~tickets.c.overdue_alerted, tickets.c.unanswered_since < overdue_before(hours), ~tickets.c.pending
        )
        with self._store.database.read() as connection:
            if not connection.scalar(late.limit(1)):
                return
        with self._store.change() as change:
            if not (ids := sorted(change.connection.scalars(late))):
                return
            for some in batches(ids):
                change.connection.execute(update(tickets).where(tickets.c.id.in_(some)).values(overdue_alerted=True))
            first = change.get(ids[0])
            subject = f"Overdue: ticket {first.id}" + (f" and {len(ids) - 1} more" if ids[1:] else "")
            listed = ", ".join(map(str, ids[:MAX_LISTED])) + (", …" if ids[MAX_LISTED:] else "")
            text = f"No reply for over {hours:g} hours: {listed}\n\ndesk tickets --overdue"
            self._add_alert(change, first.id, f"overdue since {first.unanswered_since}", subject, text)

    def _open(self, kind: Kind, channel: Channel) -> Smtp | Webhook:
        from desk.tickets.channels import Smtp, Unreachable, Webhook

        s = self._settings
        if channel == "webhook":
            setting = "reply_webhook_url" if kind == "reply" else "staff_webhook_url"
            return Webhook(getattr(s, setting) or "", s.webhook_secret, f"DESK_{setting.upper()}")
        if kind == "alert" and not (s.smtp_url and mail_address(s.staff_email)):
            raise Unreachable("Alerts by mail need DESK_SMTP_URL, and one address in DESK_STAFF_EMAIL.")
        return Smtp(s.smtp_url or "", s.mail_from)

    def _attempt(self, row: Row[Any]) -> bool:
        """Send one message if this process has a way to, and record the outcome."""
        from desk.tickets.channels import Refused, Undelivered, Unreachable

        if row.kind == "reply":
            # With mail as the only way and no address, the attempt fails, and so staff hear of it.
            channel = self.reply_channel(row.recipient) or ("smtp" if self.can_reply else None)
        else:
            channel = row.channel if row.channel in self.alert_channels else None
        if not channel or self._down_until.get((row.kind, channel), 0) > time.monotonic():
            return False
        failure = None
        try:
            if row.kind == "reply" and (row.voided_at or row.approved_text != row.text):
                raise Refused("This text has no approval.")
            self._open(row.kind, channel).send(self._letter(row))
        except NoSuchTicket:
            return False
        except Undelivered as error:
            failure = error
            if isinstance(error, Unreachable):
                # Or a dead server would cost a timeout for every message behind this one.
                self._down_until[row.kind, channel] = time.monotonic() + FIRST_WAIT.total_seconds()
        self._record(row, channel, failure, final=isinstance(failure, Refused) or row.attempts + 1 >= MAX_ATTEMPTS)
        return True

    def _letter(self, row: Row[Any]) -> Letter:
        from desk.tickets.channels import Letter

        common = (row.kind, row.message_id, row.created_at, row.ticket_id, self._store.get(row.ticket_id).external_id)
        if row.kind == "alert":
            # An alert stores no recipient: the settings alone say where it goes.
            return Letter(*common, self._settings.staff_email, row.subject, row.text)
        mails = select(messages.c.message_id).where(
            messages.c.ticket_id == row.ticket_id, messages.c.kind.in_(("requester", "reply")), ~messages.c.automatic
        )
        with self._store.database.read() as connection:
            ids = [
                each for each in connection.scalars(mails.order_by(messages.c.id)) if MESSAGE_ID.fullmatch(each or "")
            ]
        return Letter(*common, row.recipient, row.subject, row.text, row.approved_by, (*ids[:1], *ids[1:][-10:]))

    def _record(self, row: Row[Any], channel: Channel, failure: Undelivered | None, *, final: bool) -> None:
        outcome: dict[str, Any] = {"state": "sent", "sent_at": now(), "error": None}
        if failure:
            wait = min(FIRST_WAIT * 2**row.attempts, LONGEST_WAIT)
            outcome = {
                "state": "failed" if final else "pending",
                "due_at": now() + wait,
                "error": storable(str(failure)),
            }
        outcome |= {"attempts": row.attempts + 1, "channel": channel}
        with self._store.change() as change:
            stored = change.connection.execute(update(outbox).where(outbox.c.id == row.id).values(outcome)).rowcount
            if not stored or row.kind == "alert":
                return
            ticket = change.get(row.ticket_id)
            if not failure:
                change.append(ticket.id, NewMessage(row.text, "reply", row.approved_by, message_id=row.message_id))
                done = ticket.status == "sending" and not change.connection.scalar(unsent(ticket.id))
                status = "answered" if done else ticket.status
                change.update(ticket, status=status, first_reply_at=ticket.first_reply_at or now())
            elif final:
                change.bounce(ticket, NewMessage(outcome["error"], "bounce"))


def unsent(ticket_id: int) -> Any:
    """A query for the approvals of a ticket's replies that have yet to go."""
    replies = (outbox.c.ticket_id == ticket_id) & (outbox.c.kind == "reply")
    return select(outbox.c.approval_id).where(replies, outbox.c.state == "pending")
