"""Finds the packages that a text names, and whose each version number is."""

import re
from dataclasses import dataclass, field
from string import digits
from typing import NamedTuple

from desk.answers.catalog import Catalog, Package, numbers, padded, spelling
from desk.answers.wording import CHANGE_WORDS, EVERYDAY, NOT_NAMES, PLATFORMS, UNITS, UPGRADED
from ingest.terms import word_set
from ingest.versions import VERSION

TOKEN = re.compile(
    r"(?P<skip>https?://\S+|\w[\w.+-]{0,63}@[a-z][\w-]*\.[a-z][\w.]*|\d{4}-\d\d-\d\d|\d+(?::\d\d)+|[$€£#]\d[\d.,]*)"
    rf"|v?(?P<version>{VERSION})(?![\w%]|,\d{{3}}|-[a-z])"
    r"|(?P<name>(?:@[\w-]{1,60}/|(?<!\w)\.(?=net\b))?[^\W\d]\w*(?:[.-](?!v?\d+\.\d)\w+)*(?:['’](?:re|ve|m|t|ll|d)\b)?)"
    r"|(?P<arrow>-{1,3}>|=>|→|⇒|➜|\.\.\.?(?=v?\d))|(?P<stop>[.!?;](?=\s|$)|\n)|(?P<comma>,)|\d[\w.,]*",
    re.I,
)
GLUED = re.compile(r"([^\W\d]{2,})-?v?(\d{1,2}(?:\.\d+)*)")
INSTALLED = re.compile(
    r"(?:site-packages|dist-packages|node_modules|gems|vendor/[\w-]+|pkg/mod/[\w.]+/[\w-]+|registry/src/[\w.-]+|deps)"
    r"[/\\]((?:@[\w-]+/)?[A-Za-z][\w-]*?)(?:[-@]v?(\d+\.[\d.]*\d))?[/\\]"
    r"|^[ \t]*at ((?:[A-Za-z]\w*\.){2,6})",
    re.M,
)
MAX_NAME_WORDS = 4
ENDINGS = ("", "js", "css", "py", "rb", "rs", "db", "net", "lang", "framework", "core")
MAX_FRAMES = 200
# A number more often belongs to a name before it: a word after it counts as this many away.
LATER = 4
# How far past the notes a bare number can be and still be taken for a major version.
MAJORS_AHEAD = 2

# What may stand between a name and its version: "Acme was bumped from v6".
LINKING = CHANGE_WORDS | word_set("""
    from to version versions v ver is was now at has have been got just up back the latest new release package gem
    crate library dependency pinned between include lts recently yesterday today
""")
# What may stand before a bare number that is a version: "on 8".
LEADING = word_set("on to from since with in under version between for was")
# What makes a plural an ordinary word, though a package has that name: "all our widgets".
COUNTING = word_set("our my all these those some many http get post api incoming outgoing concurrent")


class Token(NamedTuple):
    kind: str
    text: str
    word: str
    """In lower case."""
    start: int
    end: int
    package: Package | None = None


@dataclass(slots=True)
class Subject:
    """A package, known or not, and what the text says of its versions."""

    name: str
    package: Package | None
    versions: list[tuple[str, int]] = field(default_factory=list)
    """Each with its place among the tokens."""
    places: list[int] = field(default_factory=list)

    @property
    def is_platform(self) -> bool:
        return not self.package and is_platform(self.name)


def tokenize(text: str, catalog: Catalog) -> list[Token]:
    """The text's tokens, with each known package's name as one."""
    raw: list[Token] = []
    for found in TOKEN.finditer(text):
        kind = found.lastgroup or "skip"
        written = found[kind] if kind == "version" else found[0]
        glued = GLUED.fullmatch(written) if kind == "name" and written[-1].isdigit() else None
        if glued and not catalog.find(written) and _is_name_end(glued[1], raw, catalog):
            cut = found.start() + glued.end(1)
            raw.append(Token("name", glued[1], glued[1].lower(), found.start(), cut))
            raw.append(Token("version", glued[2], f"v{glued[2]}", cut, found.end()))
        else:
            raw.append(Token(kind, written, found[0].lower(), *found.span()))

    tokens, place = [], 0
    while place < len(raw):
        token, length = raw[place], 1
        is_plural = token.text.islower() and token.word.endswith("s") and word_at(raw, place - 1) in COUNTING
        if token.kind == "name" and not (is_plural and not word_at(raw, place + 1).lstrip("v")[:1].isdigit()):
            token, length = _longest_name(raw[place : place + MAX_NAME_WORDS], catalog)
        tokens.append(token)
        place += length
    return tokens


