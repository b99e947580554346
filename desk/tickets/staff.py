"""What staff do to tickets. Each action is recorded in the thread, under the name given as `by`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import delete, select, update

from desk.settings import Settings
from desk.tickets import drafts
from desk.tickets.claims import Work
from desk.tickets.erasure import erase
from desk.tickets.outbox import Outbox, unsent
from desk.tickets.store import Change, TicketStore
from desk.tickets.tables import approvals, outbox, promotions, tickets
from desk.tickets.ticket import (
    IN_QUEUE,
    MAX_NAME,
    PROMOTED,
    PROMOTED_SOURCE,
    Conflict,
    NewMessage,
    Severity,
    Ticket,
    checked,
    mail_address,
    requester_key,
)
from ingest.database import now
from ingest.errors import UsageError

if TYPE_CHECKING:
    from ingest.library import Library


class Staff:
    """`deliver` sends a ticket's approved replies, and `forget` erases what the agent knows of a requester."""

    def __init__(
        self,
        settings: Settings,
        store: TicketStore,
        outbox: Outbox,
        *,
        library: Callable[[], Library],
        deliver: Callable[[int], object],
        forget: Callable[[str], object],
    ) -> None:
        self._settings = settings
        self._store = store
        self._outbox = outbox
        self._library = library
        self._deliver = deliver
        self._forget = forget

    def assign(self, ticket_id: int, to: str | None, *, by: str | None = None) -> Ticket:
        """Give a ticket to a person, which keeps the agent out. None hands it back."""
        name = checked(to or "", "name", MAX_NAME).strip() or None
        with self._acting(ticket_id, by, f"assigned it to {name}" if name else "unassigned it") as (change, ticket):
            return change.update(ticket, assignee=name, taken=bool(name))

    def note(self, ticket_id: int, text: str, *, by: str | None = None) -> Ticket:
        """Add a private note, which is never sent or shown to the agent."""
        return self._store.add_message(ticket_id, NewMessage(_written(text, "note"), "note", self.name(by))).ticket

    def edit(self, ticket_id: int, text: str, *, version: int | None = None, by: str | None = None) -> Ticket:
        """Replace the draft. An approval of the old text is void, and that text is not sent if it has yet to go."""
        text = _written(text, "draft")
        with self._between_deliveries(ticket_id), self._store.change() as change:
            ticket = _as_seen(change.get(ticket_id), version)
            if text == ticket.answer and ticket.status in ("drafted", "sending"):
                return ticket
            _withdraw(change, ticket)
            change.log(ticket_id, self.name(by), "edited the draft")
            return _redraft(change, ticket, text)

    def reject(self, ticket_id: int, why: str = "", *, version: int | None = None, by: str | None = None) -> Ticket:
        """Throw the draft away and leave the ticket to a person."""
        why = checked(why, "reason", 2000).strip()
        event = f"rejected the draft: {why}" if why else "rejected the draft"
        with self._between_deliveries(ticket_id), self._acting(ticket_id, by, event) as (change, ticket):
            if _as_seen(ticket, version).status not in ("drafted", "sending"):
                raise Conflict(f"Ticket {ticket_id} has no unsent draft to reject.")
            _withdraw(change, ticket)
            gone = {"answer": None, "draft_version": ticket.draft_version + 1, "taken": True}
            return change.reopen(ticket, **gone, route="human", reason=f"{self.name(by)} {event}")

    def approve(
        self,
        ticket_id: int,
        *,
        version: int | None = None,
        text: str | None = None,
        also: Sequence[int] = (),
        by: str | None = None,
    ) -> Ticket:
        """Approve the draft and deliver it, once however often this is called.

        Give the `version` or the `text` that the approver saw, and a draft that has changed since is refused.
        Each ticket in `also` gets the same reply, in a message of its own.
        """
        with self._store.change() as change:
            ticket = _as_seen(change.get(ticket_id), version, text)
            if ticket.answer is None:
                raise Conflict(f"Ticket {ticket_id} has no draft to approve. Write a reply with `desk reply`.")
            self._approve_all(change, ticket, also, self.name(by))
        return self._deliver_all(ticket_id, also)

    def reply(self, ticket_id: int, text: str, *, also: Sequence[int] = (), by: str | None = None) -> Ticket:
        """Send a person's own words, which are approved by being written. `also` is as for `approve`."""
        with self._store.change() as change:
            ticket = _with_reply(change, change.get(ticket_id), _written(text, "reply"))
            self._approve_all(change, ticket, also, self.name(by))
        return self._deliver_all(ticket_id, also)

    def wait(self, ticket_id: int, *, by: str | None = None) -> Ticket:
        """Take a ticket out of the queue until the requester writes again."""
        with self._acting(ticket_id, by, "marked it as waiting on the requester") as (change, ticket):
            return change.update(ticket, status="waiting", resolved_at=None)

    def resolve(self, ticket_ids: Sequence[int], *, by: str | None = None) -> list[Ticket]:
        """Resolve all of these tickets or, if one does not exist, none."""
        with self._store.change() as change:
            resolved = []
            for ticket in map(change.get, ticket_ids):
                if ticket.status != "resolved":
                    change.log(ticket.id, self.name(by), "resolved it")
                    ticket = change.update(ticket, status="resolved", resolved_at=now())
                resolved.append(ticket)
            return resolved

    def reopen(self, ticket_id: int, *, by: str | None = None) -> Ticket:
        with self._store.change() as change:
            ticket = change.get(ticket_id)
            if ticket.status in IN_QUEUE:
                return ticket
            change.log(ticket_id, self.name(by), "reopened it")
            drafted = ticket.answer is not None and not change.connection.scalar(_approval_of(ticket))
            return change.reopen(ticket, status="drafted" if drafted else "open")

    def relabel(
        self,
        ticket_id: int,
        *,
        category: str | None = None,
        needs_human: bool | None = None,
        severity: Severity | None = None,
        by: str | None = None,
    ) -> Ticket:
        """Correct a ticket's labels. `Judge.relabel` is what learns from the correction."""
        given = {"category": category, "needs_human": needs_human, "severity": severity}
        labels: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        event = "relabelled it: " + ", ".join(f"{name} {value}" for name, value in labels.items())
        with self._acting(ticket_id, by, event) as (change, ticket):
            if needs_human and ticket.route != "human":
                labels |= {"route": "human", "reason": f"{self.name(by)} marked it as needing a person."}
            ticket = change.update(ticket, **labels)
        if severity == "high":
            self._outbox.alert_high(ticket, f"{self.name(by)} raised it.")
        return ticket

    def promotable(self, ticket_id: int) -> str:
        """The latest reply or draft less its greeting and signature, for a person to edit before `promote`."""
        replies = [message.text for message in self._store.thread(ticket_id) if message.kind == "reply"]
        latest = replies[-1] if replies else self._store.get(ticket_id).answer
        return drafts.substance(latest or "", self._settings.signature)

    def promote(self, ticket_id: int, text: str, *, title: str | None = None, by: str | None = None) -> Ticket:
        """Make this text knowledge that other requesters' tickets are answered from. Doing so again replaces it."""
        ticket = self._store.get(ticket_id)
        heading = " ".join(checked(title or ticket.subject, "title").split())
        if not heading:
            raise UsageError(f"Ticket {ticket_id} has no subject. Give a title: the question that the text answers.")
        document = _refuse_address(ticket, f"# {heading}\n\n{_written(text, 'text')}\n")
        # The record comes first: after a crash between the two, erasure still knows to look for the document.
        with self._acting(ticket_id, by, "promoted a reply to knowledge") as (change, ticket):
            change.connection.execute(delete(promotions).where(promotions.c.ticket_id == ticket_id))
            change.connection.execute(promotions.insert(), {"ticket_id": ticket_id, "category": ticket.category})
        self._library().put(PROMOTED, PROMOTED_SOURCE.format(ticket_id), document)
        return ticket

    def erase(self, requester: str) -> int:
        """Delete a requester's tickets and all that came of them, and return how many there were."""
        return erase(self._store, requester, self._library, self._forget)

    def _approve_all(self, change: Change, ticket: Ticket, also: Sequence[int], by: str) -> None:
        self._approve(change, ticket, by)
        for other_id in dict.fromkeys(also):
            if other_id != ticket.id:
                other = change.get(other_id)
                text = _refuse_address(ticket, drafts.regreeted(ticket, other))
                self._approve(change, _with_reply(change, other, text), by)

    def _approve(self, change: Change, ticket: Ticket, by: str) -> None:
        if ticket.history or ticket.automatic:
            what = "closed history: reopen it first" if ticket.history else "automatic mail, which gets no reply"
            raise Conflict(f"Ticket {ticket.id} is {what}. Nothing was sent.")
        if self._outbox.can_reply and not self._outbox.reply_channel(ticket.requester):
            raise Conflict(
                f"Ticket {ticket.id} has no mail address to reply to, so nothing was sent. "
                f"Give one with `desk approve {ticket.id} --to ADDRESS`."
            )
        if earlier := change.connection.scalar(_approval_of(ticket)):
            failed = update(outbox).where(outbox.c.approval_id == earlier, outbox.c.state == "failed")
            if not change.connection.execute(failed.values(state="pending", attempts=0, due_at=now())).rowcount:
                return
        else:
            approval: dict[str, Any] = {
                "ticket_id": ticket.id,
                "draft_version": ticket.draft_version,
                "text": ticket.answer,
            }
            approval |= {"recipient": ticket.requester, "approved_by": by, "approved_at": now()}
            approval_id = change.connection.execute(approvals.insert().returning(approvals.c.id), approval).scalar_one()
            self._outbox.add_reply(change, ticket, approval_id, ticket.answer or "")
        change.log(ticket.id, by, "approved the reply")
        change.update(ticket, status="sending", resolved_at=None)

    def readdress(self, ticket_id: int, to: str, *, version: int | None = None, by: str | None = None) -> Ticket:
        """Set the requester's mail address. An unsent approval was for the old one, so it is void."""
        if not mail_address(checked(to, "address", MAX_NAME)):
            raise UsageError(f"{to!r} is not a mail address. Give one, as in ana@example.com.")
        with self._between_deliveries(ticket_id), self._store.change() as change:
            ticket = _as_seen(change.get(ticket_id), version)
            if ticket.requester == to:
                return ticket
            change.log(ticket_id, self.name(by), "changed the requester's address")
            change.connection.execute(
                update(tickets).where(tickets.c.id == ticket_id).values(requester_key=requester_key(to))
            )
            _withdraw(change, ticket)
            status = "drafted" if ticket.answer and ticket.status in IN_QUEUE else ticket.status
            return change.update(ticket, requester=to, status=status, draft_version=ticket.draft_version + 1)

    def _deliver_all(self, ticket_id: int, also: Sequence[int]) -> Ticket:
        for each in dict.fromkeys([ticket_id, *also]):
            self._deliver(each)
        return self._store.get(ticket_id)

    def _between_deliveries(self, ticket_id: int) -> Any:
        """Waits out a message that is on its way, so that what is then withdrawn really has not gone."""
        return self._store.claims.hold(Work.DELIVERY, self._store.get(ticket_id).id)

    @contextmanager
    def _acting(self, ticket_id: int, by: str | None, event: str) -> Iterator[tuple[Change, Ticket]]:
        with self._store.change() as change:
            yield change, change.get(ticket_id)
            change.log(ticket_id, self.name(by), event)

    def name(self, by: str | None) -> str:
        """Who is acting: the name given, or else the setting, or else the login."""
        if name := checked(by or self._settings.staff_name or "", "name", MAX_NAME).strip():
            return name
        import getpass

        try:
            return getpass.getuser()
        except (KeyError, OSError) as error:
            raise UsageError("Say who is acting, with --by NAME or DESK_STAFF_NAME.") from error


