"""Opens the database."""

import importlib

from filelock import FileLock

from desk.settings import Settings
from ingest.database import Database, metadata

TABLE_MODULES = ["ingest.tables", "desk.tickets.tables", "desk.triage.tables", "desk.agent.tables", "desk.web.tables"]


def open_database(settings: Settings) -> Database:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    database = Database(settings.database_url or f"sqlite:///{settings.home / 'desk.db'}")
    for name in TABLE_MODULES:
        try:
            importlib.import_module(name)
        except ModuleNotFoundError:
            continue
    with FileLock(settings.home / "schema.lock"):
        if database.is_sqlite:
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with database.write() as connection:
            metadata.create_all(connection)
    return database
