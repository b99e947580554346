import threading

import pytest

from desk import Desk
from desk.tickets.ticket import Filter, NewTicket
from tests.conftest import RELEASE_NOTES

QUESTION = "We're moving from EF Core 8 to EF Core 9. Anything that breaks LINQ translation?"


def bodies(desk, search=""):
    return sorted(ticket.body for ticket in desk.tickets.each(Filter(statuses=(), search=search)))


def test_a_restore_under_a_running_desk_brings_back_the_backup_and_keeps_what_it_replaced(any_desk, cli, tmp_path):
    any_desk.ingest(RELEASE_NOTES)
    first = any_desk.submit(QUESTION, requester="one@example.com")
    assert cli("backup", tmp_path / "saved.db", "--json").json[0]["tickets"] == 1
    any_desk.library.remove(str(RELEASE_NOTES))
    later = any_desk.submit("Where is my invoice?")

    [restored] = cli("restore", tmp_path / "saved.db", "--json").json
    assert bodies(any_desk) == bodies(any_desk, search="LINQ") == [QUESTION]
    assert any_desk.tickets.get(first.id) == first
    again = any_desk.submit(QUESTION)
    assert (again.id > later.id, again.route, again.similar) == (True, "agent", (first.id,))

    cli("restore", restored["replaced"])
    assert bodies(any_desk) == [QUESTION, "Where is my invoice?"]


def test_a_backup_taken_while_tickets_arrive_is_whole(any_desk, cli, tmp_path):
    def arrive():
        for number in range(200):
            any_desk.tickets.add(NewTicket(f"Ticket {number}"))

    any_desk.tickets.add(NewTicket("The first"))
    writer = threading.Thread(target=arrive)
    writer.start()
    [saved] = cli("backup", tmp_path / "desk.db", "--json").json
    writer.join()
    with Desk(tmp_path, database_url="") as copy:
        threads = [copy.tickets.thread(ticket.id) for ticket in copy.tickets.each(Filter(statuses=()))]
    assert [len(thread) for thread in threads] == [1] * saved["tickets"]


def test_a_restore_does_not_revive_a_revoked_token(desk, cli, tmp_path):
    secret = desk.tokens.create("laptop", "staff")
    cli("backup", tmp_path / "saved.db")
    assert desk.tokens.by_secret(secret)
    desk.tokens.revoke("laptop")
    assert cli("restore", tmp_path / "saved.db").status == 0
    assert desk.tokens.by_secret(secret) is None


@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: b"id,body\n" * 200, lambda data: data[:20_000]])
def test_a_file_that_is_no_backup_changes_nothing(desk, cli, tmp_path, spoil):
    desk.tickets.add(NewTicket("Kept"))
    file = tmp_path / "saved.db"
    cli("backup", file)
    assert "exists already" in cli("backup", file).err
    file.write_bytes(spoil(file.read_bytes()))
    refused = cli("restore", file)
    assert (refused.status, "Nothing was changed" in refused.err) == (1, True)
    assert bodies(desk) == ["Kept"]


@pytest.mark.postgres
def test_a_desk_moves_to_postgresql_without_embedding_again(stocked, cli, postgres_url, tmp_path):
    ticket = stocked.submit(QUESTION)
    assert cli("move", postgres_url, "--json").json[0]["tickets"] == 1
    with Desk(tmp_path / "another-machine", database_url=postgres_url) as moved:
        assert moved.library.rebuild() == 0
        assert moved.tickets.get(ticket.id) == ticket
        assert moved.ask(QUESTION).cited == stocked.ask(QUESTION).cited
        assert moved.submit("Where is my invoice?").id == ticket.id + 1
    assert "already holds a desk" in cli("move", postgres_url).err
