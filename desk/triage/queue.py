"""Shares triage between machines, through Procrastinate on PostgreSQL."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Event
from time import monotonic

from sqlalchemy import func, select

from desk.tickets.store import TicketStore
from ingest.errors import DeskError

try:
    from procrastinate import App, PsycopgConnector
    from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
    from procrastinate.jobs import Status
    from procrastinate.schema import SchemaManager
except ImportError as error:
    raise DeskError("Workers need an extra. In the desk's folder: pip install '.[postgres]'") from error

NAME = "desk.triage"
BACKLOG = 1000
"""Unannounced tickets queued at a time, which keeps a sweep's cost flat under a large import."""
SCHEMA_LOCK = 0x6465736B71  # any number that the rest of the desk does not use
TICK_SECONDS = 0.05


class SharedQueue:
    """Each process runs one ticket at a time. Only ticket ids pass through the queue."""

    def __init__(self, store: TicketStore, triage: Callable[[int], None], sweep_seconds: float) -> None:
        self._store, self._sweep_seconds = store, sweep_seconds
        self._announced: deque[int] = deque()
        url = store.database.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        self._app = App(connector=PsycopgConnector(conninfo=url, min_size=1, max_size=4))

        # A task that is not async runs in a thread, which leaves the loop free to send heartbeats.
        @self._app.task(name=NAME, queue=NAME)
        def task(ticket_id: int) -> None:
            triage(ticket_id)

        self._task = task
        with store.database.write() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(SCHEMA_LOCK)))
            if connection.scalar(select(func.to_regclass("procrastinate_jobs"))) is None:
                connection.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))

    def announce(self, ticket_id: int) -> None:
        self._announced.append(ticket_id)

    def serve(self, stop: Event) -> None:
        try:
            asyncio.run(self._serve(stop))
        except ConnectorException as error:
            raise DeskError(f"The queue failed: {error.__cause__ or error}. Run `desk doctor` to check it.") from error

    async def _serve(self, stop: Event) -> None:
        async with self._app.open_async():
            working = asyncio.create_task(
                self._app.run_worker_async(queues=[NAME], delete_jobs="always", install_signal_handlers=False)
            )
            try:
                due = 0.0
                while not (stop.is_set() or working.done()):
                    while self._announced:
                        await self._defer([self._announced.popleft()], priority=1)
                    if monotonic() >= due:
                        await self._sweep()
                        due = monotonic() + self._sweep_seconds
                    await asyncio.sleep(TICK_SECONDS)
            finally:
                working.cancel()  # Procrastinate finishes the job in hand first
                with suppress(asyncio.CancelledError):
                    await working

    async def _sweep(self) -> None:
        """Queue the unfinished tickets that are not waiting, those in a worker's hands included.

        If that worker lives, the second job finds the ticket taken and ends. If it died, the job takes over.
        """
        jobs = self._app.job_manager
        for job in await jobs.get_stalled_jobs(queue=NAME):
            with suppress(ConnectorException):  # another worker cleared it first
                await jobs.finish_job(job, Status.FAILED, delete_job=True)
        waiting = {job.task_kwargs["ticket_id"] for job in await jobs.list_jobs_async(queue=NAME, status="todo")}
        unfinished = await asyncio.to_thread(self._store.unfinished, BACKLOG)
        await self._defer((each for each in unfinished if each not in waiting), priority=0)

    async def _defer(self, ticket_ids: Iterable[int], priority: int) -> None:
        jobs = [
            self._task.configure(queueing_lock=f"{NAME}:{each}", priority=priority).make_new_job(ticket_id=each)
            for each in ticket_ids
        ]
        if jobs:
            with suppress(AlreadyEnqueued):  # another worker was first, and the next sweep adds any that it lacked
                await self._app.job_manager.batch_defer_jobs_async(jobs)
