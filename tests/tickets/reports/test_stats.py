from datetime import timedelta

from desk.tickets.reports.stats import gather_stats
from desk.tickets.ticket import NewTicket
from ingest.database import now


def stats(desk, days=30):
    return gather_stats(desk.database, desk.judge.meanings, days)


def add(desk, days_ago, reply_minutes=None, **values):
    arrived = now() - timedelta(days=days_ago)
    replied = arrived + timedelta(minutes=reply_minutes) if reply_minutes else None
    with desk.tickets.change() as change:
        change.update(change.add(NewTicket("Help", created_at=arrived)).ticket, first_reply_at=replied, **values)


def test_volume_routes_and_reply_times_cover_the_period(any_desk):
    add(any_desk, 0, route="human", status="open")
    add(any_desk, 0, route="filed", status="open", needs_reply=False)
    for minutes in (1, 2, 60):
        add(any_desk, 2, minutes, route="agent", status="answered")
    add(any_desk, 3, 999, route="agent", status="answered")
    found = stats(any_desk, days=3)
    assert ([day.tickets for day in found.volume], found.volume[-1].day) == ([3, 0, 2], now().date())
    assert (found.total, found.open, found.unreplied, found.earlier) == (5, 2, 1, 1)
    assert found.routes == {"agent": 3, "human": 1, "filed": 1}
    assert (found.first_reply.median_seconds, found.first_reply.p90_seconds) == (120, 3600)


def test_gaps_group_questions_by_topic_and_packages_without_notes_whole(stocked, cli):
    questions = {
        "urllib3": [
            "Does urllib3 2 still run on IBM z/OS mainframes?",
            "Which licence covers the urllib3 logo on printed shirts?",
            "Is the IBM z/OS mainframe supported by urllib3 2?",
        ],
        "leftpad": ["leftpad 2 pads on the right", "leftpad crashes at start", "Is leftpad 3 out?"],
    }
    for package, texts in questions.items():
        for text in texts:
            ticket = stocked.tickets.add(NewTicket(text)).ticket
            stocked.judge.remember(ticket)
            with stocked.tickets.change() as change:
                change.update(ticket, declined="Not in the notes.", package=package)
    assert [sorted(gap.tickets) for gap in stats(stocked).gaps] == [[4, 5, 6], [1, 3], [2]]
    assert "z/OS" in cli("stats").out
    assert [gap["count"] for gap in cli("stats", "--json").json[0]["gaps"]] == [3, 2, 1]


def test_an_empty_desk_has_statistics(cli):
    assert "0 tickets" in cli("stats").out
    assert cli("stats", "--days", 1, "--json").json[0]["first_reply"]["median_seconds"] is None
