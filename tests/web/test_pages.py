import json
import re
from datetime import date, timedelta

import pytest

from desk import Desk
from desk.tickets.reports.records import Day
from desk.tickets.ticket import NewMessage, NewTicket
from desk.web.pages.stats import ticks
from ingest.database import now

PAGES = ["/", "/ask", "/ask?q=hello", "/upgrade", "/sources", "/stats", "/docs", "/signin"]


def listed(client, query=""):
    return [int(number) for number in re.findall(r'id="ticket-(\d+)"', client.get(f"/?{query}").text)]


def test_every_page_renders_on_an_empty_desk_and_loads_nothing_from_elsewhere(any_desk, connect):
    client = connect(any_desk, "ana")
    for path in PAGES:
        page = client.get(path)
        assert page.status_code == 200, path
        assert "default-src 'none'; script-src 'self'" in page.headers["content-security-policy"]
        for address in re.findall(r'<(?:script|link|img)[^>]* (?:src|href)="([^"]*)"', page.text):
            assert address.startswith("/static/") and client.get(address).status_code == 200


@pytest.mark.parametrize(
    ("path", "status"),
    [("/tickets/9", 404), ("/documents/9", 404), ("/nowhere", 404), ("/?q=%00", 422), ("/tickets/99999999999999", 422)],
)
def test_a_wrong_address_gets_a_page_that_says_so(desk, connect, path, status):
    page = connect(desk, "ana").get(path)
    assert page.status_code == status and 'id="problem"' in page.text


def test_the_queue_filters_searches_and_resolves_in_bulk(stocked, staff, drafted):
    late = stocked.triage.submit(NewTicket("Please refund my invoice.", created_at=now() - timedelta(days=3))).id
    staff.post(f"/tickets/{late}/relabel", data={"severity": "high"})
    staff.post(f"/tickets/{late}/assign", data={"to": "ana"})
    assert listed(staff) == [late, drafted.id]
    for query in ("view=mine", "view=overdue", "severity=high&route=&category=", "q=refund", "category=billing"):
        assert listed(staff, query) == [late], query
    for query in ("view=drafts", "route=agent", "requester=KIM@example.com"):
        assert listed(staff, query) == [drafted.id], query
    assert staff.get(f"/?q=%23{late}").headers["location"] == f"/tickets/{late}"

    before = staff.get("/changes").text
    staff.post("/", data={"ids": [late, drafted.id]})
    assert (listed(staff), len(listed(staff, "view=all"))) == ([], 2)
    assert staff.get("/changes").text != before


def test_the_queue_is_paged(desk, connect):
    desk.tickets.add_many([NewTicket("Help")] * 51)
    client = connect(desk, "ana")
    assert 'href="?offset=50"' in client.get("/").text
    assert (len(listed(client)), listed(client, "offset=50")) == (50, [51])


def test_posting_an_unedited_draft_twice_sends_it_once(smtp, staff, drafted):
    form = {"text": drafted.answer.replace("\n", "\r\n"), "version": drafted.draft_version}
    assert [staff.post(f"/tickets/{drafted.id}/approve", data=form).status_code for _ in range(2)] == [303, 303]
    assert smtp.texts == [drafted.answer]


def test_a_reply_can_go_to_a_duplicate_too(smtp, stocked, staff, drafted):
    twin = stocked.submit(drafted.body, subject=drafted.subject, requester="lee@example.com")
    assert f'name="also" value="{twin.id}"' in staff.get(f"/tickets/{drafted.id}").text
    staff.post(f"/tickets/{drafted.id}/reply", data={"text": "Add a migration.", "also": [twin.id]})
    assert smtp.recipients == [["kim@example.com"], ["lee@example.com"]]


