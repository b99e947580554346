"""Which package a file is about, and the other names that the file gives it."""

import re
from pathlib import PurePosixPath

from ingest.reading.config import FolderConfig, PackageConfig
from ingest.reading.inline import letters
from ingest.reading.releases import DATE, FILLER, FOUND, NOTES

GENERIC = re.compile(
    r"docs?|documentation|documents|src|source|content|pages|site|website|blog|posts|guides?|manual|reference|en|us|corpus"
    r"|archived?s?|old|older|legacy|latest|current|next|unreleased|index|readme|relnotes|releasenotes|whatsnew|log|logs"
    r"|packages|crates|libs?|libraries|modules|node|vendor|third|party|data|files|versioned|main|master|all|v|x|d|\d+",
    re.IGNORECASE,
)
CONTAINERS = {"packages", "crates", "node_modules", "gems"}
CHANGELOG = re.compile(r"change[-_ ]?log|changes|history|news", re.IGNORECASE)
SAMPLE_CHARS = 300_000
MOST_ALIASES = 12


def name_in(text: str) -> str:
    """The name in a file name, folder name or title: what is left without versions, dates and words like "notes"."""
    text = re.sub(r"\([^()]*\)", " ", DATE.sub(" ", text))
    text = FOUND.sub(" ", re.sub(r"[-_@](?=[vV]?\d)", " ", text))
    words = list(re.finditer(r"@?[^\W_]+(?:[’']s|[+#]+)?", text))
    named = [word for word in words if not FILLER.fullmatch(word[0]) and not GENERIC.fullmatch(word[0])]
    return " ".join(text[named[0].start() : named[-1].end()].split()) if named else ""


def title_name(title: str) -> str:
    """The name in a title that is plainly that of release notes, as in "What's new in Acme 2"."""
    name = name_in(re.split(r" [-–—|] |: ", title)[0])
    return (
        name
        if (NOTES.search(title) or FOUND.search(title)) and len(name.split()) <= 3 and not FILLER.search(name)
        else ""
    )


def folder_name(source: str) -> str:
    """The package that the file's folders name."""
    path = PurePosixPath(source)
    folders = list(path.parts[:-1])
    for position in reversed(range(len(folders) - 1)):
        if folders[position].startswith("@"):
            return "/".join(folders[position : position + 2])
        if folders[position] in CONTAINERS:
            return folders[position + 1]
    # "node" is a package when it stands alone, and only noise in node_modules.
    names = [name for folder in folders if (name := folder if folder.lower() == "node" else name_in(folder))]
    if not names:
        return ""
    # A changelog lies beside its package's code, however deep; other documents are sorted by topic below it.
    own = CHANGELOG.fullmatch(path.stem) and names[-1] == folders[-1] and letters(names[-1]) != letters(names[0])
    return names[-1] if own else names[0]


def package_of(source: str, title: str, front: dict[str, str], folder: FolderConfig, *, versioned: bool) -> str | None:
    named = front.get("package") or front.get("project") or folder_name(source)
    if not named and versioned:
        outer = name_in(folder.name)
        named = name_in(PurePosixPath(source).stem)
        titled = title_name(title)
        if titled and not letters(named).startswith(letters(titled)) and letters(named) not in letters(titled):
            named = titled
        named = named or titled or outer or folder.name
        named = outer if same_name(named, outer) else named
    return named.lower().replace(" ", "-") or None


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
        if same_name(name, package) or (name and letters(name.split()[-1]) == letters(package)):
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
    for match in re.finditer(re.escape(name) + r"(?![\w-])", text, 0 if name != name.lower() else re.IGNORECASE):
        before = text[max(match.start() - 60, 0) : match.start()]
        if before.endswith((".", "/", ":")) and (vendor := VENDOR.search(before)):
            found.add((vendor[1] or vendor[2]) + match[0])
    owners = [owner for repository in found if same_name(owner := repository.partition("/")[0], name)]
    return [*found, *owners]


VENDOR = re.compile(r"(?:(?<![\w./@-])([A-Z][a-z]+\.|@[\w-]+/|(?:com|org|io)\.[\w.]+:)|github\.com/([\w-]+/))$")
