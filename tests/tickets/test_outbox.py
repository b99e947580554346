import hashlib
import hmac
import json
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from sqlalchemy import update

from desk import Desk
from desk.tickets import channels
from desk.tickets import outbox as outbox_module
from desk.tickets.tables import outbox
from desk.tickets.ticket import Conflict, NewTicket
from ingest.database import now
from tests.receivers import mail_server

BUSY = "451 Try again later"


def drafted(desk, text="Set the timeout to 5.", requester="ana@example.com", **fields):
    ticket = desk.tickets.add(NewTicket("It hangs", requester=requester, **fields)).ticket
    with desk.tickets.change() as change:
        return change.update(ticket, answer=text, draft_version=1, status="drafted", pending=False, route="agent")


def test_an_approved_draft_arrives_in_the_requesters_thread(smtp, any_desk):
    first = f"<{'a' * 120}@example.com>"
    text = "Größe → 5.\n.\nFrom the notes:\n" + "long " * 400 + "end"
    ticket = drafted(any_desk, text, subject="Hängt", message_id=first)
    assert any_desk.outbox.flush(early=True) == smtp.mails == []

    sent = any_desk.staff.approve(ticket.id, by="kim")

    (mail,) = smtp.mails
    assert (smtp.texts, smtp.recipients, mail["Subject"]) == ([text], [["ana@example.com"]], "Re: Hängt")
    assert dict(mail.raw_items())["In-Reply-To"] == first
    assert sent.status == "answered" and sent.first_reply_at and not sent.unanswered_since
    (delivery,) = any_desk.outbox.deliveries(ticket.id)
    assert (delivery.state, delivery.approved_by, delivery.message_id) == ("sent", "kim", mail["Message-ID"])
    assert any_desk.tickets.by_message_id([mail["Message-ID"]]).id == ticket.id
    assert [step.name for step in any_desk.triage.trace(ticket.id)] == ["ticket", "approval", "deliver"]


def test_an_address_that_no_header_can_hold_blocks_nothing(smtp, desk):
    assert desk.staff.approve(drafted(desk, requester="=?utf-8?q?a=0Ab?=@example.com").id).status == "open"
    assert desk.staff.approve(drafted(desk).id).status == "answered"


def test_an_international_address_is_reached(smtp, desk):
    desk.staff.approve(drafted(desk, requester="jörg@bücher.example").id)
    assert smtp.recipients == [["jörg@bücher.example"]]


def test_many_approvals_and_flushes_at_once_send_one_mail(smtp, any_desk):
    ticket = drafted(any_desk)

    def approve(_):
        with Desk() as other:
            other.staff.approve(ticket.id)
            other.outbox.flush(early=True)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(approve, range(6)))
    assert len(smtp.mails) == 1


def test_a_retry_waits_its_turn_and_keeps_the_message_id(smtp, any_desk):
    smtp.refusal = BUSY
    assert any_desk.staff.approve(drafted(any_desk).id).status == "sending"
    smtp.refusal = None
    assert any_desk.outbox.flush() == []
    any_desk.triage.resume()
    assert [mail["Message-ID"] for mail in smtp.mails] == [smtp.refused[0]["Message-ID"]]


@pytest.mark.parametrize("refusal", ["550 No such user", BUSY])
def test_a_reply_that_will_not_go_returns_to_a_person_who_can_try_again(smtp, desk, monkeypatch, refusal):
    monkeypatch.setattr(outbox_module, "MAX_ATTEMPTS", 2)
    smtp.refusal = refusal
    ticket = desk.staff.approve(drafted(desk).id)
    desk.triage.resume()
    assert len(smtp.refused) == (2 if refusal == BUSY else 1)
    assert (desk.tickets.get(ticket.id).status, desk.tickets.get(ticket.id).route) == ("open", "human")
    assert refusal in desk.tickets.thread(ticket.id)[-1].text
    smtp.refusal = None
    assert desk.staff.approve(ticket.id).status == "answered"


@pytest.mark.parametrize("withdraw", ["edit", "reject", "readdress"])
def test_changing_an_approved_draft_voids_the_approval(smtp, any_desk, withdraw):
    smtp.refusal = BUSY
    ticket = any_desk.staff.approve(drafted(any_desk).id)
    smtp.refusal = None
    getattr(any_desk.staff, withdraw)(ticket.id, "bo@example.com")
    any_desk.triage.resume()
    any_desk.triage.deliver(ticket.id)
    assert smtp.mails == []
    assert [each.state for each in any_desk.outbox.deliveries(ticket.id)] == ["cancelled"]


def test_a_draft_that_changed_after_it_was_read_is_not_approved(smtp, desk):
    seen = drafted(desk)
    edited = desk.staff.edit(seen.id, "Another text")
    for proof in ({"version": seen.draft_version}, {"text": seen.answer}):
        with pytest.raises(Conflict, match="changed since"):
            desk.staff.approve(seen.id, **proof)
    desk.staff.approve(seen.id, version=edited.draft_version, text="Another text\r\n")
    assert smtp.texts == ["Another text"]


@pytest.mark.parametrize("change", [{"text": "Something else"}, {"approval_id": None}])
def test_the_outbox_itself_refuses_text_that_has_no_approval(smtp, desk, change):
    smtp.refusal = BUSY
    desk.staff.approve(drafted(desk).id)
    smtp.refusal = None
    with desk.database.write() as connection:
        connection.execute(update(outbox).values(change))
    assert [each.state for each in desk.outbox.flush(early=True)] == ["failed"]
    assert smtp.mails == []


