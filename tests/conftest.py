"""Fixtures for every test: an isolated data folder, the real embedder, and real servers where they exist."""

import json
import os
import shutil
import socket
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from desk import Desk
from ingest.embedding import open_embedder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

RELEASE_NOTES = Path(__file__).parent.parent / "release_notes"
OLLAMA = os.environ.get("DESK_TEST_OLLAMA")
POSTGRES = os.environ.get("DESK_TEST_POSTGRES")
MISSING = {
    "ollama": not OLLAMA and "set DESK_TEST_OLLAMA to the host of an Ollama with the test models",
    "postgres": not POSTGRES and "set DESK_TEST_POSTGRES to the URL of a PostgreSQL superuser",
    "browser": not shutil.which("chromium") and "Chromium is not on PATH",
    "dovecot": not shutil.which("dovecot") and "Dovecot is not on PATH",
}


def pytest_runtest_setup(item):
    for marker in item.iter_markers():
        if reason := MISSING.get(marker.name):
            pytest.skip(reason)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The test's own data folder, with no chat model and none of the developer's settings."""
    for name in list(os.environ):
        if name.startswith(("DESK_", "OPENAI_", "OLLAMA_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DESK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DESK_CHAT_MODEL", "none")
    return tmp_path / "home"


@pytest.fixture(scope="session")
def embedder():
    return open_embedder("onnx:Xenova/all-MiniLM-L6-v2")


@pytest.fixture
def desk(home):
    """An empty desk."""
    with Desk() as desk:
        yield desk


@pytest.fixture(scope="session")
def stocked_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stocked")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("DESK_")]:
            patch.delenv(name)
        with Desk(folder) as desk:
            desk.ingest(RELEASE_NOTES)
    return folder


@pytest.fixture
def stocked(home, stocked_home):
    """A desk that has ingested the sample release notes."""
    shutil.copytree(stocked_home, home, dirs_exist_ok=True)
    with Desk() as desk:
        yield desk


@pytest.fixture
def ollama(monkeypatch):
    """Points the desk at a real Ollama with smollm2-135m, smollm2-135m-notools and all-minilm. Mark the test too."""
    monkeypatch.setenv("OLLAMA_HOST", OLLAMA)
    return OLLAMA


@pytest.fixture
def postgres_url():
    """A new, empty PostgreSQL database. Mark the test too."""
    import psycopg

    name = f"desk_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{POSTGRES.rsplit('/', 1)[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def any_desk(request, monkeypatch):
    """An empty desk, once on each database."""
    if request.param == "postgres":
        monkeypatch.setenv("DESK_DATABASE_URL", request.getfixturevalue("postgres_url"))
    with Desk() as desk:
        yield desk


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Runs a `desk` command in this process."""
    from desk.cli.main import run

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return call


@pytest.fixture
def closed_port():
    """A loopback port that this test holds and that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


pytest_plugins = ["tests.receivers"]
