"""What kind of change an entry is, from the headings above it and from its own words."""

import re
from functools import lru_cache

from ingest.passage import Kind, Role


def _table(**patterns: str) -> list[tuple[str, re.Pattern[str]]]:
    return [(name, re.compile(pattern, re.IGNORECASE)) for name, pattern in patterns.items()]


BREAKING = r"(?<!non-)(?<!non )(?<!no )(?<!not )\b(?:breaking|incompatib\w+)|\bbc[ -]breaks?\b"

# In order: the first that a heading holds is its kind.
HEADINGS = _table(
    breaking=rf"{BREAKING}|^major changes|^compatibility$|^(?:upgrade|upgrading|migration)(?: notes?| guide| steps)?$",
    removed=r"^(?!deprecat)(?:.* )?(?:removed|removals?)\b|^(?:remove|dropped|deleted|expired deprecations)$",
    deprecated=r"deprecat",
    security=r"security|vulnerabilit",
    fixed=r"\b(?:bug ?)?fix(?:e[sd])?\b|\bbugs?\b|regressions?|^patch changes|resolved issues",
    other=r"\bdoc(?:s|umentation)?\b|chores?|internals?|refactor|\btest(?:s|ing)?\b|\bbuild\b|\bci\b|translations?|styles?"
    r"|continuous integration|maintenance|dependenc|\bdeps\b|trivial|known issues|housekeeping|tooling|infra",
    added=r"\badd(?:ed|itions?)?\b|\bfeat(?:ures?)?\b|^new\b|enhancements?|^minor changes",
    changed=r"^changed?$|behaviou?r|api changes|\bperf(?:ormance)?\b|improve|reverts?|^updated?s?$|upgrades",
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
    """.split()  # noqa: SIM905
)
ROLES = _table(
    old=r"(?:old|previous|prior|former) behaviou?r|before|previously",
    body=r"(?:new|current) behaviou?r|after|now|(?:change )?description|details|examples?|impact|affected apis?"
    r"|what changed|version introduced|type of breaking change|likelihood of impact.*",
    why=r"why|reasons?(?: for (?:the )?change)?|rationale|motivation",
    mitigation=r"mitigations?|recommended actions?|workarounds?|(?:how )?to (?:address|fix|migrate|update|upgrade)(?: \w+)?"
    r"|migration(?: strategy| path)?|action required|what to do|solution|remedy",
)
UNREAD = re.compile(
    r"(?:new |first.time )?(?:contributors?|committers)(?: \d+)?|thanks|credits|acknowledge?ments|(?:table of )?contents"
    r"|checksums|assets",
    re.IGNORECASE,
)

MARKED = re.compile(
    rf"^(?:\w+(?:\([^()]*\))?!:|\W*(?:[\w ]{{1,20}}: )?(?:potentially |possibly |minor )?(?:{BREAKING})(?! (?:the|a|up|out|with)\b)|💥)"
    r"|[(\[](?:breaking|semver-major|bc.break)[^()\[\]]{0,20}[)\]]|(?-i:\bBREAKING\b)|\bbreaking(?: changes?)?:"
    r"|\b(?:is|as) (?:an? )?(?:\w+ly |minor |small )?(?:breaking|backwards?[ -]incompatible)",
    re.IGNORECASE,
)
PREFIX = re.compile(r"\W*([a-z]+(?: fix)?)(?:\([^()]{0,60}\))?(?::|\]) ", re.IGNORECASE)
SCOPE = re.compile(r"(?:(?:[\w./@` ,()-]{1,30}:|\[[^\[\]]{1,30}\]|\([^()]{1,30}\)) ){1,2}")
ADVISORY = re.compile(
    r"\b(?:CVE-\d{4}-\d|GHSA-\w{4}|RUSTSEC-\d|security (?:fix|issue|advisory|release)|vulnerabilit)", re.IGNORECASE
)
VERBS = _table(
    removed=r"remov(?:e[ds]?|ing|al)\b|drop(?:s|ped|ping)?\b|delete[ds]?\b",
    deprecated=r"(?:soft.)?deprecat(?:e[ds]?|ing|ion)\b",
    fixed=r"(?:bug ?|hot)?fix(?:e[ds]|ing)?\b|correct(?:s|ed|ly)?\b|resolve[ds]?\b|prevent|avoid|ensure|handle|restore",
    added=r"add(?:s|ed|ing)?\b|new\b|introduc|implement|support|allow|expose|enable|provide",
    other=r"doc(?:s|ument\w*)?\b|refactor|clean ?up|tests?\b|typo|merge (?:pull|branch)|bump\b",
)
GONE = re.compile(
    r"\b(?:is|are|was|were|been|now) (?:now |also |finally |completely )?(?:removed|dropped)\b(?! from the (?:output|result))"
    r"|\bno longer (?:supported|available|exists?|supports?)\b|\bdrop(?:s|ped)? support\b|\bremoved\W*$",
    re.IGNORECASE,
)
FADING = re.compile(
    r"\b(?:is|are|was|were|been|now|as) (?:now |also |an? )?deprecated\b|deprecation warning", re.IGNORECASE
)
HARMLESS = re.compile(
    r"\b(?:unused|unnecessary|unneeded|redundant|dead code|duplicated?|typos?|readme|docs?|documentation|tests?|ci"
    r"|comments?|examples?|lint\w*|internal(?:ly)?|workaround|useless|extraneous|spurious|warnings?)\b",
    re.IGNORECASE,
)
BEHAVIOUR = re.compile(
    r"\bno longer\b|\bany ?more\b|\brenam(?:e[ds]?|ing)\b|\bmoved? (?:to|into|from)\b|\breplaced (?:by|with)\b| (?:->|→) "
    r"|\bnow (?:\w+ly |always |only )?(?:raise|throw|return|require|reject|default|error|fail|refuse|panic|ignore|take|expect|need)"
    r"|\b(?:raises?|throws?) (?:an? )?`?\w*(?:error|exception)|\b(?:is|are) (?:now )?(?:an error|required)\b|\bmust\b"
    r"|\b(?:chang|switch|updat)\w+ (?:the )?(?:\S+ )?defaults?\b|\bdefaults? (?:\S+ ){0,6}?(?:is now|are now|changed)"
    r"|\bby default,? instead\b|\b(?:disabled|enabled|off) by default\b|\bswitch(?:es|ed)? from\b"
    r"|\bminimum (?:\w+ ){0,3}version|\bmsrv\b|\brequires? (?:at least )?\S+ (?:>=? ?)?v?\d|\b(?:is|are) now \w+ (?:\S+ ){0,6}?instead of\b"
    r"|^(?!.*\b(?:if|when)\b)\S+ (?:does|do|will) not\b|\bdisallow|\bforbid",
    re.IGNORECASE,
)
LEAD_CHARS = 400


def _first(table: list[tuple[str, re.Pattern[str]]], how: str, text: str) -> str | None:
    return next((name for name, pattern in table if getattr(pattern, how)(text)), None)


def _plain(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+(?:-[^\W_]+)*", re.sub(r":[a-z_]+:", "", heading)))


@lru_cache(maxsize=4096)
def is_group(heading: str) -> bool:
    """Whether a heading only sorts changes (Bug fixes, What's changed), rather than naming a change or a topic."""
    return all(word in HEADING_WORDS for word in re.findall(r"[^\W\d_]+", _plain(heading).lower()))


@lru_cache(maxsize=4096)
def heading_kind(heading: str) -> Kind | None:
    """The kind of all that stands under a heading, if it says. A topic says so only of the kinds that matter most."""
    plain = _plain(heading)
    if is_group(heading):
        return _first(HEADINGS, "search", plain)  # type: ignore[return-value]
    if re.search(rf"(?:{BREAKING}) (?:\w+ )?changes?|^breaking", plain, re.IGNORECASE):
        return "breaking"
    if match := re.match(r"(?:\w+ )?(removed|deprecated) (?:and \w+ )?(?:in|features|apis?)\b", plain.lower()):
        return match[1]  # type: ignore[return-value]
    return "added" if re.match(r"(?:what s )?new (?:in|features|\w+$)", plain.lower()) else None


@lru_cache(maxsize=4096)
def role_of(heading: str) -> Role | None:
    """The part of a change that a heading opens, as in Old behavior."""
    return _first(ROLES, "fullmatch", _plain(heading))  # type: ignore[return-value]


def is_unread(heading: str) -> bool:
    """Whether a section holds only names, checksums or the headings of others."""
    return UNREAD.fullmatch(_plain(heading)) is not None


def own_kind(text: str) -> Kind | None:
    """The kind that an entry's own words give it."""
    if MARKED.search(text):
        return "breaking"
    if ADVISORY.search(text):
        return "security"
    text = text[:LEAD_CHARS]
    stated = heading_kind(prefix[1]) if (prefix := PREFIX.match(text)) else None
    if stated and stated not in ("added", "changed"):
        return stated
    scope = SCOPE.match(text)
    verb = _first(VERBS, "match", text.lstrip("".join(re.findall(r"^\W+", text))))
    verb = (_first(VERBS, "match", text[scope.end() :]) if scope else None) or verb
    if verb == "removed":
        return "other" if HARMLESS.search(text[:80]) else "removed"
    if verb not in ("fixed", "deprecated", "other"):
        gone, fading = GONE.search(text), FADING.search(text)
        if gone and not (fading and fading.start() < gone.start()):
            return "removed"
        if fading:
            return "deprecated"
    return stated or verb  # type: ignore[return-value]


def classify(text: str, above: Kind | None, *, guide: bool) -> tuple[Kind, bool]:
    """An entry's kind, and whether it can break those who upgrade. `above` is what its headings say."""
    own = own_kind(text)
    kind: Kind
    if "breaking" in (own, above):
        kind = "breaking"
    elif above in ("removed", "deprecated") and own in ("removed", "deprecated"):
        kind = "removed" if "removed" in (above, own) else "deprecated"
    elif own == "security" or (above in ("added", "changed") and own in ("removed", "deprecated")):
        kind = own or "other"
    elif guide and not above and own not in ("removed", "deprecated"):
        kind = "breaking"
    else:
        kind = above or own or "changed"
    worded = kind == "changed" and BEHAVIOUR.search(text[:LEAD_CHARS]) is not None
    return kind, worded or kind in ("breaking", "removed")
