import pytest

from desk.tickets.intake import imap
from desk.tickets.intake.imap import Mailbox
from ingest.errors import DeskError, UsageError
from tests.tickets.intake.mails import mail

pytest_plugins = ["tests.dovecot"]


@pytest.mark.dovecot
def test_unread_mail_becomes_tickets_and_a_malformed_one_blocks_nothing(desk, dovecot):
    dovecot.deliver(b"\xff\xfe not a mail", mail(), mail("More.", id="<2@x>", answers="<1@example.com>"))
    broken, first, second = desk.tickets.many(list(Mailbox(dovecot.url).collect(desk.tickets)))
    assert (broken.subject, first.body, second.id, second.turn) == ("Unreadable mail", "It broke.", first.id, 2)
    opening = desk.tickets.thread(first.id)[0]
    assert desk.tickets.original(first.id, opening.id) == bytes(mail()).replace(b"\n", b"\r\n")
    assert (dovecot.unread(), list(Mailbox(dovecot.url).collect(desk.tickets))) == (0, [])


@pytest.mark.dovecot
def test_mail_stays_unread_until_it_is_stored(desk, dovecot, monkeypatch):
    def fail(*_):
        raise DeskError("The disk is full.")

    dovecot.deliver(mail())
    with monkeypatch.context() as patch, pytest.raises(DeskError, match="disk"):
        patch.setattr(imap, "receive", fail)
        list(Mailbox(dovecot.url).collect(desk.tickets))
    assert dovecot.unread() == 1
    assert len(list(Mailbox(dovecot.url).collect(desk.tickets))) == 1


@pytest.mark.dovecot
def test_starttls_and_a_folder_with_accents(desk, dovecot):
    dovecot.deliver(mail(), folder='"R&AOk-ponses &- aide"')
    url = dovecot.url.replace("imaps:", "imap:").replace(f":{dovecot.port}/", f":{dovecot.starttls_port}/")
    assert len(list(Mailbox(url.replace("INBOX", "Réponses & aide")).collect(desk.tickets))) == 1
    with pytest.raises(DeskError, match="not trusted"):
        Mailbox(url.partition("?")[0]).check()


@pytest.mark.dovecot
def test_each_failure_names_its_cause_and_never_the_password(dovecot):
    for url, cause in [
        (dovecot.url.partition("?")[0], "not trusted"),
        (dovecot.url.replace("127.0.0.1", "localhost"), "not trusted.*mismatch"),
        (dovecot.url.replace("word@", "wordé@"), "Cannot sign in"),
        (dovecot.url.replace("INBOX", "Nowhere"), "Cannot read Nowhere"),
    ]:
        with pytest.raises(DeskError, match=cause) as raised:
            Mailbox(url).check()
        assert "hard" not in str(raised.value)


@pytest.mark.parametrize("url", ["mail.example", "pop3://a:b@mail.example:110", "imaps://a:se/cret@mail.example"])
def test_a_wrong_url_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError, match="imaps://USER") as raised:
        Mailbox(url)
    assert "cret" not in str(raised.value)
