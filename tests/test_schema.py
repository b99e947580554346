import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from desk import Desk, DeskError
from desk.schema import REVISION, all_tables, migrations, sqlite_url, stored_revision
from ingest.database import Database


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def empty(request, home, monkeypatch):
    """A database with no tables, which a Desk made afterwards opens."""
    home.mkdir()
    if request.param == "postgres":
        monkeypatch.setenv("DESK_DATABASE_URL", url := request.getfixturevalue("postgres_url"))
    else:
        url = sqlite_url(home / "desk.db")
    database = Database(url)
    yield database
    database.close()


def test_the_migrations_build_the_tables_that_the_code_expects(empty):
    """When this fails, add a migration. Never edit one that has been released."""
    with empty.write() as connection:
        assert ScriptDirectory.from_config(migrations(connection)).get_current_head() == REVISION
        command.upgrade(migrations(connection), "head")
        options = {"include_name": lambda name, *_: not (name or "").startswith("ticket_words")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), all_tables()) == []
    with Desk() as desk:
        assert desk.submit("Where can I download the invoice?").category == "billing"


def test_a_newer_format_is_refused_and_left_alone(empty):
    with Desk() as desk, desk.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with Desk() as desk, pytest.raises(DeskError, match=r"format 9999.*Upgrade the desk"):
        desk.submit("Hello")
    assert stored_revision(empty) == "9999"


def test_the_tables_of_another_program_are_not_taken_over(empty):
    with empty.write() as connection:
        connection.exec_driver_sql("CREATE TABLE tickets (price INTEGER)")
    with Desk() as desk, pytest.raises(DeskError, match="Another program has a table named tickets"):
        desk.submit("Hello")
    assert stored_revision(empty) is None
