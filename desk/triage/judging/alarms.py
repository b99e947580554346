"""Cues that, together in one sentence, plainly call for a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from desk.triage.judging.cues import Cue, written_sentences


@dataclass(frozen=True, slots=True)
class Rule:
    kind: str
    """An `escalation` label of examples.csv."""
    needs: tuple[str, ...]
    unless: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Alarm:
    kind: str
    sentence: str
    """As it was written."""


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


def find_alarms(cues: Sequence[Cue], text: str) -> tuple[Alarm, ...]:
    """The first of each kind, given the cues of this text."""
    alarms: dict[str, Alarm] = {}
    for number, together in groupby(cues, key=lambda cue: cue.sentence):
        said = {cue.label for cue in together}
        for rule in RULES:
            if rule.kind not in alarms and said.issuperset(rule.needs) and said.isdisjoint(rule.unless):
                alarms[rule.kind] = Alarm(rule.kind, written_sentences(text)[number])
    return tuple(alarms.values())
