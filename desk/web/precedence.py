"""Lets the pages that staff are waiting for go ahead of background work.

All threads share one interpreter. A page gives it up for every row that it reads, and would queue behind triage
each time. So while one is being made, other threads pause before they next take a database connection.
"""

from contextvars import ContextVar
from threading import Event

from sqlalchemy import event
from starlette.types import ASGIApp, Receive, Scope, Send

from ingest.database import Database

# Several times what a page takes. The limit keeps a stream of pages, or one that needs a paused thread's lock,
# from stopping triage.
LONGEST_PAUSE_SECONDS = 0.025

_in_request = ContextVar("in_request", default=False)


class PagesFirst:
    def __init__(self, app: ASGIApp, database: Database) -> None:
        self.app = app
        self._pages = 0
        self._clear = Event()
        self._clear.set()
        event.listen(database.engine, "checkout", self._give_way)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _in_request.set(True)
        if not (scope.get("method") == "GET" and (scope["path"] == "/" or scope["path"].startswith("/tickets/"))):
            await self.app(scope, receive, send)
            return
        self._pages += 1
        self._clear.clear()
        try:
            await self.app(scope, receive, send)
        finally:
            self._pages -= 1
            if not self._pages:
                self._clear.set()

    def _give_way(self, *_: object) -> None:
        if not _in_request.get():
            self._clear.wait(LONGEST_PAUSE_SECONDS)
