"""Runs tickets through the graph: each once, to the end, however often a process dies on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any

from desk.blocking import in_thread, wait_for
from desk.settings import Settings
from desk.tickets.claims import Work
from desk.tickets.outbox import Outbox
from desk.tickets.store import TicketStore
from desk.tickets.ticket import Conflict, NewMessage, NewTicket, NoSuchTicket, Ticket
from desk.triage import steps
from desk.triage.job import Decision, Job, Parts
from desk.triage.telemetry import flush_spans, ticket_span
from desk.triage.trace import Step, discard_steps, read_trace
from ingest.errors import UsageError

if TYPE_CHECKING:
    from agent_framework import Workflow

    from desk.agent.assistant import Assistant
    from desk.triage.judge import Judge

AHEAD = 12
"""Tickets embedded at a time. Two such batches must fit in what the answerer and the embedder remember."""
MAX_TRIES = 3
"""Runs in a row that finish no step, whether they raise or the process dies, before a person gets the ticket."""


class Triage:
    """Any number of threads, processes and machines may run the same ticket at once."""

    def __init__(
        self,
        settings: Settings,
        store: TicketStore,
        outbox: Outbox,
        *,
        judge: Callable[[], Judge],
        assistant: Callable[[], Assistant],
    ) -> None:
        self._parts = Parts(settings, store, outbox, judge, assistant)
        self._store = store
        # A Workflow runs one ticket at a time, and building one costs more than running it.
        self._idle: list[Workflow] = []
        self.notice: str | None = None
        """The latest advice for the operator, such as how to get a chat model."""

    def submit(self, new: NewTicket) -> Ticket:
        """Store a ticket, then triage it."""
        return self.run(self._store.add(new).ticket.id)

    def follow_up(self, ticket_id: int, message: NewMessage | str) -> Ticket:
        """Add what a requester wrote next, and triage it as the next turn of the ticket's conversation."""
        if isinstance(message, str):
            message = NewMessage(message, author=self._store.get(ticket_id).requester)
        return self.run(self._store.add_message(ticket_id, message).ticket.id)

    def run(self, ticket_id: int, *, wait: bool = True) -> Ticket:
        """Finish a ticket's triage. If another process has it, wait for that, or return it as it stands."""
        with self._store.claims.hold(Work.TRIAGE, ticket_id, wait=wait) as won:
            ticket = self._store.get(ticket_id)
            while won and ticket.pending:
                ticket = self._try(ticket)
            return ticket

    def run_many(self, ticket_ids: Iterable[int]) -> Iterator[Ticket]:
        """`run` each in order, passing over any that was erased meanwhile."""
        rest = iter(ticket_ids)
        with futures.ThreadPoolExecutor(1) as pool:
            # While one batch runs, another core embeds the next.
            begun = ((ids, self._prepare(ids, pool)) for ids in iter(lambda: list(islice(rest, AHEAD)), []))
            for (ids, embedding), _ in pairwise(chain(begun, [([], [])])):
                futures.wait(embedding)
                for ticket_id in ids:
                    with suppress(NoSuchTicket):
                        yield self.run(ticket_id)

    def retriage(self, ticket_id: int) -> Ticket:
        """Triage the latest turn afresh, as after mending a fault or ingesting the notes that were missing."""
        with self._store.claims.hold(Work.TRIAGE, ticket_id), self._store.change() as change:
            ticket = change.get(ticket_id)
            if ticket.taken or ticket.status not in ("new", "open", "drafted"):
                state = "taken by a person" if ticket.taken else ticket.status
                raise Conflict(f"Ticket {ticket_id} is {state}, so it is left alone. Unassign or reopen it first.")
            discard_steps(change, ticket)
            change.log(ticket_id, None, "triage was run again")
            # Labels that earlier turns decided stay, and so does a call for a person.
            undone = ["answer", *["category", "severity"] * (ticket.turn == 1), *["route"] * (not ticket.needs_human)]
            version = ticket.draft_version + 1
            change.reopen(ticket, status="new", pending=True, draft_version=version, **dict.fromkeys(undone))
        return self.run(ticket_id)

    def resume(self) -> list[Ticket]:
        """Finish every unfinished ticket and return those. Then raise overdue alerts and retry the outbox."""
        finished = list(self.run_many(self._store.unfinished()))
        self._parts.outbox.tend(early=True)
        return finished

    def deliver(self, ticket_id: int) -> None:
        """Take a ticket through the approval step, and so to delivery if a reply of its has been approved."""
        if self._parts.outbox.approvers(ticket_id):
            job = Job(self._parts, self._store.get(ticket_id), delivering=True)
            self._through_graph(job)
            job.save()

    def trace(self, ticket_id: int) -> list[Step]:
        return read_trace(self._store, ticket_id)

    # A whole ticket goes to one thread, since nearly every step computes or waits on the database.

    async def submit_async(self, new: NewTicket) -> Ticket:
        return await in_thread(self.submit, new)

    async def follow_up_async(self, ticket_id: int, message: NewMessage | str) -> Ticket:
        return await in_thread(self.follow_up, ticket_id, message)

    async def run_async(self, ticket_id: int, *, wait: bool = True) -> Ticket:
        return await in_thread(self.run, ticket_id, wait=wait)

    async def resume_async(self) -> list[Ticket]:
        return await in_thread(self.resume)

    def close(self) -> None:
        flush_spans(self._parts.settings)

    def _prepare(self, ticket_ids: Sequence[int], pool: futures.Executor) -> list[futures.Future[None]]:
        """Begin to embed these tickets. A failure here only loses the head start: their own steps will report it."""
        with suppress(Exception):
            if texts := [each.text for each in self._store.many(ticket_ids) if each.pending and each.turn == 1]:
                return [pool.submit(self._parts.judge().anticipation(texts))]
        return []

    def _try(self, ticket: Ticket) -> Ticket:
        job = Job(self._parts, ticket)
        if job.fruitless >= MAX_TRIES:
            return self._give_up(job)
        try:
            self._through_graph(job)
        except UsageError as error:
            # A wrong setting would send every ticket to a person, and trying again at once cannot help.
            raise UsageError(f"{error} Ticket {ticket.id} is stored: `desk resume` will finish it.") from error
        except Exception:
            # Only a step's failure is stored, and counts as a try. Any other, such as the database's, is the caller's.
            if not job.failed:
                raise
            return self._store.get(ticket.id)
        return self._settle(job, job.decision if "route" in job.results else None)

    def _through_graph(self, job: Job) -> None:
        from desk.triage.workflow import triage_graph

        async def run(workflow: Workflow) -> None:
            with ticket_span(job):
                await workflow.run(job)

        try:
            workflow = self._idle.pop()
        except IndexError:
            workflow = triage_graph().build()
        wait_for(run(workflow))
        self._idle.append(workflow)  # not after a failure, which leaves messages in it

    def _give_up(self, job: Job) -> Ticket:
        for work in (steps.classify, steps.duplicates, steps.severity):
            job.restore(work)
        cause = job.error or "the process died each time"
        decision = Decision("human", f"Triage failed {MAX_TRIES} times ({cause}).")
        ticket = self._settle(job, None if job.ticket.history else decision)
        if ticket.severity == "high":
            self._parts.outbox.alert_high(ticket, decision.reason)
        return ticket

    def _settle(self, job: Job, decision: Decision | None) -> Ticket:
        """Write the results to the ticket. Staff or the requester may have acted while the graph ran, and they win."""
        with self._store.change(durable=False) as change:
            ticket = change.get(job.ticket.id)
            job.save(change.connection)
            if ticket.turn != job.ticket.turn:
                return ticket
            if decision is None:
                return change.update(ticket, pending=False)
            self.notice = decision.notice or self.notice
            values = _findings(job, ticket, decision)
            if values.get("duplicate_of") and not change.exists(values["duplicate_of"]):
                values["duplicate_of"] = None
            if ticket.status == "new":
                if "draft" in job.results and not ticket.taken:
                    values |= {"answer": job.results["draft"].text, "draft_version": ticket.draft_version + 1}
                values["status"] = "drafted" if values.get("answer", ticket.answer) else "open"
            return change.update(ticket, pending=False, **values)


def _findings(job: Job, ticket: Ticket, decision: Decision) -> dict[str, Any]:
    values: dict[str, Any] = {"route": decision.route, "reason": decision.reason}
    if decision.understood is not None:
        package = decision.package or ticket.package
        values |= {"passages": decision.passages, "declined": decision.declined, "package": package}
    if "classify" in job.results:
        judged = job.classification
        values |= {"category": judged.category, "needs_human": judged.needs_human or bool(ticket.needs_human)}
        values["needs_reply"] = (judged.needs_reply or judged.needs_human) and not ticket.automatic
    if "duplicates" in job.results:
        values |= {"duplicate_of": job.duplicates.duplicate_of, "similar": job.duplicates.similar}
    if "severity" in job.results:
        values["severity"] = job.severity.level
    if ticket.taken and decision.route != "human":
        values |= {"route": "human", "reason": f"{ticket.assignee or 'A person'} has taken this ticket."}
    return {name: value for name, value in values.items() if getattr(ticket, name) == getattr(job.ticket, name)}