@pytest.mark.parametrize(
    "subject", ["Hi\r\nBcc: bo@example.com", "=?utf-8?q?a=0ABcc:_bo@example.com?=", "a\u2028b\x0bc"]
)
def test_a_subject_stays_a_subject(smtp, desk, subject):
    desk.staff.approve(drafted(desk, subject=subject, message_id="<a>\r\nBcc: bo@example.com").id)
    assert smtp.recipients == [["ana@example.com"]]
    assert "Bcc" not in smtp.mails[0]


@pytest.mark.parametrize("fields", [{"automatic": True}, {"history": True}, {"requester": "ana"}])
def test_some_tickets_cannot_be_replied_to(smtp, desk, fields):
    ticket = desk.tickets.add(NewTicket("Hello", **{"requester": "ana@example.com"} | fields)).ticket
    with pytest.raises(Conflict):
        desk.staff.reply(ticket.id, "Hello")
    assert desk.tickets.get(ticket.id) == ticket
    assert smtp.mails == []


def test_one_reply_goes_to_each_chosen_duplicate_separately(smtp, desk):
    first, second = drafted(desk), drafted(desk, requester="Bo <bo@example.com>")
    drafted(desk, requester="unchosen@example.com")
    for _ in range(2):
        desk.staff.reply(first.id, "Hi Ana,\n\nIt is fixed in 2.1.", also=[second.id, second.id])
    assert smtp.recipients == [["ana@example.com"], ["bo@example.com"]]
    assert smtp.texts == ["Hi Ana,\n\nIt is fixed in 2.1.", "Hello Bo,\n\nIt is fixed in 2.1."]


def test_a_dead_server_is_tried_once_for_a_whole_flush(closed_port):
    with Desk() as desk:
        for _ in range(3):
            desk.staff.approve(drafted(desk).id)
    with Desk(smtp_url=f"smtp://kim:secret@127.0.0.1:{closed_port}", mail_from="support@example.com") as desk:
        (tried,) = desk.outbox.flush()
        (check,) = desk.outbox.check()
        assert not check.ok and "DESK_SMTP_URL" in check.detail
        assert tried.state == "pending" and "secret" not in tried.error + check.detail


def test_a_password_goes_only_over_tls_that_can_be_verified(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    try:
        subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    except FileNotFoundError:
        pytest.skip("openssl is not on PATH")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    passwords = []

    def check(**options):
        def sign_in(server, session, envelope, mechanism, given):
            passwords.append(given.password)
            return AuthResult(success=True)

        with mail_server(authenticator=sign_in, **options) as server:
            return channels.Smtp(f"smtp://kim:p%40ss@127.0.0.1:{server.port}", "support@example.com").check()

    monkeypatch.setattr(channels, "LOOPBACK", ())
    with pytest.raises(channels.Unreachable, match="offers no TLS"):
        check(auth_require_tls=False)
    with pytest.raises(channels.Unreachable, match="certificate"):
        check(tls_context=tls)
    assert passwords == []
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    check(tls_context=tls)
    assert passwords == [b"p@ss"]


def test_a_webhook_is_signed_and_retried_with_the_same_id(receiver):
    with Desk(reply_webhook_url=receiver.url, webhook_secret="shared") as desk:
        assert [check.ok for check in desk.outbox.check()] == [True]
        receiver.status = 503
        ticket = desk.staff.approve(drafted(desk, requester="customer 7").id, by="kim")
        receiver.status = 204
        desk.triage.resume()
        assert desk.tickets.get(ticket.id).status == "answered"
    (_, refused), (headers, body) = receiver.posts
    signed = hmac.new(b"shared", f"{headers['X-Desk-Timestamp']}.".encode() + body, hashlib.sha256)
    assert headers["X-Desk-Signature"] == f"sha256={signed.hexdigest()}"
    assert body == refused
    assert [json.loads(body)[name] for name in ("to", "text", "approved_by")] == ["customer 7", ticket.answer, "kim"]


def test_a_webhook_is_not_sent_unsigned_or_redirected(receiver):
    with Desk(reply_webhook_url=receiver.url) as desk:
        desk.staff.approve(drafted(desk).id)
        assert "DESK_WEBHOOK_SECRET" in desk.outbox.check()[0].detail
    assert receiver.posts == []
    receiver.status = 307
    with Desk(reply_webhook_url=receiver.url, webhook_secret="shared") as desk:
        assert [each.state for each in desk.outbox.flush(early=True)] == ["failed"]
    assert len(receiver.posts) == 1


def test_a_high_severity_alert_reaches_staff_alone_and_once(smtp, receiver):
    with Desk(staff_email="staff@example.com", staff_webhook_url=receiver.url, webhook_secret="shared") as desk:
        ticket = drafted(desk)
        for each in (ticket, ticket, drafted(desk, automatic=True)):
            desk.staff.relabel(each.id, severity="high")
    assert smtp.recipients == [["staff@example.com"]]
    assert smtp.mails[0]["Auto-Submitted"] == "auto-generated"
    assert [json.loads(body)["ticket_id"] for _, body in receiver.posts] == [ticket.id]


def test_overdue_tickets_share_one_alert(smtp, any_desk):
    long_ago = now() - timedelta(days=2)
    late = [drafted(any_desk, created_at=long_ago).id for _ in range(3)]
    any_desk.staff.wait(late.pop())
    drafted(any_desk)
    any_desk.tickets.add(NewTicket("Closed", history=True, created_at=long_ago))
    with Desk(staff_email="staff@example.com") as desk:
        desk.outbox.tend()
        desk.outbox.tend()
    assert smtp.recipients == [["staff@example.com"]]
    assert f"24 hours: {late[0]}, {late[1]}\n" in smtp.texts[0]
