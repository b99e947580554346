"""Which packages changed between two requirements.txt, package-lock.json or .csproj files."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ingest.errors import DeskError, UsageError
from ingest.reading.formats import decode
from ingest.versions import VERSION, version_key

MAX_BYTES = 100_000_000
MAX_INCLUDES = 100
FLOOR = re.compile(rf"[\[(^~>= v]*({VERSION})")
PROPERTY = re.compile(r"\$\(([\w.-]+)\)")

Pins = Iterator[tuple[str, str | None]]
"""Each package with its version, or with None when the file leaves that open."""


@dataclass(frozen=True, slots=True)
class PackageChange:
    """A package that both files have, at different versions."""

    name: str
    old: str | None
    """None when that file does not say which version, as with a bare name or a Git address. Likewise `new`."""
    new: str | None


def changed_packages(old: Path, new: Path) -> list[PackageChange]:
    """By name. Packages that were only added or dropped are no upgrades. A range counts as its lowest version."""
    (old_format, before), (new_format, after) = _read(old), _read(new)
    if before and after and old_format is not new_format:
        raise UsageError(f"{old} and {new} are different kinds of file. Give two versions of the same one.")
    changes = []
    for key in sorted(before.keys() & after.keys()):
        (_, was), (name, now) = before[key], after[key]
        if (was and version_key(was)) != (now and version_key(now)):
            changes.append(PackageChange(name, was, now))
    return changes


def _read(path: Path) -> tuple[Callable[[Path, str], Pins], dict[str, tuple[str, str | None]]]:
    text = _text(path)
    # By content, since the old file is often `git show` output under some other name.
    reader = {"{": _npm, "<": _nuget}.get(text.lstrip()[:1], _pip)
    pins: dict[str, tuple[str, str | None]] = {}
    for name, version in reader(path, text):
        key = name.lower()
        # Listed once for each platform or framework, a package counts at its newest, whatever their order.
        if key not in pins or version_key(version or "") > version_key(pins[key][1] or ""):
            pins[key] = name, version
    if pins and not any(version for _, version in pins.values()):
        raise DeskError(f"{path} gives no versions. Compare `pip freeze` output, or Directory.Packages.props.")
    return reader, pins


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise DeskError(f"It is larger than {MAX_BYTES // 1_000_000} MB, which no list of packages is.")
        return decode(data)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except DeskError as error:
        raise DeskError(f"{path} cannot be read. {error}") from error


def _floor(versions: str) -> str | None:
    match = FLOOR.match(versions)
    return match[1].replace("*", "x") if match else None


def _pip(path: Path, text: str) -> Pins:
    seen, waiting = {path.resolve()}, [(path, text)]
    while waiting:
        path, text = waiting.pop()
        for line in "\n".join(line.rstrip() for line in text.splitlines()).replace("\\\n", " ").split("\n"):
            line = re.split(r"(?:^|\s)#|\s--hash\b", line, maxsplit=1)[0].strip()
            if include := re.match(r"(?:-[rc]|--requirement|--constraint)[ =]*+(?!\w+://)(.+)", line):
                if (other := (path.parent / include[1]).resolve()) not in seen:
                    if len(seen) > MAX_INCLUDES:
                        raise DeskError(f"{path} includes over {MAX_INCLUDES} files. Compare `pip freeze` output.")
                    seen.add(other)
                    waiting.append((other, _text(other)))
            elif line and not re.match(r"[-./]|[\w+]+:[/\\]|\S+\.(?:whl|zip|tar\.gz)$", line):
                yield _requirement(path, line)


def _requirement(path: Path, line: str) -> tuple[str, str | None]:
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError) as error:
        raise DeskError(
            f"{path} has a line that is not a requirement: {line[:80]!r}. "
            "Give a requirements.txt, a package-lock.json or a .csproj file."
        ) from error
    floors = (_floor(bound.version) for bound in requirement.specifier if bound.operator not in ("<", "<=", "!="))
    return canonicalize_name(requirement.name), max(filter(None, floors), key=version_key, default=None)


def _npm(path: Path, text: str) -> Pins:
    try:
        lock = json.loads(text)
        if "lockfileVersion" not in lock:
            raise ValueError("it has no lockfileVersion")
        if "packages" in lock:
            # Copies nested under another package are that package's business.
            installed = [
                (entry.get("name") or place.partition("node_modules/")[2], entry)
                for place, entry in lock["packages"].items()
                if place.count("node_modules/") == 1 and not entry.get("link")
            ]
        else:
            installed = list(lock.get("dependencies", {}).items())
        yield from [(str(name), _floor(entry.get("version", ""))) for name, entry in installed]
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise DeskError(f"{path} is not a package-lock.json: {error}. Run `npm install` to write one.") from error


def _nuget(path: Path, text: str) -> Pins:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise DeskError(f"{path} is not a valid .csproj file: {error}. Correct the XML.") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "project" or root.find("modelversion") is not None:
        raise DeskError(f"{path} is XML, but not a .csproj file. Give the project file or Directory.Packages.props.")
    properties = {child.tag: (child.text or "").strip() for group in root.iter("propertygroup") for child in group}
    for element in root.iter():
        if element.tag in ("packagereference", "packageversion"):
            fields = {child.tag: child.text or "" for child in element}
            fields |= {key.lower(): value for key, value in element.attrib.items()}
            version = (fields.get("versionoverride") or fields.get("version") or "").strip()[:100]
            version = PROPERTY.sub(lambda match: properties.get(match[1].lower(), ""), version)
            if name := fields.get("include") or fields.get("update"):
                yield name.strip(), _floor(version)