def _written(text: str, what: str) -> str:
    if not (text := checked(text, what).replace("\r\n", "\n").strip()):
        raise UsageError(f"The {what} is empty. Write some text.")
    return text


def _as_seen(ticket: Ticket, version: int | None, text: str | None = None) -> Ticket:
    same_text = text is None or text.replace("\r\n", "\n").strip() == ticket.answer
    if not same_text or version not in (None, ticket.draft_version):
        raise Conflict(f"The draft of ticket {ticket.id} has changed since you saw it. Read it again.")
    return ticket


def _approval_of(ticket: Ticket) -> Any:
    current = (approvals.c.ticket_id == ticket.id) & (approvals.c.draft_version == ticket.draft_version)
    return select(approvals.c.id).where(current)


def _withdraw(change: Change, ticket: Ticket) -> None:
    """Void the approvals of every reply that has yet to go."""
    if ids := change.connection.scalars(unsent(ticket.id)).all():
        change.connection.execute(update(approvals).where(approvals.c.id.in_(ids)).values(voided_at=now()))
        change.connection.execute(update(outbox).where(outbox.c.approval_id.in_(ids)).values(state="cancelled"))


def _redraft(change: Change, ticket: Ticket, text: str) -> Ticket:
    draft = {"answer": text, "draft_version": ticket.draft_version + 1, "history": ticket.history}
    return change.reopen(ticket, **draft, status="drafted", taken=True)


def _with_reply(change: Change, ticket: Ticket, text: str) -> Ticket:
    """The same words twice in a row are one reply: a double click must not send two."""
    return change.update(ticket, taken=True) if text == ticket.answer else _redraft(change, ticket, text)


def _refuse_address(ticket: Ticket, text: str) -> str:
    """For text that others will read."""
    if (address := mail_address(ticket.requester)) and address.lower() in text.lower():
        raise UsageError(f"The text holds {address}, which other requesters must not see. Edit it out first.")
    return text
