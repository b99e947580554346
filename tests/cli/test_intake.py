import io
import json
import sys

ROWS = [
    {"id": "a", "requester": "ana@example.com", "body": "What breaks from EF Core 8 to EF Core 9?"},
    {"id": "b", "subject": "Invoice", "body": "I was charged twice. Please refund me."},
    {"id": "c", "body": "Production is down after moving from EF Core 8 to 9!", "status": "closed"},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def test_import_triages_in_order_and_a_second_run_changes_nothing(stocked, cli, tmp_path):
    (tmp_path / "a.jsonl").write_text(LINES)
    first = cli("import", tmp_path / "a.jsonl", "--json").json
    assert [(each["external_id"], each["route"]) for each in first] == [("a", "agent"), ("b", "human"), ("c", None)]
    assert (first[2]["status"], first[2]["answer"], first[2]["pending"]) == ("resolved", None, False)
    assert cli("import", tmp_path / "a.jsonl", "--json").json == first


def test_a_bad_row_on_standard_input_fails_the_command_after_the_rest_are_in(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"body": "cut\n' + LINES.encode())))
    ran = cli("import", "-", "--json")
    assert (ran.status, len(ran.out.splitlines())) == (1, 3)
    assert "Skipped line 1" in ran.err


def test_flags_reach_the_reader(cli, tmp_path):
    file = tmp_path / "a.csv"
    file.write_bytes("Betreff;Datum\nGröße;05.03.2026 10:15\n".encode("cp1252"))
    flags = "--map subject=Betreff --map created=Datum --dates day-first --encoding cp1252 --history --timezone"
    (ticket,) = cli("import", file, "--json", *flags.split(), "Europe/Berlin").json
    assert (ticket["subject"], ticket["created_at"], ticket["history"]) == ("Größe", "2026-03-05T09:15:00+00:00", True)
    assert cli("import", file, *flags.split(), "Mars/Olympus").status == 2
