"""Puts the pages, the API and the guard together."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from desk.desk import Desk
from desk.web import problems
from desk.web.api import knowledge, tickets
from desk.web.context import TheDesk
from desk.web.guard import SCHEMA, Guard, host_name
from desk.web.pages import ask, queue, reference, signin, sources, stats, ticket
from desk.web.precedence import PagesFirst
from desk.web.render import STATIC
from ingest.errors import DeskError

health = APIRouter(tags=["Health"])


@health.get("/healthz", openapi_extra={"security": []})
async def healthz() -> dict[str, str]:
    """The process is alive. Needs no token."""
    return {"status": "ok"}


@health.get(
    "/readyz",
    response_model=dict[str, str],
    responses={503: {"model": problems.Problem}},
    openapi_extra={"security": []},
)
def readyz(desk: TheDesk) -> Response:
    """The database answers, and the embedder and the index have loaded. Needs no token."""
    try:
        desk.library.index()
        desk.embedder.embed_one("ready")
    except DeskError:
        return JSONResponse({"detail": "Not ready. `desk doctor` names the cause."}, 503)
    return JSONResponse({"status": "ready"})


def create_app(desk: Desk, announce: Callable[[int], None], hosts: Collection[str] = ()) -> FastAPI:
    """`announce` is told each ticket that needs triage. `hosts` are names to answer to beyond the settings' own."""
    app = FastAPI(
        title="desk",
        version=version("desk"),
        openapi_url=SCHEMA,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=problems.MAX_BODY,
        # Its spans and logs would carry search words and rejected ticket text to the desk's exporter.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.desk, app.state.announce = desk, announce
    app.state.writer = ThreadPoolExecutor(1, "Storing")
    # A chat model can hold a question for minutes, so questions do not take the threads that pages need.
    app.state.askers = ThreadPoolExecutor(16, "Asking")

    refused = {"model": problems.Problem, "description": "Refused. `detail` names the cause and the fix."}
    for api in (knowledge, tickets):
        app.include_router(api.router, prefix="/api", responses={"4XX": refused})
    for pages in (queue, ticket, ask, sources, stats, reference, signin):
        app.include_router(pages.router, include_in_schema=False)
    app.include_router(health)
    app.mount("/static", StaticFiles(directory=STATIC))

    for kind in (*problems.EXPECTED, Exception):
        app.add_exception_handler(kind, problems.respond)
    names = {
        host_name(each.strip(" /").rpartition("://")[2]) for each in (*hosts, *desk.settings.allowed_hosts.split(","))
    }
    app.add_middleware(Guard, desk.tokens, set(filter(None, names)), desk.settings.requests_per_minute)
    app.add_middleware(PagesFirst, desk.database)

    derive = app.openapi

    def openapi() -> dict[str, Any]:
        # The guard asks for the token, not the routes, so FastAPI cannot know of it.
        schema = derive()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}]}

    app.openapi = openapi  # type: ignore[method-assign]
    return app
