"""Which headings, titles and paths name a release."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from ingest.versions import UNRELEASED, VERSION, release_numbers, version_key

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?<![\w.])(?:\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/]\d{{4}}|(?:{DAY}[ -](?:of )?)?{MONTH}[ ,-]{{1,2}}"
    rf"(?:{DAY},? )?\d{{4}})(?!\d)",
    re.IGNORECASE,
)
FOUND = re.compile(rf"(?<![\w.#/])([vV]\.?)?({VERSION})")
PENDING = re.compile(
    r"\W*(?:un-?released?|not (?:yet )?released|upcoming|next|v-?next|in (?:development|progress)|development|dev"
    r"|master|main|head|trunk|latest changes|pending|tbd|wip|to be released|future|nightly|x\.y\.z)"
    r"(?: (?:changes?|release|version|branch))?\W*(?:\(.*\)|un-?released\W*|tbd|releasedate|[xy?]{4}.*)?",
    re.IGNORECASE,
)
FILLER = re.compile(
    r"\b(?:versions?|ver|releases?d?|notes?|change ?logs?|changes?|changed|what[’']?s|what|is|new|news|in|for|of|the|with"
    r"|announcing|history|tag|patch|minor|major|stable|noteworthy|overview|highlights|breaking|guide|notable|and|summary"
    r"|migrat(?:e|ion|ions|ing)|upgrad(?:e|es|ing)|updating|moving|porting|how|to|from|your|app|s|features)\b",
    re.IGNORECASE,
)
GUIDE = re.compile(r"migrat|upgrad|\bporting|\b(?:moving|updating) (?:to|from)", re.IGNORECASE)
NOTES = re.compile(
    r"change|histor|news|release|relnotes|what.{0,4}s.?new|announc|versions|migrat|upgrad", re.IGNORECASE
)
ARROW = re.compile(r"\bto\b|->|→|=>|\.\.|\bthrough\b", re.IGNORECASE)
JOINER = re.compile(r"[\s()\[\]]*(?:[,/&+]|and|, and)[\s()\[\]]*", re.IGNORECASE)
ENDING = re.compile(
    r"\b(?:yanked|unreleased|lts|final|dev|hotfix|security|bugfix|feature|out|here|series|tbd)\b", re.IGNORECASE
)
MOST_VERSIONS = 6


@dataclass(frozen=True, slots=True)
class Release:
    versions: tuple[str, ...]
    """One, unless a heading names several."""
    guide: bool = False
    """Whether what follows says how to move to it, rather than listing what is in it."""


def release_of(heading: str, is_package: Callable[[str], bool], *, notes: bool, nested: bool) -> Release | None:
    """The release that a heading opens.

    `notes` says that the file is known to hold release notes. `nested` says that the heading lies within a release,
    where one that mentions a version is most often about something else.
    """
    text, dates = DATE.subn(" ", heading)
    if not (found := list(FOUND.finditer(text))):
        pending = PENDING.fullmatch(text) and not nested and (notes or "released" in text.lower())
        return Release((UNRELEASED,)) if pending else None
    before, first, after = text[: found[0].start()], found[0], text[found[0].end() :]
    name = _words(before)
    if name and not is_package(name) and not (dates and not nested and len(name.split()) <= 3 and "." in first[2]):
        return None
    between = text[first.end() : found[1].start()] if len(found) > 1 else ""
    ranged = bool(ARROW.search(between)) and (not _words(between) or is_package(_words(between)))
    if ranged and (notes or GUIDE.search(text)) and not (nested and not GUIDE.search(text)):
        return None if nested else Release((found[1][2],), guide=not dates)
    marked = bool(first[1] or name or re.search(r"(?i)version|release", before))
    rest = _words(ENDING.sub("", re.split(r"[(\[:\"“]| [-–—/] ", after)[0]))
    if GUIDE.search(before) or (GUIDE.search(after) and not rest):
        if nested or (rest and not marked):
            return None
        return Release((_after(first[2]) if re.search(r"(?i)\bfrom\b", before) else first[2],), guide=True)
    versions = [first[2]]
    for left, right in zip(found, found[1:MOST_VERSIONS], strict=False):
        if (
            "." not in right[2]
            or not JOINER.fullmatch(text[left.end() : right.start()])
            or _is_date(right[2], first[2])
        ):
            break
        versions.append(right[2])
        rest = ""
    if "." not in first[2] and not (marked and not rest and (notes or dates)):
        return None
    if not dates and (
        (rest and (nested or not (notes or first[1])))
        or (not notes and not marked and after.strip() and first[2].count(".") < 2)
    ):
        return None
    return Release(tuple(versions))


def is_release_line(line: str, *, after_gap: bool) -> bool:
    """Whether a line of plain text is a release's heading, though nothing marks it as one."""
    text, dates = DATE.subn(" ", line)
    if not (found := FOUND.search(text)):
        return "released" in line.lower() and PENDING.fullmatch(line) is not None
    name, after = _words(text[: found.start()]), re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", text[found.end() :])
    if "." not in found[2] or line.endswith((".", ",")):
        return False
    if dates:
        return len(name.split()) <= 2 and len(after.split()) <= 6
    return len(name.split()) <= after_gap and not _words(ENDING.sub("", after))


def path_version(source: str) -> str | None:
    """The version in the file's name, or else in the nearest folder that has one."""
    path = PurePosixPath(source)
    stem = path.stem if path.suffix[1:].isalpha() and path.suffix != ".x" else path.name
    for part in (stem, *reversed(path.parts[:-1])):
        text = re.sub(r"(?<=\d)[_-](?=\d{1,2}(?!\d)|x\b)", ".", DATE.sub(" ", part.replace("_", "-")))
        text = re.sub(r"-(?=[vV]?\d)(?<!rc-)(?<!beta-)(?<!alpha-)", " ", text)
        named = NOTES.search(source) is not None
        found = [
            match[2]
            for match in FOUND.finditer(text)
            # A bare number is a version only after a name or "to", in release notes; 01-intro.md and 2024/ are not.
            if match[1]
            or ("." in match[2] and (named or not re.match(r"[- ][a-z]", text[match.end() :]) or match.start()))
            or (named and match.start() and len(match[2]) < 3 and not match[2].startswith("0"))
        ]
        if found:
            alone = len(found) == 1 and re.search(r"(?i)\bfrom\b", text)
            return _after(found[0]) if alone else found[-1]
    return None


def more_exact(one: str | None, other: str | None) -> str | None:
    """`one`, unless `other` says the same with more numbers."""
    if one and other:
        mine, theirs = release_numbers(one), release_numbers(other)
        return other if len(theirs) > len(mine) and theirs[: len(mine)] == mine else one
    return one or other


def _words(text: str) -> str:
    """What is left of a heading's words once those that any release's heading may have are gone."""
    return " ".join(re.findall(r"[^\W_][\w./+#-]*", FILLER.sub(" ", text))).strip("-./")


def _after(version: str) -> str:
    """The release that a guide to moving from `version` describes."""
    major, minor, *_ = (*release_numbers(version), 0)
    return f"0.{minor + 1}" if minor and not major else f"{major + 1}.0"


def _is_date(text: str, beside: str) -> bool:
    return (
        max(release_numbers(text)) > 1900 > version_key(beside).release[:1][0] if version_key(beside).release else False
    )
