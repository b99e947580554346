import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from ingest.versions import UNRELEASED, VERSION, is_prerelease, release_numbers, version_key


@pytest.mark.parametrize(
    "ascending",
    [
        "1.0.0-0 1.0.0-alpha 1.0.0-alpha.1 1.0.0-beta 1.0.0-beta.2 1.0.0-beta.11 1.0.0-rc.1 1.0.0 1.0.1",
        "1.9 1.10.dev1 1.10a1 1.10b2 1.10rc1.dev3 1.10rc1 1.10 1.10.post1 1.10.1 1!0.1",
        "2023.12.31 2024.1.5 2024-01-20 2024.10.0",
        "5.0.0-M1 5.0.0-M2 5.0.0-RC1 5.0.0.Final 5.0.0.SP1",
        "7.0.8 7.0.8.1 7.1.0.beta1 7.1.0.rc2 7.1.0",
        "9.0.0-preview.7 9.0.0-rc.2 9.0.0",
        "1.1.1 1.1.1a 1.1.1c 1.1.1k 1.1.2",
        f"nonsense 0 2.9 3.x 3.1 99999 {UNRELEASED}",
    ],
)
def test_versions_sort_as_their_ecosystems_sort_them(ascending):
    versions = ascending.split()
    assert sorted(versions, key=version_key, reverse=True) == versions[::-1]


def test_spellings_of_one_version_are_equal():
    assert len({version_key(text) for text in ["2", "v2.0", "2.x", "2.0.0", "2.0.0+build.5", "2.0.0.RELEASE"]}) == 1
    assert version_key("2.0rc1") == version_key("2.0.0-RC.1") == version_key("2.0 RC 1")


def test_numbers_and_stage_are_read_as_written():
    assert [release_numbers(text) for text in ["2.0rc1", "3.x", UNRELEASED]] == [(2, 0), (3,), ()]
    assert [is_prerelease(text) for text in ["2.0rc1", "2.0", "2.0.post1", UNRELEASED]] == [True, False, False, False]


@pytest.mark.parametrize(
    ("text", "version"),
    [("1.2.3.", "1.2.3"), ("5.0.0-beta.1)", "5.0.0-beta.1"), ("3.x series", "3.x"), ("1.2.0 broke", "1.2.0")],
)
def test_the_pattern_stops_where_the_version_does(text, version):
    assert re.match(VERSION, text)[0] == version


PEP_440 = st.from_regex(r"[0-3](\.[0-3]){0,3}((a|b|rc)[0-2])?(\.post[0-2])?(\.dev[0-2])?", fullmatch=True)


@given(st.lists(PEP_440, min_size=2, max_size=12))
def test_order_agrees_with_packaging(versions):
    assert sorted(versions, key=version_key) == sorted(versions, key=Version)


@given(st.text(), st.text(alphabet="0123456789.-+!abrcx"))
def test_any_two_strings_can_be_compared(one, other):
    assert (version_key(one) < version_key(other)) != (version_key(one) >= version_key(other))
