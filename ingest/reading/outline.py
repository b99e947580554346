"""Blocks gathered into sections, each knowing its release and what its headings say about it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

from ingest.passage import Kind, Role
from ingest.reading.blocks import Block
from ingest.reading.inline import meaning
from ingest.reading.kinds import heading_kind, is_group, is_unread, role_of
from ingest.reading.releases import Release, is_release_line

LABEL_LEVEL = 7
"""A paragraph that serves as a heading ranks below every real one."""
LABEL_CHARS = 60


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a document a section lies."""

    level: int = 0
    line: int = 1
    headings: tuple[str, ...] = ()
    release: Release | None = None
    in_release: bool = False
    """Whether a heading, rather than the file as a whole, gave the release."""
    opens: bool = False
    """Whether that heading is the nearest one."""
    kind: Kind | None = None
    kind_heading: str = ""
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


def sections(
    blocks: Iterable[Block], root: Place, find_release: Callable[[str, bool], Release | None]
) -> Iterator[Section]:
    stack, section = [root], Section(root)
    role: Role = "body"
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        level = block.level if block.type == "heading" else _label_level(block, following, section.place)
        if not level or not block.text:
            section.blocks.append((role, block))
            continue
        if section.place.topical and level > section.place.level and (part := role_of(block.text)):
            role = part
            section.blocks.append((role, replace(block, type="heading")))
            continue
        release = _release(block.text, level, stack, find_release)
        if release and level == LABEL_LEVEL:
            level -= 1
        section.has_subsections = level > section.place.level
        yield section
        while stack[-1].level >= level and not (not release and _outlasts(stack[-1], block.text)):
            stack.pop()
        stack.append(_enter(stack[-1], block, level, release))
        section, role = Section(stack[-1]), "body"
    yield section


def _release(text: str, level: int, stack: list[Place], find: Callable[[str, bool], Release | None]) -> Release | None:
    parent = next(place for place in reversed(stack) if place.level < level)
    return find(text, parent.in_release)


def _outlasts(place: Place, heading: str) -> bool:
    """Whether a release goes on past a heading of its own rank or higher, as when "## Fixes" follows "## 1.2"."""
    return place.opens and (is_group(heading) or is_unread(heading))


def _label_level(block: Block, following: Block | None, place: Place) -> int:
    if block.type != "paragraph" or len(block.text) > LABEL_CHARS or following is None:
        return 0
    text = block.text
    if block.bold and is_release_line(text, after_gap=True):
        return LABEL_LEVEL
    if role_of(text) and place.topical:
        return LABEL_LEVEL if block.bold or "behavio" in text else 0
    if not place.release or text.endswith("."):
        return 0
    if is_group(text) and re.search(r"[^\W\d]", text) and (block.bold or following.type == "bullet"):
        return LABEL_LEVEL
    is_label = block.bold and following.type == "bullet" and (not place.topical or place.level == LABEL_LEVEL)
    return LABEL_LEVEL if is_label or (is_unread(text) and following.type == "bullet") else 0


def _enter(parent: Place, block: Block, level: int, release: Release | None) -> Place:
    text = block.text.rstrip(":")
    place = replace(
        parent, level=level, line=block.first, headings=(*parent.headings, text), topical=False, opens=False
    )
    if release:
        kind: Kind | None = heading_kind(text) if heading_kind(text) in ("breaking", "added") else None
        return replace(
            place, release=release, in_release=True, opens=True, kind=kind, kind_heading="", topics=(), unread=False
        )
    if is_unread(text):
        return replace(place, unread=True)
    # What a document calls breaking stays so, however it sorts those changes further.
    if (kind := heading_kind(text)) and (
        parent.kind != "breaking" or kind in ("deprecated", "removed") or "non" in text.lower()
    ):
        place = replace(place, kind=kind, kind_heading=text)
    if place.release and (is_group(text) or (kind and re.search(r"(?i)changes$| in ", text))):
        return place
    return replace(place, topics=(*parent.topics, text), topical=bool(meaning(text)))
