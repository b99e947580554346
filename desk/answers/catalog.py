"""Which packages and releases the library has notes for."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Self

from desk.answers.records import Scope
from ingest.errors import DeskError
from ingest.versions import release_numbers, version_key

PARTIAL = re.compile(r"\d+(?:\.\d+)?(?:\.[x*])*", re.I)
VOWEL = re.compile("[aeiouy]")
"""Initials that have one may spell an ordinary word."""
NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


numbers = lru_cache(maxsize=8192)(release_numbers)


def padded(version: str, length: int = 3) -> tuple[int, ...]:
    return (numbers(version) + (0,) * length)[:length]


def series(version: str) -> tuple[int, ...]:
    """What compatible releases share: the major number, and the minor one too before 1.0."""
    return padded(version, 1 if padded(version, 1) != (0,) else 2)


def is_after(release: str, start: str, end: str | None) -> bool:
    """From 8 to 9 starts after all of 8.x. From 8 to 8.2, or from 8 onwards, starts after 8.0.0."""
    given = numbers(start)
    if end and numbers(release) and PARTIAL.fullmatch(start) and padded(end, len(given)) != given:
        return padded(release, len(given)) > given
    return version_key(release) > version_key(start)


def is_up_to(release: str, end: str) -> bool:
    """Up to 9 includes all of 9.x, and the notes of 9.0 also speak for its release candidates."""
    if not numbers(release):
        return False
    if PARTIAL.fullmatch(end) or (PARTIAL.fullmatch(release) and padded(release) == padded(end)):
        return padded(release, len(numbers(end))) <= numbers(end)
    return version_key(release) <= version_key(end)


def exact(pin: str) -> str:
    """A pin of 2.1 means 2.1.0, where a person's 2.1 means all of 2.1.x."""
    return pin + ".0" * (2 - pin.count(".")) if pin.replace(".", "").isdigit() else pin


def spelling(name: str) -> str:
    """What all spellings of a name share: EF Core, ef-core and efcore."""
    return NOT_ALPHANUMERIC.sub("", name).lower()


@dataclass(frozen=True)
class Package:
    name: str
    aliases: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()
    """Oldest first."""

    @cached_property
    def released(self) -> tuple[str, ...]:
        return tuple(version for version in self.versions if numbers(version))

    @property
    def span(self) -> str:
        ends = dict.fromkeys(self.released[:1] + self.released[-1:])
        return " to ".join(ends) or "no numbered release"

    def age(self, version: str) -> float:
        """From 0 for the newest release to nearly 1 for the oldest."""
        return 1 - bisect_right(self.versions, version_key(version), key=version_key) / max(len(self.versions), 1)

    def between(self, start: str | None, end: str | None) -> tuple[str, ...]:
        """The releases after `start`, up to and including `end`."""
        return _between(self.versions, start, end)

    def patches(self, version: str) -> tuple[str, ...]:
        """The releases after a version that only patch it."""
        later = self.released[bisect_right(self.released, version_key(version), key=version_key) :]
        return tuple(takewhile(lambda release: padded(release, 2) == padded(version, 2), later))

    def before(self, version: str) -> str | None:
        """Where an upgrade "to 5" or "to 2.3" is taken to start: the last release before any of that series."""
        given = numbers(version)[:2]
        return next((release for release in reversed(self.released) if padded(release, len(given)) < given), None)

    def covers(self, version: str) -> bool:
        """Whether the notes reach this version's minor release. They need not list every patch."""
        if not self.released:
            return False
        oldest, newest = self.released[0], self.released[-1]
        # Notes that are written once a major release speak for its minor ones.
        depth = 2 if any(padded(release)[1:] != (0, 0) for release in self.released) else 1
        depth = min(depth, len(numbers(version)))
        if not padded(oldest, depth) <= padded(version, depth) <= padded(newest, depth):
            return False
        return any(padded(release, 1) == padded(version, 1) for release in self.released)

    def gap(self, scope: Scope) -> str | None:
        """Why the notes cannot speak for a scope, or None if they can."""
        start, end = scope.from_version, scope.to_version
        if not self.released:
            return None
        # Someone on a release older than the notes can still be told what came later.
        ahead = (v for v in (scope.running, start) if v and padded(v) > padded(self.released[-1]))
        for version in [end] if end else ahead:
            if not self.covers(version):
                return f"The notes for {self.name} cover {self.span}, and say nothing of {version}."
        if start and not self.between(start, end):
            reach = f"after {start}" + (f" up to {end}" if end else "")
            return f"The notes for {self.name} cover {self.span}, with no release {reach}."
        return None


