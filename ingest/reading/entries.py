"""A section divided into entries: one for each change, or one for the section's prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from ingest.passage import Kind, Role
from ingest.reading.blocks import Block
from ingest.reading.inline import meaning, opening
from ingest.reading.kinds import classify, heading_kind, is_group, own_kind
from ingest.reading.outline import Place, Section
from ingest.reading.releases import DATE

# Under a topic, bullets this long on average are statements of their own; shorter ones complete the sentence above.
STATEMENT_CHARS = 80
LEAD_CHARS = 140
POINTER_CHARS = 120
POINTER = re.compile(
    r"\W*(?:please )?(?:see|also see|refer to|read|view|full (?:change ?log|diff|commit)|compare|tracking issue|github release"
    r"|all changes|diff|commits|download|for (?:more|details|older|earlier|previous))\b",
    re.IGNORECASE,
)
DATELINE = re.compile(r"\W*(?:(?:released?|published|date|on|unreleased|not yet|tbd|at)\W*)*", re.IGNORECASE)
NOTHING = re.compile(r"(?:none|n/a|nothing(?: yet)?|no (?:\w+ ){0,2}changes)", re.IGNORECASE)
ROUTINE = re.compile(
    r"(?:how to )?(?:install|introduction|overview|getting (?:started|help)|prerequisites|feedback|see also|next steps"
    r"|further reading|resources|need help|table of|codemods?|automat|gradual|before you|quick ?start|conclusion)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Entry:
    line: int
    blocks: list[tuple[Role, Block]]
    context: tuple[str, ...]
    """What has to be shown with it for it to stand alone."""
    title: str = ""
    kind: Kind = "other"
    breaks: bool = False
    reverted: bool = False


def is_pointer(block: Block) -> bool:
    """Whether a block only sends the reader elsewhere."""
    if block.signpost:
        return all(is_pointer(child) for child in block.children)
    return (
        block.type == "paragraph"
        and block.linked
        and POINTER.match(block.text) is not None
        and len(meaning(block.text)) < POINTER_CHARS
    )


def entries(section: Section) -> Iterator[Entry]:
    place = section.place
    blocks = [] if place.unread else _worth_reading(section)
    is_one_change = any(block.type == "heading" for _, block in blocks)
    if not place.release or is_one_change:
        yield from _prose(section, blocks)
        return
    prose: list[tuple[Role, Block]] = []
    changes: list[Entry] = []
    for is_list, run in groupby(blocks, key=lambda pair: pair[1].type == "bullet"):
        pairs = list(run)
        length = sum(len(block.text) for _, bullet in pairs for block in bullet.walk())
        is_area = not prose or (
            place.kind not in (None, "breaking") and place.in_release and not prose[-1][1].text.endswith(":")
        )
        if not is_list or (place.topical and not is_area and length < STATEMENT_CHARS * len(pairs)):
            prose += pairs
            continue
        leads: tuple[str, ...] = ()
        above = place
        if prose and (intro := prose[-1][1]).type == "paragraph" and intro.text.endswith(":"):
            lead = intro.text.rsplit(". ", 1)[-1]
            leads = (lead,) if len(lead) <= LEAD_CHARS else ()
            above = _under(place, lead)
            if leads == (intro.text,):
                prose.pop()
        for _, bullet in pairs:
            changes += _bullet(bullet, above, leads)
    if place.topical:
        changes += _prose(section, prose, introduces=bool(changes))
    else:
        changes += _paragraphs(place, prose, introduces=bool(changes) or section.has_subsections)
    yield from sorted(changes, key=lambda entry: entry.line)


def _worth_reading(section: Section) -> list[tuple[Role, Block]]:
    def is_empty(block: Block) -> bool:
        if block.type == "code" or block.children or len(block.text) > LEAD_CHARS:
            return False
        words = DATE.sub("", block.text) if block.type == "paragraph" else block.text
        return bool(DATELINE.fullmatch(words) or NOTHING.fullmatch(words.strip(".")))

    kept = [pair for pair in section.blocks if not is_pointer(pair[1]) and not is_empty(pair[1])]
    # The header of a table goes with its rows.
    return [
        (role, block)
        for position, (role, block) in enumerate(kept)
        if not (block.type == "row" and block.bold)
        or any(row.type == "row" and not row.bold for _, row in kept[position + 1 : position + 2])
    ]


def _under(place: Place, lead: str) -> Place:
    """The place of the bullets that `lead` introduces."""
    kind = heading_kind(lead) or own_kind(lead)
    telling = kind in ("breaking", "removed", "deprecated", "security") or (kind and is_group(lead))
    return replace(place, kind=kind) if telling and place.kind != "breaking" else place


def _bullet(bullet: Block, place: Place, leads: tuple[str, ...]) -> Iterator[Entry]:
    """One entry, or one for each child when the bullet is only their label, as in "remove:"."""
    label = meaning(bullet.text)
    if bullet.children and all(child.type == "bullet" for child in bullet.children):
        words = len(label.split())
        sorts = is_group(label) or (words <= 3 and (bullet.bold or bullet.text.endswith(":")))
        if sorts or (
            words <= 6 and len(bullet.children) > 1 and own_kind(label) in ("removed", "deprecated", "breaking")
        ):
            for child in bullet.children:
                yield from _bullet(child, _under(place, label), (*leads, f"{label}:") if label else leads)
            return
    said = " ".join(
        block.text for block in bullet.walk() if block.type != "code" and (block is bullet or block.type != "bullet")
    )
    if meaning(said) or bullet.children:
        entry = Entry(bullet.first, [("body", bullet)], (*_context(place, said), *leads))
        yield _classified(entry, said, place)


def _paragraphs(place: Place, blocks: list[tuple[Role, Block]], *, introduces: bool) -> Iterator[Entry]:
    """Prose directly under a release or a kind: each paragraph is an entry, with the code that follows it."""
    groups: list[list[tuple[Role, Block]]] = []
    for role, block in blocks:
        if not groups or (block.type == "paragraph" and not groups[-1][-1][1].text.endswith(":")):
            groups.append([])
        groups[-1].append((role, block))
    for group in groups:
        opener = group[0][1]
        entry = _classified(Entry(opener.first, group, _context(place, opener.text)), opener.text, place)
        preamble = introduces or not place.kind_heading
        if preamble and own_kind(opener.text) not in ("breaking", "removed", "deprecated", "security", "fixed"):
            worded = classify(opener.text, None, guide=False)[1]
            entry = replace(entry, kind="changed" if worded else "other", breaks=worded and not entry.reverted)
        yield entry


def _prose(section: Section, blocks: list[tuple[Role, Block]], *, introduces: bool = False) -> Iterator[Entry]:
    place = section.place
    title = place.topics[-1] if place.topical else ""
    if (
        not blocks
        and title
        and place.release
        and not (introduces or section.has_subsections or place.unread or section.blocks)
    ):
        # A heading with nothing under it is the whole note.
        yield _classified(
            Entry(place.line, [("body", Block("paragraph", title, place.line, place.line))], ()), title, place
        )
    if not blocks:
        return
    entry = Entry(place.line, blocks, _context(place, title), title)
    if not place.release:
        yield entry
    elif ROUTINE.match(title) or (
        not own_kind(title) and (introduces or section.has_subsections) and len(title.split()) < 4
    ):
        yield entry
    else:
        yield _classified(entry, title, place)


def _context(place: Place, said: str) -> tuple[str, ...]:
    topics = place.topics[-2:]
    # "`proxies` argument" means little without "Removed" above it; "Fix the proxy" needs no "Bug fixes".
    if (
        place.kind in ("removed", "deprecated")
        and place.kind_heading not in ("", *topics)
        and own_kind(said) != place.kind
    ):
        topics = (place.kind_heading, *topics)
    return (" > ".join(opening(topic, LEAD_CHARS) for topic in topics),) if topics else ()


def _classified(entry: Entry, said: str, place: Place) -> Entry:
    if said.startswith("~~") or any(heading.startswith("~~") for heading in place.headings):
        return replace(entry, reverted=True)
    kind, breaks = classify(said, place.kind, guide=bool(place.release and place.release.guide))
    return replace(entry, kind=kind, breaks=breaks)
