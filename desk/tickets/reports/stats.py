"""Counts the tickets of recent days."""

from collections import Counter
from datetime import UTC, datetime, time, timedelta
from math import ceil
from statistics import median
from typing import Any

from sqlalchemy import ColumnElement, func, select

from desk.tickets.reports.gaps import Meanings, find_gaps
from desk.tickets.reports.records import Day, Durations, Stats
from desk.tickets.tables import tickets
from desk.tickets.ticket import IN_QUEUE
from ingest.database import Database, now


def gather_stats(database: Database, meanings: Meanings, days: int = 30) -> Stats:
    """Figures for the tickets that arrived today, in UTC, or in the `days - 1` days before."""
    c = tickets.c
    today = now().date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(days))]
    since = datetime.combine(dates[0], time.min, UTC)
    recent = c.created_at >= since
    waiting = c.status.in_(IN_QUEUE) & c.needs_reply & c.first_reply_at.is_(None)
    labels: list[ColumnElement[Any]] = [func.date(c.created_at), c.route, c.category, c.severity, c.status]
    counts: list[Counter[str]] = [Counter() for _ in labels]
    unreplied = 0
    with database.read() as connection:
        groups = select(*labels, func.count(), func.count().filter(waiting)).where(recent).group_by(*labels)
        for *values, count, without_reply in connection.execute(groups):
            unreplied += without_reply
            for counter, value in zip(counts, values, strict=True):
                if value is not None:
                    counter[str(value)] += count
        replied = select(c.created_at, c.first_reply_at).where(recent, c.first_reply_at.is_not(None))
        waits = sorted(max((reply - arrival).total_seconds(), 0) for arrival, reply in connection.execute(replied))
        earlier = connection.execute(select(func.count()).where(c.created_at < since)).scalar_one()
    by_day, routes, categories, severities, statuses = (dict(counter.most_common()) for counter in counts)
    return Stats(
        days=days,
        total=sum(statuses.values()),
        open=sum(statuses.get(status, 0) for status in IN_QUEUE),
        volume=tuple(Day(day, by_day.get(day.isoformat(), 0)) for day in dates),
        routes=routes,
        categories=categories,
        severities=severities,
        statuses=statuses,
        first_reply=_durations(waits),
        unreplied=unreplied,
        gaps=find_gaps(database, meanings, since),
        earlier=earlier,
    )


def _durations(ordered: list[float]) -> Durations:
    if not ordered:
        return Durations(0, None, None)
    return Durations(len(ordered), median(ordered), ordered[ceil(0.9 * len(ordered)) - 1])
