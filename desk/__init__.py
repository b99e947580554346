"""A local-first support desk that answers upgrade tickets from release notes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from desk.answers.records import Answer, Checklist, Overrides
    from desk.desk import Desk
    from desk.tickets.ticket import Ticket
    from ingest.errors import DeskError, UsageError
    from ingest.passage import Passage
    from ingest.sync import IngestReport

__all__ = ["Answer", "Checklist", "Desk", "DeskError", "IngestReport", "Overrides", "Passage", "Ticket", "UsageError"]

# Imported on first use, so that `desk --help` loads none of them.
_MODULES = {
    "Answer": "desk.answers.records",
    "Checklist": "desk.answers.records",
    "Desk": "desk.desk",
    "DeskError": "ingest.errors",
    "IngestReport": "ingest.sync",
    "Overrides": "desk.answers.records",
    "Passage": "ingest.passage",
    "Ticket": "desk.tickets.ticket",
    "UsageError": "ingest.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'desk' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
