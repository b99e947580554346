import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from desk.tickets.intake import table
from desk.tickets.intake.table import clean, parse_mapping, read_table
from ingest.errors import DeskError, UsageError

COLUMNS = {"text": ("text", "question"), "category": ("category", "label.name")}
EXPECTED = [("Où est, ma facture?", "billing"), ("Two\nlines", "other")]
CSV = 'text,category\n"Où est, ma facture?",billing\n"Two\nlines",other\n'
OBJECTS = [{"text": text, "category": category} for text, category in EXPECTED]
LINES = "".join(json.dumps(item) + "\n" for item in OBJECTS)


@pytest.fixture
def read(tmp_path):
    def call(name, content, required=("text", "category"), **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_table(tmp_path / name, COLUMNS, required=required, **options))

    return call


def pairs(rows):
    return [(row["text"], row["category"]) for row in rows if not row.problem]


SAVED = {
    "plain.csv": CSV,
    "bom.CSV": CSV.encode("utf-8-sig"),
    "wide.txt": CSV.encode("utf-16"),
    "windows.csv": CSV.replace("\n", "\r\n"),
    "mac.csv": CSV.replace("\n", "\r"),
    "titled.csv": "Text report,\n,\n# Exported today\n" + CSV + ",\n\n",
    "semicolons.csv": 'sep=;\nCATEGORY ; Text;\nbilling; Où est, ma facture?;\n\nother; "Two\nlines";\n',
    "tabs.tsv": 'Question\tcategory\nOu\u0300 est, ma facture?\0\tbilling\n"Two\nlines"\tother',
    "lines.jsonl": LINES.replace("\n", "\r\n \r\n"),
    "lines.json": LINES,
    "no-suffix": LINES,
    "array.jsonl": json.dumps(OBJECTS, indent=2),
    "array.json": json.dumps(OBJECTS).encode("utf-16"),
    "pages.json": json.dumps(OBJECTS[:1]) + json.dumps(OBJECTS[1:]),
    "envelope.json": json.dumps({"count": 2, "users": [{"name": "x"}], "rows": OBJECTS}),
    "nested.json": json.dumps([{"Text": text, "label": [{"name": name}]} for text, name in EXPECTED]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_reads_the_same(read, name):
    assert [(row["text"], row["category"]) for row in read(name, SAVED[name])] == EXPECTED


def test_a_single_column_keeps_its_commas(read):
    rows = read("one.csv", 'text\nHello, it broke; again\n"Quoted, too"\n', required=["text"])
    assert [row["text"] for row in rows] == ["Hello, it broke; again", "Quoted, too"]


def test_bad_csv_rows_are_numbered_and_swallow_no_other(read):
    rows = read("a.csv", 'text,category\n"a\nb",x\n"open,x\nkept,x\n"fine",x\none,too,many\nshort\n,x\nlast,x\n')
    assert [text for text, _ in pairs(rows)] == ["a\nb", "kept", "fine", "last"]
    assert [row.number for row in rows if row.problem] == [3, 6, 7, 8]
    assert rows[1].place == "row 3 (line 4)"


def test_bad_json_lines_are_numbered(read):
    rows = read("a.jsonl", '{"text": "cut\n\n[1]\n{"body": "x"}\n' + '{"a":' * 100_000 + "\n" + LINES)
    assert [row.number for row in rows if row.problem] == [1, 3, 4, 5]
    assert "--map text=" in rows[2].problem
    assert pairs(rows) == EXPECTED


def test_half_an_emoji_is_storable(read):
    assert pairs(read("a.jsonl", r'{"text": "cut \ud83d", "category": 7}')) == [("cut \ufffd", "7")]


def test_a_mapping_chooses_columns(read):
    rows = read("a.csv", "Text,Frage,Art\nno,yes,x\n", mapping=parse_mapping(["text=frage", "Category = Art"]))
    assert pairs(rows) == [("yes", "x")]


@pytest.mark.parametrize(("name", "content"), [("a.csv", CSV), ("a.jsonl", LINES)])
@pytest.mark.parametrize("pair", ["text=Missing", "colour=text", "text"])
def test_a_wrong_mapping_is_refused(read, name, content, pair):
    with pytest.raises(UsageError, match="--map"):
        read(name, content, mapping=parse_mapping([pair]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", CSV.encode("cp1252"), "--encoding"),
        ("a.csv", "Betreff;Art\nHilfe;Question\nMehr;Incident\n", "no column is called text.*Betreff, Art"),
        ("a.csv", "text\n" + 'a","b\n"' * 500, "broken quotes"),
        ("a.json", json.dumps(OBJECTS)[:-1], "cut short"),
        ("a.json", '[\n{"text": "a"},\n{"text" "b"}]', "line 3 is not JSON"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_unreadable_file_names_its_cause(read, name, content, cause):
    with pytest.raises(DeskError, match=cause):
        read(name, content, required=["text"])


def test_another_encoding_can_be_named(read):
    assert pairs(read("a.csv", CSV.encode("cp1252"), encoding="cp1252")) == EXPECTED


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text().filter(lambda text: clean(text) not in ("", "-")), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_every_format_across_buffer_ends(read, monkeypatch, texts, separator):
    monkeypatch.setattr(table, "HEAD", 24)
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([("category", "text"), *(("x", text) for text in texts)])
    objects = [{"text": text, "category": "x"} for text in texts]
    lines = "\n".join(json.dumps(item, ensure_ascii=False) for item in objects)
    for name, content in ("a.csv", saved.getvalue()), ("a.json", json.dumps(objects)), ("a.jsonl", lines):
        assert pairs(read(name, content)) == [(clean(text), "x") for text in texts]
