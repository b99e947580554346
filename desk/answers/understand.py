"""Reads a question for its packages, its version range and what kind of answer it wants."""

import re
from dataclasses import replace

from desk.answers.catalog import Catalog, Package, numbers, padded
from desk.answers.mentions import (
    LEADING,
    Subject,
    Token,
    in_traces,
    is_platform,
    is_upgraded_stranger,
    range_start,
    subjects,
    tokenize,
    word_at,
)
from desk.answers.message import bounded, essence, prose, sentences
from desk.answers.records import Intent, Overrides, Scope, Understanding
from desk.answers.wording import CHANGE_WORDS, LIST_WORDS, OURS, content_words
from ingest.errors import UsageError
from ingest.terms import word_set, words
from ingest.versions import VERSION, is_prerelease, version_key

# Packages and versions are looked for in this much of a message's prose, and in the question found in it.
MAX_PROSE = 8000
MAX_SCOPES = 4
# How many words before a version can say that it was moved to: "upgraded our whole stack to name 5".
CUE_REACH = 7

ADVISORY = re.compile(r"\b(?:CVE-\d{4}-\d{4,}|GHSA(?:-[a-z0-9]{4}){3}|(?:RUSTSEC|PYSEC)-\d{4}-\d+)\b", re.I)
IDENTIFIER = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w_|_\w|[A-Za-z]{2}(?:\.|::)[A-Za-z]{2}")
CODE = re.compile(r"`([\w.:-]{2,80})(?:\(\))?`|(?<![\w-])--([a-z][\w-]+)|\b(\w{2,80})[(=]|['\"](\w{2,80})['\"]")
WANTS_FIX = re.compile(
    r"\b(?:is|was|has|been|get|got|be|ever|already|since)\b[^.?!\n]{0,60}\b(?:fixed|patched|resolved|addressed|solved)\b"
    r"|\b(?:there|any|with|has|have|contains?|includes?)\b[^.?!\n]{0,30}\b(?:a|the) (?:fix|patch)\b(?! update)"
    r"|\b(?:version|release|upgrade|upgrading|updating)\b[^.?!\n]{0,20}\b(?:fix|fixes|fixed|patches|solves?|help)\b"
    r"|\b(?:later|newer|future) (?:\w+ )?(?:version|release)|\b(?:any fix|known (?:bug|issue))\b|\bfixed (?:in|yet)\b"
    r"|\bfixed\?",
    re.I,
)
WANTS_HISTORY = re.compile(
    r"\b(?:which|what)(?: is| was|'s)?(?: the)?(?: [\w.-]+){0,3} (?:version|release)\b|\bsince when\b"
    r"|\bwhen (?:was|were|did)\b|\b(?:minimum|earliest|first) (?:[\w.-]+ ){0,2}(?:version|release)\b",
    re.I,
)
TROUBLE = re.compile(
    r"\b(?:broke|broken|fail(?:s|ed|ing)?|throws|raises|crash\w*|dies|hangs|panics|stopped|started|regression|"
    r"since|after|now|no longer|any ?more|used to|w?on['’]?t|can['’]?t|doesn['’]?t)\b|\w(?:Error|Exception)\b",
    re.I,
)
INTENTS: dict[Intent, re.Pattern[str]] = {"fix": WANTS_FIX, "history": WANTS_HISTORY, "trouble": TROUBLE}
WANTS_LIST = re.compile(
    r"\b(?:what|anything|something|things)\b[^.?!\n]{0,30}\bbreaks?\b|\bbreaking changes\b|\bchecklist\b"
    r"|\b(?:watch|look) out for\b|\bincompatibilities\b|\bgotchas\b",
    re.I,
)
TO_NEWEST = re.compile(r"\b(?:latest|newest|(?:if|when) (?:we|I) (?:upgrade|update|bump))\b", re.I)
VAGUE_FAULT = re.compile(r"\b(?:broke|broken|bugs?|problems?|issues?|working|work|help|fixed|fix)\b", re.I)