def _is_name_end(word: str, before: list[Token], catalog: Catalog) -> bool:
    return any(catalog.find(name) for name in (word, "".join(token.text for token in before[-1:]) + word))


def _longest_name(tokens: list[Token], catalog: Catalog) -> tuple[Token, int]:
    first = tokens[0]
    may_start = catalog.may_start(first.word)
    if may_start and first.word not in NOT_NAMES:
        for length in range(len(tokens), 0, -1):
            if all(token.kind == "name" for token in tokens[:length]):
                written = " ".join(token.text for token in tokens[:length])
                if package := catalog.find(written):
                    return Token("name", written, written.lower(), first.start, tokens[length - 1].end, package), length
    # Before a version, even "go" or "next" is a name, and people leave off an ending that only names the language.
    if may_start and word_at(tokens, 1).lstrip("v")[:1].isdigit() and word_at(tokens, 2) not in UNITS:
        named = filter(None, (catalog.find(first.text + ending) for ending in ENDINGS))
        if (package := next(named, None)) and package.covers(tokens[1].text):
            return first._replace(package=package), 1
    package = _namespace(first.text, catalog)
    return (first._replace(kind="qualified", package=package) if package else first), 1


def _namespace(dotted: str, catalog: Catalog) -> Package | None:
    """The package that a qualified name belongs to, by its start or by what follows its vendor."""
    parts = dotted.split(".")
    if len(parts) < 2:
        return None
    names = [".".join(parts[:3]), ".".join(parts[:2]), parts[0], parts[0].rstrip(digits)]
    if parts[0].istitle() and parts[1][:1].isupper():
        names.append(parts[1])
    return next(filter(None, map(catalog.find, names)), None)


def subjects(tokens: list[Token], default: Package | None) -> list[Subject]:
    """Every known package and every name with a version. Versions of no one go to `default`, or to a nameless one."""
    found: dict[str, Subject] = {}

    def subject(place: int) -> Subject:
        token = tokens[place]
        key = token.package.name if token.package else token.word
        named = found.setdefault(key, Subject(token.package.name if token.package else token.text, token.package))
        if place not in named.places[-1:]:
            named.places.append(place)
        return named

    owners: dict[int, Subject] = {}
    loose: list[int] = []
    for place, token in enumerate(tokens):
        if token.package:
            subject(place)
        elif token.kind == "version" and word_at(tokens, place + 1) not in UNITS:
            partner, name = range_start(tokens, place), _owner(tokens, place)
            if partner in owners and (name is None or name < partner):
                owners[place] = owners[partner]
            elif name is not None:
                if tokens[name].package or _is_foreign_version(tokens, name, place):
                    owners[place] = subject(name)
            elif _looks_like_version(tokens, place):
                loose.append(place)

    versioned = [(place, owner) for place, owner in owners.items() if not owner.is_platform]
    anchors = [(place, s) for s in found.values() if s.package for place in s.places[:50]]
    anchors = [anchor for anchor in versioned if anchor[1].package] or anchors or versioned
    for place in loose:
        # A number outside the nearest package's history is more likely the next one's.
        fitting = [anchor for anchor in versioned if _shares_major(anchor[1], tokens[anchor[0]], tokens[place])]
        if near := (fitting or anchors)[:50]:
            owners[place] = min(near, key=lambda anchor: max(place - anchor[0], LATER * (anchor[0] - place)))[1]
        else:
            key = default.name if default else ""
            owners[place] = found.setdefault(key, Subject(key, default))
    for place, owner in sorted(owners.items()):
        if not owner.package or _is_plausible(tokens, place, owner.package, named=place not in loose):
            owner.versions.append((tokens[place].text, place))
    return list(found.values())


def is_platform(name: str) -> bool:
    return spelling(name).rstrip(digits) in PLATFORMS


