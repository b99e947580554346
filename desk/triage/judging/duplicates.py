"""Decides whether an earlier ticket is about the same concrete problem."""

from collections.abc import Sequence

from desk.triage.judging.decisions import UPGRADE, rounded
from desk.triage.judging.fingerprint import Facts
from desk.triage.judging.history import Match
from desk.triage.judging.records import Duplicates

SIMILAR = 5
WEIGHED = 15
SIMILAR_FROM = 0.3
OUTAGE_SPAN = 30  # tickets: reports of one outage come close together
PERSONAL = {"money", "legal", "account"}

# Evidence adds up, on the scale of `Match.meaning`.
DUPLICATE_FROM = 0.9
WEIGHTS = {
    "meaning": 1.0,
    "wording": 0.5,
    "same error text": 0.4,
    "same identifier": 0.15,
    "same reference": 0.4,
    "same release-note entry": 0.4,
    "same package and version": 0.15,
    "same requester, escalated again": 0.45,
    "both report an outage": 0.3,
    "other error text": -0.6,
    "other identifiers": -0.5,
    "other reference": -0.5,
    "other package": -0.5,
    "other release-note entries": -0.1,
    "only one needs a person": -0.3,
    "other version": -0.05,
    "other category": -0.15,
    "each about their own account": -1.5,
    "no present problem": -1.2,
    "says that it is another problem": -0.4,
}


def duplicates(own: Facts, requester: str | None, matches: Sequence[Match]) -> Duplicates:
    """`matches` come best first."""
    if not matches:
        return Duplicates(None, (), "There is no earlier ticket.")
    weighed = [(match, _evidence(own, requester, match)) for match in matches[:WEIGHED]]
    best, evidence = max(weighed, key=lambda pair: sum(pair[1].values()))
    total = sum(evidence.values())
    scores = rounded({"total": total, "needed": DUPLICATE_FROM, **evidence})
    similar = [match.id for match in matches if match.meaning + match.wording >= SIMILAR_FROM]
    if total < DUPLICATE_FROM:
        against = [name for name, weight in evidence.items() if weight < -0.1 and name in WEIGHTS and WEIGHTS[name] < 0]
        reason = (
            f"The closest is ticket {best.id}, which is not the same problem: {', '.join(against) or 'too unlike'}."
        )
        return Duplicates(None, tuple(similar[:SIMILAR]), reason, scores)
    similar = list(dict.fromkeys([best.id, *similar]))[:SIMILAR]
    # Linking to the first report keeps a problem's tickets together, for one reply to all.
    original = best.duplicate_of if best.duplicate_of in similar else best.id
    shared = [name for name, weight in evidence.items() if weight > 0 and name not in ("meaning", "wording")]
    reason = f"The same problem as ticket {best.id}: {', '.join(['close in meaning', *shared])}."
    return Duplicates(original, tuple(similar), reason, scores)


def _evidence(own: Facts, requester: str | None, match: Match) -> dict[str, float]:
    other = match.facts
    is_same_requester = requester is not None and requester == match.requester
    is_upgrade = UPGRADE in (own.category, other.category)
    entry = _shared_entry(own, other)
    is_again = is_same_requester and own.needs_human and other.needs_human and not own.stands_apart
    kinds = {own.escalation, other.escalation}
    is_one_outage = kinds == {"outage"} and not (own.packages or other.packages) and own.category != "billing"
    personal = 1.0 if kinds & PERSONAL else 0.0 if is_upgrade else max(own.own + other.own - 1, 0)
    found = {
        "meaning": match.meaning,
        "wording": match.wording,
        "same error text": bool(own.errors & other.errors),
        "same identifier": bool(own.names & other.names),
        "same reference": bool(own.references & other.references),
        "same release-note entry": entry,
        "same package and version": bool(own.versions & other.versions),
        "same requester, escalated again": is_again,
        "both report an outage": is_one_outage and match.distance <= OUTAGE_SPAN,
        "other error text": _clash(own.errors, other.errors),
        "other identifiers": bool(own.culprits - other.names and other.culprits - own.names),
        "other reference": _clash(own.references, other.references),
        "other package": _clash(own.packages, other.packages),
        "other release-note entries": bool(own.entries and other.entries) and not entry,
        "only one needs a person": own.needs_human != other.needs_human and not is_upgrade,
        "other version": _clash(own.versions, other.versions),
        "other category": own.category != other.category,
        "each about their own account": personal * (not is_same_requester),
        "no present problem": max(1 - 2 * min(own.concrete, other.concrete), 0),
        "says that it is another problem": own.stands_apart,
    }
    return {name: WEIGHTS[name] * value for name, value in found.items() if value}


def _shared_entry(one: Facts, other: Facts) -> float:
    """1 when both lead first to one entry, and less the further down the other's list one's first entry stands."""
    pairs = (one.entries, other.entries), (other.entries, one.entries)
    return max((0.7 ** theirs.index(ours[0]) for ours, theirs in pairs if ours and ours[0] in theirs), default=0)


def _clash(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one and other) and one.isdisjoint(other)
