import subprocess
import sys
import time

import pytest
from sqlalchemy import text

from benchmarks.workers import check
from desk import Desk
from desk.tickets.ticket import NewTicket
from desk.triage import worker as worker_module
from desk.triage.worker import Worker
from ingest.errors import DeskError
from tests.conftest import RELEASE_NOTES
from tests.tickets.intake.mails import mail

pytest_plugins = ["tests.dovecot"]

HOLDER = """
import sys, time
from desk import Desk
from desk.tickets.claims import Work

with Desk().tickets.claims.hold(Work.TRIAGE, int(sys.argv[1])):
    print("held", flush=True)
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(worker_module, "SWEEP_SECONDS", 0.1)


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def store(desk):
    return desk.tickets.add(NewTicket("Where is my invoice?")).ticket.id


def triaged(desk, ticket_id):
    return until(lambda: desk.tickets.get(ticket_id).route)


def test_unfinished_tickets_are_finished_at_start_and_announced_ones_without_a_sweep(any_desk, monkeypatch):
    monkeypatch.setattr(worker_module, "SWEEP_SECONDS", 3600)
    left_over = store(any_desk)
    with Worker(any_desk) as worker:
        assert triaged(any_desk, left_over)
        fresh = store(any_desk)
        for ticket_id in (999, left_over, fresh, fresh):
            worker.announce(ticket_id)
        assert triaged(any_desk, fresh)
    assert [step.name for step in any_desk.triage.trace(fresh)].count("classify") == 1


def test_a_ticket_is_left_to_its_holder_until_that_process_dies(any_desk):
    held = store(any_desk)
    with subprocess.Popen([sys.executable, "-c", HOLDER, str(held)], stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline()
            with Worker(any_desk):
                assert triaged(any_desk, store(any_desk))
                assert any_desk.tickets.get(held).pending
                holder.kill()
                assert triaged(any_desk, held)
        finally:
            holder.kill()


def test_a_failure_is_logged_and_tried_again(any_desk, monkeypatch, caplog):
    failures, run = [DeskError("The disk is full.")], any_desk.triage.run

    def flaky(ticket_id, **options):
        if failures:
            raise failures.pop()
        return run(ticket_id, **options)

    monkeypatch.setattr(any_desk.triage, "run", flaky)
    with Worker(any_desk):
        assert triaged(any_desk, store(any_desk))
    assert "The disk is full." in caplog.text


@pytest.mark.postgres
def test_work_goes_on_after_the_database_drops_every_connection(postgres_url):
    others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database()"
    with Desk(database_url=postgres_url) as desk, Worker(desk):
        assert triaged(desk, store(desk))
        with desk.database.read() as connection:
            connection.execute(text(others + " AND pid <> pg_backend_pid()"))
        assert triaged(desk, store(desk))


@pytest.mark.dovecot
def test_mail_is_collected_and_triaged(dovecot):
    with Desk(imap_url=dovecot.url, imap_poll_seconds=0.1) as desk, Worker(desk):
        dovecot.deliver(mail("Where is my invoice?"))
        (ticket,) = until(desk.tickets.queue)
        assert triaged(desk, ticket.id)
    assert dovecot.unread() == 0


@pytest.mark.postgres
def test_three_workers_one_killed_lose_nothing_and_repeat_nothing(postgres_url, tmp_path):
    outcome = check(postgres_url, RELEASE_NOTES, 120, tmp_path)
    assert (outcome.finished, outcome.handled_twice, outcome.failed_steps) == (120, 0, 0)
