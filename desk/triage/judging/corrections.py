"""People's corrections. Each one sways the head on tickets like the corrected one, at once and with no refit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from desk.triage.judging.head import Odds
from desk.triage.judging.regression import Matrix

# `meaning` is 0 for unrelated tickets and about 1 for paraphrases. A correction counts from SWAYS_FROM,
# counts as much as the head at EQUALS_HEAD, and three times as much at 1.
SWAYS_FROM = 0.65
EQUALS_HEAD = 0.85


@dataclass(frozen=True, slots=True)
class Correction:
    ticket_id: int
    label: str
    direction: Matrix
    alarms: frozenset[str]


@dataclass(frozen=True, slots=True)
class Swayed:
    odds: Odds
    by: Correction | None = None
    """The weightiest correction that counted."""


class Corrections:
    """Those that answer one question."""

    def __init__(self, corrections: Sequence[Correction], paraphrase: float) -> None:
        self._corrections = corrections
        self._directions = np.array([correction.direction for correction in corrections]) / paraphrase

    def __len__(self) -> int:
        return len(self._corrections)

    def sway(self, odds: Odds, direction: Matrix, alarms: frozenset[str] = frozenset()) -> Swayed:
        """A correction counts only if its ticket had these alarms: "staging is down" says nothing of production."""
        meanings = self._directions @ direction if self._corrections else np.zeros(0)
        votes = [
            (float((meanings[place] - SWAYS_FROM) / (EQUALS_HEAD - SWAYS_FROM)) ** 2, self._corrections[place])
            for place in np.flatnonzero(meanings > SWAYS_FROM).tolist()
            if alarms <= self._corrections[place].alarms
        ]
        total = 1 + sum(weight for weight, _ in votes)
        swayed = {label: share / total for label, share in odds.items()}
        for weight, correction in votes:
            swayed[correction.label] = swayed.get(correction.label, 0) + weight / total
        return Swayed(swayed, max(votes, key=lambda vote: vote[0])[1] if votes else None)
