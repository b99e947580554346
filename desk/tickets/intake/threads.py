"""Puts a mail where it belongs: on the ticket that it continues, or on a new one."""

import hashlib
import json
from datetime import datetime

from desk.tickets.intake.mail import Mail
from desk.tickets.intake.mailtext import without_quoted_ending
from desk.tickets.store import TicketStore
from desk.tickets.ticket import Added, MessageKind, NewMessage, NewTicket

KINDS: dict[str | None, MessageKind] = {None: "requester", "bounce": "bounce", "notice": "note"}


def receive(store: TicketStore, mail: Mail, *, arrived: datetime | None = None, history: bool = False) -> Added:
    """Store a mail, once however often it comes. Triage is left to the caller.

    Message-IDs are no secret, so only a ticket's own requester continues it: anyone else who replies
    gets a ticket of their own. No mail changes where a ticket's replies go.
    """
    key = _key(mail)
    if known := store.by_key(key):
        return Added(known, created=False)
    ticket = None
    if mail.answers and mail.report:
        ticket = store.by_message_id(mail.answers)
    elif mail.answers and mail.sender:
        ticket = store.by_message_id(mail.answers, requester=mail.sender)
    if ticket:
        message = NewMessage(
            without_quoted_ending(mail.text) or mail.subject,
            KINDS[mail.report],
            author=mail.sender,
            key=key,
            message_id=mail.message_id,
            raw=mail.raw,
            created_at=arrived,
            automatic=mail.automatic,
        )
        return store.add_message(ticket.id, message, history=history)
    return store.add(
        NewTicket(
            mail.text,
            mail.subject,
            requester=mail.requester,
            requester_name=mail.name,
            external_id=mail.message_id,
            key=key,
            channel="mail",
            created_at=arrived,
            history=history,
            automatic=mail.automatic,
            message_id=mail.message_id,
            raw=mail.raw or None,
        )
    )


def _key(mail: Mail) -> str:
    """Servers add headers on the way and some senders reuse a Message-ID, so neither the bytes nor the id will do."""
    identity = mail.message_id or (mail.sent and mail.sent.isoformat())
    if not identity:
        identity = hashlib.sha256(b" ".join(mail.raw.split())).hexdigest()
    return json.dumps(["mail", identity, mail.requester, mail.subject, " ".join(mail.text.split())])
