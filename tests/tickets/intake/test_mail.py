from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desk.tickets.intake.mail import UnreadableMail, read_mail
from desk.tickets.intake.mailtext import without_quoted_ending
from desk.tickets.ticket import MAX_TEXT, NewTicket
from tests.tickets.intake.mails import mail, report


def raw(body, content_type, headers=b""):
    return b"From: ana@example.com\n" + headers + b"Content-Type: " + content_type.encode() + b"\n\n" + body


@pytest.mark.parametrize(
    ("text", "actual", "declared"),
    [
        ("Größe", "utf-8", "us-ascii"),
        ("Größe", "utf-8", "iso-8859-1"),
        ("Größe", "cp1252", "utf-8"),
        ("Größe", "cp1252", "x-nonsense"),
        ("Размер", "koi8-r", "koi8-r"),
        ("更新", "iso-2022-jp", "iso-2022-jp"),
    ],
)
def test_text_is_read_whatever_charset_it_declares(text, actual, declared):
    assert read_mail(raw(text.encode(actual), f"text/plain; charset={declared}")).text == text


@pytest.mark.parametrize("subject", [b"=?iso-8859-1?q?Gr=F6=DFe?=", "Größe".encode(), "Größe".encode("cp1252")])
def test_subjects_are_decoded(subject):
    assert read_mail(raw(b"x", "text/plain", b"Subject: " + subject + b"\n")).subject == "Größe"


def test_an_address_in_the_display_name_is_not_the_sender():
    read = read_mail(b"From: =?utf-8?q?Ana_=3Cana=40example=2Ecom=3E?= <Eve@example.org>\n\nHello")
    assert read.sender == "eve@example.org"


def test_html_becomes_text():
    html = b"""<html><head><style>p {}</style></head><body><p>It   broke &amp; <b>stays</b> so<br>See
    <a href="https://example.com/log">the log</a></p><pre>a\n  b</pre><script>alert(1)</script>
    <blockquote>Earlier</blockquote></body></html>"""
    text = "It broke & stays so\nSee the log <https://example.com/log>\n\na\n  b\n> Earlier"
    assert read_mail(raw(html, "text/html")).text == text


def test_plain_text_is_preferred_and_attachments_are_named():
    message = mail("Plain words")
    message.add_alternative("<p>Rich words</p>", subtype="html")
    message.add_attachment(b"\0\1", maintype="application", subtype="zip", filename="logs é.zip")
    assert read_mail(bytes(message)).text == "Plain words\n\n[Attached: logs é.zip]"


def test_flowed_lines_are_joined():
    assert read_mail(raw(b"one \r\ntwo\r\n-- \r\nAna", "text/plain; format=flowed")).text == "one two\n-- \nAna"


def test_a_huge_text_is_cut_to_what_a_ticket_holds():
    read = read_mail(raw(b"a line\n" * MAX_TEXT, "text/plain"))
    assert len(read.text) <= MAX_TEXT
    assert read.text.endswith("The original mail has the rest.]")


@pytest.mark.parametrize(
    "marks",
    [
        {"Auto_Submitted": "auto-replied"},
        {"Precedence": "Bulk"},
        {"X_Autoreply": "yes"},
        {"List_Id": "<news.example.com>"},
        {"Return_Path": "<>"},
        {"subject": "Automatic reply: Upgrade"},
        {"sender": "no-reply@example.com"},
        {"sender": "Support@desk.example"},
    ],
    ids=str,
)
def test_automatic_mail_is_recognised(marks):
    assert read_mail(bytes(mail(**marks)), "The desk <support@desk.example>").automatic


@pytest.mark.parametrize("marks", [{}, {"Auto_Submitted": "No"}, {"subject": "Auto-reply plugin broke in 2.0"}])
def test_a_person_is_not_taken_for_a_machine(marks):
    assert not read_mail(bytes(mail(**marks))).automatic


def test_reply_to_counts_only_for_a_contact_form():
    form = read_mail(bytes(mail(sender="noreply@site.example", Reply_To="Bo <bo@example.com>")))
    assert (form.requester, form.name, form.automatic) == ("bo@example.com", "Bo", False)
    assert read_mail(bytes(mail(Reply_To="bo@example.com"))).requester == "ana@example.com"


def test_only_a_closing_quotation_is_dropped():
    opening = "On Monday, The desk <support@desk.example>\nwrote:\n> Which version?\n"
    assert without_quoted_ending(f"Version 2.\n\n{opening}>\n> Regards") == "Version 2."
    for whole in f"Below.\n{opening}Version 2.\n> Regards", "I ran this:\n>>> import thing", opening:
        assert without_quoted_ending(whole) == whole


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("message/rfc822", b"Content-Type: message/rfc822\n\n" * 100),
        ("multipart/mixed; boundary=b", b"--b\n\nx\n" * 3000),
        ("text/html", b"<div>" * 100_000 + b"</p>" * 100_000),
    ],
    ids=["nesting", "parts", "html"],
)
def test_mail_past_a_limit_is_refused(content_type, body):
    with pytest.raises(UnreadableMail, match="over"):
        read_mail(raw(body, content_type))


@pytest.mark.parametrize("parameters", ['a="' + ";" * 10**6, "charset=punycode"], ids=["endless", "punycode"])
def test_a_content_type_cannot_stall_the_parser(parameters):
    assert read_mail(raw(b"words", f"text/plain; {parameters}")).text == "words"


def test_empty_html_is_an_empty_text():
    assert read_mail(raw(b"", "text/html")).text == ""


@given(st.integers(0, 500), st.integers(0, 30), st.binary(max_size=30))
def test_damaged_mail_is_storable_or_refused(at, lost, noise):
    whole = report("<1@desk.example>")
    with suppress(UnreadableMail):
        read = read_mail(whole[:at] + noise + whole[at + lost :])
        assert NewTicket(read.text, read.subject, read.requester, read.name).body == read.text
