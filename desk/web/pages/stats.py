"""Volume, routes, reply times, and the gaps in the documents."""

from collections.abc import Sequence
from math import ceil
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from desk.tickets.reports.records import Day
from desk.tickets.reports.stats import gather_stats
from desk.web.context import Days, TheDesk
from desk.web.render import page

router = APIRouter()

GRID_LINES = 4


@router.get("/stats")
def stats(request: Request, desk: TheDesk, days: Annotated[Days, Query()] = 30) -> Response:
    found = gather_stats(desk.database, desk.judge.meanings, days=days)
    return page(request, "stats.html", stats=found, ticks=ticks(found.volume))


def ticks(volume: Sequence[Day]) -> range:
    """Round numbers for the chart's axis, from zero to the busiest day or just above."""
    most = max([1, *(day.tickets for day in volume)])
    step = next(size for power in range(12) for unit in (1, 2, 5) if (size := unit * 10**power) * GRID_LINES >= most)
    return range(0, ceil(most / step) * step + 1, step)
