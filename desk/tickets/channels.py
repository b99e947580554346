"""The two ways out of the desk: SMTP, and a signed webhook."""

import hashlib
import hmac
import json
import smtplib
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from email.message import EmailMessage
from email.policy import SMTP as MAIL_POLICY
from email.utils import format_datetime
from urllib.parse import SplitResult, unquote, urlsplit

from desk.tickets.ticket import mail_address
from ingest.errors import DeskError

TIMEOUT_SECONDS = 15
PORTS = {"smtp": 25, "smtps": 465, "http": 80, "https": 443}
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Undelivered(DeskError):
    """The message did not go, and may on a later try."""


class Unreachable(Undelivered):
    """Nothing can go by this channel now."""


class Refused(Undelivered):
    """The receiver will never take this message."""


@dataclass(frozen=True, slots=True)
class Letter:
    kind: str
    message_id: str
    created_at: datetime
    ticket_id: int
    external_id: str | None
    to: str | None
    subject: str
    text: str
    approved_by: str | None = None
    references: tuple[str, ...] = ()


class Smtp:
    def __init__(self, url: str, sender: str | None) -> None:
        self._url = _parse(url, "DESK_SMTP_URL", ("smtp", "smtps"), "smtp://HOST:PORT or smtps://USER:PASSWORD@HOST")
        if not (address := mail_address(sender)):
            raise Unreachable("Mail needs a sender. Set DESK_MAIL_FROM to an address, as in support@example.com.")
        self._sender, self._address = sender, address

    def send(self, letter: Letter) -> None:
        if not (recipient := mail_address(letter.to)):
            raise Refused(f"{letter.to!r} is not one mail address.")
        with self._session() as server:
            try:
                # Not `send_message`, which turns a line that starts with "From " into ">From ".
                mail = self._mail(letter, recipient)
                options = ["SMTPUTF8"] if mail.policy.utf8 else []  # type: ignore[attr-defined]
                server.sendmail(self._address, [recipient], mail.as_bytes(), options)
            except smtplib.SMTPRecipientsRefused as error:
                raise _rejection(*error.recipients[recipient]) from error
            except smtplib.SMTPDataError as error:
                raise _rejection(error.smtp_code, error.smtp_error) from error
            except (smtplib.SMTPNotSupportedError, ValueError) as error:
                raise Refused(f"The mail cannot be sent to {recipient}: {error}.") from error

    def check(self) -> str:
        with self._session() as server:
            server.noop()
        return f"{_place(self._url)} accepts connections"

    def _mail(self, letter: Letter, recipient: str) -> EmailMessage:
        international = not (recipient + self._address).isascii()
        mail = EmailMessage(MAIL_POLICY.clone(cte_type="7bit", refold_source="none", utf8=international))
        mail.set_content(letter.text)
        mail["From"] = self._sender
        mail["To"] = recipient
        # A subject could spell a line break as an encoded word, which the header parser would decode.
        mail["Subject"] = " ".join(letter.subject.replace("=?", "= ?").split())
        mail["Date"] = format_datetime(letter.created_at)
        mail["Message-ID"] = letter.message_id
        if letter.references:
            # Raw, or a long message id would be folded into encoded words, which no mail program threads by.
            mail.set_raw("In-Reply-To", letter.references[-1])
            mail.set_raw("References", "\n ".join(letter.references))
        if letter.kind == "alert":
            mail["Auto-Submitted"] = "auto-generated"
        mail["X-Auto-Response-Suppress"] = "OOF, AutoReply"
        return mail

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        url = self._url
        host, local = url.hostname or "", url.hostname in LOOPBACK
        # Naming ourselves saves smtplib a DNS look-up of this machine's name.
        name = self._address.rpartition("@")[2] if self._address.isascii() else "localhost"
        try:
            server = (
                smtplib.SMTP_SSL(host, _port(url), name, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context())
                if url.scheme == "smtps"
                else smtplib.SMTP(host, _port(url), name, timeout=TIMEOUT_SECONDS)
            )
            with closing(server):
                server.ehlo_or_helo_if_needed()
                # A relay on this machine often has a self-signed certificate, and with no password nothing needs TLS.
                if url.scheme == "smtp" and (url.username or not local):
                    if server.has_extn("starttls"):
                        server.starttls(context=ssl.create_default_context())
                    elif url.username and not local:
                        raise Unreachable(f"{_place(url)} offers no TLS, so the password was not sent. Use smtps://.")
                if url.username:
                    server.login(unquote(url.username), unquote(url.password or ""))
                yield server
                # What the server has accepted is sent, however the goodbye goes.
                with suppress(OSError):
                    server.quit()
        except (OSError, UnicodeError) as error:
            raise Unreachable(f"The mail server {_place(url)} failed: {error}. Check DESK_SMTP_URL.") from error


class Webhook:
    def __init__(self, url: str, secret: str | None, setting: str) -> None:
        self._url = _parse(url, setting, ("http", "https"), "https://HOST/PATH")
        if not secret:
            raise Unreachable("Webhooks are signed. Set DESK_WEBHOOK_SECRET to a secret that the receiver also has.")
        self._secret, self._setting = secret.encode(), setting

    def send(self, letter: Letter) -> None:
        import httpx

        names = ("kind", "message_id", "ticket_id", "external_id", "to", "subject", "text", "approved_by")
        body = json.dumps({name: getattr(letter, name) for name in names}).encode()
        moment = str(int(time.time()))
        signature = hmac.new(self._secret, f"{moment}.".encode() + body, hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/json",
            "X-Desk-Message-Id": letter.message_id,
            "X-Desk-Timestamp": moment,
            "X-Desk-Signature": f"sha256={signature}",
        }
        options = {"timeout": TIMEOUT_SECONDS, "trust_env": self._url.hostname not in LOOPBACK}
        try:
            with httpx.stream("POST", self._url.geturl(), content=body, headers=headers, **options) as response:  # type: ignore[arg-type]
                status = response.status_code
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(type(error).__name__) from error
        if not 200 <= status < 300:
            failure = Undelivered if status >= 500 or status in (408, 425, 429) else Refused
            raise failure(f"The webhook at {_place(self._url)} answered {status}.")

    def check(self) -> str:
        """Connects, and posts nothing."""
        try:
            with socket.create_connection((self._url.hostname, _port(self._url)), TIMEOUT_SECONDS) as connection:
                if self._url.scheme == "https":
                    ssl.create_default_context().wrap_socket(connection, server_hostname=self._url.hostname).close()
        except (OSError, UnicodeError) as error:
            raise self._unreachable(error) from error
        return f"{_place(self._url)} accepts connections"

    def _unreachable(self, cause: object) -> Unreachable:
        return Unreachable(f"The webhook at {_place(self._url)} failed: {cause}. Check {self._setting}.")


def _parse(url: str, setting: str, schemes: tuple[str, ...], form: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and _port(parts):
            return parts
    raise Unreachable(f"{setting} is not valid. Write it as {form}.")


def _port(url: SplitResult) -> int:
    return url.port or PORTS[url.scheme]


def _place(url: SplitResult) -> str:
    """For messages: the rest of a URL may hold a password or a token."""
    return f"{url.hostname}:{_port(url)}"


def _rejection(code: int, reply: bytes | str) -> Undelivered:
    said = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return (Refused if code >= 500 else Undelivered)(f"The mail server answered {code} {said}")
