"""Follows changes to ingested folders."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import select
from watchfiles import watch

from ingest.errors import DeskError
from ingest.library import Library
from ingest.sync import IngestReport
from ingest.tables import folders

log = logging.getLogger(__name__)

RECHECK_SECONDS = 2


def follow(
    library: Library,
    stop: threading.Event,
    only: Path | None = None,
    report: Callable[[Path, IngestReport], None] | None = None,
) -> None:
    """Ingest each folder, or `only` one, whenever it changes, until `stop` is set.

    Folders that another process adds or removes are noticed, and so are changes from before the call.
    """

    def current() -> set[Path]:
        with library.database.read() as connection:
            paths = [Path(path) for path in connection.scalars(select(folders.c.path))]
        return {path for path in paths if path.is_absolute() and path.is_dir() and only in (None, path)}

    while not stop.is_set():
        try:
            roots = current()
            if not roots:
                stop.wait(RECHECK_SECONDS)
                continue
            stale = set(roots)  # synced once the watch is running, so that no change falls in between
            timeout = RECHECK_SECONDS * 1000
            for changes in watch(
                *roots, stop_event=stop, rust_timeout=timeout, yield_on_timeout=True, ignore_permission_denied=True
            ):
                if current() != roots:
                    break
                stale |= {root for root in roots for _, path in changes if _matters(Path(path), root, library.home)}
                while stale:
                    _sync(library, stale.pop(), report)
        except (DeskError, OSError) as error:
            log.warning("Cannot follow the ingested folders: %s", error)
            stop.wait(RECHECK_SECONDS)


def _matters(path: Path, root: Path, home: Path) -> bool:
    return path.is_relative_to(root) and not (path.is_relative_to(home) and home.is_relative_to(root))


def _sync(library: Library, root: Path, report: Callable[[Path, IngestReport], None] | None) -> None:
    try:
        result = library.ingest(root)
    except DeskError as error:
        log.warning("%s", error)
        return
    if report and result.added + result.updated + result.removed:
        report(root, result)
