"""A section divided into entries: one for each change, or one for the section's prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from ingest.passage import Kind, Role
from ingest.reading.blocks import Block
from ingest.reading.inline import meaning, opening
from ingest.reading.kinds import (
    changes_behaviour,
    classify,
    heading_kind,
    is_alarming,
    is_group,
    names_change,
    own_kind,
)
from ingest.reading.outline import Place, Section
from ingest.reading.releases import DATE, is_numbered
from ingest.versions import is_major

# Under a topic, bullets this long on average are statements of their own; shorter ones complete the sentence above.
STATEMENT_CHARS = 80
LEAD_CHARS = 140
POINTER_CHARS = 120
POINTER = re.compile(
    r"\W*(?:please )?(?:see|also see|refer to|read|view|full (?:change ?log|diff|commit)|compare|tracking issue"
    r"|github release"
    r"|related issues?|change ?log|release notes|all changes|diff|commits|download|for (?:more|details|older|earlier"
    r"|previous))\b",
    re.IGNORECASE,
)
DATELINE = re.compile(r"\W*(?:(?:released?|published|date|on|unreleased|not yet|tbd|at)\W*)*", re.IGNORECASE)
CONTINUATION = re.compile(
    r"[a-z(]|(?:This|These|It|Instead|To|If|For example|Before|After|Note)\b(?! (?:release|version))"
)
ABOUT_THE_PAGE = re.compile(r"(?:In )?[Tt]his (?:page|guide|document|article|section)")
LISTS_CHANGES = re.compile(r"chang|remov|deprecat|renam|improve|fix|feature", re.IGNORECASE)
NOTHING = re.compile(r"(?:none|n/a|nothing(?: yet)?|no (?:\w+ ){0,2}changes)", re.IGNORECASE)
ROUTINE = re.compile(
    r"(?:how to )?(?:install(?:ation|ing)?(?: \w+)?$|introduction|overview|getting (?:started|help)|prerequisites"
    r"|feedback|see also|next steps|further reading|resources|need help|table of|codemods?"
    r"|automated (?:migrat|upgrad)|gradual|before you|quick ?start|conclusion|upgrade$)",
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
    has_parts = any(role != "body" for role, _ in blocks)
    is_change = place.topical and names_change(place.topics[-1]) and not _lists_for_name(place, blocks)
    if not place.release or has_parts or is_change or _is_routine(place):
        yield from _prose(section, blocks)
        return
    prose: list[tuple[Role, Block]] = []
    changes: list[Entry] = []
    for is_list, run in groupby(_with_examples(blocks), key=lambda pair: pair[1].type == "bullet"):
        pairs = list(run)
        bullets = [block for _, block in pairs]
        intro = prose[-1][1] if prose and prose[-1][1].type == "paragraph" and prose[-1][1].text.endswith(":") else None
        if not is_list or _completes_prose(bullets, intro, place, after_prose=bool(prose)):
            prose += pairs
            continue
        lead = re.split(r"(?<=\w\w)\. (?=[A-Z])", intro.text)[-1] if intro else ""
        above = _under(place, meaning(lead))
        gives_sense = above is not place and above.kind in ("removed", "deprecated")
        shown = len(lead) <= LEAD_CHARS and (gives_sense or _length(bullets) < STATEMENT_CHARS)
        if intro and shown and lead == intro.text:
            prose.pop()
        for bullet in bullets:
            changes += _bullet(bullet, above, (lead,) if lead and shown else ())
    if place.topical:
        changes += _prose(section, prose, introduces=bool(changes))
    else:
        changes += _paragraphs(place, prose, introduces=bool(changes) or section.has_subsections)
    yield from sorted(changes, key=lambda entry: entry.line)


def _is_routine(place: Place) -> bool:
    """Whether a section tells how to install or where to get help, and so lists no change."""
    return any(map(ROUTINE.match, place.topics))


def _lists_for_name(place: Place, blocks: list[tuple[Role, Block]]) -> bool:
    """Whether a heading only names a module, and a list of its changes follows at once."""
    return bool(blocks and re.fullmatch("`[^`]+`", place.topics[-1])) and all(
        block.type == "bullet" for _, block in blocks
    )


def _with_examples(blocks: list[tuple[Role, Block]]) -> list[tuple[Role, Block]]:
    """Code or a tracker number that directly follows a bullet belongs to it, though its author did not indent it."""
    kept: list[tuple[Role, Block]] = []
    for role, block in blocks:
        if kept and kept[-1][1].type == "bullet" and (block.type == "code" or _is_reference(block)):
            kept[-1][1].children.append(block)
        else:
            kept.append((role, block))
    return kept


def _is_reference(block: Block) -> bool:
    return block.type == "paragraph" and len(block.text) < POINTER_CHARS and not meaning(block.text)


def _length(bullets: list[Block]) -> float:
    return sum(len(block.text) for bullet in bullets for block in bullet.walk()) / len(bullets)


def _completes_prose(bullets: list[Block], intro: Block | None, place: Place, *, after_prose: bool) -> bool:
    """Whether a list is part of what the prose above it says, rather than a list of changes."""
    if intro and all(" " not in bullet.text and not bullet.children for bullet in bullets):
        return True
    # In a changelog, a sentence under a heading is most often a remark before the list.
    remark = place.headed and not intro and not (place.release and place.release.guide)
    explains = intro is not None and not LISTS_CHANGES.search(intro.text[-LEAD_CHARS:])
    return place.topical and after_prose and not remark and (explains or _length(bullets) < STATEMENT_CHARS)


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
    return replace(place, kind=kind, kind_heading=lead) if telling and place.kind != "breaking" else place


def _bullet(bullet: Block, place: Place, leads: tuple[str, ...]) -> Iterator[Entry]:
    """One entry, or one for each child when the bullet is only their label, as in "remove:"."""
    label = meaning(bullet.text)
    if bullet.children and all(child.type == "bullet" for child in bullet.children):
        words = len(label.split())
        sorts = is_group(label) or (words <= 3 and (bullet.bold or bullet.text.endswith(":")))
        sums_up = words <= 6 and len(bullet.children) > 1 and own_kind(label) in ("removed", "deprecated", "breaking")
        if (sorts or sums_up) and not bullet.text.startswith("~~"):
            for child in bullet.children:
                yield from _bullet(child, _under(place, label), (*leads[-1:], f"{label}:") if label else leads)
            return
    more = [child.text for child in bullet.children if child.type == "paragraph"]
    said = " ".join([label, *map(meaning, more)])
    if said or bullet.children:
        context = _context(place, said)
        yield _classified(Entry(bullet.first, [("body", bullet)], (*context, *leads)), said, place)


def _paragraphs(place: Place, blocks: list[tuple[Role, Block]], *, introduces: bool) -> Iterator[Entry]:
    """Prose directly under a release or a kind: each paragraph is an entry, with the code that follows it."""
    groups: list[list[tuple[Role, Block]]] = []
    for role, block in blocks:
        if not groups or (block.type == "paragraph" and not _continues(groups[-1][-1][1], block)):
            groups.append([])
        groups[-1].append((role, block))
    for group in groups:
        said = meaning(group[0][1].text)
        entry = Entry(group[0][1].first, group, _context(place, said))
        if place.kind_heading and not introduces:
            yield _classified(entry, said, place)
        elif ABOUT_THE_PAGE.match(said):
            yield entry
        elif own_kind(said) not in (None, "added") or changes_behaviour(said):
            yield _classified(entry, said, replace(place, kind=None, kind_heading=""))
        else:
            yield entry


def _continues(above: Block, paragraph: Block) -> bool:
    return above.text.endswith(":") or bool(CONTINUATION.match(paragraph.text)) or _is_reference(paragraph)


def _prose(section: Section, blocks: list[tuple[Role, Block]], *, introduces: bool = False) -> Iterator[Entry]:
    place = section.place
    title = place.topics[-1] if place.topical else ""
    introduces |= section.has_subsections
    if not blocks:
        # A heading with nothing under it is the whole note.
        if place.release and len(title.split()) > 2 and not (introduces or place.unread or is_numbered(title)):
            note = Block("paragraph", title, place.line, place.line)
            yield _classified(Entry(place.line, [("body", note)], ()), meaning(title), place)
        return
    said = meaning(title)
    entry = Entry(place.line, blocks, _context(place, said), title)
    opener = opening(meaning(blocks[0][1].text), LEAD_CHARS)
    gone = own_kind(opener) == "removed"
    is_area = introduces and len(title.split()) < 4 and len(blocks) < 4 and not (gone or names_change(title))
    if not place.release or (is_area and place.kind != "added") or _is_routine(place):
        yield entry
    else:
        # A title that is only a name leaves it to the first sentence to say what happened.
        unsorted = place.kind in (None, "changed") and not place.release.guide
        if not own_kind(said) and (unsorted or (gone and not place.kind_heading)):
            said += f". {opener}"
        yield _classified(entry, said, place)


def _context(place: Place, said: str) -> tuple[str, ...]:
    lines = [" > ".join(opening(topic, LEAD_CHARS) for topic in place.topics[-2:])] if place.topics else []
    # "`proxies` argument" means little without "Removed" above it; "Fix the proxy" needs no "Bug fixes".
    heading = place.kind_heading
    if place.kind in ("removed", "deprecated") and heading in place.headings and heading not in place.topics:
        lines[:0] = [] if own_kind(said) in ("removed", "deprecated") else [heading]
    return tuple(lines)


def _classified(entry: Entry, said: str, place: Place) -> Entry:
    if entry.blocks[0][1].text.startswith("~~") or any(heading.startswith("~~") for heading in place.headings):
        return replace(entry, reverted=True)
    assert place.release
    kind = classify(said, place.kind, guide=place.release.guide)
    if kind == "added" and place.kind == "added" and not place.kind_heading:
        # "What's new" in a file's title does not make every change in it an addition.
        own = own_kind(said)
        kind = "fixed" if own == "fixed" else "changed" if not own and entry.title and changes_behaviour(said) else kind
    breaks = kind in ("breaking", "removed") or is_alarming(said)
    if kind in ("changed", "security") and own_kind(said) not in ("added", "other"):
        breaks = breaks or changes_behaviour(said) or (own_kind(said) != "fixed" and _warns(place, said))
    return replace(entry, kind=kind, breaks=breaks)


def _warns(place: Place, said: str) -> bool:
    """Whether the heading or label is a warning in itself: "Behavior changes", or "Changed" in a major release."""
    assert place.release
    if re.search(r"(?i)behaviou?r|api changes|requirements|compatibility|important", place.kind_heading):
        return True
    is_labelled = re.fullmatch(r"(?i)\W*changed?", place.kind_heading) or re.match(r"(?i)\W*changed?[:\]]", said)
    return bool(is_labelled) and is_major(place.release.versions[0])
