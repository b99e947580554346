"""What kind of change an entry is, from the headings above it and from its own words."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from ingest.passage import Kind, Role

T = TypeVar("T", Kind, Role)
Test = Callable[[re.Pattern[str], str], object]


def _table(patterns: dict[T, str]) -> list[tuple[T, re.Pattern[str]]]:
    return [(name, re.compile(pattern, re.IGNORECASE)) for name, pattern in patterns.items()]


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


BREAKING = r"(?<!non-)(?<!non )(?<!no )(?<!not )\b(?:breaking|incompatib\w+)|\bbc[ -]breaks?\b"

# In order: the first that a heading holds is its kind.
HEADINGS: list[tuple[Kind, re.Pattern[str]]] = _table(
    {
        "breaking": rf"{BREAKING}|\bbreak changes|^major changes$|^(?:upgrade|upgrading|migration) (?:notes?|guide"
        rf"|steps)$"
        r"|^(?:upgrading|migration)$|^compatibility notes",
        "removed": r"^(?!.*deprecat\w+ (?:and|or)\b|.*\b(?:and|or) deprecat).*\b(?:removed?|removals?|dropped|deleted"
        r"|expired)\b",
        "deprecated": r"deprecat",
        "security": r"security|vulnerabilit",
        "fixed": r"\b(?:bug ?)?fix(?:e[sd])?\b|\bbugs?\b|regressions?|^patch changes|resolved issues",
        "other": r"\bdoc(?:s|umentation|umented)?\b|chores?|internals?|refactor|\btest(?:s|ing)?\b|\bbuild\b|\bci\b"
        r"|styles?"
        r"|translations?|continuous integration|maintenance|dependenc|\bdeps\b|trivial|known issues|housekeeping"
        r"|tooling|infra|quality|examples|contributor",
        "added": r"\badd(?:ed|itions?)?\b|\bfeat(?:ures?)?\b|^new\b|enhancements?|^minor changes$",
        "changed": r"^changed?$|behaviou?r|api changes|\bperf(?:ormance)?\b|improve|reverts?|^updated?s?$"
        r"|upgrades|compatibility|requirements|non-breaking|^important (?:notes|changes)",
    }
)
HEADING_WORDS = frozenset(
    """a all also and api apis are at backward backwards bc behavior behavioral behaviour behavioural break breaking
    breaks bug bugfix bugfixes bugs build change changed changelog changes chore chores ci code commits compatibility
    compatible continuous deleted dependencies dependency deprecate deprecated deprecation deprecations deps details
    doc docs documentation dropped enhancement enhancements expired feat feature features fix fixed fixes following
    from full functionality general guide hard high highlights housekeeping impact important improved improvement
    improvements in included incompatibilities incompatible infrastructure integration internal internals issues known
    library low maintenance major medium merged migration minor misc miscellaneous moved new non notable note notes of
    or other others overview packaging patch perf performance possible potential potentially previously pull refactor
    refactoring refactors regressions related release removal removals remove removed requests resolved revert reverts
    s security since soft steps style styles summary system test testing tests the this tooling translations trivial
    update updated updates upgrade upgrades upgrading v version vulnerabilities what x add added addition additions
    contributor facing documented examples quality assurance requirements modified process existing unstable specific
    alpha beta rc
    """.split()  # noqa: SIM905
)
ROLES: list[tuple[Role, re.Pattern[str]]] = _table(
    {
        "old": r"(?:old|previous|prior|former) behaviou?r|before|previously",
        "body": r"(?:new|current) behaviou?r|after|now|(?:change )?description|details|examples?|impact|affected apis?"
        r"|what changed|version introduced|type of breaking change|likelihood of impact.*",
        "why": r"why|reasons?(?: for (?:the )?change)?|rationale|motivation",
        "mitigation": r"mitigations?|recommended actions?|workarounds?|(?:how )?to (?:address|fix|migrate|update"
        r"|upgrade)(?: \w+)?|migration(?: strategy| path)?|action required|what to do|solution|remedy",
    }
)
UNREAD = re.compile(
    r"(?:new |first.time |wall of )?(?:contributors?|committers)(?: \d+)?|thanks|credits|acknowledge?ments"
    r"|(?:table of )?contents|checksums|assets|contributors to this release|(?:new )?sponsors?",
    re.IGNORECASE,
)

MARKED = _any(
    r"^\w+(?:\([^()]*\))?!:|^💥",
    rf"^\W*+(?:[\w ]{{1,20}}: )?(?:potentially |possibly |minor )?(?:{BREAKING})(?! (?:the|a|up|out|with)\b)",
    r"[(\[](?:breaking|semver-major|bc.break)[^()\[\]]{0,20}[)\]]|(?-i:\bBREAKING\b)|\bbreaking(?: changes?)?:",
    r"\b(?:is|as|may \w+|might \w+) (?:an? )?(?:\w+ly |minor |small )?(?:breaking|backwards?[ -]incompatible)",
)
PREFIX = re.compile(r"\W*+([a-z]+(?: fix)?)(?:\([^()]{0,60}\))?(?::|\]) ", re.IGNORECASE)
SCOPE = re.compile(r"(?:(?:[\w./@` ,()-]{1,30}:|\[[^\[\]]{1,30}\]|\([^()]{1,30}\)) ){1,2}")
ADVISORY = re.compile(
    r"\b(?:CVE-\d{4}-\d|GHSA-\w{4}|RUSTSEC-\d|security (?:fix|issue|advisory|release)|vulnerabilit)", re.IGNORECASE
)
VERBS: list[tuple[Kind, re.Pattern[str]]] = _table(
    {
        "removed": r"(?:remov(?:e[ds]?|al)|drop(?:s|ped|ping)?|delete[ds]?)\b(?!\(\))",
        "deprecated": r"(?:soft.)?deprecat(?:e[ds]?|ing|ion)\b",
        "fixed": r"(?:bug ?|hot)?fix(?:e[ds]|ing)?\b|correct(?:s|ed|ly)?\b|resolve[ds]?\b|prevent|avoid|ensure|handle"
        r"|restore",
        "added": r"add(?:s|ed|ing)?\b|new\b|introduc|implement|support|allow|expose|enable|provide",
        "other": r"doc(?:s|ument\w*)?\b|refactor|clean ?up|tests?\b|typo|merge (?:pull|branch)|bump\b|upgrade:"
        r"|updated? dependenc",
    }
)
GONE = _any(
    r"\b(?:is|are|was|were|been|now) (?:now |also |finally |completely )?(?:removed|dropped)\b",
    r"\bno longer (?:supported|available|exists?|supports?)\b|\bdrop(?:s|ped)? support\b|\bremoved\W{0,9}$",
)
UNSUPPORTED = _any(
    r"\b(?:drop(?:s|ped|ping)?|remove[ds]?) (?:\S+ ){0,2}?support (?:for|of)\b",
    r"\bsupport for .{1,40} (?:dropped|removed)",
    r"\b(?:drop(?:s|ped|ping)?|remove[ds]?) \S+ v?\d\S* support\b",
)
FADING = _any(r"\b(?:is|are|was|were|been|now|as) (?:now |also |an? |\w+ly )?deprecated\b|deprecation warning")
HARMLESS = _any(
    r"\b(?:unused|uses? of|usages? of|not needed|unnecessary|unneeded|redundant|useless|extraneous|spurious)\b",
    r"\b(?:duplicated?|typos?|readme|docs?|documentation|tests?|ci)\b",
    r"\b(?:dead code|comments?|examples?|internal(?:ly)?|warnings?)\b",
)
BEHAVIOUR = _any(
    # What no longer crashes or warns breaks nobody.
    r"\bno longer\b(?! (?:crash|fail|warn|hang|leak|emit|trigger|display|cause|need|incorrectly))",
    r"(?<!crash )(?<!fail )\bany ?more\b|\bdisallow(?:s|ed)?\b|\bforbids?\b",
    r"^(?!.*\b(?:if|when)\b)\S+ (?:does|do|will) not\b",
    r"\brenam(?:e[ds]?|ing)\b|\bmoved? (?:to|into|from)\b|\breplaced (?:by|with)\b| (?:->|→) ",
    r"\bnow (?:\w+ly |always |only )?(?:raise|throw|return|require|reject|default|error|fail|refuse|panic)",
    r"\bnow (?:take|need|must|ignore|expect)|\bmust now\b|\bnow\b[^.]{0,80}\b(?:instead of|rather than|does not)\b",
    r"\b(?:rais(?:es?|ing)|throws?) (?:an? )?(?:\w+ ?)?(?:error|exception)",
    r"\b(?:is|are) (?:now )?(?:an error|required)\b",
    r"\b(?:chang|switch|updat)\w+ (?:the )?(?:\S+ )?defaults?\b|\bdefaults? (?:\S+ ){0,6}?(?:is now|are now|changed)",
    r"\bby default,? instead\b|\b(?:disabled|enabled|off) by default\b|\bswitch(?:es|ed)? from\b",
    r"\bminimum (?:\w+ ){0,3}version|\bmsrv\b|\brequires? (?:at least )?\S+ (?:>=? ?)?v?\d",
    r"^(?:\W*change\W+)?(?:chang|switch|replac|revert)(?:e|es|ed|s)? |^(?:raise|reject|require|forbid|enforce)[sd]? ",
    r"\bdefault\b[^.]{0,60}\bfrom \S+ to \S|^instead of\b|\bnow (?:\w+ly |always |only )?(?:use|store|call|treat)",
    r"^(?:(?:en|dis)abled?|make|use) .{1,80}\b(?:by|as|the) default\b",
    r"^(?:don['’]?t|do not) (?:allow|accept)|^stop \w+ing",
    r"\b(?:is|are|will)\b[^.]{0,60}\binstead of\b",
    r"\bbehaviou?r (?:change|has changed|is now)|\bchange[ds]? (?:the |in )?behaviou?r",
)
# What breaks something under any heading: a warning, a higher requirement, or the end of what was deprecated.
ALARM = _any(
    r"⚠|(?-i:\b(?:WARNING|IMPORTANT|ATTENTION)\b)|\b(?:may|might|can|could|will) break\b",
    r"^(?:\S+ ){0,4}(?:minimum (?:\w+ ){0,3}version|msrv)\b|\b(?:now requires?|is now required)\b",
    r"^(?:remove[ds]?|drop(?:s|ped)?) (?:the )?(?:previously )?deprecated\b|\b(?:are|is) now (?:an )?errors?\b",
)
LEAD_CHARS = 400


def _first(table: list[tuple[T, re.Pattern[str]]], how: Test, text: str) -> T | None:
    return next((name for name, pattern in table if how(pattern, text)), None)


def _plain(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+(?:-[^\W_]+)*", re.sub(r":[a-z_]+:", "", heading)))


@lru_cache(maxsize=4096)
def is_group(heading: str) -> bool:
    """Whether a heading only sorts changes (Bug fixes, What's changed), rather than naming a change or a topic."""
    return all(word in HEADING_WORDS for word in re.findall(r"[^\W\d_]+", _plain(heading).lower()))


@lru_cache(maxsize=4096)
def heading_kind(heading: str) -> Kind | None:
    """The kind of all that stands under a heading, if it says. A topic says so only of the kinds that matter most."""
    heading = re.sub(r" \([^()]*\)$", "", heading)
    plain = _plain(heading)
    if is_group(heading):
        return _first(HEADINGS, re.Pattern.search, plain)
    if re.search(rf"(?:{BREAKING}) (?:\w+ )?changes?|^breaking", plain, re.IGNORECASE):
        return "breaking"
    if re.search(r"(?i)\bbehaviou?r(?:al)? changes\b", plain):
        return "changed"
    if area := re.search(
        r"\b(?:removals|deprecations|(?:bug ?)?fixes|enhancements|compatibility notes)$", plain.lower()
    ):
        return heading_kind(area[0]) if len(plain.split()) <= 6 and " to " not in plain else None
    if match := re.match(r"(?:\w+ )?(removed|deprecated) (?:and \w+ )?(?:in|features|apis?)\b", plain.lower()):
        return "removed" if match[1] == "removed" else "deprecated"
    return "added" if re.match(r"(?:what s )?new (?:in|features|\w+$)", plain.lower()) else None


@lru_cache(maxsize=4096)
def role_of(heading: str) -> Role | None:
    """The part of a change that a heading opens, as in Old behavior."""
    return _first(ROLES, re.Pattern.fullmatch, _plain(heading))


def is_unread(heading: str) -> bool:
    """Whether a section holds only names, checksums or the headings of others."""
    return UNREAD.fullmatch(_plain(heading)) is not None


@lru_cache(maxsize=256)
def own_kind(said: str) -> Kind | None:
    """The kind that an entry's own words give it. `said` is their `meaning`."""
    lower = said.lower()
    if any(hint in lower for hint in ("break", "incompat", "!:", "💥", "major")) and MARKED.search(said):
        return "breaking"
    if any(hint in lower for hint in ("cve-", "ghsa-", "sec", "vulnerab")) and ADVISORY.search(said):
        return "security"
    said = re.sub(r"^[^\w(\[]+", "", said[:LEAD_CHARS])
    prefix, scope = PREFIX.match(said), SCOPE.match(said)
    stated = heading_kind(prefix[1]) if prefix else None
    if stated and stated not in ("added", "changed"):
        return stated
    verb = _first(VERBS, re.Pattern.match, said[scope.end() :]) if scope else None
    verb = verb or _first(VERBS, re.Pattern.match, said)
    if verb == "removed":
        return "other" if HARMLESS.search(said[:80]) and "deprecated" not in lower[:40] else "removed"
    if verb not in ("fixed", "other"):
        fading = FADING.search(said) if "deprecat" in lower else None
        if GONE.search(said, 0, fading.start() if fading else len(said)):
            return "removed"
        if fading:
            return "deprecated"
    return stated or verb


def changes_behaviour(said: str) -> bool:
    return BEHAVIOUR.search(said, 0, LEAD_CHARS) is not None


def is_alarming(said: str) -> bool:
    lower = said[:LEAD_CHARS].lower()
    hints = ("⚠", "warning", "important", "attention", " break", "minimum", "msrv", "now ", "deprecated")
    return any(hint in lower for hint in hints) and ALARM.search(said, 0, LEAD_CHARS) is not None


def names_change(heading: str) -> bool:
    """Whether a heading states one change, rather than naming an area that has several."""
    stated = re.search(r"\b(?:now|is|are|has|have|was|were|removed|removal of|dropped)\b", heading, re.IGNORECASE)
    is_name = re.fullmatch(r"`[^`]*`", heading)
    return not heading_kind(heading) and bool(stated or is_name or changes_behaviour(heading))


def classify(said: str, above: Kind | None, *, guide: bool = False) -> Kind:
    """An entry's kind, given what its headings say. All that a migration guide lists can break."""
    own = own_kind(said)
    if "breaking" in (own, above):
        return "breaking"
    if "removed" in (own, above) and (above not in ("fixed", "other", "security") or UNSUPPORTED.search(said[:100])):
        return "removed"
    if above == "deprecated" and own == "added" and "deprecat" not in said.lower():
        return own
    if own == "security" or (own == "deprecated" and above in (None, "added", "changed")):
        return own
    return above or ("breaking" if guide else own or "changed")