ARRIVING = CHANGE_WORDS | word_set("since after before now")
SETTING = OURS | word_set("os platform environment runtime run running use using")
STAYING = word_set("on with using and but")
LEAVING = word_set("from worked fine previously off")
FRAMING = CHANGE_WORDS | word_set("""
    from to on in with since after between and the we we're i our are is now when which what version
""")


def understand(text: str, catalog: Catalog, overrides: Overrides, earlier: Understanding | None) -> Understanding:
    question, own_words = essence(text), prose(text)
    tokens = tokenize(own_words if len(own_words) <= MAX_PROSE else f"{own_words[:MAX_PROSE]}\n{question}", catalog)
    chosen = catalog.find(overrides.package) if overrides.package else None
    before = tuple(scope for scope in earlier.scopes if catalog.find(scope.package)) if earlier else ()
    traced = in_traces(bounded(text), catalog)
    default = chosen or next(iter(traced), None) or (catalog.find(before[0].package) if before else None)
    found = subjects(tokens, default or (catalog.packages[0] if len(catalog.packages) == 1 else None))
    intents = (name for name, pattern in INTENTS.items() if pattern.search(question))
    intent: Intent = next(intents, "question")

    known = [subject for subject in found if subject.package]
    unknown = _unknown(tokens, found)
    # A name with no version may be an ordinary word, or background, when another has one.
    known = [subject for subject in known if subject.versions] or known
    scopes = sorted((_scope(s, tokens, intent) for s in known), key=lambda s: not (s.from_version or s.to_version))
    if not scopes and not unknown:
        scopes = [Scope(package.name, running=version) for package, version in traced.items()]
    if earlier and not unknown:
        scopes = [_continued(scope, before) for scope in scopes] or [
            _continued(Scope(s.package), before) for s in before
        ]
        unknown = [] if known else list(earlier.unknown)
    if intent == "fix":
        scopes = [_looking_forward(scope) for scope in scopes]
    if overrides != Overrides():
        scopes, unknown = _overridden(scopes, unknown, overrides, catalog)
    if intent == "trouble" and overrides.to_version:
        intent = "question"  # a range that was given is kept to, where trouble also looks at the patches after it
    asking = tokens if question == own_words else tokenize(question, catalog)
    if ranges := _listing(scopes, question, asking, catalog):
        scopes, intent = ranges, "checklist"

    advisories = tuple(dict.fromkeys(advisory.upper() for advisory in ADVISORY.findall(own_words)))
    names = identifiers(question, catalog)
    versions = {version for subject in found if subject.package for version, _ in subject.versions}
    topic = _topic(question, asking, versions, scopes)
    return Understanding(
        question, tuple(scopes[:MAX_SCOPES]), tuple(unknown[:MAX_SCOPES]), intent, names, advisories, topic
    )


def _topic(question: str, tokens: list[Token], versions: set[str], scopes: list[Scope]) -> str:
    """The scope already says "after we moved name from 1 to 2". Left in, it draws every passage that says so too."""
    packages = {scope.package for scope in scopes}
    dropped = [
        (token.kind == "name" and token.package is not None and token.package.name in packages)
        or (token.kind == "version" and token.text in versions)
        for token in tokens
    ]
    for place in range(len(tokens) - 2, -1, -1):
        dropped[place] |= dropped[place + 1] and (tokens[place].word in FRAMING or tokens[place].kind == "arrow")
    for place in range(1, len(tokens)):
        dropped[place] |= dropped[place - 1] and tokens[place].word in CHANGE_WORDS | {"version"}
    kept, start = [], 0
    for token, drop in zip(tokens, dropped, strict=True):
        if drop:
            kept.append(question[start : token.start].rstrip(" =<>~^@("))
            start = token.end
    rest = "".join([*kept, question[start:]])
    said = [sentence.strip(" ,:") for sentence in sentences(rest) if content_words(sentence)]
    return " ".join([sentence for sentence in said if not _is_setting(sentence)] or said)


