"""The optional desk.toml in a folder of documents."""

import re
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from ingest.errors import DeskError

CONFIG_FILE = "desk.toml"
PLACEHOLDER = re.compile(r"\{(\w*)\}")
PLACEHOLDERS = ("path", "stem", "anchor", "version", "first", "last")


@dataclass(frozen=True)
class PackageConfig:
    name: str
    paths: tuple[str, ...] = ()
    """Files, folders or patterns that hold its documents. With none, those that are read as this package anyway."""
    aliases: tuple[str, ...] = ()
    version: str | None = None
    base_url: str | None = None

    def claims(self, source: str) -> bool:
        patterns = (path.removeprefix("./").strip("/") for path in self.paths)
        return any(fnmatchcase(source, pattern) or fnmatchcase(source, f"{pattern}/*") for pattern in patterns)


@dataclass(frozen=True)
class FolderConfig:
    name: str
    """The folder's own name, which names the package when nothing else does."""
    package: str | None = None
    aliases: tuple[str, ...] = ()
    base_url: str | None = None
    packages: tuple[PackageConfig, ...] = ()


def load_config(root: Path) -> FolderConfig:
    path, name = root / CONFIG_FILE, root.resolve().name
    if not path.is_file():
        return FolderConfig(name)
    from ingest.reading.formats import decode

    try:
        table = tomllib.loads(decode(path.read_bytes()))
        packages = table.pop("packages", {})
        if not isinstance(packages, dict) or not all(isinstance(entry, dict) for entry in packages.values()):
            raise DeskError("give each package a table of its own, as in [packages.NAME]")
        if "aliases" in table and "package" not in table:
            raise DeskError("aliases needs a package beside it, or belongs under [packages.NAME]")
        return FolderConfig(
            name,
            **_checked(table, "package", "aliases", "base_url"),
            packages=tuple(
                PackageConfig(package, **_checked(entry, "paths", "aliases", "version", "base_url"))
                for package, entry in packages.items()
            ),
        )
    except (OSError, tomllib.TOMLDecodeError, RecursionError, DeskError) as error:
        raise DeskError(f"{path} cannot be used: {str(error).rstrip('.')}. Correct it and ingest again.") from error


def _checked(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key, value in table.items():
        if key not in keys:
            raise DeskError(f"{key!r} is not a setting here; these are: {', '.join(keys)}")
        many = key in ("paths", "aliases")
        values = value if many else [value]
        if not isinstance(values, list) or not all(isinstance(item, str) and item.strip() for item in values):
            raise DeskError(f"{key} must be {'a list of quoted names' if many else 'text in quotes'}")
    if url := table.get("base_url"):
        if not url.lower().startswith(("https://", "http://")):
            raise DeskError("base_url must start with https:// or http://")
        if unknown := set(PLACEHOLDER.findall(url)) - set(PLACEHOLDERS):
            raise DeskError(f"base_url cannot fill in {{{min(unknown)}}}; it knows {', '.join(PLACEHOLDERS)}")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def link(base_url: str, path: str, heading: str, version: str | None, lines: tuple[int, int]) -> str:
    """Where a passage can be read. A `base_url` with no placeholders is followed by the path and the anchor."""
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    if not PLACEHOLDER.search(base_url):
        base_url = base_url.rstrip("/") + "/{path}#{anchor}"
    stem = path.removesuffix(PurePosixPath(path).suffix)
    values = dict(zip(PLACEHOLDERS, (path, stem, anchor, version or "", *map(str, lines)), strict=True))
    return PLACEHOLDER.sub(lambda match: quote(values[match[1]]), base_url).removesuffix("#")
