import threading
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient

from desk.web.app import create_app
from desk.web.server import Server

UPGRADE = "We moved from EF Core 8 to 9, and Migrate() now throws because the model has pending changes."


@pytest.fixture
def connect():
    """Makes a client of a desk, with a new token if given a name. Tickets are triaged before their post returns."""

    def client(desk, name=None, role="staff"):
        headers = {"Authorization": f"Bearer {desk.tokens.create(name, role)}"} if name else {}
        return TestClient(
            create_app(desk, desk.triage.run), "http://localhost", headers=headers, follow_redirects=False
        )

    return client


@pytest.fixture
def staff(stocked, connect):
    return connect(stocked, "ana")


@pytest.fixture
def drafted(stocked):
    """A ticket whose draft awaits approval."""
    ticket = stocked.submit(UPGRADE, subject="Migrate() throws", requester="kim@example.com")
    assert ticket.status == "drafted"
    return ticket


@pytest.fixture
def serving():
    """Runs the real server on a free loopback port for the length of a `with` block."""

    @contextmanager
    def run(desk):
        server = Server(desk, port=0)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server
        finally:
            server.stop()
            thread.join()

    return run
