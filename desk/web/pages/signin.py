"""Trading a token for a cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from desk.web.context import TheDesk
from desk.web.guard import COOKIE
from desk.web.render import page
from desk.web.tokens import SIGN_IN_LIFETIME

router = APIRouter()

# Browsers read //host and /\host as another site.
OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/signin")
def form(request: Request, next: str = "/") -> Response:
    return page(request, "signin.html", next=next, problem=None)


@router.post("/signin")
def sign_in(
    request: Request, desk: TheDesk, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    found = desk.tokens.by_secret(token.strip())
    if not found:
        return page(request, "signin.html", 401, next=next, problem="That token is not known, or has been revoked.")
    if found.role != "staff":
        return page(request, "signin.html", 403, next=next, problem="That token can only submit. Use a staff token.")
    response = RedirectResponse(next if OWN_PAGE.fullmatch(next) else "/", 303)
    # The origin tells of TLS that a proxy ended.
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    lifetime = int(SIGN_IN_LIFETIME.total_seconds())
    response.set_cookie(COOKIE, desk.tokens.sign_in(found), lifetime, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/signout")
def sign_out(request: Request, desk: TheDesk) -> Response:
    desk.tokens.sign_out(request.cookies.get(COOKIE, ""))
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(COOKIE)
    return response
