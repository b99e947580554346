"""Submitting, reading and acting on tickets."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, Field

from desk.tickets.ticket import (
    IN_QUEUE,
    STATUSES,
    Conflict,
    Filter,
    Message,
    NewMessage,
    NewTicket,
    NoSuchTicket,
    Route,
    Severity,
    Status,
    Ticket,
)
from desk.triage.trace import Step
from desk.web.actions import ACTIONS, Action
from desk.web.api.paging import Page, Paging
from desk.web.context import Caller, Id, Name, TheDesk, accept
from desk.web.tokens import Token

router = APIRouter(prefix="/tickets", tags=["Tickets"])

Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="Sending it again stores nothing a second time."),
]
SUBMITTED = ("subject", "body", "requester", "requester_name", "external_id")


class Submission(BaseModel):
    body: str = Field(description="May be empty if there is a subject.")
    subject: str | None = None
    requester: str | None = Field(None, description="The mail address that replies go to.")
    requester_name: str | None = None
    external_id: Annotated[str | int, AfterValidator(str)] | None = Field(None, description="Its id in your system.")


class FollowUp(BaseModel):
    text: str = Field(pattern=r"\S")


class Listing(Paging):
    status: Status | Literal["queue", "all"] | None = Field(
        None, description="By default `queue`, which is what staff have yet to finish. For a submit token, `all`."
    )
    q: Name = Field("", description="Words that must all occur in the subject, requester or thread.")
    category: Name | None = None
    severity: Severity | None = None
    route: Route | None = None
    assignee: Name | None = None
    requester: Name | None = None

    def filter_for(self, caller: Token) -> Filter:
        status = self.status or ("queue" if caller.role == "staff" else "all")
        statuses = IN_QUEUE if status == "queue" else tuple(each for each in STATUSES if each == status)
        if caller.role == "staff":
            return Filter(statuses, self.q, **self.model_dump(exclude={"status", "q", "limit", "offset"}))
        if self.q or self.category or self.severity or self.route or self.assignee:
            # What a search matches would give away private notes, one guess at a time.
            raise HTTPException(403, "A submit token can filter by status and requester only.")
        return Filter(statuses, requester=self.requester, submitted_by=caller.mark)


def as_seen_by(caller: Token, ticket: Ticket) -> dict[str, Any]:
    """A submit token sees what it sent and the status. Triage draws on other tickets, so all that it found is blank."""
    if caller.role == "staff":
        return ticket.as_json()
    if ticket.submitted_by != caller.mark:
        raise NoSuchTicket(ticket.id)
    sent = {name: getattr(ticket, name) for name in (*SUBMITTED, "submitted_by", "status", "pending")}
    return Ticket(ticket.id, created_at=ticket.created_at, updated_at=ticket.created_at, **sent).as_json()


@router.post("", status_code=201, response_model=Ticket, responses={200: {"model": Ticket, "description": "A repeat."}})
async def submit(submission: Submission, request: Request, desk: TheDesk, caller: Caller, key: Key = None) -> Response:
    """Store a ticket and answer at once. Triage runs behind it, and `pending` is false once it has."""
    new = NewTicket(**submission.model_dump(exclude_none=True), key=_own(caller, key), submitted_by=caller.mark)
    added = await accept(request, lambda: desk.tickets.add(new))
    ticket = added.ticket
    # Staff can correct the requester, so only the text tells a repeat from a key used twice by mistake.
    if (new.subject, new.body) != (ticket.subject, ticket.body):
        raise Conflict(f"That Idempotency-Key was used for ticket {ticket.id}, which differs. Use a new key.")
    status = 201 if added.created else 200
    return JSONResponse(as_seen_by(caller, ticket), status, {"Location": f"/api/tickets/{ticket.id}"})


@router.get("", response_model=Page[Ticket])
def list_tickets(listing: Annotated[Listing, Query()], desk: TheDesk, caller: Caller) -> Response:
    """List tickets, most urgent first. A search lists the newest first."""
    found = desk.tickets.queue(listing.filter_for(caller), limit=listing.limit + 1, offset=listing.offset)
    return JSONResponse(dict(listing.page([as_seen_by(caller, ticket) for ticket in found])))


@router.get("/{id}", response_model=Ticket)
def show(id: Id, desk: TheDesk, caller: Caller) -> Response:
    """Read one ticket."""
    return JSONResponse(as_seen_by(caller, desk.tickets.get(id)))


@router.get("/{id}/messages")
def messages(id: Id, paging: Annotated[Paging, Query()], desk: TheDesk) -> Page[Message]:
    """Read the thread, oldest first, with private notes and what staff did."""
    return paging.page(desk.tickets.thread(desk.tickets.get(id).id)[paging.offset :])


@router.post("/{id}/messages", response_model=Ticket)
async def follow_up(
    id: Id, message: FollowUp, request: Request, desk: TheDesk, caller: Caller, key: Key = None
) -> Response:
    """Add the requester's follow-up, and triage the ticket again."""
    new = NewMessage(message.text, key=_own(caller, key and f"{id} {key}"))
    added = await accept(request, lambda: desk.tickets.add_message(id, new))
    return JSONResponse(added.ticket.as_json())


@router.get("/{id}/trace")
def trace(id: Id, paging: Annotated[Paging, Query()], desk: TheDesk) -> Page[Step]:
    """Read each step of triage, with its timing, scores and model calls."""
    return paging.page(desk.triage.trace(id)[paging.offset :])


def _own(caller: Token, key: str | None) -> str | None:
    """Keys belong to one token, so that guessing another's returns nothing."""
    return f"token {caller.id} {key}" if key else None


def _route_for(kind: type[Action]) -> Callable[..., Response]:
    needs_body = any(field.is_required() for field in kind.model_fields.values())
    default: Any = ... if needs_body else kind.model_validate({})

    def act(id: Id, desk: TheDesk, caller: Caller, action: Action = default) -> Response:
        return JSONResponse(action.apply(desk, id, caller.name).as_json())

    act.__annotations__["action"] = kind
    return act


for name, kind in ACTIONS.items():
    router.post(f"/{{id}}/{name}", name=name, response_model=Ticket, description=kind.__doc__)(_route_for(kind))
