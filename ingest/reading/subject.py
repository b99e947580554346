"""What a file as a whole is about: its package, and its release if it has just one."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from ingest.reading import names
from ingest.reading.blocks import Block
from ingest.reading.config import FolderConfig
from ingest.reading.kinds import heading_kind, is_group
from ingest.reading.outline import Place
from ingest.reading.releases import FOUND, GUIDE, NOTES, Release, ReleaseFinder, more_exact
from ingest.versions import UNRELEASED, release_numbers


@dataclass(frozen=True)
class Subject:
    package: str
    aliases: tuple[str, ...]
    named: bool
    """Whether a folder, front matter or desk.toml names the package. If not, it holds only for a file with versions."""
    base_url: str | None
    finder: ReleaseFinder
    root: Place
    title: Block | None
    """The heading of the whole file, which `root` stands for."""


def subject_of(source: str, text: str, front: dict[str, str], start: list[Block], folder: FolderConfig) -> Subject:
    """`start` is the file's opening blocks."""
    headings = [block for block in start if block.type == "heading" and block.text]
    first = headings[0] if headings and any(block is headings[0] for block in start[:3]) else None
    titles = [title for title in (front.get("title"), first and first.text, front.get("description")) if title]
    title = titles[0] if titles else ""

    named = names.slug(front.get("package") or front.get("project") or names.folder_name(source, title))
    derived = named or names.slug(names.file_name(source, title, folder.name))
    setting = names.configured(source, derived, folder)
    package = setting.name if setting else derived
    aliases = (*(setting.aliases if setting else ()), *names.aliases_of(package, source, titles, text))
    spellings = {package, derived, *aliases}
    if names.CHANGELOG.search(title) and not GUIDE.search(title):
        spellings.add(names.title_name(title))

    finder = _finder(source, title, headings, spellings)
    stated = FOUND.search(front.get("version") or front.get("tag") or front.get("release") or "")
    version = (setting.version if setting else None) or (stated[2] if stated else None)
    # A first heading with other releases beside it is the first release, not the title.
    peers = (block for block in headings[1:] if first and block.level <= first.level)
    if first and finder.in_heading(first.text) and any(finder.in_heading(block.text) for block in peers):
        titles, first = [title for title in titles if title != first.text], None
    root = _root(source, titles, version, finder)
    if first and _is_title(first, title, root, finder):
        root = replace(root, headings=(first.text,), line=first.first)
        root = root if finder.notes else replace(root, topics=(first.text,), topical=True)
    else:
        first = None
    base_url = (setting.base_url if setting else None) or folder.base_url
    return Subject(package, tuple(dict.fromkeys(aliases)), bool(named or setting), base_url, finder, root, first)


def _finder(source: str, title: str, headings: list[Block], spellings: set[str]) -> ReleaseFinder:
    def is_package(name: str) -> bool:
        return any(names.same_name(name, other) or names.same_name(other, name) for other in spellings)

    strict = ReleaseFinder(is_package, notes=False)
    notes = bool(
        NOTES.search(source) or NOTES.search(title) or any(strict.in_heading(block.text) for block in headings)
    )
    numbered = any(FOUND.search(block.text) and "." in block.text for block in headings)
    return ReleaseFinder(is_package, notes, by_date=bool(names.CHANGELOG.search(f"{source} {title}")) and not numbered)


def _is_title(heading: Block, title: str, root: Place, finder: ReleaseFinder) -> bool:
    if release := finder.in_heading(heading.text):
        return (
            root.release is not None
            and release_numbers(release.versions[0])[:1] == release_numbers(root.release.versions[0])[:1]
        )
    sorts_changes = is_group(heading.text) and heading_kind(heading.text) not in (None, root.kind)
    return (heading.level == 1 or heading.text == title) and not sorts_changes


def _root(source: str, titles: list[str], version: str | None, finder: ReleaseFinder) -> Place:
    titled = next((release for title in titles if (release := finder.in_heading(title))), None)
    in_title = titled.versions[0] if titled and titled.versions != (UNRELEASED,) else None
    # Only a changelog's heading can be its one release so far; its name never says which release that is.
    if names.CHANGELOG.fullmatch(PurePosixPath(source).stem):
        in_title = None
    in_path = finder.in_path(source)
    # upgrading/v6.md, titled "Upgrading from v6", is about 7.
    disagree = in_title and in_path and release_numbers(in_title)[:1] != release_numbers(in_path)[:1]
    version = version or (in_title if disagree else more_exact(in_path, in_title))
    if not version:
        return Place()
    path = PurePosixPath(source)
    about = [*titles[:1], *(re.sub(r"[-_]", " ", name) for name in (path.stem, path.parent.name))]
    guide = bool(titled and titled.guide) or any(GUIDE.search(name) for name in about)
    kind = next(filter(None, (heading_kind(name) for name in about if not GUIDE.search(name))), None)
    return Place(
        release=Release((version,), guide),
        kind=kind if kind in ("breaking", "removed", "deprecated", "added") else None,
    )
