from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from sqlalchemy import event

from desk.tickets.ticket import MAX_TEXT, Filter, NewMessage, NewTicket, NoSuchTicket, mail_address
from ingest.errors import UsageError


def add(store, body="Hello", labels=None, **fields):
    ticket = store.add(NewTicket(body, **fields)).ticket
    with store.change() as change:
        return change.update(ticket, **labels or {})


def ids(tickets):
    return [ticket.id for ticket in tickets]


def test_a_ticket_comes_back_as_it_was_stored(any_desk):
    written = datetime(2024, 3, 5, 9, 15, tzinfo=UTC)
    new = NewTicket("Größe\0 \ud83d", "Subject", "Ana <ana@example.com>", created_at=written, raw=b"\0\xff")
    ticket = any_desk.tickets.add(new).ticket
    assert any_desk.tickets.get(ticket.id) == ticket
    assert (ticket.body, ticket.created_at, ticket.status) == ("Größe\ufffd \ufffd", written, "new")
    (first,) = any_desk.tickets.thread(ticket.id)
    assert any_desk.tickets.original(ticket.id, first.id) == b"\0\xff"
    assert any_desk.tickets.unfinished() == [ticket.id]


def test_one_key_makes_one_ticket_however_many_add_it(any_desk):
    store = any_desk.tickets
    with ThreadPoolExecutor(6) as pool:
        added = list(pool.map(lambda n: store.add(NewTicket(f"Try {n}", key="k" * 9000)), range(12)))
    assert sum(each.created for each in added) == 1
    assert {each.ticket.id for each in added} == {store.by_key("k" * 9000).id}
    batch = store.add_many([NewTicket("a", key="a"), NewTicket("b"), NewTicket("again", key="a")])
    assert [(each.ticket.body, each.created) for each in batch] == [("a", True), ("b", True), ("a", False)]


@pytest.mark.parametrize(
    "fields", [{"body": " \n"}, {"body": "x" * (MAX_TEXT + 1)}, {"body": "x", "requester": "r" * 501}]
)
def test_an_empty_or_oversized_ticket_is_refused(fields):
    with pytest.raises(UsageError):
        NewTicket(**fields)


def test_the_longest_ticket_is_stored_and_found(any_desk):
    ticket = add(any_desk.tickets, " ".join(f"w{n}" for n in range(200_000))[:MAX_TEXT])
    assert ids(any_desk.tickets.queue(Filter(search="w77"))) == [ticket.id]


@pytest.mark.parametrize("number", [0, -1, 7, 10**30])
def test_a_number_that_is_no_ticket_is_named(any_desk, number):
    with pytest.raises(NoSuchTicket, match=str(number)):
        any_desk.tickets.get(number)
    assert any_desk.tickets.many([number]) == []


def test_the_queue_is_most_urgent_first_and_paged(any_desk):
    store = any_desk.tickets
    thanks = add(store, labels={"severity": "low", "needs_reply": False})
    low = add(store, labels={"severity": "low"})
    normal = add(store, labels={"severity": "normal", "route": "agent"})
    older = add(store, labels={"severity": "normal", "route": "agent"}, created_at=datetime(2020, 1, 1, tzinfo=UTC))
    escalated = add(store, labels={"severity": "normal", "route": "human", "assignee": "kim"})
    high = add(store, labels={"severity": "high"})
    closed = add(store, history=True)
    order = ids([high, escalated, older, normal, low, thanks])
    assert ids(store.queue()) == order
    assert ids(store.queue(limit=2, offset=2)) == order[2:4]
    assert ids(store.each(Filter(statuses=()))) == [*order, closed.id]
    assert ids(store.queue(Filter(assignee="kim"))) == [escalated.id]
    assert ids(store.queue(Filter(unanswered_before=datetime(2021, 1, 1, tzinfo=UTC)))) == [older.id]
    assert (store.count(), store.count(up_to=4)) == (6, 4)


