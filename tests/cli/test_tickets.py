import io
import json
import subprocess
import sys

import pytest

from desk.tickets.ticket import NewTicket

UPGRADE = "We're moving from EF Core 8 to EF Core 9. Anything that breaks LINQ translation?"
CONTRACT = {"id", "external_id", "requester", "subject", "body", "category", "severity", "needs_human"}
CONTRACT |= {"duplicate_of", "similar", "route", "reason", "status", "answer", "passages"}
DESK = [sys.executable, "-c", "from desk.cli.main import main; main()"]


def test_a_ticket_goes_from_submit_to_a_delivered_mail(smtp, stocked, cli):
    shown = cli("submit", UPGRADE, "--requester", "ana@example.com").out
    assert "Route:    agent" in shown and "efcore/9.0.md:" in shown and "desk approve 1" in shown
    (queued,) = cli("tickets", "--json").json
    assert set(queued) >= CONTRACT

    (approved,) = cli("approve", 1, "--by", "kim", "--json").json

    assert (approved["status"], smtp.texts) == ("answered", [queued["answer"]])
    assert cli("tickets", "--json").json == []
    assert len(cli("tickets", "--all", "--json").json) == 1
    assert cli("show", 1, "--json").json[0]["deliveries"][0]["approved_by"] == "kim"
    trace = cli("trace", 1).out
    assert "cited efcore/9.0.md" in trace and "Approved by kim" in trace and " ms " in trace


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input_reads_the_same_from_windows(cli, monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("Größe\r\nzwei".encode(encoding))))
    assert cli("submit", "-", "--json").json[0]["body"] == "Größe\nzwei"


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["submit", " "], 2, "empty"),
        (["show", "9"], 1, "no ticket 9"),
        (["trace", "9" * 30], 1, "no ticket"),
        (["edit", "9", "text"], 1, "no ticket 9"),
        (["tickets", "--status", "done"], 2, "resolved"),
        (["reply", "1"], 2, "Give the text"),
        (["erase", "ana"], 2, "--yes"),
    ],
)
def test_a_mistake_is_named(cli, arguments, status, said):
    ran = cli(*arguments)
    assert (ran.status, ran.out) == (status, "") and said in ran.err


def test_a_long_queue_is_paged_and_says_so(desk, cli):
    desk.tickets.add_many([NewTicket(f"Ticket {n}") for n in range(5)])
    first = cli("tickets", "--limit", 3, "--json")
    last = cli("tickets", "--limit", 3, "--page", 2, "--json")
    assert [ticket["id"] for ticket in first.json + last.json] == [1, 2, 3, 4, 5]
    assert "--page 2" in first.err and last.err == ""


def test_a_ticket_cannot_drive_the_terminal(desk, cli):
    desk.tickets.add(NewTicket("\x1b[2Jbody\nRoute:    agent", "\x1b]0;title\x07", "\x1b[31m"))
    shown = cli("tickets").out + cli("show", 1).out
    assert "\x1b" not in shown and "\nRoute:" not in shown


def test_staff_work_a_ticket_from_the_command_line(smtp, desk, cli, tmp_path):
    desk.tickets.add(NewTicket("Hello", raw=b"Subject: Hello\r\n\r\n\xff"))
    for command in (["assign", 1, "kim"], ["note", 1, "Private"], ["edit", 1, "First"], ["reject", 1], ["wait", 1]):
        assert cli(*command).status == 0
    assert "--to ADDRESS" in cli("reply", 1, "Second").err
    assert cli("reply", 1, "Second", "--to", "ana@example.com", "--json").json[0]["status"] == "answered"
    assert smtp.texts == ["Second"]
    assert cli("reopen", 1).status == 0
    assert len(cli("tickets", "--assignee", "kim", "--search", "private", "--json").json) == 1
    assert cli("resolve", 1, "--json").json[0]["status"] == "resolved"
    assert "(private note)" in cli("show", 1, "--original", tmp_path).out
    assert (tmp_path / "ticket-1-1.eml").read_bytes() == b"Subject: Hello\r\n\r\n\xff"
    assert cli("erase", "ana@example.com", "--yes", "--json").json == [{"tickets": 1}]


def test_a_failed_delivery_is_a_failure_that_resume_makes_good(smtp, desk, cli):
    desk.tickets.add(NewTicket("Hello", requester="ana@example.com"))
    smtp.refusal = "451 Busy"
    ran = cli("reply", 1, "Hello")
    assert ran.status == 1 and "451 Busy" in ran.err and "desk resume" in ran.err
    smtp.refusal = None
    assert cli("resume").status == 0
    assert smtp.texts == ["Hello"]


def test_the_graph_is_the_workflow(cli):
    diagram = cli("graph").out
    assert diagram.startswith("flowchart") and "draft --> approval" in diagram
    assert diagram.count("> deliver") == 1 and "approval --> deliver" in diagram


def test_listing_the_queue_loads_nothing_heavy(desk):
    desk.tickets.add(NewTicket("Hello"))
    script = "import sys; from desk.cli.main import run; run(['tickets']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "Hello" in loaded
    assert not {"numpy", "onnxruntime", "agent_framework"} & set(loaded)


def test_eight_submits_beside_an_ingest_store_eight_tickets(cli, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    for package in range(8):
        entries = "".join(f"## 1.{n}.0\n\n- Removed option_{package}_{n} from the client.\n\n" for n in range(80))
        (notes / f"acme{package}.md").write_text(f"# acme{package}\n\n{entries}")
    commands = [["ingest", notes], *(["submit", f"Upgrading acme{n} from 1.2 to 1.9: what breaks?"] for n in range(8))]
    processes = [subprocess.Popen([*DESK, *command, "--json"], stdout=subprocess.PIPE) for command in commands]
    printed = [process.communicate()[0] for process in processes]

    assert [process.returncode for process in processes] == [0] * 9
    stored = cli("tickets", "--all", "--json").json
    assert sorted(ticket["id"] for ticket in stored) == sorted(json.loads(each)["id"] for each in printed[1:])
    assert len(stored) == 8
    assert all(ticket["route"] and "failed" not in ticket["reason"] for ticket in stored)
