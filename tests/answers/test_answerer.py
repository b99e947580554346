import pytest

from ingest.errors import DeskError

NOTES = """\
# Changelog

## 3.1.0
- Revert the change that made `drain()` close the inlet.

## 3.0.0
### Breaking changes
- `drain()` now closes the inlet.
### Removed
- The `boost` argument has been removed.

## 2.4.1
- Fix a hang when priming an empty tank.

## 2.4.0
### Deprecated
- The `boost` argument is deprecated. Use `pressure` instead.

## 1.9.9
- Fix a hang when priming an empty tank.

## 1.9.8
- Add a gauge.
"""


@pytest.fixture
def pumps(desk, tmp_path):
    (tmp_path / "notes/pumpkit").mkdir(parents=True)
    (tmp_path / "notes/pumpkit/CHANGELOG.md").write_text(NOTES)
    desk.ingest(tmp_path / "notes")
    return desk


def test_a_removed_name_is_followed_back_to_its_replacement(pumps):
    answer = pumps.ask("pumpkit 2.4.1 to 3.0: unexpected keyword argument 'boost'")
    assert [passage.version for passage in answer.cited[:2]] == ["3.0.0", "2.4.0"]
    assert "Use `pressure` instead" in answer.text


def test_a_later_reversal_is_mentioned(pumps):
    answer = pumps.ask("Since pumpkit 3.0.0, drain() closes the inlet")
    assert {passage.version for passage in answer.cited} >= {"3.0.0", "3.1.0"}
    assert "reverted" in answer.text


def test_a_backport_is_quoted_once(pumps):
    answer = pumps.ask("We're on pumpkit 1.9.8 and priming an empty tank hangs. Is it fixed?")
    assert answer.text.count("Fix a hang") == 1
    assert "2.4.1" in answer.text and "1.9.9" in answer.text


def test_the_mitigation_is_quoted_with_the_change(stocked):
    answer = stocked.ask("EF Core 8 to 9: Migrate() throws about pending model changes")
    assert {passage.version for passage in answer.cited} == {"9.0"}
    assert "mitigation" in {passage.role for passage in answer.cited}


@pytest.mark.parametrize(
    ("question", "why", "named"),
    [
        ("We upgraded gasket from 4 to 5 and it leaks", "unknown_package", "gasket"),
        ("Our React 19 app shows nothing since we upgraded redux from 4 to 5", "unknown_package", "redux"),
        ("React 19 to 21: findDOMNode is gone", "version", "21"),
        ("Which urllib3 release fixes CVE-2099-12345?", "advisory", "CVE-2099-12345"),
        ("React 18 to 19: our printer feeds blank paper", "unsupported", "No passage"),
    ],
)
def test_declining_says_why_and_keeps_the_nearest_passages(stocked, question, why, named):
    answer = stocked.ask(question)
    assert (answer.answered, answer.declined, answer.cited) == (False, why, ())
    assert named in answer.text and len(answer.passages) >= 10


def test_an_empty_desk_says_how_to_fill_it(desk):
    assert "desk ingest" in desk.ask("What changed?").text


def test_asking_what_breaks_gives_the_whole_checklist(stocked):
    listed = stocked.answerer.upgrade("react", "18", "19").changes
    assert len(listed) == 8 and {change.version for change in listed} == {"19.0.0"}
    assert stocked.ask("What breaks from React 18 to 19?").cited == listed


def test_a_checklist_says_when_the_notes_cover_only_part_or_none_of_it(stocked):
    assert "end at 19.0.0" in stocked.answerer.upgrade("react", "18", "20").caveat
    with pytest.raises(DeskError, match="say nothing of 21"):
        stocked.answerer.upgrade("react", "20", "21")


def test_an_older_series_is_not_added_when_the_requesters_own_answers(desk, tmp_path):
    notes = (
        "## 3.0.0\n\n- Drop the `valves` argument of `Pump`.\n\n## 1.0.0\n\n- Drop the `valves` argument of `Tank`.\n"
    )
    (tmp_path / "notes/pumpkit").mkdir(parents=True)
    (tmp_path / "notes/pumpkit/CHANGELOG.md").write_text(notes)
    desk.ingest(tmp_path / "notes")
    assert [passage.version for passage in desk.ask("pumpkit 3.0: the `valves` argument is gone").cited] == ["3.0.0"]
