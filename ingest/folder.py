"""Finds the files of a folder that may be read."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.errors import DeskError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILE_BYTES = 50 * 2**20
MAX_DEPTH = 64
IGNORE_FILES = (".gitignore", ".deskignore")
DEPENDENCY_FOLDERS = {"node_modules", "__pycache__", "site-packages"}
CONFIG_FILE = "desk.toml"


@dataclass(frozen=True, slots=True)
class Skipped:
    source: str
    """A file, or a whole folder if it ends in `/`."""
    reason: str


@dataclass(frozen=True, slots=True)
class File:
    source: str
    path: Path
    size: int

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise DeskError(f"larger than {MAX_FILE_BYTES >> 20} MB; split it into several files")
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise DeskError(f"cannot be read: {error.strerror}") from error


def walk(root: Path) -> Iterator[File | Skipped]:
    """The files under a resolved `root`, in name order. Hidden and ignored ones are passed over."""
    yield from _walk(root, root, "", [])


def _walk(
    root: Path, folder: Path, prefix: str, ignores: "list[tuple[str, GitIgnoreSpec]]"
) -> Iterator[File | Skipped]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        ignores = ignores + [(prefix, _ignore_rules(Path(entry))) for entry in entries if entry.name in IGNORE_FILES]
    except (OSError, ValueError) as error:
        yield Skipped(prefix, f"the folder or its ignore file cannot be read: {error}")
        return
    for entry in entries:
        name = entry.name.encode(errors="replace").decode()
        source = prefix + name
        is_folder = entry.is_dir(follow_symlinks=False)
        if name.startswith(".") or name in DEPENDENCY_FOLDERS or source == CONFIG_FILE:
            continue
        if _is_ignored(source + "/" * is_folder, ignores):
            continue
        path = Path(entry)
        if name != entry.name:
            yield Skipped(source, "its name is not valid Unicode; rename it")
        elif entry.is_symlink():
            # What a link within the folder points at is read, or not, under its own name.
            if not Path(os.path.realpath(path)).is_relative_to(root):
                yield Skipped(source, "a link that leaves the folder; ingest its target as a folder of its own")
        elif is_folder and prefix.count("/") >= MAX_DEPTH:
            yield Skipped(source + "/", f"more than {MAX_DEPTH} folders deep")
        elif is_folder:
            yield from _walk(root, path, source + "/", ignores)
        elif not entry.is_file():
            yield Skipped(source, "not a regular file")
        else:
            try:
                yield File(source, path, entry.stat().st_size)
            except OSError as error:
                yield Skipped(source, f"cannot be read: {error.strerror}")


def _ignore_rules(file: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(file.read_text(encoding="utf-8-sig", errors="replace").splitlines())


def _is_ignored(source: str, ignores: "list[tuple[str, GitIgnoreSpec]]") -> bool:
    """As in Git, the nearest ignore file that mentions a path decides."""
    for prefix, rules in reversed(ignores):
        verdict = rules.check_file(source.removeprefix(prefix)).include
        if verdict is not None:
            return verdict
    return False
