"""Which headings, titles and paths name a release."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from ingest.versions import UNRELEASED, VERSION, release_numbers

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?<![\w.])(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/]\d{4}"
    rf"|(?:{DAY}[ -](?:of )?)?{MONTH}[ ,-]{{1,2}}(?:{DAY},? )?\d{{4}})(?!\d)",
    re.IGNORECASE,
)
# 2024.01.15 is a date only where a version has come first.
DOTTED_DATE = re.compile(r"(?<=\S)[ (/–—-]+(?:\d\d?\.\d\d?\.(?:19|20)\d\d|(?:19|20)\d\d\.\d\d\.\d\d)\b")
FOUND = re.compile(rf"(?<![\w.#])(?<!\w/)([vV]\.?)?({VERSION})")
PENDING = re.compile(
    r"\W*(?:un-?released?|not (?:yet )?released|upcoming|(?:v-?)?next|in (?:development|progress)|dev(?:elop(?:ment)?)?"
    r"|master|main|head|trunk|latest changes|pending|tbd|wip|to be released|future release|nightly|v?x\.[xy]\.[xz])"
    r"(?: (?:changes?|release|version|branch))?\W*+(?:un-?released\W*|tbd\W*|releasedate|[xy]{4}.*|[^()]*\))?",
    re.IGNORECASE,
)
FILLER = re.compile(
    r"(?<![^\W_])(?:versions?|ver|releases?d?|notes?|change ?logs?|changes?|changed|what[’']?s|what|is|new|news|in"
    r"|for|of"
    r"|the|with|announcing|history|tag|patch|minor|major|stable|noteworthy|overview|highlights|breaking|guides?|notable"
    r"|migrat(?:e|ion|ions|ing)|upgrad(?:e|es|ing)|updating|moving|porting|how|to|from|your|and|summary|welcome|s"
    r"|features)(?![^\W_])",
    re.IGNORECASE,
)
STATUS = re.compile(r"\b(?:yanked|unreleased|lts|final|dev|hotfix|security|bugfix|out|here|series|tbd)\b", re.I)
GUIDE = re.compile(r"migrat|upgrad|\bporting|\b(?:moving|updating) (?:to|from)", re.IGNORECASE)
NOTES = re.compile(r"change|histor|news|release|relnotes|what.{0,4}s.?new|announc|versions|migrat|upgrad", re.I)
ARROW = re.compile(r"\bto\b|->|→|=>|\.\.|\bthrough\b", re.IGNORECASE)
JOINER = re.compile(r"[\s()\[\]]*+(?:, and|[,/&+]|and)[\s()\[\]]*", re.IGNORECASE)
ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
MOST_VERSIONS = 6


@dataclass(frozen=True, slots=True)
class Release:
    versions: tuple[str, ...]
    """One, unless a heading names several."""
    guide: bool = False
    """Whether what follows says how to move to it, rather than listing what is in it."""


@dataclass(frozen=True)
class ReleaseFinder:
    """Tells the headings of one file that open a release from those that only mention a number."""

    is_package: Callable[[str], bool]
    notes: bool
    """Whether the file is known to hold release notes. Elsewhere, "2.1 Setting up" is a chapter."""
    by_date: bool = False
    """Whether its releases have dates and no numbers."""

    def in_heading(self, heading: str, within: Release | None = None) -> Release | None:
        """`within` is the release that the heading lies in, where most versions are those of something else."""
        text, dated = _undated(heading)
        found = list(FOUND.finditer(text))
        if not found:
            return None if within and within.guide else self._unnumbered(heading, text, within)
        first = found[0]
        before, after = text[: first.start()], text[first.end() :]
        name = _words(before)
        if name and not self.is_package(name) and not (dated and not within and len(name.split()) <= 3):
            return None
        rest = _words(STATUS.sub("", re.split(r"[(\[:\"“]| [-–—/] ", after)[0]))
        marked = bool(first[1] or name or re.search(r"(?i)version|release", before))
        if (
            len(found) > 1
            and self._is_range(text[first.end() : found[1].start()])
            and (self.notes or GUIDE.search(text))
        ):
            return Release((found[1][2],), guide=not dated)
        if GUIDE.search(before) and re.search(r"(?i)\bto\b", before) and re.match(r"(?i) from\b", after):
            return Release((first[2],), guide=True)
        if GUIDE.search(before) or (GUIDE.search(after) and not rest):
            if not re.search(r"(?i)\bfrom\b", before):
                return Release((first[2],), guide=True) if marked or not rest else None
            return None if within else Release((_following(first[2]),), guide=True)
        if (versions := _listed(text, found))[1:]:
            rest = ""
        if "." not in first[2]:
            alone = self.notes and text.strip() == first[2] and len(first[2]) != len("2024")
            opens = not within and not rest and first[2] != "0" and (alone or dated or (marked and self.notes))
        elif dated or rest.lower() == "documentation":
            opens = dated
        elif within:
            mine, outer = release_numbers(first[2]), release_numbers(within.versions[0])
            opens = not within.guide and mine[:1] == outer[:1] and (not rest or len(mine) > len(outer))
        else:
            opens = self.notes or ((marked or len(release_numbers(first[2])) > 2) and not rest) or not after.strip()
        return Release(versions) if opens else None

    def _unnumbered(self, heading: str, undated: str, within: Release | None) -> Release | None:
        if PENDING.fullmatch(undated) and ("released" in undated.lower() or (self.notes and not within)):
            return Release((UNRELEASED,))
        day = re.search(r"\d{4}-\d\d-\d\d", heading)
        return Release((day[0],)) if day and self.by_date and not within else None

    def _is_range(self, between: str) -> bool:
        name = _words(between)
        return ARROW.search(between) is not None and (not name or self.is_package(name))

    def in_path(self, source: str) -> str | None:
        """The version in the file's name, or else in the nearest folder that has one."""
        path = PurePosixPath(source)
        stem = path.stem if path.suffix[1:].isalpha() and path.suffix != ".x" else path.name
        for part in (stem, *reversed(path.parts[:-1])):
            text = re.sub(r"(?<=\d)(?:[_-](?=\d{1,2}(?!\d)|x\b)|(?=x\b))", ".", DATE.sub(" ", part.replace("_", "-")))
            text = re.sub(r"(?<!rc)(?<!beta)(?<!alpha)-(?=[vV]?\d)|-(?=release)", " ", text)
            found = [match for match in FOUND.finditer(text) if self._is_path_version(match, text, source)]
            if found and (not (name := _words(text[: found[0].start()].replace("-", " "))) or self.is_package(name)):
                alone = len(found) == 1 and re.search(r"(?i)\bfrom\b", text)
                return _following(found[0][2]) if alone else found[-1][2]
        return None

    def _is_path_version(self, match: re.Match[str], text: str, source: str) -> bool:
        """01-intro.md, 2.1-setup.md and 2024/ hold no version; acme-4/ and upgrade-to-4.md do."""
        if match[1]:
            return True
        if "." in match[2]:
            return self.notes or bool(match.start()) or not _words(text[match.end() :])
        return self.notes and bool(match.start()) and len(match[2]) < 3 and not match[2].startswith("0")