def is_upgraded_stranger(tokens: list[Token], place: int) -> bool:
    """Whether a word is the unknown package of "after upgrading name" or "the Name upgrade"."""
    token, before, after = tokens[place], word_at(tokens, place - 1), word_at(tokens, place + 1)
    if token.kind != "name" or token.package or token.word in NOT_NAMES or token.word in EVERYDAY:
        return False
    # Rows and passwords are updated too, so there it takes a name's look, or a clause that ends with it.
    is_marked = token.text.istitle() or "-" in token.text
    if before in ("updated", "updating"):
        is_upgraded = is_marked or (after in ("and", ",", "our") and token.word.isalpha() and token.word[-1] != "s")
    else:
        is_upgraded = before in UPGRADED or (is_marked and before == "the" and after in ("upgrade", "bump"))
    return is_upgraded and not is_platform(token.text) and "'" not in token.word


def word_at(tokens: list[Token], place: int) -> str:
    return tokens[place].word if 0 <= place < len(tokens) else ""


def range_start(tokens: list[Token], place: int) -> int | None:
    """The place of A, if this is the B of "A to B", "A -> name B" or "between A and B"."""
    before = place - 1
    while before > 0 and place - before < 3 and (tokens[before].package or tokens[before].word in ("version", "the")):
        before -= 1
    if before < 1:
        return None
    start = before - 1 - (tokens[before - 1].word in ("up", "straight", "over", "upgrade"))
    is_between = tokens[before].word == "and" and "between" in (word_at(tokens, start - 1), word_at(tokens, start - 2))
    is_link = tokens[before].kind == "arrow" or tokens[before].word in ("to", "vs") or is_between
    return start if is_link and start >= 0 and tokens[start].kind == "version" else None


def _owner(tokens: list[Token], place: int) -> int | None:
    """The place of the name that a version follows, or that it precedes as in "version 5 of name"."""
    if word_at(tokens, place + 1) == "of" and place + 2 < len(tokens) and tokens[place + 2].package:
        return place + 2
    for before in range(place - 1, max(place - 6, -1), -1):
        token = tokens[before]
        if token.package:
            return before
        if token.word not in LINKING:
            return before if token.kind == "name" and _is_name(tokens, before, place) else None
    return None


def _is_name(tokens: list[Token], place: int, version: int) -> bool:
    """Any word can be a package's name. Apart from its version, it takes "upgraded" before it to make it one."""
    word = tokens[place].word
    if word in NOT_NAMES:
        return False
    if word in EVERYDAY:
        return place + 1 == version and not _looks_like_version(tokens, version)
    is_marked = tokens[place].text != word or not word.isalpha() or word in PLATFORMS
    return place + 1 == version or is_marked or word_at(tokens, place - 1) in CHANGE_WORDS


def _looks_like_version(tokens: list[Token], place: int) -> bool:
    token = tokens[place]
    in_range = range_start(tokens, place) is not None or any(
        range_start(tokens, later) == place for later in range(place + 2, min(place + 5, len(tokens)))
    )
    return not token.word.isdigit() or in_range or word_at(tokens, place - 1) in LEADING


def _is_foreign_version(tokens: list[Token], name: int, place: int) -> bool:
    """ "Status 301" and "line 12" have the shape of a name and a version."""
    if tokens[name].word in EVERYDAY or len(numbers(tokens[place].text)) > 3:
        return False
    return not tokens[place].word.isdigit() or int(tokens[place].word) < 100


def _shares_major(owner: Subject, known: Token, loose: Token) -> bool:
    return not owner.package and padded(known.text, 1) == padded(loose.text, 1)


def _is_plausible(tokens: list[Token], place: int, package: Package, *, named: bool) -> bool:
    """Whether a number can be one of this package's versions. Right after its name, almost any can."""
    token, majors = tokens[place], [padded(version, 1)[0] for version in package.released] or [0]
    major = padded(token.text, 1)[0]
    if named and (not token.word.isdigit() or (major < 100 and tokens[place - 1].package)):
        return True
    if token.word.isdigit() and not named and word_at(tokens, place + 1).endswith("s"):
        return word_at(tokens, place + 1) in NOT_NAMES | EVERYDAY and majors[0] <= major <= majors[-1]
    return majors[0] - MAJORS_AHEAD <= major <= majors[-1] + MAJORS_AHEAD and len(numbers(token.text)) < 4


def in_traces(text: str, catalog: Catalog) -> dict[Package, str | None]:
    """The known packages that a stack trace passes through, each with its version if its path shows one."""
    found: dict[Package, str | None] = {}
    for folder, version, namespace in list(dict.fromkeys(INSTALLED.findall(text)))[:MAX_FRAMES]:
        if package := catalog.find(folder) if folder else _namespace(namespace, catalog):
            found[package] = version or found.get(package)
    return found
