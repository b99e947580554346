import json
from pathlib import Path

import pytest

from tests.conftest import RELEASE_NOTES

QUESTIONS = Path(__file__).parent.parent / "answers/questions.jsonl"


def test_the_regression_set_has_no_miss(stocked, cli):
    (report,) = cli("eval", QUESTIONS, "--json").json
    assert report["misses"] == []
    assert (report["questions"], report["resolved"], report["declined"]) == (16, 1, 1)


def test_eval_names_its_misses(stocked, cli, tmp_path):
    rows = [{"question": "Which React version added useId?", "gold": gold} for gold in ([], ["UMD builds"])]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (report,) = cli("eval", tmp_path / "q.jsonl", "--json").json
    assert report["wrong"] == 1 and [miss["id"] for miss in report["misses"]] == [1, 2]


def test_search_prints_passages_that_are_at_their_lines(stocked, cli):
    first, *rest = cli("search", "findDOMNode", "--package", "react", "--from", "18", "--to", "19", "--json").json
    lines = (RELEASE_NOTES / first["source"]).read_text().splitlines()
    assert "findDOMNode" in lines[first["lines"][0] - 1] and first["kind"] == "removed"
    assert {(passage["package"], passage["version"]) for passage in (first, *rest)} == {("react", "19.0.0")}


def test_a_file_is_answered_in_order_with_ten_passages_each(stocked, cli):
    answers = cli("ask", "--file", QUESTIONS, "--json").json
    assert [answer["id"] for answer in answers] == list(range(1, 17))
    for answer in answers:
        assert len(answer["passages"]) >= 10
        assert any(passage["cited"] for passage in answer["passages"]) == answer["answered"]


@pytest.mark.parametrize(
    ("content", "cause"), [("", "is empty"), ('{"question": "a"}\nb', "line 2"), ("{}", "question")]
)
def test_a_bad_file_of_questions_names_the_cause(cli, tmp_path, content, cause):
    (tmp_path / "q.jsonl").write_text(content)
    ran = cli("ask", "--file", tmp_path / "q.jsonl")
    assert (ran.status, ran.out) == (1, "") and cause in ran.err
