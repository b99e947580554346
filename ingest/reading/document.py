"""The steps from a file's bytes to its passages."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice
from pathlib import PurePosixPath

from ingest.passage import Document, Passage
from ingest.reading import names
from ingest.reading.blocks import Block, read_blocks
from ingest.reading.config import FolderConfig, PackageConfig, link
from ingest.reading.entries import entries, is_pointer
from ingest.reading.formats import front_matter, markdown_lines, text_of
from ingest.reading.inline import letters
from ingest.reading.kinds import heading_kind
from ingest.reading.outline import Place, sections
from ingest.reading.parts import parts
from ingest.reading.releases import FOUND, GUIDE, NOTES, Release, more_exact, path_version, release_of
from ingest.versions import release_numbers

OPENING_BLOCKS = 200
"""How far a file is read to learn what it is about."""


def read(source: str, data: bytes, folder: FolderConfig, fits: Callable[[str], bool]) -> Document:
    text = text_of(source, data)
    front, text = front_matter(text)
    stream = read_blocks(markdown_lines(source, text))
    start = list(islice(stream, OPENING_BLOCKS))
    heading = next((block for block in start[:3] if block.type == "heading"), None)
    title = front.get("title") or (heading.text if heading else "")
    titles = [*dict.fromkeys([title, heading.text if heading else "", front.get("description", "")])]

    derived = names.package_of(source, title, front, folder, versioned=True)
    setting = names.configured(source, derived, folder)
    package = setting.name if setting else derived
    aliases = (*(setting.aliases if setting else ()), *names.aliases_of(package or "", source, titles, text))
    known = {
        letters(name)
        for name in (package, derived, *aliases, names.title_name(title) if NOTES.search(title) else "")
        if name
    }

    def is_package(name: str) -> bool:
        return any(names.same_name(name, other) or names.same_name(other, name) for other in known)

    notes = bool(NOTES.search(source) or NOTES.search(title) or path_version(source)) or _lists_releases(
        start, is_package
    )

    def find_release(text: str, nested: bool) -> Release | None:
        return release_of(text, is_package, notes=notes, nested=nested)

    root = _root(
        source, titles, front, setting, find_release, has_heading=heading is not None and heading.text == title
    )
    if heading and heading.text in titles and _is_title(heading, start, root, find_release):
        start.remove(heading)
        root = replace(root, headings=(heading.text,), line=heading.first)
        if not notes:
            root = replace(root, topics=(heading.text,), topical=True)

    passages: list[Passage] = []
    versions: dict[str, None] = {}
    base_url = (setting and setting.base_url) or folder.base_url
    for section in sections(chain(start, stream), root, find_release):
        place = section.place
        found = list(entries(section))
        covered = place.release.versions if place.release else ()
        # A release that only links to notes kept elsewhere is not covered by this file.
        if found or not any(is_pointer(block) for _, block in section.blocks):
            versions |= dict.fromkeys(covered)
        for entry in found:
            passages += (
                Passage(
                    source,
                    part.lines,
                    part.context + part.body,
                    part.gist,
                    place.headings,
                    package,
                    version,
                    entry.kind,
                    entry.line,
                    part.role,
                    link(base_url, source, "".join(place.headings[-1:]), version, part.lines) if base_url else None,
                    part.context,
                    entry.title,
                    entry.breaks,
                    entry.reverted,
                )
                for part in parts(entry, fits)
                for version in covered or (None,)
            )
    if not versions and not setting and not names.package_of(source, title, front, folder, versioned=False):
        return Document(tuple(replace(passage, package=None) for passage in passages))
    return Document(tuple(passages), package, tuple(dict.fromkeys(aliases)), tuple(versions))


def _lists_releases(blocks: list[Block], is_package: Callable[[str], bool]) -> bool:
    """Whether a file with an unremarkable name is a changelog: it sorts its versions' changes by kind."""
    headings = [block.text for block in blocks if block.type == "heading"]
    return any(release_of(text, is_package, notes=False, nested=False) for text in headings)


def _is_title(heading: Block, start: list[Block], root: Place, find: Callable[[str, bool], Release | None]) -> bool:
    """Whether the first heading is that of the whole file, rather than of its first release."""
    release = find(heading.text, False)
    if not release:
        return heading.level == 1 and (
            not heading_kind(heading.text) or not root.release or heading_kind(heading.text) == root.kind
        )
    mine = release_numbers(release.versions[0])
    peers = (
        block for block in start if block.type == "heading" and block is not heading and block.level <= heading.level
    )
    return (
        bool(root.release and mine)
        and release_numbers(root.release.versions[0])[: len(mine)] == mine
        and not any(find(block.text, False) for block in peers)
        if root.release
        else False
    )


def _root(
    source: str,
    titles: list[str],
    front: dict[str, str],
    setting: PackageConfig | None,
    find_release: Callable[[str, bool], Release | None],
    *,
    has_heading: bool,
) -> Place:
    """What holds for the whole file: its release, and whether all of it is about what breaks."""
    titled = next((release for title in titles if (release := find_release(title, False))), None)
    stated = FOUND.search(front.get("version") or front.get("tag") or front.get("release") or "")
    in_title = (
        titled.versions[0]
        if titled and (titled.guide or not has_heading or not names.CHANGELOG.search(source))
        else None
    )
    in_path = path_version(source)
    version = (setting and setting.version) or (stated and stated[2])
    if not version and in_title and in_path and release_numbers(in_title)[:1] != release_numbers(in_path)[:1]:
        version = in_title
    version = version or more_exact(in_path, in_title)
    about = [
        titles[0],
        *(part.replace("-", " ").replace("_", " ") for part in PurePosixPath(source).with_suffix("").parts[::-1][:2]),
    ]
    kind = next(
        (
            kind
            for name in about
            if (kind := heading_kind(name)) in ("breaking", "removed", "deprecated", "added") and not GUIDE.search(name)
        ),
        None,
    )
    guide = bool(titled and titled.guide) or any(GUIDE.search(name) for name in about)
    if not version:
        return Place(kind=kind if kind != "added" else None)
    return Place(release=Release((version,), guide), in_release=bool(titled and titled.guide), kind=kind)
