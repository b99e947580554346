"""From probabilities to decisions, each with its reason."""

from collections.abc import Mapping
from heapq import nlargest
from math import exp
from textwrap import shorten

from desk.answers.records import Understanding
from desk.triage.judging.corrections import Swayed
from desk.triage.judging.features import Features
from desk.triage.judging.head import Odds, likeliest
from desk.triage.judging.records import Classification, Level, Severity

# Measured by five-fold cross-validation on examples.csv. A missed escalation costs more than a needless one.
HUMAN_FROM = 0.15  # recall 0.95 at precision 0.84
HIGH_FROM = 0.25  # recall 0.93 at precision 0.83
NO_REPLY_FROM = 0.7
UNSURE_BELOW = 0.6

# Added to a label's log-odds. The examples cannot teach the first two, since they come with no library.
PACKAGE_EVIDENCE = 1.0
VERSION_EVIDENCE = 2.5
ALARM_EVIDENCE = 2.0

STATED_FROM = 0.5  # a less likely reason for escalating is given as a guess
MAX_QUOTED = 120

UPGRADE = "package_upgrade"
EMERGENCIES = ("outage", "data")
ESCALATIONS = {
    "person": "They ask for a person",
    "money": "Money must move, or a charge is disputed",
    "legal": "It is a legal or privacy request",
    "security": "It reports a security incident or a vulnerability",
    "data": "It reports lost data",
    "outage": "It reports an outage",
    "anger": "They threaten to leave, or are angry after writing before",
    "account": "It needs an account change that only staff can make",
}
LEVELS: dict[Level, str] = {
    "high": "Production is unusable, data is lost or an incident is under way",
    "normal": "It affects their work, but is no emergency",
    "low": "Nothing is affected now",
}


def with_evidence(odds: dict[str, Odds], read: Features, understood: Understanding) -> dict[str, Odds]:
    """The built-in head's answers, given the alarms in the text and the packages that the desk has notes for."""
    package = VERSION_EVIDENCE if _names_version(understood) else PACKAGE_EVIDENCE * bool(understood.scopes)
    is_emergency = any(alarm.kind in EMERGENCIES for alarm in read.alarms)
    return odds | {
        "category": _raised(odds["category"], {UPGRADE: package}),
        "escalation": _raised(odds["escalation"], {alarm.kind: ALARM_EVIDENCE for alarm in read.alarms}),
        "severity": _raised(odds["severity"], {"high": ALARM_EVIDENCE * is_emergency}),
    }


def human_odds(odds: dict[str, Odds]) -> Odds:
    """Whatever is severe needs a person, whichever the reason."""
    needed = max(1 - odds["escalation"]["none"], odds["severity"]["high"])
    return {"yes": needed, "no": 1 - needed}


def classification(
    category: Swayed, human: Swayed, odds: dict[str, Odds], read: Features, understood: Understanding
) -> Classification:
    name = likeliest(category.odds)
    confidence = category.odds[name]
    needs_human = human.odds["yes"] >= HUMAN_FROM
    needs_reply = needs_human or odds["reply"]["no"] < NO_REPLY_FROM
    if needs_human:
        reason = _corrected(human, "yes", "as needing a person") or _escalation(odds, human.odds["yes"], read)
    elif not needs_reply:
        reason = "It reads as thanks, spam or an automatic notice."
    else:
        named = f", and names {understood.scopes[0]}" if name == UPGRADE and understood.scopes else ""
        reason = _corrected(category, name, name) or f"It reads as {name} ({confidence:.0%}){named}."
    scores = dict(nlargest(3, category.odds.items(), key=lambda pair: pair[1]))
    scores |= {"needs_human": human.odds["yes"], "needs_reply": odds["reply"]["yes"]}
    is_unsure = needs_reply and confidence < UNSURE_BELOW
    return Classification(name, round(confidence, 3), needs_human, needs_reply, is_unsure, reason, rounded(scores))


def severity(swayed: Swayed, read: Features) -> Severity:
    odds = swayed.odds
    level: Level = "high" if odds["high"] >= HIGH_FROM else "low" if odds["low"] > odds["normal"] else "normal"
    words = _quoted(read, *EMERGENCIES, "security") if level == "high" else ""
    return Severity(level, _corrected(swayed, level, level) or f"{LEVELS[level]}{words}.", rounded(odds))


def rounded(scores: Mapping[str, float]) -> dict[str, float]:
    return {name: round(score, 3) for name, score in scores.items()}


def _escalation(odds: dict[str, Odds], needed: float, read: Features) -> str:
    kind = max(ESCALATIONS, key=odds["escalation"].__getitem__)
    why = f"{ESCALATIONS[kind]}{_quoted(read, kind)}."
    return why if needed >= STATED_FROM else f"It may need a person ({needed:.0%}). Perhaps {why[0].lower()}{why[1:]}"


def _names_version(understood: Understanding) -> bool:
    return any(scope.from_version or scope.to_version or scope.running for scope in understood.scopes)


def _raised(odds: Odds, evidence: Mapping[str, float]) -> Odds:
    raised = {label: share * exp(evidence.get(label, 0)) for label, share in odds.items()}
    total = sum(raised.values())
    return {label: share / total for label, share in raised.items()}


def _quoted(read: Features, *kinds: str) -> str:
    said = next((alarm.sentence for alarm in read.alarms if alarm.kind in kinds), "")
    return f": “{shorten(said, MAX_QUOTED, placeholder='…').rstrip('.')}”" if said else ""


def _corrected(swayed: Swayed, label: str, wording: str) -> str | None:
    if swayed.by and swayed.by.label == label:
        return f"It is like ticket {swayed.by.ticket_id}, which staff relabelled {wording}."
    return None
