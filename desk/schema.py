"""Opens a database and brings its tables to this release's format."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import URL, Connection, MetaData, inspect

from desk.settings import Settings
from ingest.database import Database, metadata
from ingest.errors import DeskError
from ingest.locks import ProcessLock

if TYPE_CHECKING:
    from alembic.config import Config

REVISION = "0001"
"""The newest file in migrations/versions."""

TABLE_MODULES = ["ingest.tables", "desk.tickets.tables", "desk.triage.tables", "desk.agent.tables", "desk.web.tables"]
POSTGRES_LOCK = 0x6465736B


def all_tables() -> MetaData:
    for name in TABLE_MODULES:
        import_module(name)
    return metadata


def sqlite_url(file: Path) -> URL:
    return URL.create("sqlite", database=str(file))


def open_database(settings: Settings) -> Database:
    settings.make_home()
    if not settings.database_url and not settings.database_file.exists():
        # SQLite would let every user of the machine read the tickets. Its side files follow this one's mode.
        settings.database_file.touch(mode=0o600)
    database = Database(settings.database_url or sqlite_url(settings.database_file))
    if stored_revision(database) != REVISION:
        with ProcessLock(settings.home / "schema.lock"):
            if database.is_sqlite:
                with database.read() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            migrate(database)
    return database


def stored_revision(database: Database) -> str | None:
    with database.read() as connection:
        return _revision(connection)


def migrate(database: Database) -> None:
    """Create or upgrade the tables, in one transaction."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({POSTGRES_LOCK})")
        revision = _revision(connection)
        if revision is None:
            if taken := sorted(set(all_tables().tables) & set(inspect(connection).get_table_names())):
                raise DeskError(
                    f"Another program has a table named {taken[0]} in this database. "
                    "Set DESK_DATABASE_URL to an empty database."
                )
            # What the migrations would build, without the half second that importing Alembic takes.
            all_tables().create_all(connection, checkfirst=False)
            connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
            connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{REVISION}')")
        elif revision != REVISION:
            from alembic import command, util

            try:
                command.upgrade(migrations(connection), REVISION)
            except util.CommandError as error:
                raise DeskError(
                    f"This data is in format {revision}, from a newer release or another program, and this release "
                    f"reads up to {REVISION}. Nothing was changed. Upgrade the desk, or check DESK_DATABASE_URL."
                ) from error


def migrations(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "desk:migrations")
    return config


def _revision(connection: Connection) -> str | None:
    if not connection.dialect.has_table(connection, "alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
