"""What every request passes before a route sees it: host, origin, token, role and rate."""

import time
from collections import Counter
from collections.abc import Callable, Collection
from urllib.parse import quote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from desk.web.problems import is_api, respond
from desk.web.tokens import Token, Tokens
from ingest.errors import DeskError

COOKIE = "desk_sign_in"
SCHEMA = "/api/openapi.json"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
OPEN_PATHS = ("/healthz", "/readyz", "/signin")
STRANGER_REQUESTS_PER_MINUTE = 1200

HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class RateLimit:
    """Counts requests by caller, and forgets them all each minute."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_minute, self.clock = per_minute, clock
        self.counts: Counter[object] = Counter()
        self.ends = clock() + 60

    def count(self, caller: object) -> None:
        if (moment := self.clock()) >= self.ends:
            self.counts.clear()
            self.ends = moment + 60
        self.counts[caller] += 1
        if self.counts[caller] > self.per_minute:
            wait = int(self.ends - moment) + 1
            message = f"More than {self.per_minute} requests in a minute. Try again in {wait} seconds."
            raise HTTPException(429, message, {"Retry-After": str(wait)})


class Guard:
    """Refuses by default: a path needs a staff token unless it is named here. Leaves the token in `request.state`."""

    def __init__(self, app: ASGIApp, tokens: Tokens, hosts: Collection[str], requests_per_minute: int) -> None:
        self.app, self.tokens = app, tokens
        self.hosts = {*LOOPBACK, *hosts}
        self.holders = RateLimit(requests_per_minute)
        self.strangers = RateLimit(STRANGER_REQUESTS_PER_MINUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        static = scope["path"].startswith("/static/")
        headers = [*HEADERS, (b"cache-control", b"max-age=86400" if static else b"no-store")]

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *headers]
            await send(message)

        request = Request(scope)
        request.state.token = None
        try:
            self._check_site(request)
            handler = self.app if static else await self._admit(request)
        except (HTTPException, DeskError) as error:
            handler = respond(request, error)
        await handler(scope, receive, send_with_headers)

    def _check_site(self, request: Request) -> None:
        host = request.headers.get("host", "")
        if host_name(host) not in self.hosts:
            raise HTTPException(400, "This desk does not answer to that host name. Add it to DESK_ALLOWED_HOSTS.")
        if request.method in ("GET", "HEAD", "OPTIONS"):
            return
        # Browsers send one header or both with every post. Other clients send neither, and hold no one's cookie.
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        if site not in ("same-origin", "none") and (site or (origin and origin.partition("://")[2] != host)):
            raise HTTPException(403, "This request came from another site. Send it from the desk's own pages.")

    async def _admit(self, request: Request) -> ASGIApp:
        path = request.scope["path"]
        if path in OPEN_PATHS:
            token = None
        elif self.tokens.database.is_sqlite:  # its readers never wait, and the lookup costs less than a thread's turn
            token = self._identify(request)
        else:
            token = await run_in_threadpool(self._identify, request)

        if token is None:
            # Each open path has its own count, so that a client with a bad token cannot fail a health check.
            self.strangers.count((request.client and request.client.host, path in OPEN_PATHS and path))
            if path in OPEN_PATHS:
                return self.app
            if is_api(request) or request.method != "GET":
                message = "Sign in, or send `Authorization: Bearer TOKEN`. `desk token create NAME` makes a token."
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
            query = request.scope["query_string"]
            target = quote(path.encode() + (query and b"?" + query))
            return RedirectResponse("/signin" if target == "/" else f"/signin?next={target}", 303)

        self.holders.count(token.id)
        if token.role != "staff" and not _open_to_submitters(request.method, path):
            raise HTTPException(403, "This token can only submit tickets and read its own. Use a staff token.")
        request.state.token = token
        return self.app

    def _identify(self, request: Request) -> Token | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.tokens.by_secret(secret.strip())
        if (cookie := request.cookies.get(COOKIE)) and (not is_api(request) or request.scope["path"] == SCHEMA):
            return self.tokens.by_cookie(cookie)
        return None


def host_name(address: str) -> str | None:
    """The name in a Host header, in lower case and with no port."""
    try:
        parts = urlsplit(f"//{address}")
    except ValueError:
        return None
    return None if "@" in address or parts.netloc != address else parts.hostname


def _open_to_submitters(method: str, path: str) -> bool:
    return path in ("/api/tickets", SCHEMA) or (method == "GET" and path.removeprefix("/api/tickets/").isdecimal())
