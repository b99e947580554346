"""A local-first support desk that answers upgrade tickets from release notes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from desk.desk import Desk
    from ingest.errors import DeskError, UsageError

__all__ = ["Desk", "DeskError", "UsageError"]

# Imported on first use, so that `desk --help` loads none of them.
_MODULES = {"Desk": "desk.desk", "DeskError": "ingest.errors", "UsageError": "ingest.errors"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'desk' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