def test_search_finds_every_word_anywhere_in_the_thread(any_desk):
    store = any_desk.tickets
    first = add(store, "pool.max_size is ignored", subject="Timeouts", requester="ana@example.com")
    second = add(store, "Timeouts on login")
    store.add_message(second.id, NewMessage("Seen on the staging cluster", "note"))

    def found(words):
        return ids(store.queue(Filter(search=words)))

    assert found("TIMEOUTS") == [second.id, first.id]
    assert found("max_size timeouts") == found("ana@example.com") == [first.id]
    assert found("staging login") == [second.id]
    assert found('login" OR pool*') == found("%") == found("\0") == found("'; --") == []


@pytest.mark.parametrize(
    "wanted",
    [
        Filter(),
        Filter(search="hello"),
        Filter(severity="high"),
        Filter(statuses=("resolved",)),
        Filter(statuses=("waiting",)),
        Filter(statuses=()),
        Filter(requester="nobody"),
        Filter(assignee="nobody"),
        Filter(unassigned=True),
    ],
)
def test_a_page_costs_no_more_when_there_are_more_tickets(desk, wanted):
    def instructions():
        counted = []
        watch = lambda connection, *_: connection.set_progress_handler(lambda: counted.append(1), 20)  # noqa: E731
        event.listen(desk.database.engine, "checkout", watch)
        desk.tickets.queue(wanted, limit=10)
        event.remove(desk.database.engine, "checkout", watch)
        return len(counted)

    desk.tickets.add_many([NewTicket("Hello", history=n % 2 == 0) for n in range(40)])
    few = instructions()
    desk.tickets.add_many([NewTicket("Hello", history=n % 2 == 0) for n in range(800)])
    assert instructions() < 2 * few + 10


def test_a_follow_up_starts_a_turn_once_and_automatic_mail_does_not(any_desk):
    store = any_desk.tickets
    ticket = add(store, labels={"status": "answered", "pending": False, "answer": "Try this."})
    assert store.add_message(ticket.id, NewMessage("Out of office", automatic=True)).ticket.status == "answered"
    assert store.add_message(ticket.id, NewMessage("From an archive"), history=True).ticket.status == "answered"
    assert store.add_message(ticket.id, NewMessage("Still broken", key="m")).created
    again = store.add_message(ticket.id, NewMessage("Still broken", key="m"))
    assert not again.created
    assert (again.ticket.status, again.ticket.turn, again.ticket.pending, again.ticket.answer) == ("new", 2, True, None)


def test_a_bounce_puts_the_ticket_back_before_a_person(any_desk):
    ticket = add(any_desk.tickets, labels={"status": "answered", "route": "agent"})
    bounced = any_desk.tickets.add_message(ticket.id, NewMessage("550 No such user", "bounce")).ticket
    assert (bounced.status, bounced.route) == ("open", "human")


def test_a_stranger_who_reuses_a_message_id_hides_nothing(any_desk):
    store = any_desk.tickets
    own = add(store, requester="Ana <Ana@example.com>", message_id="<1@example.com>")
    add(store, requester="other@example.com", message_id="<1@example.com>")
    assert store.by_message_id(["<0@example.com>", "<1@example.com>"], "ana@example.com") == own
    assert store.by_message_id(["<2@example.com>"]) is None
    assert store.recent("ANA@example.com") == [own]


def test_the_marker_moves_only_with_a_change(any_desk):
    before = any_desk.tickets.marker()
    ticket = add(any_desk.tickets)
    stored = any_desk.tickets.marker()
    any_desk.tickets.queue()
    assert before != stored == any_desk.tickets.marker()
    any_desk.staff.resolve([ticket.id])
    assert any_desk.tickets.marker() != stored


@pytest.mark.parametrize("text", ["ana", "a@example.com, b@example.com", "a@example.com\nBcc: b@example.com", None])
def test_only_a_single_address_is_an_address(text):
    assert mail_address(text) is None
