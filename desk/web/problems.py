"""Turns an error into a response: JSON for the API, a page for people."""

from collections.abc import Sequence
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from desk.tickets.ticket import Conflict, NoSuchTicket, storable
from desk.web.render import page
from ingest.errors import DeskError, UsageError

MAX_BODY = 2 * 2**20

STATUSES = {NoSuchTicket: 404, Conflict: 409, UsageError: 422}
EXPECTED = (HTTPException, RequestValidationError, ValidationError, DeskError)
PLAINER = {
    "Not Found": "There is nothing at this address.",
    "Content Too Large": f"The request is larger than {MAX_BODY // 2**20} MB. Shorten it.",
}


class Problem(BaseModel):
    detail: str


def is_api(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")


def respond(request: Request, error: Exception) -> Response:
    status, detail = explain(error)
    response: Response
    if is_api(request):
        response = JSONResponse({"detail": storable(detail)}, status)
    else:
        response = page(request, "problem.html", status, title=HTTPStatus(status).phrase, detail=storable(detail))
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, PLAINER.get(error.detail, error.detail)
    if isinstance(error, RequestValidationError | ValidationError):
        if isinstance(getattr(error, "body", None), bytes):
            return 422, "Send the body as JSON, with `Content-Type: application/json`."
        return 422, " ".join(f"{_field(each['loc'])}: {each['msg']}." for each in error.errors()[:5])
    if isinstance(error, DeskError):
        # One raised from another error reports a failure of something that the desk needs, not of the request.
        fallback = 503 if error.__cause__ else 422
        return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), fallback), str(error)
    return 500, "The desk failed on this request. Its log has the details."


def _field(place: Sequence[str | int]) -> str:
    """A fault's place opens with `body` or `query`, which would only confuse: a ticket has a field named body."""
    return next((each for each in reversed(place[:2]) if isinstance(each, str)), "request")[:80]
