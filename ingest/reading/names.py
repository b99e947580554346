"""Which package a file is about, and the other names that the file gives it."""

import re
from itertools import islice, pairwise
from pathlib import PurePosixPath

from ingest.reading.config import FolderConfig, PackageConfig
from ingest.reading.inline import letters
from ingest.reading.releases import ASIDE, DATE, FILLER, FOUND, NOTES

GENERIC = re.compile(
    r"docs?|documentation|documents|src|source|content|pages|site|website|blog|posts|manual|reference|en|us|corpus"
    r"|archived?s?|old|older|legacy|latest|current|unreleased|index|readme|relnotes|releasenotes|whatsnew|logs?"
    r"|packages|crates|libs?|libraries|modules|vendor|third|party|data|files|versioned|main|master|all|v|x|d|\d+",
    re.IGNORECASE,
)
CONTAINERS = {"packages", "crates", "node_modules", "gems"}
FOLDER_SUFFIX = re.compile(
    r"[-_. ](?:docs?|documentation|change-?logs?|release[-_ ]?notes|releases|main|master)$", re.I
)
VENDOR = re.compile(r"(?:(?<![\w./@-])([A-Z][a-z]+\.|@[\w-]+/|(?:com|org|io)\.[\w.]+:)|github\.com/([\w-]+/))$")
CHANGELOG = re.compile(r"change[-_ ]?log|changes|history|news|release[-_ ]?notes", re.IGNORECASE)
SAMPLE_CHARS = 300_000
MOST_ALIASES = 12
MOST_MENTIONS = 200


def slug(name: str) -> str:
    return "-".join(name.lower().split())


def _unversioned(text: str) -> str:
    return FOUND.sub(" ", re.sub(r"[-_@](?=[vV]?\d)", " ", ASIDE.sub(" ", DATE.sub(" ", text))))


def name_in(text: str) -> str:
    """The name in a file name or title: what is left without versions, dates and words like "notes"."""
    text = _unversioned(text)
    words = re.finditer(r"@?[^\W_]+(?:[’']s|[+#]+)?", text)
    named = [word for word in words if not FILLER.fullmatch(word[0]) and not GENERIC.fullmatch(word[0])]
    return " ".join(text[named[0].start() : named[-1].end()].split()) if named else ""


def _name_of_folder(folder: str) -> str:
    """Less is taken off a folder's name, since semantic-release and new-relic are packages."""
    return FOLDER_SUFFIX.sub("", _unversioned(folder).strip(" -_.")) if name_in(folder) else ""


def title_name(title: str) -> str:
    """The name in a title that is plainly that of release notes, as in "What's new in Acme 2"."""
    name = name_in(re.split(r" [-–—|] |: ", title)[0])
    plain = len(name.split()) <= 3 and not FILLER.search(name)
    return name if plain and (NOTES.search(title) or FOUND.search(title)) else ""


def folder_name(source: str, title: str) -> str:
    """The package that the file's folders name."""
    path = PurePosixPath(source)
    folders = path.parts[:-1]
    for outer, inner in reversed(list(pairwise(folders))):
        if outer.startswith("@") or outer in CONTAINERS:
            return inner if outer in CONTAINERS else f"{outer}/{inner}"
    names = [name for folder in folders if (name := _name_of_folder(folder))]
    if not names:
        return ""
    # backend/acme-changelog.md, titled "Acme changelog", is filed under a team or a language.
    if "changelog" in path.stem.lower() and same_name(own := name_in(path.stem), title_name(title)):
        return names[0] if same_name(own, names[0]) else own
    # A changelog lies beside its package's code, however deep; other documents are sorted by topic below it.
    beside = CHANGELOG.fullmatch(path.stem) and names[-1] == folders[-1] and not same_name(names[-1], names[0])
    return names[-1] if beside else names[0]


def file_name(source: str, title: str, root: str) -> str:
    """The package of a file that no folder names: from its own name, its title, or the ingested folder's name."""
    path = PurePosixPath(source)
    outer, titled = _name_of_folder(root), title_name(title)
    # In a folder for one version, files are named by topic.
    name = "" if any(map(FOUND.search, path.parts[:-1])) else name_in(path.stem)
    if titled and letters(titled) not in letters(name):
        name = name if name and letters(name) in letters(titled) else titled
    return outer or root if not name or same_name(name, outer) else name


def configured(source: str, derived: str | None, folder: FolderConfig) -> PackageConfig | None:
    """What desk.toml says of the file's package."""
    for package in folder.packages:
        if package.claims(source):
            return package
    name = folder.package or derived
    for package in folder.packages:
        if name and letters(name) in map(letters, (package.name, *package.aliases)):
            return package
    return PackageConfig(folder.package, aliases=folder.aliases) if folder.package else None


def same_name(name: str, package: str) -> bool:
    """Whether `name` spells `package` another way: Acme.js or Acme Widget Kit, for acme or awkit."""
    mine, theirs = letters(name), letters(package)
    if not mine or not theirs:
        return False
    if mine.removesuffix("js") == theirs.removesuffix("js"):
        return True
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)
    initials = "".join(word[0] for word in words).lower()
    return len(theirs) > 2 and any(
        initials[:cut] + "".join(words[cut:]).lower() == theirs for cut in range(2, len(words) + 1)
    )


def aliases_of(package: str, source: str, titles: list[str], text: str) -> tuple[str, ...]:
    text = text[:SAMPLE_CHARS]
    found = [name for part in PurePosixPath(source).parts[:-1] if same_name(name := name_in(part), package)]
    for title in titles:
        name = title_name(title)
        # "Ruby on Rails" for rails, but not "Acme CLI" for acme, nor the title of a page about one feature.
        longer = letters(name).endswith(letters(package)) and (CHANGELOG.search(title) or " on " in name)
        if longer or same_name(name, package):
            found.append(name)
        short = re.findall(r"\b([A-Z]{2,5})\d{1,2}\b", title)
        found += [initials for initials in short if letters(package).startswith(initials.lower())]
    for phrase in set(re.findall(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+){1,3}\b", "\n".join([*titles, text[:5000]]))):
        words = phrase.split()
        found += [name for start in range(len(words) - 1) if same_name(name := " ".join(words[start:]), package)]
    for spelling in {package, *(name.replace(" ", "") for name in found if len(name) > 3)}:
        found += _registry_names(spelling, text)
    unique = {name.lower(): name for name in sorted(found, reverse=True) if name.lower() != package.lower()}
    return tuple(sorted(unique.values(), key=lambda name: (len(name), name))[:MOST_ALIASES])


def _registry_names(name: str, text: str) -> list[str]:
    """Longer names that end in `name`: Vendor.Name, @vendor/name, com.vendor:name, and its repository."""
    found = set()
    for match in islice(re.finditer(rf"[./:]({re.escape(name)})(?![\w-])", text), MOST_MENTIONS):
        vendor = VENDOR.search(text, max(match.start() - 60, 0), match.start(1))
        # Vendor.name is an attribute, and @types/name is another package.
        if vendor and vendor[0] != "@types/" and not (vendor[0].endswith(".") and name.islower()):
            found.add((vendor[1] or vendor[2]) + name)
    owners = [owner for repository in found if same_name(owner := repository.partition("/")[0], name)]
    return [*found, *owners]
