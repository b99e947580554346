"""The stored steps of a ticket: what a resumed run goes on from, and what `desk trace` shows."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import delete, select

from desk.tickets.store import Change, TicketStore
from desk.tickets.tables import steps
from desk.tickets.ticket import Ticket


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    turn: int
    started_at: datetime
    milliseconds: float
    error: str | None
    summary: str
    """What it decided and why, in a line."""
    scores: dict[str, float]
    passages: list[dict[str, Any]]
    model_calls: list[dict[str, Any]]
    """Each has model, prompt, reply, prompt_tokens, reply_tokens, and why it was rejected if it was."""
    result: dict[str, Any]
    """The rest of what it stored."""


def read_trace(store: TicketStore, ticket_id: int) -> list[Step]:
    """Every step in the order that it ran, failed tries included."""
    query = select(steps).where(steps.c.ticket_id == store.get(ticket_id).id).order_by(steps.c.id)
    with store.database.read() as connection:
        rows = connection.execute(query).all()
    trace = []
    for row in rows:
        result = json.loads(row.result or "null") or {}
        parts = result.pop("scores", {}), result.pop("passages", []), result.pop("model_calls", [])
        summary = f"Failed: {row.error}" if row.error else _summary(result)
        trace.append(Step(row.name, row.turn, row.started_at, row.milliseconds, row.error, summary, *parts, result))
    return trace


def discard_steps(change: Change, ticket: Ticket) -> None:
    """Forget the latest turn's results, so that the next run computes them again."""
    change.connection.execute(delete(steps).where(steps.c.ticket_id == ticket.id, steps.c.turn == ticket.turn))


def _summary(result: dict[str, Any]) -> str:
    decided = next((result[key] for key in ("category", "level", "route") if result.get(key)), None)
    return ": ".join(part for part in (decided, result.get("reason")) if part)
