"""Finding and ordering versions: semantic, PEP 440, calendar, Maven, RubyGems, and series such as 3.x."""

import re
from functools import lru_cache
from typing import NamedTuple

UNRELEASED = "Unreleased"
"""The version of changes that are in no release yet. It sorts last."""

STAGES = {
    **dict.fromkeys(("dev", "snapshot", "nightly", "canary", "experimental", "next"), -5),
    **dict.fromkeys(("a", "alpha"), -4),
    **dict.fromkeys(("b", "beta", "m", "milestone"), -3),
    **dict.fromkeys(("pre", "preview"), -2),
    **dict.fromkeys(("c", "rc", "cr"), -1),
    **dict.fromkeys(("final", "ga", "release", "stable"), 0),
    **dict.fromkeys(("post", "p", "sp", "patch", "hotfix"), 1),
}
_WORDS = "|".join(sorted((stage for stage in STAGES if len(stage) > 1), key=len, reverse=True))
_SPACED = r" (?:alpha|beta|rc|preview)(?:[ .]?\d{1,3}(?![\d/-]))?"

VERSION = (
    r"(?:\d!)?\d{1,9}(?:\.\d{1,9}){0,4}(?:\.[x*]){0,2}"
    rf"(?i:(?:[-._]?(?:(?:{_WORDS})(?:[-.]?\d{{1,14}}(?:\.\d{{1,9}}){{0,3}})?|[abcmp]\d{{1,4}})|{_SPACED}){{1,2}}"
    r"|(?<=\d)[a-w])?"
    r"(?:\+[0-9A-Za-z]{1,20}(?:\.[0-9A-Za-z]{1,20}){0,3})?(?![A-Za-z0-9]|\.\d)"
)
"""A pattern with no groups for one version, less its `v`. It also matches a bare number."""

_PARTS = re.compile(r"v?(?:(\d)!)?(\d{1,18}(?:\.\d{1,18})*)(?:\.[x*])*([^+]*)")


class VersionKey(NamedTuple):
    """Compares as versions do. 2, 2.0, 2.x and 2.0.0 are equal."""

    epoch: int
    """-1 for what is no version, and above any real epoch for unreleased changes."""
    release: tuple[int, ...]
    """With no trailing zeros."""
    stage: tuple[tuple[int, int, str], ...]


_FINAL = (0, 0, "")


@lru_cache(maxsize=16384)
def version_key(version: str) -> VersionKey:
    """The sort key of any string. Pre-releases come before their release, and post-releases after it."""
    version = version.strip().lower()
    if not (match := _parts(version)):
        return VersionKey(10 if version == UNRELEASED.lower() else -1, (), ())
    numbers = list(release_numbers(version))
    while numbers and not numbers[-1]:
        numbers.pop()
    words = re.findall(r"[a-z]+|\d{1,18}", match[3])
    if len(match[3]) == 1 and match[3].isalpha() and match[2].count(".") == 2:
        words = ["patch", str(ord(match[3]))]  # 1.1.1k follows 1.1.1
    # As in semantic versioning, a suffix that names no known stage is a pre-release.
    stage = [
        (2 if position else -6, int(word), "")
        if word.isdigit()
        else (STAGES.get(word, STAGES["pre"]), 0, "" if word in STAGES else word)
        for position, word in enumerate(words)
        if STAGES.get(word) != 0
    ]
    return VersionKey(int(match[1] or 0), tuple(numbers), (*stage, _FINAL))


def _parts(version: str) -> re.Match[str] | None:
    return _PARTS.match(re.sub(r"^(\d{4})-(\d\d)-(\d\d)", r"\1.\2.\3", version.strip().lower()))


def release_numbers(version: str) -> tuple[int, ...]:
    """The numbers as written: (2, 0) for 2.0rc1, (3,) for 3.x, and none for what is no version."""
    match = _parts(version)
    return tuple(map(int, match[2].split("."))) if match else ()


def is_major(version: str) -> bool:
    """Whether a release, or the one that it previews, opens a series: 3.0.0, or 0.7.0."""
    numbers = version_key(version).release
    return len(numbers) == 1 or (len(numbers) == 2 and not numbers[0])


def is_prerelease(version: str) -> bool:
    stage = version_key(version).stage
    return bool(stage) and stage[0] < _FINAL
