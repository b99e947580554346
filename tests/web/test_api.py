import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from desk.tickets.ticket import NewTicket

TICKET = {"subject": "Invoice", "body": "Where is my invoice?", "requester": "kim@example.com"}


def test_a_ticket_is_stored_and_returned_before_triage_as_the_cli_prints_it(stocked, staff, cli):
    announced = []
    staff.app.state.announce = announced.append
    reply = staff.post("/api/tickets", json=TICKET)
    assert (reply.status_code, reply.json()["pending"], announced) == (201, True, [reply.json()["id"]])

    stocked.triage.resume()
    assert [staff.get(reply.headers["location"]).json()] == cli("tickets", "--json").json


def test_one_idempotency_key_makes_one_ticket_even_when_sent_at_once(any_desk, connect):
    client = connect(any_desk, "ana")
    client.headers["Idempotency-Key"] = "order 7"
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: client.post("/api/tickets", json=TICKET), range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 201]
    assert len({reply.json()["id"] for reply in replies}) == any_desk.tickets.count() == 1

    other = client.post("/api/tickets", json=TICKET | {"body": "Something else"})
    assert other.status_code == 409 and "new key" in other.json()["detail"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"body": " "}', "empty"),
        (b'{"body": 7}', "body"),
        (b'{"subject": "Help", "text": "This would be lost."}', "body"),
        (b"{", "JSON"),
        (b'{"body": "", "subject": "' + b"a" * 3000 + b'"}', "limit"),
    ],
)
def test_a_bad_ticket_is_refused_with_the_cause(desk, connect, body, cause):
    reply = connect(desk, "ana").post("/api/tickets", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_a_numeric_id_is_kept_and_a_form_is_told_to_be_json(desk, connect):
    client = connect(desk, "ana")
    assert client.post("/api/tickets", json=TICKET | {"external_id": 1042}).json()["external_id"] == "1042"
    assert "Content-Type: application/json" in client.post("/api/tickets", data=TICKET).json()["detail"]
    assert client.post("/api/tickets", json={}).json()["detail"] == "body: Field required."


def test_text_that_no_database_can_store_costs_no_ticket(any_desk, connect):
    client = connect(any_desk, "ana")
    reply = client.post(
        "/api/tickets", content=rb'{"body": "a\u0000b\ud800"}', headers={"Content-Type": "application/json"}
    )
    assert reply.json()["body"] == "a\ufffdb\ufffd"


def test_pages_of_a_list_hold_each_ticket_once(desk, connect):
    desk.tickets.add_many([NewTicket(f"Question {number}") for number in range(5)])
    client, pages, offset = connect(desk, "ana"), [], 0
    while offset is not None:
        page = client.get("/api/tickets", params={"limit": 2, "offset": offset}).json()
        pages.append([ticket["id"] for ticket in page["items"]])
        offset = page["next_offset"]
    assert pages == [[1, 2], [3, 4], [5]]
    assert [ticket["id"] for ticket in client.get("/api/tickets?q=question+3").json()["items"]] == [4]
    assert client.get("/api/tickets?status=resolved").json()["items"] == []


def test_ask_search_and_upgrade_give_what_the_cli_gives(staff, drafted, cli):
    (printed,) = cli("ask", drafted.body, "--json").json
    answer = staff.post("/api/ask", json={"question": drafted.body, "id": printed["id"]}).json()
    assert answer["answered"] and answer == printed

    changes = cli("upgrade", "react", "18", "19", "--json").json
    assert changes and staff.get("/api/upgrade?package=react&from=18&to=19").json()["items"] == changes
    found = staff.get("/api/search", params={"q": "findDOMNode", "package": "react", "limit": 1}).json()
    assert "findDOMNode" in found["items"][0]["text"] and found["next_offset"] == 1

    unknown = staff.get("/api/upgrade?package=leftpad&from=1&to=2")
    assert unknown.status_code == 422 and "leftpad" in unknown.json()["detail"]


def test_an_approval_names_the_token_and_sends_once(smtp, staff, stocked, drafted):
    for _ in range(2):
        assert staff.post(f"/api/tickets/{drafted.id}/approve").json()["status"] == "answered"
    assert smtp.texts == [drafted.answer]
    assert [delivery.approved_by for delivery in stocked.outbox.deliveries(drafted.id)] == ["ana"]


def test_a_draft_that_changed_since_it_was_read_is_not_approved(smtp, staff, drafted):
    url = f"/api/tickets/{drafted.id}"
    staff.post(f"{url}/edit", json={"text": "Someone else's words."})
    for seen in ({}, {"text": drafted.answer}):
        assert staff.post(f"{url}/approve", json={"version": drafted.draft_version, **seen}).status_code == 409
    assert smtp.mails == []


def test_a_follow_up_is_added_once_and_triaged(staff, drafted):
    url = f"/api/tickets/{drafted.id}"
    for _ in range(2):
        staff.post(f"{url}/messages", json={"text": "Can I turn that check off?"}, headers={"Idempotency-Key": "a"})
    assert [each["text"] for each in staff.get(f"{url}/messages?offset=1").json()["items"]] == [
        "Can I turn that check off?"
    ]
    assert {step["turn"] for step in staff.get(f"{url}/trace").json()["items"]} == {1, 2}


def test_schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_schema(stocked, drafted, serving, tmp_path):
    with serving(stocked) as server:
        bearer = f"Authorization: Bearer {stocked.tokens.create('ana')}"
        options = "--checks not_a_server_error,response_schema_conformance,status_code_conformance --seed 1 "
        options += "--max-examples 10 --phases fuzzing --generation-database none --no-color"
        # Ids name a ticket that exists, or nearly every call would end at a 404.
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.id" = {drafted.id}\n')
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/openapi.json", "-H", bearer]
        run = subprocess.run([*command, *options.split()], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(stocked.tickets.thread(drafted.id)) > 10