def _is_setting(sentence: str) -> bool:
    """Whether a sentence only lists what the software runs on."""
    named = [word for word in content_words(sentence) if word.lower() not in SETTING and not word[0].isdigit()]
    return not sentence.endswith("?") and all(map(is_platform, named))


def identifiers(text: str, catalog: Catalog) -> tuple[str, ...]:
    """The names from code in a text: those shaped like one, and those marked as one."""
    marked = {name for groups in CODE.findall(text) for name in groups}
    names = (word for word in words(text) if word in marked or IDENTIFIER.search(word))
    return tuple(dict.fromkeys(name for name in names if not catalog.find(name) and not name[0].isdigit()))


def checked_version(version: str) -> str:
    found = re.fullmatch(rf"[v^~=]*({VERSION}(?:[-+.][\w.+-]{{1,40}})?)", version.strip(), re.I)
    if not found:
        raise UsageError(f"{version!r} is not a version. Write it like 8, 8.0 or 8.0.1.")
    return found[1]


def ordered(start: str, end: str) -> tuple[str, str]:
    """Going back a version crosses the same changes. 8.2 to 8 is not going back: it ends with the last 8.x."""
    is_within = padded(start, len(numbers(end))) == numbers(end) and len(numbers(end)) < len(numbers(start))
    return (start, end) if is_within or version_key(start) <= version_key(end) else (end, start)


def _cues(tokens: list[Token], place: int) -> list[str]:
    """The words that lead up to a token within its clause, nearest first."""
    cues = []
    for before in range(place - 1, max(place - CUE_REACH, 0) - 1, -1):
        is_anothers = before < place - 1 and is_upgraded_stranger(tokens, before)
        if tokens[before].kind in ("stop", "comma", "version") or is_anothers:
            break
        cues.append(tokens[before].word)
    return cues


def _arrived(tokens: list[Token], place: int) -> bool:
    """Whether the text says that this version was moved to."""
    cues = [cue for cue in _cues(tokens, place) if cue in ARRIVING or cue in STAYING]
    return bool(cues and cues[0] in ARRIVING) or word_at(tokens, place + 1) in (
        "upgrade",
        "update",
        "bump",
        "migration",
    )


def _changed(subject: Subject, tokens: list[Token]) -> bool:
    return (
        len({version for version, _ in subject.versions}) > 1
        or any(_arrived(tokens, place) for _, place in subject.versions)
        or any(CHANGE_WORDS & {word_at(tokens, place - 1), word_at(tokens, place + 1)} for place in subject.places)
    )


def _scope(subject: Subject, tokens: list[Token], intent: Intent) -> Scope:
    at = {place: version for version, place in subject.versions}
    if not at:
        return Scope(subject.name)
    pairs = [(at[start], at[place]) for place in at if (start := range_start(tokens, place)) in at]
    versions = sorted({version for pair in pairs for version in pair} or set(at.values()), key=version_key)
    oldest, newest = ordered(*pairs[0]) if len(pairs) == 1 else (versions[0], versions[-1])
    # "Vite 8 ... 8.0.2" names one version twice.
    is_same = padded(newest, len(numbers(oldest))) == numbers(oldest) and "from" not in _cues(tokens, min(at))[:2]
    if oldest != newest and (pairs or not is_same):
        return Scope(subject.name, oldest, newest, running=newest)
    if intent != "fix" and all(LEAVING & set(_cues(tokens, place)[:3]) for place in at):
        return Scope(subject.name, from_version=oldest)
    if intent != "history" and any(_arrived(tokens, place) or "in" in _cues(tokens, place)[:2] for place in at):
        return Scope(subject.name, to_version=newest, running=newest)
    return Scope(subject.name, running=newest)


def _looking_forward(scope: Scope) -> Scope:
    """A fix may be in any later release. So may the change that the requester takes for a bug."""
    start = scope.from_version or (None if scope.to_version else scope.running)
    return replace(scope, from_version=start, to_version=None)


