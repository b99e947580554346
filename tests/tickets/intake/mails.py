"""Mails for the tests."""

from email.message import EmailMessage

ANA = "Ana Lima <ana@example.com>"


def mail(text="It broke.", *, sender=ANA, subject="Upgrade", id="<1@example.com>", answers=None, **headers):
    message = EmailMessage()
    given = {"From": sender, "To": "support@desk.example", "Subject": subject, "Message-ID": id, "In-Reply-To": answers}
    for name, value in (given | {name.replace("_", "-"): value for name, value in headers.items()}).items():
        if value is not None:
            message[name] = value
    message.set_content(text)
    return message


def report(message_id, action="failed"):
    return f"""From: Mail Delivery System <MAILER-DAEMON@relay.example>
Subject: Delivery status
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b
Content-Type: text/plain

550 No such user here.
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; relay.example

Final-Recipient: rfc822; ana@example.com
Action: {action}
--b
Content-Type: text/rfc822-headers

Message-ID: {message_id}
Subject: Re: Upgrade
--b--
""".encode()


def mbox(*mails):
    escaped = (bytes(each).replace(b"\nFrom ", b"\n>From ") for each in mails)
    return b"".join(b"From someone Mon Mar  2 09:00:00 2026\n" + each + b"\n" for each in escaped)
