"""Decides whether an earlier ticket is about the same concrete problem."""

from collections.abc import Sequence
from itertools import islice

from desk.triage.judging.decisions import UPGRADE, rounded
from desk.triage.judging.fingerprint import Facts
from desk.triage.judging.head import Odds, likeliest
from desk.triage.judging.history import Match
from desk.triage.judging.records import Duplicates

SIMILAR = 5
SIMILAR_FROM = 0.55  # meaning plus wording: below it, tickets share little but the desk's subject
OUTAGE_SPAN = 30  # tickets: reports of one outage come close together
PERSONAL = {"money", "legal", "account"}
RIVALS = 2
USUAL_RIVAL = 0.3  # the `meaning` of a near ticket about another problem
NEXT_ENTRY = 0.65  # what each release-note entry counts for, against the one ranked before it
IDLE_WISH = 0.3  # two wishes for one feature belong together; two idle questions about one release need not
TIE_BREAK = 0.1  # `meaning` is capped, so between several close tickets the wording decides

# Evidence adds up, on the scale of `Match.meaning`. docs/classification.md says what the weights were chosen on.
DUPLICATE_FROM = 0.6
WEIGHTS = {
    "meaning": 1.0,
    "same error text": 0.4,
    "same reference": 0.4,
    "same release-note entry": 0.3,
    "same nearest entries": 0.25,
    "same requester, escalated again": 0.4,
    "same requester, writing again": 0.3,
    "both report an outage": 0.4,
    "other error text": -0.55,
    "other identifiers": -0.45,
    "other reference": -0.9,
    "other package": -0.5,
    "other version": -0.15,
    "other category": -0.35,
    "other need for a person": -0.25,
    "one only asks a question": -0.15,
    "other problems are as close": -0.5,
    "each about their own account": -1.2,
    "no present problem": -0.5,
    "needs no reply": -1.0,
    "rules out the other's symptom": -0.4,
    "says that it is another problem": -0.45,
}


def duplicates(own: Facts, requester: str | None, matches: Sequence[Match]) -> Duplicates:
    """`matches` come best first."""
    if not matches:
        return Duplicates(None, (), "There is no earlier ticket.")
    nearest = sorted(matches, key=lambda match: -match.meaning)
    weighed = [(match, _evidence(own, requester, match, nearest)) for match in matches]
    best, evidence = max(weighed, key=lambda pair: sum(pair[1].values()) + TIE_BREAK * pair[0].wording)
    total = sum(evidence.values())
    scores = rounded({"total": total, "needed": DUPLICATE_FROM, **evidence})
    similar = [match.id for match in matches if match.meaning + match.wording >= SIMILAR_FROM]
    if total < DUPLICATE_FROM:
        against = ", ".join(name for name, weight in evidence.items() if weight < -0.1 and WEIGHTS[name] < 0)
        reason = f"The closest is ticket {best.id}, which is not the same problem: {against or 'too unlike'}."
        return Duplicates(None, tuple(similar[:SIMILAR]), reason, scores)
    similar = list(dict.fromkeys([best.id, *similar]))[:SIMILAR]
    # Linking to the first report keeps a problem's tickets together, for one reply to all.
    original = best.duplicate_of if best.duplicate_of in similar else best.id
    shared = [name for name, weight in evidence.items() if weight >= 0.1 and name != "meaning"]
    reason = f"The same problem as ticket {best.id}: {', '.join(['close in meaning', *shared])}."
    return Duplicates(original, tuple(similar), reason, scores)


def _evidence(own: Facts, requester: str | None, match: Match, nearest: Sequence[Match]) -> dict[str, float]:
    other = match.facts
    is_same_requester = requester is not None and requester == match.requester
    is_upgrade = UPGRADE in (likeliest(own.categories), likeliest(other.categories))
    is_again = is_same_requester and not own.stands_apart
    kinds = {likeliest(own.escalations), likeliest(other.escalations)}
    names_package = bool(own.packages or other.packages)
    is_one_outage = kinds == {"outage"} and not names_package and likeliest(own.categories) != "billing"
    personal = 1.0 if kinds & PERSONAL else 0.0 if is_upgrade else max(own.own + other.own - 1, 0)
    # An error is often cut short, or gains a few words in a later release.
    errors_agree = any(one in two or two in one for one in own.errors for two in other.errors)
    idleness = max(1 - 2 * min(own.pressing, other.pressing), 0)
    found = {
        # Tickets from one template that differ in the one word that matters are closer than any paraphrase.
        "meaning": min(match.meaning, 1),
        "same error text": bool(own.errors & other.errors),
        "same reference": bool(own.references & other.references),
        "same release-note entry": own.answered and other.answered and own.entries[:1] == other.entries[:1],
        "same nearest entries": _shared_entries(own, other),
        "same requester, escalated again": is_again and own.needs_human and other.needs_human,
        "same requester, writing again": is_again and own.chases,
        "both report an outage": is_one_outage and match.distance <= OUTAGE_SPAN,
        "other error text": bool(own.errors and other.errors) and not errors_agree,
        "other identifiers": bool(own.culprits - other.names and other.culprits - own.names),
        "other reference": _clash(own.references, other.references),
        "other package": _clash(own.packages, other.packages) or _clash(own.moved, other.moved),
        "other version": _clash(own.versions, other.versions),
        "other category": _unlikeness(own.categories, other.categories),
        "other need for a person": _unlikeness(own.escalations, other.escalations) * (not is_upgrade),
        "one only asks a question": own.only_asks != other.only_asks and not (is_upgrade or is_same_requester),
        "other problems are as close": _rivalry(match, nearest),
        "each about their own account": personal * (not is_same_requester),
        "no present problem": idleness * (1 if is_upgrade else IDLE_WISH),
        "needs no reply": max(1 - 2 * min(own.awaits_reply, other.awaits_reply), 0),
        "rules out the other's symptom": bool(own.ruled_out & other.symptoms),
        "says that it is another problem": own.stands_apart,
    }
    return {name: WEIGHTS[name] * value for name, value in found.items() if value}


def _shared_entries(one: Facts, other: Facts) -> float:
    """1 when both lead to the same entries in the same order, and 0 when they have none in common."""
    places = {entry: place for place, entry in enumerate(other.entries)}
    shared = (NEXT_ENTRY ** (place + places[entry]) for place, entry in enumerate(one.entries) if entry in places)
    return sum(shared) * (1 - NEXT_ENTRY**2)


def _rivalry(match: Match, nearest: Sequence[Match]) -> float:
    """How close the nearest tickets about other problems are. It raises the bar as a desk fills with look-alikes."""
    problem = match.duplicate_of or match.id
    rivals = islice((each.meaning for each in nearest if (each.duplicate_of or each.id) != problem), RIVALS)
    return max(sum(min(rival, 1) - USUAL_RIVAL for rival in rivals) / RIVALS, 0)


def _unlikeness(one: Odds, other: Odds) -> float:
    """0 for the same odds, and 1 when each is sure of another label. A label in doubt counts for little."""
    return max(1 - float(sum((share * other.get(label, 0)) ** 0.5 for label, share in one.items())), 0)


def _clash(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one and other) and one.isdisjoint(other)