@lru_cache(maxsize=256)
def _between(versions: tuple[str, ...], start: str | None, end: str | None) -> tuple[str, ...]:
    return tuple(v for v in versions if (not start or is_after(v, start, end)) and (not end or is_up_to(v, end)))


class Catalog:
    def __init__(self, packages: Iterable[Package] = ()) -> None:
        self.packages = tuple(sorted(packages, key=lambda package: package.name))
        """By name."""
        # Later lines win: a package's own name beats another's alias, which beats a short form.
        self.spellings = {
            **{spelling(short): p for p in self.packages for name in (p.name, *p.aliases) for short in _short(name)},
            **{spelling(alias): p for p in self.packages for alias in p.aliases},
            **{spelling(p.name): p for p in self.packages},
        }
        self.spellings.pop("", None)
        self._starts = {key[:length] for key in self.spellings for length in range(1, len(key) + 1)}
        self._named = {package.name: package for package in self.packages}

    @classmethod
    def of(cls, documents: Iterable[tuple[str, Iterable[str], Iterable[str]]]) -> Self:
        """From each document's package, aliases and versions."""
        merged: dict[str, tuple[set[str], set[str]]] = {}
        for name, aliases, versions in documents:
            merged.setdefault(name, (set(), set()))[0].update(aliases)
            merged[name][1].update(versions)
        return cls(
            Package(name, tuple(sorted(aliases)), tuple(sorted(sorted(versions), key=version_key)))
            for name, (aliases, versions) in merged.items()
        )

    def find(self, name: str) -> Package | None:
        """The package with this name or alias, however it is spelled."""
        key = spelling(name)
        return self._named.get(name) or self.spellings.get(key) or self.spellings.get(key.removesuffix("js"))

    def may_start(self, word: str) -> bool:
        """Whether some package's name could begin with this word, which is far quicker to tell than which."""
        key = spelling(word)
        return key in self._starts or key.removesuffix("js") in self.spellings

    def parent(self, name: str, version: str | None) -> Package | None:
        """The package that Vendor.Name.Part is a part of, when their version numbers agree."""
        parts = name.split(".")
        starts = (self.find(".".join(parts[:length])) for length in range(len(parts) - 1, 1, -1))
        return next((package for package in starts if package and version and package.covers(version)), None)

    def require(self, name: str) -> Package:
        if package := self.find(name):
            return package
        have = f"There are notes for {self}." if self.packages else "No package has notes yet."
        raise DeskError(f"The desk has no notes for {name}. {have} Add its changelog with `desk ingest DIR`.")

    def __str__(self) -> str:
        names = [package.name for package in self.packages]
        return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")


def _short(name: str) -> list[str]:
    """A long name's initials, and the name less its last word if that leaves two words or an acronym."""
    *rest, _ = name.split() or [""]
    forms = [" ".join(rest)] if len(rest) > 1 or (rest and len(rest[0]) > 1 and rest[0].isupper()) else []
    words = re.split(r"[ -]", name)
    initials = "".join(word[:1] for word in words).lower()
    is_distinct = len(words) > 2 and all(map(str.isalpha, words)) and not VOWEL.search(initials)
    return [*forms, initials] if is_distinct else forms
