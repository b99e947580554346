"""Blocks gathered into sections, each knowing its release and what its headings say about it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, takewhile

from ingest.passage import Kind, Role
from ingest.reading.blocks import Block
from ingest.reading.kinds import heading_kind, is_group, is_unread, role_of
from ingest.reading.releases import Release, ReleaseFinder, is_numbered, is_release_line
from ingest.versions import version_key

LABEL_LEVEL = 8
"""A paragraph that serves as a heading ranks below every real one, and below one that opens a release."""
LABEL_CHARS = 70
CALLOUT = re.compile(r"\W*(?:note|warning|tip|important|caution|example|usage|see)\b", re.IGNORECASE)
APPENDIX = re.compile(r"\W*(?:previous|older|earlier|prior|roadmap|planned|future|licen[cs]e|contributing)\b", re.I)


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a document a section lies."""

    level: int = 0
    line: int = 1
    headings: tuple[str, ...] = ()
    release: Release | None = None
    headed: bool = False
    """Whether a heading, rather than the file as a whole, gave the release."""
    opens: bool = False
    """Whether that heading is the nearest one."""
    kind: Kind | None = None
    kind_heading: str = ""
    """The heading that gave the kind, unless the file as a whole did."""
    topics: tuple[str, ...] = ()
    """The headings within the release that name a subject or a change."""
    topical: bool = False
    """Whether the nearest heading is one of those."""
    unread: bool = False


@dataclass(slots=True)
class Section:
    place: Place
    blocks: list[tuple[Role, Block]] = field(default_factory=list)
    """Headings such as "Old behavior" stay among them, since they open parts of one change."""
    has_subsections: bool = False


def sections(blocks: Iterable[Block], root: Place, finder: ReleaseFinder) -> Iterator[Section]:
    stack, section = [root], Section(root)
    role: Role = "body"
    role_level = 0
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        place = section.place
        level = block.level or _label_level(block, following, place, finder)
        in_change = place.topical and place.release is not None
        if not level or not block.text:
            if in_change and block.type == "paragraph":
                role = role_of(block.text[:LABEL_CHARS].partition(": ")[0]) or role
            section.blocks.append((role, block))
        elif in_change and level >= min(place.level + 1, LABEL_LEVEL) and (part := role_of(block.text)):
            role, role_level = part, level
            section.blocks.append((role, replace(block, type="heading")))
        elif level > role_level > 0:
            section.blocks.append((role, replace(block, type="heading")))
        else:
            release = _release(block.text, level, stack, finder)
            if release:
                stack = _above(level, stack)
            while stack[-1].level >= level and not _outlasts(stack[-1], block.text):
                stack.pop()
            section.has_subsections = stack[-1] is place
            yield section
            stack.append(_enter(stack[-1], block, level, release))
            section, role, role_level = Section(stack[-1]), "body", 0
    yield section


def _above(level: int, stack: list[Place]) -> list[Place]:
    return [*takewhile(lambda place: place.level < level, stack)]


def _release(heading: str, level: int, stack: list[Place], finder: ReleaseFinder) -> Release | None:
    parent = _above(level, stack)[-1]
    # A heading beside a release is judged on its own, even in a file that is named for one version.
    beside = not parent.headed and any(place.opens for place in stack)
    release = finder.in_heading(heading, None if beside else parent.release)
    # "Upgrading to 2.0" within the notes of 2.0.1 belongs to those notes.
    if release and release.guide and parent.release and (parent.headed or _same_series(release, parent.release)):
        return None
    return release


def _same_series(one: Release, other: Release) -> bool:
    return version_key(one.versions[0]).release == version_key(other.versions[0]).release


def _outlasts(place: Place, heading: str) -> bool:
    """Whether a release goes on past a heading of its own rank or higher, as when "## Fixes" follows "## 1.2"."""
    return place.opens and not is_numbered(heading) and not APPENDIX.match(heading)


def _label_level(block: Block, following: Block | None, place: Place, finder: ReleaseFinder) -> int:
    """The rank of a short paragraph that does a heading's job, or 0."""
    text = block.text
    if block.type != "paragraph" or len(text) > LABEL_CHARS or following is None or text.endswith("."):
        return 0
    heads_list = following.type == "bullet"
    # Where real headings name the releases, a paragraph that names one is only a remark.
    may_open = (block.bold or heads_list) and not (place.headed and place.level < LABEL_LEVEL - 1)
    if (may_open or not place.headed) and is_release_line(text, after_gap=may_open) and finder.in_heading(text):
        return LABEL_LEVEL - 1
    if not place.release:
        return 0
    if place.topical and role_of(text):
        return LABEL_LEVEL if block.bold or "behavio" in text else 0
    if heads_list and is_unread(text):
        return LABEL_LEVEL
    if CALLOUT.match(text) or (place.topical and place.level < LABEL_LEVEL and not heads_list):
        return 0
    if is_group(text):
        return LABEL_LEVEL if (block.bold or heads_list or text.endswith(":")) and any(map(str.isalpha, text)) else 0
    marked = block.bold or (heads_list and text.endswith(":") and len(text.split()) <= 2)
    return LABEL_LEVEL if marked and (not place.topical or place.level == LABEL_LEVEL) else 0


def _enter(parent: Place, block: Block, level: int, release: Release | None) -> Place:
    text = block.text.rstrip(":")
    headings = (*parent.headings, text)
    kind = heading_kind(text)
    if release:
        inherited = parent.kind if parent.kind == "breaking" and not parent.headed else None
        # "1.2.0 (2020-01-01) - BREAKING" warns of one change among the others.
        declared = kind == "breaking" and text.lower().startswith("breaking")
        return Place(level, block.first, headings, release, True, True, kind if declared else inherited)
    place = replace(parent, level=level, line=block.first, headings=headings, topical=False, opens=False)
    if is_unread(text):
        return replace(place, unread=True)
    if place.release and re.match(r"(?i)(?:upgrad|migrat|port)ing (?:from|to) .{0,30}\d", text):
        place = replace(place, release=replace(place.release, guide=True), kind=None)
    # What a document calls breaking stays so, however it sorts those changes further.
    if kind and (parent.kind != "breaking" or kind in ("deprecated", "removed") or text.lower().startswith("non")):
        place = replace(place, kind=kind, kind_heading=text)
    if place.release and (is_group(text) or (kind and re.search(r"(?i)changes$|(?:changes|ed|new) in ", text))):
        return place
    return replace(place, topics=(*parent.topics, text), topical=True)
