"""What the judge decides. Every record survives a round trip through `msgspec.to_builtins` and `msgspec.convert`."""

from dataclasses import dataclass, field
from typing import Literal

Level = Literal["low", "normal", "high"]


@dataclass(frozen=True, slots=True)
class Classification:
    category: str
    confidence: float
    """The probability of `category`."""
    needs_human: bool
    """What the ticket itself calls for. No later opinion may cancel it."""
    needs_reply: bool
    """False for thanks, spam and automatic notices."""
    unsure: bool
    """The category is in doubt: ask a chat model, or else hand the ticket to a person."""
    reason: str
    """Why a person is needed, when one is; otherwise why this category."""
    scores: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Severity:
    level: Level
    reason: str
    scores: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Duplicates:
    duplicate_of: int | None
    """An earlier ticket about the same concrete problem."""
    similar: tuple[int, ...]
    """Up to five earlier tickets, best first."""
    reason: str
    scores: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Guess:
    """The category of a bare text."""

    category: str
    confidence: float


@dataclass(frozen=True, slots=True)
class TrainingReport:
    examples: int
    categories: dict[str, int]
    """How many examples each has."""
    held_out: int
    accuracy: float | None
    """On the `held_out` examples, from a fit that did not see them. None when there were too few to spare."""