def is_release_line(line: str, *, after_gap: bool) -> bool:
    """Whether a line of text looks like a release's heading, though nothing marks it as one."""
    text, dated = _undated(line)
    if not (found := FOUND.search(text)):
        return "released" in line.lower() and PENDING.fullmatch(text) is not None
    name, after = _words(text[: found.start()]).split(), ASIDE.sub("", text[found.end() :])
    if "." not in found[2] or line.endswith((".", ",")):
        return False
    if dated:
        return len(name) <= 2 and len(after.split()) <= 6
    return len(name) <= after_gap and not _words(STATUS.sub("", after))


def is_numbered(heading: str) -> bool:
    """Whether a heading starts like that of a release, even if it was not understood as one."""
    return bool(DATE.search(heading) or re.match(r"(?:\S+ )?\W*v?\d+\.[\dx]\S*(?: ?[(\[:/–-]|$)", heading))


def more_exact(one: str | None, other: str | None) -> str | None:
    """`one`, unless `other` says the same with more numbers."""
    if one and other:
        mine, theirs = release_numbers(one), release_numbers(other)
        return other if len(theirs) > len(mine) and theirs[: len(mine)] == mine else one
    return one or other


def _undated(text: str) -> tuple[str, bool]:
    undated = DATE.sub(" ", text)
    if first := FOUND.search(undated):
        undated = undated[: first.end() - 1] + DOTTED_DATE.sub(" ", undated[first.end() - 1 :])
    return undated, undated != text


def _listed(text: str, found: list[re.Match[str]]) -> tuple[str, ...]:
    """The versions of "2.0.1 and 1.9.4"."""
    versions = [found[0][2]]
    for left, right in pairwise(found[:MOST_VERSIONS]):
        if "." not in right[2] or not JOINER.fullmatch(text[left.end() : right.start()]):
            break
        versions.append(right[2])
    return tuple(dict.fromkeys(versions))


def _words(text: str) -> str:
    """What is left of a heading's words once those that any release's heading may have are gone."""
    return " ".join(re.findall(r"[^\W_][\w./+#-]*", FILLER.sub(" ", text))).strip("-./")


def _following(version: str) -> str:
    """The release that a guide to moving from `version` describes."""
    major, minor, *_ = (*release_numbers(version), 0)
    return f"0.{minor + 1}" if minor and not major else f"{major + 1}.0"
