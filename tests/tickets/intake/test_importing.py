import json

import pytest

from desk.tickets.intake.importing import import_file
from desk.tickets.intake.records import ImportOptions
from desk.tickets.ticket import MAX_TEXT, Filter
from ingest.errors import DeskError, UsageError

EXPORTS = {
    "zendesk.csv": (
        "Id,Requester,Requester email,Subject,Tags,Status,Priority,Created at\n"
        "7,Ana Lima,ana@example.com,Build fails,-,Open,-,2026-03-05 09:15\n"
        "8,Bo,-,Old one,a b,Solved,Low,2026-01-01 10:00\n",
        ("7", "ana@example.com", "Ana Lima", ""),
    ),
    "freshdesk.csv": (
        "TICKET ID,Subject,Description,Status,Priority,Type,Created Time,Full Name\n"
        "7,Build fails,Since 2.0,Pending,Low,Question,2026-03-05 09:15:00,Ana Lima\n"
        "8,Old one,Done,Closed,Low,Incident,2026-01-01 10:00:00,Bo\n",
        ("7", "Ana Lima", "Ana Lima", "Since 2.0"),
    ),
    "jira.csv": (
        "\ufeffSummary,Issue key,Issue id,Status,Reporter,Created,Description,Labels,Labels,Comment,Comment\n"
        "Build fails,SUP-7,100,To Do,ana,05/Mar/26 9:15 AM,Since 2.0,a,b,,\n"
        "Old one,SUP-8,101,Done,bo,01/Jan/26 1:00 PM,Text,,,,\n",
        ("SUP-7", "ana", None, "Since 2.0"),
    ),
    "gh.json": (
        '[{"number": 7, "title": "Build fails", "body": "Since 2.0", "author": {"login": "ana", "name": "Ana Lima"},'
        ' "labels": [{"name": "bug"}], "createdAt": "2026-03-05T09:15:00Z", "state": "OPEN"},'
        ' {"number": 8, "title": "Old one", "body": null, "author": null, "labels": [], "state": "CLOSED"}]',
        ("7", "ana", "Ana Lima", "Since 2.0"),
    ),
}


@pytest.fixture
def load(desk, tmp_path):
    def call(name, text, **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return import_file(desk.tickets, tmp_path / name, ImportOptions(**options))

    return call


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_need_no_mapping_and_import_once(desk, load, name):
    text, expected = EXPORTS[name]
    first = load(name, text)
    live, closed = desk.tickets.many(first.ids)
    assert (live.external_id, live.requester, live.requester_name, live.body) == expected
    assert (live.subject, live.created_at.isoformat()) == ("Build fails", "2026-03-05T09:15:00+00:00")
    assert (live.history, closed.history) == (False, True)
    again = load(name, text.replace("\n", "\r\n"))
    assert (again.ids, again.added, again.known) == (first.ids, 0, 2)


def test_two_exports_that_reuse_an_id_lose_nothing(desk, load):
    ids = [*load("a.jsonl", lines({"id": 1, "body": "One"})).ids, *load("b.csv", "id,body\n1.0,Two\n1,One\n").ids]
    assert [ticket.body for ticket in desk.tickets.many(ids)] == ["One", "Two", "One"]
    assert ids[0] == ids[2] != ids[1]


def test_the_same_words_under_another_id_date_or_requester_are_another_ticket(load):
    rows = [{}, {"id": 1}, {"id": 2}, {"created": "2026-01-01"}, {"created": "2026-01-02"}, {"requester": "bo"}]
    assert load("a.jsonl", lines(*({"body": "Help"} | row for row in rows))).added == 6


def test_bad_rows_are_numbered_and_the_rest_go_on(load):
    rows = [
        {"body": "One"},
        {"id": 2},
        {"body": "x", "created": "soon"},
        {"body": "x" * (MAX_TEXT + 1)},
        {"body": "Two"},
    ]
    done = load("a.jsonl", lines(*rows))
    assert (done.added, [each.place for each in done.skipped]) == (2, ["line 2", "line 3", "line 4"])


def test_a_file_refused_at_its_end_imports_nothing(desk, load):
    text = "body,created\n" + "".join(f"Ticket {n},2026-01-01\n" for n in range(300)) + "Last,05/03/2026\n"
    with pytest.raises(UsageError, match="05/03/2026 in row 302"):
        load("a.csv", text)
    assert desk.tickets.count(Filter(statuses=())) == 0
    assert desk.tickets.get(load("a.csv", text, dates="month-first").ids[-1]).created_at.month == 5


def test_a_body_under_an_unknown_name_is_not_dropped(desk, load):
    text = "Subject,Problem\nHelp,We moved to the new release on Monday and now nothing at all starts\n"
    with pytest.raises(UsageError, match="body=Problem"):
        load("a.csv", text)
    assert desk.tickets.get(load("a.csv", text, columns={"body": "Problem"}).ids[0]).body.startswith("We moved")


def test_unknown_statuses_are_named_and_can_be_declared_closed(desk, load):
    done = load("a.csv", "subject,status,closed at\nA,Erledigt,\nB,Offen,\nC,Shipped,2026-01-02\n", closed=["erledigt"])
    assert [ticket.history for ticket in desk.tickets.many(done.ids)] == [True, False, True]
    assert "taken as open: Offen." in done.notices[0]


def test_repeated_comment_columns_become_private_notes(desk, load):
    (ticket_id,) = load("a.csv", "Summary,Comment,Comment\nHelp,First,Second\n").ids
    notes = [message.text for message in desk.tickets.thread(ticket_id) if message.kind == "note"]
    assert notes == ["First", "Second"]


def test_other_files_are_refused_by_name(desk, load, tmp_path):
    with pytest.raises(DeskError, match="Save it as CSV"):
        load("a.xlsx", "PK\x03\x04")
    with pytest.raises(DeskError, match="No such file"):
        import_file(desk.tickets, tmp_path / "missing.csv")
