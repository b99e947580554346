import re

import pytest
from sqlalchemy import update
from starlette.exceptions import HTTPException

from desk import Desk
from desk.web.guard import COOKIE, RateLimit
from desk.web.problems import MAX_BODY
from desk.web.tables import sign_ins
from ingest.database import now

TICKET = {"body": "Where is my invoice?"}


def sign_in(client, desk, name="ana", **form):
    return client.post("/signin", data={"token": desk.tokens.create(name), **form})


def api_routes(client):
    paths = client.app.openapi()["paths"].items()
    return [(method, re.sub(r"{\w+}", "1", path)) for path, methods in paths for method in methods if "/api/" in path]


def test_without_a_token_only_health_and_sign_in_answer(desk, connect):
    client = connect(desk)
    assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/signin")] == [200, 200, 200]
    routes = [
        *api_routes(client),
        ("get", "/api/openapi.json"),
        ("get", "/api/unknown"),
        ("post", "/tickets/1/approve"),
    ]
    assert len(routes) > 20
    assert {client.request(*route).status_code for route in routes} == {401}
    assert client.get("/api/tickets", headers={"Authorization": "Bearer desk_guess"}).status_code == 401
    assert client.get("/tickets/1?a=b").headers["location"] == "/signin?next=/tickets/1%3Fa%3Db"


def test_readiness_fails_while_the_embedder_cannot_be_reached(connect, closed_port):
    with Desk(embedder="ollama:all-minilm", ollama_host=f"127.0.0.1:{closed_port}") as desk:
        client = connect(desk)
        assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


def test_no_secret_is_stored(desk, connect, home):
    secret = desk.tokens.create("ana")
    cookie = connect(desk).post("/signin", data={"token": secret}).cookies[COOKIE]
    stored = b"".join(file.read_bytes() for file in home.glob("desk.db*"))
    assert b"ana" in stored
    assert secret.encode() not in stored and cookie.encode() not in stored


def test_revoking_stops_the_token_and_its_browsers_at_once(any_desk, connect):
    browser, secret = connect(any_desk), any_desk.tokens.create("ana")
    bearer = {"Authorization": f"Bearer {secret}"}
    browser.post("/signin", data={"token": secret})
    assert (browser.get("/").status_code, browser.get("/api/tickets", headers=bearer).status_code) == (200, 200)
    any_desk.tokens.revoke("ana")
    assert (browser.get("/").status_code, browser.get("/api/tickets", headers=bearer).status_code) == (303, 401)


def test_the_cookie_opens_pages_only_and_scripts_cannot_read_it(desk, connect):
    browser = connect(desk)
    header = sign_in(browser, desk).headers["set-cookie"]
    assert "HttpOnly" in header and "SameSite=lax" in header and "Secure" not in header
    assert browser.get("/api/openapi.json").status_code == 200
    assert browser.get("/api/tickets").status_code == 401
    assert (
        browser.get("/api/tickets", headers={"Authorization": f"Bearer {browser.cookies[COOKIE]}"}).status_code == 401
    )


def test_the_cookie_is_secure_behind_a_tls_proxy(desk, connect):
    browser = connect(desk)
    browser.headers["Origin"] = "https://localhost"
    assert "Secure" in sign_in(browser, desk).headers["set-cookie"]


def test_a_cookie_is_void_once_signed_out_or_expired(desk, connect):
    browser = connect(desk)
    cookie = sign_in(browser, desk).cookies[COOKIE]
    browser.post("/signout")
    assert desk.tokens.by_cookie(cookie) is None

    sign_in(browser, desk, "ben")
    with desk.database.write() as connection:
        connection.execute(update(sign_ins).values(expires_at=now()))
    assert browser.get("/").status_code == 303


