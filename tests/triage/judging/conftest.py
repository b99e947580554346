import pytest

from desk.tickets.ticket import NewTicket
from desk.triage.judging import builtin


@pytest.fixture
def add():
    """Stores a ticket without triaging it."""
    return lambda desk, body, requester=None, subject="": desk.tickets.add(NewTicket(body, subject, requester)).ticket


@pytest.fixture
def few_examples(monkeypatch):
    """Fits another embedder on a fifth of the examples, which is quicker, and on the pairs that calibrate it."""
    some = [each for number, each in enumerate(builtin.read_examples()) if each["problem"] or number % 5 == 0]
    monkeypatch.setattr(builtin, "read_examples", lambda: some)
