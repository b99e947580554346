"""One ticket, and the forms that act on it."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from desk.tickets.ticket import Filter
from desk.web.actions import ACTIONS
from desk.web.context import Caller, Id, TheDesk
from desk.web.render import page

router = APIRouter(prefix="/tickets")


@router.get("/{id}")
def ticket(id: Id, request: Request, desk: TheDesk) -> Response:
    ticket = desk.tickets.get(id)
    return page(
        request,
        "ticket.html",
        ticket=ticket,
        thread=desk.tickets.thread(id),
        similar=desk.tickets.many(ticket.similar),
        duplicates=desk.tickets.queue(Filter(duplicate_of=id), limit=20),
        unsent=[each for each in desk.outbox.deliveries(id) if each.kind == "reply" and each.state == "pending"],
        why_waiting=desk.outbox.why_waiting,
        addressed=not desk.outbox.can_reply or desk.outbox.reply_channel(ticket.requester),
        trace=desk.triage.trace(id),
        promotable=desk.staff.promotable(id),
        categories=desk.judge.categories(),
        staff=[token.name for token in desk.tokens.list() if token.role == "staff" and not token.revoked_at],
    )


@router.get("/{id}/messages/{message}.eml")
def original(id: Id, message: Id, desk: TheDesk) -> Response:
    """The mail as it arrived, with its attachments. It is only ever a download."""
    if (raw := desk.tickets.original(id, message)) is None:
        raise HTTPException(404, "The desk has no original of that message.")
    saved_as = {"Content-Disposition": f'attachment; filename="ticket-{id}-{message}.eml"'}
    return Response(raw, headers=saved_as, media_type="application/octet-stream")


@router.post("/{id}/{name}")
async def act(id: Id, name: str, request: Request, desk: TheDesk, caller: Caller) -> Response:
    if name not in ACTIONS:
        raise HTTPException(404)
    form = await request.form(max_files=0)
    # One form can have several buttons, so it may hold fields that this action has no use for.
    fields = {
        key: form.getlist(key) if key == "also" else form[key] for key in ACTIONS[name].model_fields if key in form
    }
    await run_in_threadpool(ACTIONS[name].model_validate(fields).apply, desk, id, caller.name)
    return RedirectResponse(f"/tickets/{id}", 303)