def _unknown(tokens: list[Token], found: list[Subject]) -> list[str]:
    """The packages without notes that the question is about: those that changed, when no known one did."""
    known = [subject for subject in found if subject.package]
    if any(_changed(subject, tokens) for subject in known):
        return []
    foreign = [subject for subject in found if subject.name and not subject.package and subject.versions]
    changed = [s.name for s in foreign if _changed(s, tokens) and not s.is_platform]
    changed += [token.text for place, token in enumerate(tokens) if is_upgraded_stranger(tokens, place)]
    if changed or known:
        return list({name.lower(): name for name in changed}.values())
    # Without a move, it takes a full number or "in name 2" to tell a package from any word before a number.
    return [
        subject.name
        for subject in foreign
        if (_changed(subject, tokens) or not subject.is_platform)
        and any("." in version or word_at(tokens, at - 2) in LEADING for version, at in subject.versions)
    ]


def _continued(scope: Scope, before: tuple[Scope, ...]) -> Scope:
    """A follow-up keeps the range that it does not restate. "And in 10?" moves only its end."""
    last = next((earlier for earlier in before if earlier.package == scope.package), None)
    if not last or scope.from_version:
        return scope
    if not scope.running:
        return last
    if scope.to_version and last.from_version and version_key(last.from_version) < version_key(scope.to_version):
        return replace(scope, from_version=last.from_version)
    return scope


def _overridden(
    scopes: list[Scope], unknown: list[str], overrides: Overrides, catalog: Catalog
) -> tuple[list[Scope], list[str]]:
    start, end = (version and checked_version(version) for version in (overrides.from_version, overrides.to_version))
    package: Package | None = None
    if overrides.package and not (package := catalog.find(overrides.package)):
        return [], [overrides.package]
    if package:
        scopes, unknown = [s for s in scopes if s.package == package.name] or [Scope(package.name)], []
    elif not scopes and not unknown and len(catalog.packages) == 1:
        scopes = [Scope(catalog.packages[0].name)]
    if not (start or end):
        return scopes, unknown
    if not scopes and not unknown:
        raise UsageError("--from and --to need a package: name it in the question, or add --package.")
    if scopes:
        read = scopes[0]
        start, end = start or read.from_version, end or read.to_version
        if start and end:
            start, end = ordered(start, end)
        scopes = [Scope(read.package, start, end, running=end or start)]
    return scopes, unknown


def _has_topic(tokens: list[Token]) -> bool:
    """`Acme.logger` is a topic. `Vendor.Acme.Sqlite` is the package that is being upgraded."""
    names = (
        token.text
        for token in tokens
        if (token.kind == "name" and not token.package)
        or (token.kind == "qualified" and token.text.rpartition(".")[2][:1].islower())
    )
    return any(word.lower() not in LIST_WORDS for name in names for word in content_words(name))


def _listing(scopes: list[Scope], question: str, tokens: list[Token], catalog: Catalog) -> list[Scope]:
    """The ranges to list, if the question asks what breaks, or only names an upgrade, and narrows it to no topic."""
    asks = [sentence for sentence in sentences(question) if WANTS_LIST.search(sentence)]
    if not asks:
        # "It broke" names no topic either, but is about one fault that it does not describe.
        is_bare = any(s.to_version for s in scopes) and not _has_topic(tokens) and not VAGUE_FAULT.search(question)
        return scopes if is_bare else []
    if all(_has_topic(tokenize(ask, catalog)) for ask in asks):
        return []
    ranges = []
    for scope in scopes:
        released = [version for version in catalog.require(scope.package).released if not is_prerelease(version)]
        start = scope.from_version or scope.running
        if scope.to_version:
            ranges.append(scope)
        elif start and released and (scope.from_version or TO_NEWEST.search(question)):
            ranges.append(replace(scope, from_version=start, to_version=max(start, released[-1], key=version_key)))
        elif start:
            ranges.append(replace(scope, to_version=start))
    return ranges