def test_each_action_changes_the_ticket_and_shows_on_it(stocked, staff, drafted):
    url = f"/tickets/{drafted.id}"
    for action, form, status, shown in [
        ("note", {"text": "Rang them."}, "drafted", "Rang them."),
        ("edit", {"text": "Add a migration."}, "drafted", "Add a migration.</textarea>"),
        ("approve", {}, "sending", "Approved by ana, not sent yet"),
        ("reject", {"text": "Add a migration."}, "open", "rejected the draft"),
        ("readdress", {"to": "kim@work.example"}, "open", "kim@work.example"),
        ("wait", {}, "waiting", "waiting on the requester"),
        ("resolve", {}, "resolved", "resolved it"),
        ("reopen", {}, "open", "reopened it"),
    ]:
        assert staff.post(f"{url}/{action}", data=form).status_code == 303, action
        assert stocked.tickets.get(drafted.id).status == status and shown in staff.get(url).text, action


def test_promoted_text_answers_the_next_question(staff, drafted):
    question = "How do I rotate the signing key?"
    staff.post(
        f"/tickets/{drafted.id}/promote", data={"title": question, "text": "Rotate the signing key in Settings."}
    )
    assert "Rotate the signing key in Settings." in staff.get("/ask", params={"q": question}).text


def test_a_bounce_shows_and_its_original_is_a_download(stocked, staff, drafted):
    stocked.tickets.add_message(drafted.id, NewMessage("550 No such user", "bounce", message_id="<b@x>", raw=b"<html>"))
    page = staff.get(f"/tickets/{drafted.id}").text
    assert "Not delivered" in page and "550 No such user" in page
    original = staff.get(re.search(r'href="([^"]*\.eml)"', page)[1])
    assert original.content == b"<html>" and original.headers["content-disposition"].startswith("attachment")


def test_a_citation_opens_the_cited_lines_of_a_long_windows_file(desk, connect, tmp_path):
    (folder := tmp_path / "widget").mkdir()
    entry = "- Removed the `frobnicate` option. Use `tune` instead."
    text = "# Widget changelog\n" + "\n" * 2000 + f"## 2.0.0\n\n{entry}\n\n## 1.0.0\n\n- First release.\n"
    (folder / "CHANGELOG.md").write_text(text, newline="\r\n", encoding="utf-16")
    desk.ingest(folder)
    client = connect(desk, "ana")
    (line,) = client.post("/ask", data={"q": "What replaces frobnicate in widget 2?"}).text.splitlines()
    address = re.search(r'<a class="cite" href="([^"]*)"', json.loads(line)["html"])[1]
    page = client.get(address.replace("&amp;", "&")).text
    assert re.findall(r'class="cited">([^<]*)<', page) == [entry]
    assert "Earlier lines" in page and "Widget changelog" not in page


@pytest.mark.ollama
def test_a_real_models_words_stream_before_the_checked_answer(ollama, stocked, connect):
    with Desk(chat_model="ollama:smollm2-135m") as desk:
        stream = connect(desk, "ana").post("/ask", data={"q": "What replaces ReactDOM.findDOMNode in React 19?"})
    *provisional, final = map(json.loads, stream.text.splitlines())
    assert provisional and all(set(line) == {"text"} for line in provisional)
    assert "findDOMNode" in final["html"] and "/documents/" in final["html"]


def test_the_checklist_sources_and_gaps_are_shown(stocked, staff):
    assert "findDOMNode" in staff.get("/upgrade?package=react&from=18&to=19").text
    assert "leftpad" in re.search(r'role="alert">(.*)<', staff.get("/upgrade?package=leftpad&from=1&to=2").text)[1]
    folder = re.search(r'href="(/documents\?[^"]*)"', staff.get("/sources").text)[1]
    assert "react/CHANGELOG.md" in staff.get(folder).text
    stocked.submit("We upgraded leftpad from 1.2 to 2.0 and padStart broke. What changed?", subject="leftpad 2 broke")
    assert "leftpad 2 broke" in staff.get("/stats").text


@pytest.mark.parametrize(("most", "expected"), [(0, [0, 1]), (7, [0, 2, 4, 6, 8]), (2001, [0, 1000, 2000, 3000])])
def test_the_chart_has_a_round_axis(most, expected):
    assert list(ticks([Day(date.min, most)])) == expected
