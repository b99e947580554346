import pytest

from desk.tickets.ticket import Conflict, Filter, NewTicket, NoSuchTicket
from ingest.errors import UsageError

QUESTION = "Where can I download a PDF copy of last month's invoice?"
KNOWLEDGE = "You can download a PDF copy of any invoice under Settings, then Billing, then Invoices."


def stored(desk, body="Hello", **fields):
    return desk.tickets.add(NewTicket(body, **{"requester": "ana@example.com"} | fields)).ticket


def test_each_action_is_recorded_under_a_name(any_desk):
    staff, number = any_desk.staff, stored(any_desk).id
    assert staff.assign(number, "kim", by="lee").taken
    staff.note(number, "Asked the database team.", by="kim")
    assert staff.wait(number, by="kim").status == "waiting"
    assert any_desk.tickets.queue() == []
    assert staff.resolve([number], by="kim")[0].resolved_at
    assert staff.reopen(number, by="lee").resolved_at is None
    assert not staff.assign(number, None, by="lee").taken
    assert [(each.kind, each.author) for each in any_desk.tickets.thread(number)[1:]] == [
        ("event", "lee"), ("note", "kim"), ("event", "kim"), ("event", "kim"), ("event", "lee"), ("event", "lee"),
    ]  # fmt: skip


def test_resolving_in_bulk_is_all_or_nothing(any_desk):
    numbers = [stored(any_desk).id for _ in range(3)]
    with pytest.raises(NoSuchTicket):
        any_desk.staff.resolve([*numbers, 99])
    assert len(any_desk.tickets.queue()) == 3
    assert [ticket.status for ticket in any_desk.staff.resolve(numbers)] == ["resolved"] * 3


def test_a_rejected_draft_cannot_be_approved(desk):
    number = desk.staff.edit(stored(desk).id, "Try turning it off.").id
    rejected = desk.staff.reject(number, "Not helpful", by="kim")
    assert (rejected.answer, rejected.route, rejected.status) == (None, "human", "open")
    with pytest.raises(Conflict, match="no draft"):
        desk.staff.approve(number)


def test_a_reply_becomes_knowledge_only_when_promoted(stocked):
    def ask(requester):
        return stocked.triage.submit(NewTicket(QUESTION, requester=requester))

    first = ask("ana@example.com")
    stocked.staff.reply(first.id, f"Hi Ana,\n\n{KNOWLEDGE}\n\nThe support team")
    assert ask("bo@example.com").answer is None

    stocked.staff.promote(first.id, stocked.staff.promotable(first.id), title="Downloading an invoice as a PDF")

    answered = ask("cy@example.com")
    assert answered.route == "agent"
    assert KNOWLEDGE in answered.answer and "Ana" not in answered.answer and ".md" not in answered.answer
    stocked.staff.erase("ana@example.com")
    assert ask("di@example.com").answer is None


def test_a_promoted_reply_answers_for_a_package_that_has_no_notes(stocked):
    question = "We upgraded leftpadder from 2.0 to 3.0 and now the build fails with ERR_PAD_WIDTH."
    knowledge = "In leftpadder 3.0 the width must be given, or the build fails with ERR_PAD_WIDTH. Pass width=80."
    first = stocked.triage.submit(NewTicket(question, "leftpadder 3 breaks the build"))
    assert first.route == "human"
    stocked.staff.promote(first.id, knowledge)
    assert knowledge in stocked.triage.submit(NewTicket(question)).answer


def test_a_requesters_address_is_not_passed_on_to_others(desk):
    own, other = stored(desk, subject="Sign-in"), stored(desk, requester="bo@example.com")
    with pytest.raises(UsageError, match="must not see"):
        desk.staff.promote(own.id, "We reset ANA@example.com.")
    with pytest.raises(UsageError, match="must not see"):
        desk.staff.reply(own.id, "We reset ana@example.com.", also=[other.id])
    assert desk.outbox.undelivered() == []


def test_erasure_leaves_nothing_of_the_requester(any_desk, home):
    words = "The quokkafrob export hangs at 40 percent"
    theirs = any_desk.triage.submit(NewTicket(words, requester="Zed <zedzed@example.com>", raw=words.encode()))
    any_desk.staff.reply(theirs.id, "We are looking at the quokkafrob export.")
    any_desk.assistant.ask(words, requester="zedzed@example.com", conversation="theirs")
    other = any_desk.triage.submit(NewTicket("The export hangs at 40 percent", requester="bo@example.com"))
    with any_desk.tickets.change() as change:
        change.update(other, duplicate_of=theirs.id, similar=(theirs.id,))

    assert any_desk.staff.erase("ZEDZED@example.com") == 1

    (left,) = any_desk.tickets.each(Filter(statuses=()))
    assert (left.id, left.duplicate_of, left.similar) == (other.id, None, ())
    assert any_desk.outbox.undelivered() == []
    on_disk = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert b"quokkafrob" not in on_disk and b"zedzed" not in on_disk
    assert theirs.id not in any_desk.triage.submit(NewTicket(words)).similar
