"""Takes turns with other processes at something that admits one at a time."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ingest.errors import DeskError
from ingest.locks import ProcessLock

IDLE_SECONDS = 5.0
TURN_SECONDS = 0.15  # about twice what opening a shard costs, so that two busy processes both get work done
CHECK_SECONDS = 0.02
PATIENCE_SECONDS = 900.0  # building the index of a very large library


class Lease:
    """Kept while busy, released when idle, and yielded to a waiter between two uses.

    A waiter holds a second lock, the door, until it gets in. That shows the holder that someone is
    waiting, and keeps the holder from coming straight back ahead of them.
    """

    def __init__(self, folder: Path, on_acquire: Callable[[], None], on_release: Callable[[], None]) -> None:
        self._folder = folder
        self._on_acquire = on_acquire
        self._on_release = on_release
        self._mutex = threading.RLock()
        self._held: ProcessLock | None = None
        self._last_use = 0.0

    def __enter__(self) -> None:
        self._mutex.acquire()
        try:
            if self._held is None:
                self._acquire()
        except BaseException:
            self.release()
            self._mutex.release()
            raise

    def __exit__(self, *_: object) -> None:
        self._last_use = time.monotonic()
        self._mutex.release()

    def release(self) -> None:
        with self._mutex:
            held, self._held = self._held, None
            if held:
                with closing(held):
                    self._on_release()

    def _acquire(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with closing(ProcessLock(self._folder / "door.lock")) as door:
            lock = ProcessLock(self._folder / "lease.lock")
            if not (door.acquire(PATIENCE_SECONDS) and lock.acquire(PATIENCE_SECONDS)):
                lock.close()
                raise DeskError("Another desk process has held the index for 15 minutes. Stop it, then try again.")
        self._held = lock
        self._on_acquire()
        watched = lock, ProcessLock(self._folder / "door.lock")
        threading.Thread(target=self._watch, args=watched, name="index-lease", daemon=True).start()

    def _watch(self, lock: ProcessLock, door: ProcessLock) -> None:
        with closing(door):
            time.sleep(TURN_SECONDS)
            while self._held is lock and door.acquire(timeout=0):
                door.release()
                if time.monotonic() - self._last_use > IDLE_SECONDS and self._mutex.acquire(blocking=False):
                    self._mutex.release()
                    break
                time.sleep(CHECK_SECONDS)
        with self._mutex:
            if self._held is lock:
                self.release()
