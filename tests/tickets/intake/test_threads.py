import pytest

from desk.tickets.intake.importing import import_file
from desk.tickets.intake.mail import read_mail
from desk.tickets.intake.records import ImportOptions
from desk.tickets.intake.threads import receive
from tests.tickets.intake.mails import mail, mbox, report

FIRST = "<1@example.com>"


@pytest.fixture
def take(any_desk):
    return lambda message: receive(any_desk.tickets, read_mail(bytes(message)))


def texts(desk, ticket_id):
    return [message.text for message in desk.tickets.thread(ticket_id) if message.kind != "event"]


def test_a_reply_continues_its_ticket_once(any_desk, take):
    ticket = take(mail()).ticket
    reply = mail("More.\n\nOn Monday, Ana wrote:\n> It broke.", sender="ANA@example.com", id="<2@x>", answers=FIRST)
    assert take(reply).ticket.turn == 2
    reply["Received"] = "by another relay"
    assert not take(reply).created
    assert texts(any_desk, ticket.id) == ["It broke.", "More."]


@pytest.mark.parametrize("disguise", [{}, {"Reply_To": "ana@example.com"}, {"id": FIRST}], ids=str)
@pytest.mark.parametrize("sender", ['"ana@example.com" <eve@example.org>', "noreply@example.org", None])
def test_a_stranger_gets_a_ticket_of_their_own(any_desk, take, sender, disguise):
    ticket = take(mail()).ticket
    theirs = take(mail("Send it to me.", **{"sender": sender, "id": "<e@x>", "answers": FIRST} | disguise)).ticket
    assert theirs.id != ticket.id
    assert any_desk.tickets.get(ticket.id) == ticket
    assert take(mail("More.", id="<2@x>", answers=FIRST)).ticket.id == ticket.id


def test_a_reused_message_id_loses_no_mail(take):
    assert take(mail("One")).ticket.id != take(mail("Two")).ticket.id


def test_an_automatic_reply_starts_no_turn(any_desk, take):
    ticket = take(mail()).ticket
    away = take(mail("Away.", id="<2@x>", answers=FIRST, Auto_Submitted="auto-replied")).ticket
    assert (away.id, away.turn, texts(any_desk, ticket.id)) == (ticket.id, 1, ["It broke.", "Away."])


@pytest.mark.parametrize(("action", "kind"), [("failed", "bounce"), ("delayed", "note")])
def test_a_delivery_report_shows_on_its_ticket(any_desk, take, action, kind):
    ticket = take(mail()).ticket
    assert take(report(FIRST, action)).ticket.id == ticket.id
    (shown,) = [message for message in any_desk.tickets.thread(ticket.id) if message.kind == kind]
    assert "550 No such user" in shown.text


def test_a_bounce_of_unknown_mail_is_kept_and_needs_no_reply(take):
    ticket = take(report("<unknown@x>")).ticket
    assert ticket.automatic and not ticket.needs_reply


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_mbox_threads_in_any_order_and_keeps_its_bytes(desk, tmp_path, newline):
    first = mail("Hello\nFrom 8 to 9 it broke.", Date="Mon, 02 Mar 2026 09:00:00 +0100")
    reply = mail("More.", id="<2@x>", answers=FIRST, Date="Tue, 03 Mar 2026 09:00:00 +0100")
    other = mail("Invoice?", id="<3@x>", sender="bo@example.com", Date="Sun, 01 Mar 2026 09:00:00 +0100")
    (tmp_path / "Inbox").write_bytes(mbox(reply, b"\xff not a mail\n", first, other).replace(b"\n", newline))
    done = import_file(desk.tickets, tmp_path / "Inbox")
    assert ([each.place for each in done.skipped], done.added) == (["message 2"], 3)
    assert [texts(desk, each) for each in done.ids] == [["Hello\nFrom 8 to 9 it broke.", "More."], ["Invoice?"]]
    opening = desk.tickets.thread(done.ids[0])[0]
    assert opening.created_at.isoformat() == "2026-03-02T08:00:00+00:00"
    assert desk.tickets.original(done.ids[0], opening.id) == bytes(first).replace(b"\n", newline)

    (tmp_path / "first.EML").write_bytes(bytes(first))
    assert import_file(desk.tickets, tmp_path).added == import_file(desk.tickets, tmp_path / "Inbox").added == 0


def test_old_mail_as_history_reopens_nothing(desk, tmp_path):
    (tmp_path / "a.mbox").write_bytes(mbox(mail(), mail("More.", id="<2@x>", answers=FIRST)))
    (ticket,) = desk.tickets.many(import_file(desk.tickets, tmp_path / "a.mbox", ImportOptions(history=True)).ids)
    assert (ticket.status, texts(desk, ticket.id)) == ("resolved", ["It broke.", "More."])
