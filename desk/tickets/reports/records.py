"""What `desk stats` reports."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Day:
    day: date
    """In UTC."""
    tickets: int


@dataclass(frozen=True)
class Durations:
    count: int
    median_seconds: float | None
    p90_seconds: float | None


@dataclass(frozen=True)
class Gap:
    """Questions about one thing that the documents could not answer."""

    title: str
    count: int
    tickets: tuple[int, ...]
    """The most typical one first. `title` and `reason` are its own."""
    reason: str


@dataclass(frozen=True)
class Stats:
    """The tickets that arrived in the last `days` days."""

    days: int
    total: int
    open: int
    volume: tuple[Day, ...]
    routes: dict[str, int]
    categories: dict[str, int]
    severities: dict[str, int]
    statuses: dict[str, int]
    first_reply: Durations
    """From a ticket's arrival to the first reply sent."""
    unreplied: int
    """Open tickets with no reply sent yet."""
    gaps: tuple[Gap, ...]
    """Largest first."""
    earlier: int = 0
    """Tickets from before these days, which no other figure counts."""
