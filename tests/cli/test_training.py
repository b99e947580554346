import json

import pytest

ROWS = [
    (f"{opening} {thing}", category)
    for category, things in {"shipping": ["parcel", "courier", "delivery"], "sizing": ["size", "fit", "waist"]}.items()
    for thing in things
    for opening in ("Wrong", "Tell me about the")
]


@pytest.fixture
def history(tmp_path):
    file = tmp_path / "history.csv"
    file.write_text("text,category\n" + "".join(f"{text},{category}\n" for text, category in ROWS))
    return file


def test_train_then_classify_a_file(cli, history, tmp_path):
    trained = cli("train", history)
    assert "Learned 2 categories from 12 examples" in trained.out
    assert "Held-out accuracy: 1.000, on 2 examples" in trained.out
    assert "shipping, sizing will be filed" in trained.err
    (tmp_path / "new.csv").write_text("text\nMy parcel is late, again\nWhich size fits me?\n")
    guesses = cli("classify", "--file", tmp_path / "new.csv", "--json").json
    assert [guess["category"] for guess in guesses] == ["shipping", "sizing"]
    assert all(0.5 < guess["confidence"] <= 1 for guess in guesses)
    assert cli("tickets", "--all", "--json").json == []
    assert cli("train", "--reset", "--json").json == [{"reset": True}]
    assert "billing" in cli("classify", "Where is my invoice?").out


def test_a_spreadsheet_export_trains_the_same_and_a_bad_row_is_named(cli, history, tmp_path):
    export = tmp_path / "export.csv"
    lines = ["Our tickets", "Queue;Summary", *(f"{category};{text}" for text, category in ROWS), ";No label"]
    export.write_text("\r\n".join(lines), encoding="utf-16")
    (report,) = cli("train", export, "--map", "category=Queue", "--json").json
    assert [skipped["place"] for skipped in report["skipped"]] == ["row 15"]
    assert [report | {"skipped": []}] == cli("train", history, "--json").json


def test_a_row_that_cannot_be_classified_keeps_its_line(cli, tmp_path):
    (tmp_path / "new.jsonl").write_text('{"text": "Where is my invoice?"}\n{broken\n{"text": "Any dark mode?"}\n')
    ran = cli("classify", "--file", tmp_path / "new.jsonl", "--json")
    assert [json.loads(line)["category"] for line in ran.out.splitlines()] == ["billing", None, "other"]
    assert (ran.status, "line 2" in ran.err) == (1, True)


def test_relabel_changes_the_ticket_and_the_next_one(cli):
    text = "Can you print a conference badge for my colleague?"
    (first,) = cli("submit", text, "--json").json
    (changed,) = cli("relabel", first["id"], "billing", "--severity", "normal", "--json").json
    (second,) = cli("submit", text.replace("colleague", "manager"), "--json").json
    assert [ticket["category"] for ticket in (first, changed, second)] == ["other", "billing", "billing"]
    refused = cli("relabel", first["id"], "biling")
    assert (refused.status, "billing, other, package_upgrade" in refused.err) == (2, True)
    assert cli("show", first["id"], "--json").json[0]["category"] == "billing"


@pytest.mark.parametrize("command", ["train", "train x.csv --reset", "classify", "classify hello --file x.csv"])
def test_wrong_arguments_are_usage_errors(cli, command):
    assert cli(*command.split()).status == 2
