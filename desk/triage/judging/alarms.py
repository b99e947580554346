"""Cues that, together in one sentence, plainly call for a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from desk.triage.judging.cues import Cue


@dataclass(frozen=True, slots=True)
class Rule:
    kind: str
    """An `escalation` label of examples.csv."""
    needs: tuple[str, ...]
    unless: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Alarm:
    kind: str
    words: tuple[str, ...]


HARMLESS = ("rehearsal", "fine", "denied down", "idle")
RULES = (
    Rule("outage", ("live", "down"), HARMLESS),
    Rule("outage", ("everyone", "down"), HARMLESS),
    Rule("outage", ("now", "down"), HARMLESS),
    Rule("outage", ("live", "failing", "everyone"), HARMLESS),
    Rule("data", ("loss", "recovery"), HARMLESS),
    Rule("data", ("loss", "records", "live"), (*HARMLESS, "legal")),
    Rule("security", ("intrusion",), ("advisory", "idle")),
    Rule("security", ("flaw",), ("advisory", "idle")),
    Rule("legal", ("legal",), ("code",)),
    Rule("money", ("repay",), ("code", "idle", "closed", "thanks")),
    Rule("money", ("dispute", "billing"), ("code", "idle", "closed")),
    Rule("person", ("person",), ("code", "thanks")),
    Rule("anger", ("anger",)),
    Rule("anger", ("leaving",), ("idle",)),
    Rule("account", ("account", "on_your_side")),
)


def find_alarms(cues: Sequence[Cue]) -> tuple[Alarm, ...]:
    """The first of each kind."""
    alarms: dict[str, Alarm] = {}
    for _, together in groupby(cues, key=lambda cue: cue.sentence):
        said = {cue.label: cue.words for cue in together}
        for rule in RULES:
            if all(name in said for name in rule.needs) and said.keys().isdisjoint(rule.unless):
                alarms.setdefault(rule.kind, Alarm(rule.kind, tuple(said[name] for name in rule.needs)))
    return tuple(alarms.values())
