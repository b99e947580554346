"""The queue, with its views, filters and search."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from pydantic import BaseModel

from desk.tickets.ticket import Filter, Route, Severity, overdue_before
from desk.web.actions import Ids
from desk.web.context import Blank, Caller, Name, Offset, TheDesk
from desk.web.render import page

router = APIRouter()

ROWS = 50
MAX_COUNTED = 1000

View = Literal["", "drafts", "mine", "overdue", "waiting", "all"]
VIEWS: dict[View, str] = {
    "": "Queue",
    "drafts": "To approve",
    "mine": "Mine",
    "overdue": "Overdue",
    "waiting": "Waiting",
    "all": "All",
}


class Choices(BaseModel):
    view: View = ""
    q: Name = ""
    severity: Severity | Blank = ""
    route: Route | Blank = ""
    category: Name = ""
    requester: Name = ""
    offset: Offset = 0

    @property
    def narrowed(self) -> dict[str, Any]:
        given = self.model_dump(exclude={"view", "offset"}, exclude_defaults=True)
        return {"search" if name == "q" else name: value for name, value in given.items()}


@router.get("/")
def queue(choices: Annotated[Choices, Query()], request: Request, desk: TheDesk, caller: Caller) -> Response:
    if (number := choices.q.strip()).startswith("#") and number[1:].isdecimal():
        return RedirectResponse(f"/tickets/{int(number[1:])}", 303)
    overdue = overdue_before(desk.settings.overdue_hours)
    view = {
        "": Filter(),
        "drafts": Filter(("drafted",)),
        "mine": Filter(assignee=caller.name),
        "overdue": Filter(unanswered_before=overdue),
        "waiting": Filter(("waiting",)),
        "all": Filter(()),
    }[choices.view]
    wanted = replace(view, **choices.narrowed)
    tickets = desk.tickets.queue(wanted, limit=ROWS + 1, offset=choices.offset)
    return page(
        request,
        "queue.html",
        choices=choices,
        views=VIEWS,
        tickets=tickets[:ROWS],
        more=len(tickets) > ROWS,
        rows=ROWS,
        total=desk.tickets.count(wanted, up_to=MAX_COUNTED),
        max_counted=MAX_COUNTED,
        categories=desk.judge.categories(),
        overdue=overdue,
    )


@router.post("/")
def resolve(ids: Annotated[Ids, Form()], request: Request, desk: TheDesk, caller: Caller) -> Response:
    desk.staff.resolve(ids, by=caller.name)
    return RedirectResponse(f"/?{request.query_params}", 303)


@router.get("/changes")
def changes(desk: TheDesk) -> Response:
    """Open pages poll this, and load themselves again when it differs. It sees every process and machine."""
    return PlainTextResponse(str(desk.tickets.marker()))