@pytest.mark.parametrize(
    "target", ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example"]
)
def test_sign_in_leads_only_to_the_desks_own_pages(desk, connect, target):
    assert sign_in(connect(desk), desk, next=target).headers["location"] == "/"
    assert sign_in(connect(desk), desk, "ben", next="/stats?days=7").headers["location"] == "/stats?days=7"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("Desk.Example.com", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("other.example@localhost", 400),
        ("other.example://localhost", 400),
        ("[", 400),
    ],
)
def test_foreign_hosts_are_refused(connect, host, status):
    with Desk(allowed_hosts="a.example, desk.example.com:8443") as desk:
        client = connect(desk, "ana")
        assert {client.get(path, headers={"Host": host}).status_code for path in ("/", "/healthz")} == {status}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "same-origin", "Origin": "http://localhost"}, 303),
        ({"Origin": "http://localhost"}, 303),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_cross_site_posts_are_refused(desk, connect, headers, status):
    browser, ticket = connect(desk), desk.submit("Where is my invoice?")
    sign_in(browser, desk)
    assert browser.post(f"/tickets/{ticket.id}/resolve", headers=headers).status_code == status
    assert (desk.tickets.get(ticket.id).status == "resolved") == (status == 303)


def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(desk, connect):
    client = connect(desk, "ana")
    client.headers["Content-Type"] = "application/json"
    body = b'{"body": "' + b"a" * MAX_BODY + b'"}'
    assert [client.post("/api/tickets", content=each).status_code for each in (body, iter([body]))] == [413, 413]
    assert desk.tickets.count() == 0


def test_each_token_has_its_own_rate(connect):
    with Desk(requests_per_minute=3) as desk:
        client = connect(desk, "ana")
        replies = [client.get("/api/tickets") for _ in range(4)]
        assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
        assert 0 < int(replies[-1].headers["retry-after"]) <= 61
        assert client.get("/", headers={"Authorization": f"Bearer {desk.tokens.create('ben')}"}).status_code == 200


def test_the_rate_starts_afresh_each_minute():
    limit = RateLimit(1, clock=iter([0, 1, 59, 61, 62]).__next__)
    for _ in range(2):
        limit.count("ana")
        with pytest.raises(HTTPException):
            limit.count("ana")


def test_a_submit_token_reaches_nothing_but_its_own_tickets(desk, connect):
    form = connect(desk, "form", "submit")
    assert form.post("/api/tickets", json=TICKET).json()["id"] == 1
    allowed = [route for route in api_routes(form) if form.request(*route).status_code != 403]
    assert sorted(allowed) == [("get", "/api/tickets"), ("get", "/api/tickets/1"), ("post", "/api/tickets")]
    assert {form.get(path).status_code for path in ("/", "/tickets/1", "/changes", "/ask", "/documents/1")} == {403}
    assert form.post("/signin", data={"token": form.headers["authorization"].split()[1]}).status_code == 403


def test_a_submit_token_learns_nothing_by_posing_as_another_requester(stocked, drafted, connect):
    form = connect(stocked, "form", "submit")
    copy = {"subject": drafted.subject, "body": drafted.body, "requester": drafted.requester}
    own = form.post("/api/tickets", json=copy, headers={"Idempotency-Key": "1"}).json()["id"]
    stocked.staff.note(own, "Their other account is overdue.", by="ana")
    triaged = stocked.tickets.get(own)
    assert triaged.similar == (drafted.id,) and triaged.answer

    views = [
        form.get(f"/api/tickets/{own}").json(),
        form.post("/api/tickets", json=copy, headers={"Idempotency-Key": "1"}).json(),
        *form.get("/api/tickets", params={"requester": drafted.requester}).json()["items"],
    ]
    assert [view["id"] for view in views] == [own] * 3
    for name in ("similar", "duplicate_of", "answer", "passages", "reason", "package", "category", "route"):
        assert not any(view[name] for view in views), name
    assert form.get("/api/tickets", params={"q": "overdue"}).status_code == 403

    theirs, missing = form.get(f"/api/tickets/{drafted.id}"), form.get("/api/tickets/9")
    assert (theirs.status_code, theirs.text) == (404, missing.text.replace("9", str(drafted.id)))


def test_a_new_token_inherits_neither_tickets_nor_keys_from_a_namesake(desk, connect):
    key = {"Idempotency-Key": "1"}
    first = connect(desk, "form", "submit").post("/api/tickets", json=TICKET, headers=key).json()["id"]
    desk.tokens.revoke("form")
    namesake = connect(desk, "form", "submit")
    assert namesake.get(f"/api/tickets/{first}").status_code == 404
    assert namesake.post("/api/tickets", json=TICKET, headers=key).json()["id"] != first
