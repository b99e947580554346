"""The steps from a file's bytes to its passages: Markdown, blocks, sections, entries, parts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

from ingest.errors import DeskError
from ingest.passage import Document, Passage
from ingest.reading.blocks import read_blocks
from ingest.reading.config import FolderConfig, link
from ingest.reading.entries import Entry, entries, is_pointer
from ingest.reading.formats import front_matter, markdown_lines, text_of
from ingest.reading.outline import Place, sections
from ingest.reading.parts import parts
from ingest.reading.subject import Subject, subject_of

OPENING_BLOCKS = 200
"""How far a file is read to learn what it is about."""


def read(source: str, data: bytes, folder: FolderConfig, fits: Callable[[str], bool]) -> Document:
    front, text = front_matter(source, text_of(source, data))
    blocks = read_blocks(markdown_lines(source, text))
    start = list(islice(blocks, OPENING_BLOCKS))
    if not start and text.lstrip().startswith("<") and "<script" in text:
        raise DeskError("The page has no text until its scripts run. Save it from a browser, or as PDF.")
    subject = subject_of(source, text, front, start, folder)
    body = chain((block for block in start if block is not subject.title), blocks)

    passages: list[Passage] = []
    versions: dict[str, None] = {}
    for section in sections(body, subject.root, subject.finder):
        before = len(passages)
        for entry in entries(section):
            passages += _passages(source, subject, section.place, entry, fits)
        # A release that only links to notes kept elsewhere is not covered by this file.
        elsewhere = section.has_subsections or any(is_pointer(block) for _, block in section.blocks)
        if section.place.release and (len(passages) > before or (section.place.opens and not elsewhere)):
            versions |= dict.fromkeys(section.place.release.versions)
    if not versions and not subject.named:
        return Document(tuple(replace(passage, package=None) for passage in passages))
    return Document(tuple(passages), subject.package, subject.aliases, tuple(versions))


def _passages(
    source: str, subject: Subject, place: Place, entry: Entry, fits: Callable[[str], bool]
) -> Iterator[Passage]:
    heading = place.headings[-1] if place.headings else ""
    found = list(parts(entry, fits, in_release=place.release is not None))
    for part in found:
        for version in place.release.versions if place.release else (None,):
            yield Passage(
                source=source,
                lines=part.lines,
                text=part.context + part.body,
                gist=part.gist,
                headings=place.headings,
                package=subject.package,
                version=version,
                kind=entry.kind,
                entry=entry.line,
                role=part.role,
                url=link(subject.base_url, source, heading, version, part.lines) if subject.base_url else None,
                context=part.context,
                title=entry.title,
                breaks=entry.breaks,
                reverted=entry.reverted,
                whole=len(found) == 1,
            )
