"""What goes into an import, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from desk.tickets.intake.dates import DateOrder


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column for a field, where the usual names do not fit. An empty name leaves the field unread."""
    encoding: str | None = None
    dates: DateOrder | None = None
    timezone: tzinfo = UTC
    """For times that name none."""
    closed: Sequence[str] = ()
    """Further statuses that mean closed."""
    history: bool = False
    """Take every ticket as closed."""
    own_address: str | None = None
    """The desk's own mail address."""


@dataclass(frozen=True, slots=True)
class Skipped:
    place: str
    reason: str


@dataclass(frozen=True)
class ImportReport:
    ids: Sequence[int]
    """The ticket of each good row, or of each mail thread, in the file's order. They are stored, and await triage."""
    added: int
    known: int
    """Rows or mails that had been imported before."""
    skipped: Sequence[Skipped]
    notices: Sequence[str] = ()
