import pytest
from hypothesis import given
from hypothesis import strategies as st

from desk.answers.catalog import Catalog, Package
from desk.answers.message import MAX_QUESTION
from desk.answers.records import Overrides, Scope
from desk.answers.understand import understand
from ingest.errors import UsageError

PUMP = Package("pumpkit", ("Pump Kit", "Acme.PumpKit"), ("1.0.0", "1.4.0", "2.0.0rc1", "2.0.0", "2.1.0", "3.0.0"))
CATALOG = Catalog([PUMP, Package("valve", (), ("0.8.0", "0.9.0", "0.9.1"))])


def read(text, earlier=None, **overrides):
    return understand(text, CATALOG, Overrides(**overrides), earlier)


@pytest.mark.parametrize(
    ("text", "understood"),
    [
        ("We moved from Pump Kit 1 to 2 and priming fails", "pumpkit 1 to 2"),
        ("pumpkit 1.4 -> 2.1: priming fails", "pumpkit 1.4 to 2.1"),
        ("Bumped Acme.PumpKit from v1.4.0 to v2.0.0, priming fails", "pumpkit 1.4.0 to 2.0.0"),
        ("Priming fails with pumpkit==2.1.0", "pumpkit 2.1.0"),
        ("Is the priming bug fixed? We're on pumpkit 2.1", "pumpkit after 2.1"),
        ("On Python 3.12, valve 0.8 to 0.9 gives status 404 after 2.5 seconds", "valve 0.8 to 0.9"),
        ('Priming fails\n  File "/app/site-packages/pumpkit/prime.py", line 3', "pumpkit"),
        ("We use pumpkit 2.1. After upgrading gasket from 4 to 5, priming fails", "pumpkit 2.1; gasket (no notes)"),
        ("valve leaks since the weekly lockfile refresh (0.8.0 to 0.9.0)", "valve 0.8.0 to 0.9.0"),
    ],
)
def test_packages_and_ranges_are_read(text, understood):
    assert str(read(text)) == understood


@pytest.mark.parametrize(
    ("start", "end", "releases"),
    [("1", "2", ("2.0.0rc1", "2.0.0", "2.1.0")), ("1.0", "1.4", ("1.4.0",)), ("2.0.0", None, ("2.1.0", "3.0.0"))],
)
def test_a_range_starts_after_the_old_series_and_ends_with_the_new(start, end, releases):
    assert PUMP.between(start, end) == releases


def test_only_a_question_with_no_topic_asks_for_the_checklist():
    assert read("What breaks from pumpkit 1 to 2?").intent == "checklist"
    assert read("pumpkit 1 to 2: does anything break priming?").intent != "checklist"


def test_a_greeting_a_log_and_a_signature_do_not_drown_the_question():
    log = "".join(f"2024-05-01 10:00:{n % 60:02} INFO tick {n}\n" for n in range(5000))
    asked = read(
        f"Hi team,\n\n{log}Why does `prime_all` fail on pumpkit 2.1?\n\nBest regards,\nA. Customer\nExample Ltd"
    )
    assert asked.question == "Why does `prime_all` fail on pumpkit 2.1?"
    assert asked.identifiers == ("prime_all",)


def test_a_follow_up_keeps_the_range_and_flags_override_the_text():
    first = read("pumpkit 1 to 2: priming fails")
    assert read("And what about draining?", first).scopes == first.scopes
    given = read("valve 0.8 to 0.9 leaks", package="Pump Kit", from_version="v2", to_version="3")
    assert given.scopes == (Scope("pumpkit", "2", "3", "3"),)


def test_a_range_needs_a_package_and_real_versions():
    with pytest.raises(UsageError, match="--package"):
        read("It leaks", to_version="2")
    with pytest.raises(UsageError, match="not a version"):
        read("valve leaks", to_version="soon")


PIECES = "pumpkit valve gasket from to -> 1 2.1 0.9.1 v3 2.0.0rc1 99999 == ? . , \n is fixed what breaks upgraded `"


@given(st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=6), max_size=25))
def test_any_text_is_read_as_known_packages_and_a_short_question(pieces):
    asked = read(" ".join(pieces))
    assert {scope.package for scope in asked.scopes} <= {"pumpkit", "valve"}
    assert len(asked.question) <= MAX_QUESTION


def test_a_question_at_the_end_of_one_very_long_line_is_read():
    assert "`prime_all`" in read("Some background. " * 10_000 + "Why does `prime_all` fail?\n").question
