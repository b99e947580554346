import csv
import io

import pytest

from desk.tickets.ticket import NewMessage, NewTicket


def rows(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\t=1", "\uff1d1"])
def test_no_cell_is_a_formula(desk, cli, text):
    desk.tickets.add(NewTicket(text, text, text, external_id=text))
    _, row = rows(cli("export").out)
    assert row.count(f"'{text}") == 4


def test_no_cell_is_a_formula_where_a_spreadsheet_splits_at_semicolons(desk, cli):
    desk.tickets.add(NewTicket("a;=HYPERLINK(A1);b\n=cmd|x!A0\n- a plain list"))
    out = cli("export").out
    assert not [cell for row in rows(out, delimiter=";") for cell in row if cell.startswith("=")]
    assert "\n- a plain list" in out


def test_json_lines_keep_the_text_and_the_thread_of_one_requester(any_desk, cli):
    any_desk.tickets.add(NewTicket("Other", requester="bo@example.com"))
    any_desk.tickets.add(NewTicket("=1+1", requester="Ana@example.com", thread=(NewMessage("Private", "note"),)))
    (ticket,) = cli("export", "--json", "--requester", "ana@example.com").json
    assert [message["text"] for message in ticket["thread"]] == [ticket["body"], "Private"] == ["=1+1", "Private"]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_export_is_private_replaces_nothing_and_imports_elsewhere(desk, cli, tmp_path, monkeypatch, name):
    stored = desk.tickets.add(NewTicket('Größe, "quoted"\nand more', "Help", "ana@example.com", history=True)).ticket
    file = tmp_path / name
    assert [cli("export", file, *flags).status for flags in ((), (), ("--force",))] == [0, 2, 0]
    assert file.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("DESK_HOME", str(tmp_path / "elsewhere"))
    (imported,) = cli("import", file, "--json").json
    for field in "body", "subject", "requester", "created_at", "status":
        assert imported[field] == stored.as_json()[field]
