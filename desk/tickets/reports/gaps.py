"""Groups the questions that the documents could not answer, to show what is most worth writing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, TypeAlias

from sqlalchemy import select

from desk.tickets.reports.records import Gap
from desk.tickets.store import TicketStore
from desk.tickets.tables import tickets
from ingest.database import Database
from ingest.tables import documents

if TYPE_CHECKING:
    from ingest.embedding import Vectors

Meanings: TypeAlias = "Callable[[Sequence[int]], Mapping[int, Vectors]]"
"""A vector for each ticket, with a dot product near 1 for one problem and near 0 for unrelated ones."""

SAME_TOPIC = 0.8
MAX_QUESTIONS = 3000
"""The newest are compared, each with every other about its package."""
MAX_GAPS = 50


def find_gaps(database: Database, meanings: Meanings, since: datetime) -> tuple[Gap, ...]:
    """Largest first. A package with no notes is one gap, whatever was asked about it, since one ingest closes it."""
    declined = select(tickets.c.id, tickets.c.package).where(
        tickets.c.created_at >= since, tickets.c.declined.is_not(None)
    )
    by_package: dict[str | None, list[int]] = defaultdict(list)
    with database.read() as connection:
        for ticket_id, package in connection.execute(
            declined.order_by(tickets.c.created_at.desc()).limit(MAX_QUESTIONS)
        ):
            by_package[package and package.lower()].append(ticket_id)
        covered = {name and name.lower() for name in connection.scalars(select(documents.c.package).distinct())}
    groups: list[list[int]] = []
    for package, ids in by_package.items():
        groups += [ids] if len(ids) == 1 or (package and package not in covered) else _clusters(ids, meanings(ids))
    largest = {ids[0]: ids for ids in sorted(groups, key=lambda ids: (-len(ids), -max(ids)))[:MAX_GAPS]}
    return tuple(
        Gap(typical.title, len(largest[typical.id]), tuple(largest[typical.id]), typical.declined or "")
        for typical in TicketStore(database).many(list(largest))
    )


def _clusters(ids: list[int], vectors: Mapping[int, Vectors]) -> list[list[int]]:
    """The ticket with most neighbours takes them, and so on. Unlike linking, this cannot chain two topics together."""
    import numpy as np

    clusters = [[each] for each in ids if each not in vectors]
    if not (ids := [each for each in ids if each in vectors]):
        return clusters
    matrix = np.array([vectors[each] for each in ids])
    near = (matrix @ matrix.T >= SAME_TOPIC) | np.eye(len(ids), dtype=bool)
    free = np.ones(len(ids), dtype=bool)
    for centre in np.argsort(-near.sum(axis=1), kind="stable"):
        if free[centre]:
            members = np.flatnonzero(near[centre] & free)
            free[members] = False
            clusters.append([ids[centre], *(ids[member] for member in members if member != centre)])
    return clusters
