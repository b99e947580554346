"""Fetches unread mail from an IMAP mailbox, over verified TLS only."""

import base64
import imaplib
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from desk.tickets.intake.mail import MAX_MAIL, UnreadableMail, read_mail, unreadable_mail
from desk.tickets.intake.threads import receive
from desk.tickets.store import TicketStore
from ingest.errors import DeskError, UsageError

TIMEOUT = 30
PORTS = {"imaps": 993, "imap": 143}
FORM = (
    "Write DESK_IMAP_URL as imaps://USER:PASSWORD@HOST/FOLDER, or imap://... for STARTTLS, "
    "with any / ? # or % in the password percent-encoded."
)


class Mailbox:
    """Making one checks the URL and connects to nothing."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            usual = PORTS[parts.scheme]
            self._port = parts.port or usual
        except (ValueError, KeyError):
            # The error would quote the URL, and so the password.
            raise UsageError(FORM) from None
        self._user, self._password = unquote(parts.username or ""), unquote(parts.password or "")
        if not (parts.hostname and self._user and self._password and (self._user + self._password).isprintable()):
            raise UsageError(FORM)
        self._host = parts.hostname
        self._starttls = parts.scheme == "imap"
        self._folder = unquote(parts.path.strip("/")) or "INBOX"
        self._cafile = parse_qs(parts.query).get("cafile", [None])[0]

    def check(self) -> None:
        """Sign in and open the folder. Raises DeskError."""
        with self._session():
            pass

    def collect(self, store: TicketStore, own_address: str | None = None) -> Iterator[int]:
        """Store each unread mail, then mark it as read, and yield its ticket's id. Raises DeskError."""
        with self._session() as server:
            for uid in b" ".join(filter(None, _ok(server.uid("SEARCH", "UNSEEN", "UNDELETED")))).decode().split():
                # PEEK leaves the mail unread, so one that a crash keeps from being stored is fetched again.
                _, reply = server.uid("FETCH", uid, f"(BODY.PEEK[]<0.{MAX_MAIL + 1}>)")
                raw = next((part[1] for part in reply if isinstance(part, tuple)), None)
                if raw is None:  # deleted meanwhile, or the server cannot serve it just now
                    continue
                try:
                    mail = read_mail(raw, own_address)
                except UnreadableMail as error:
                    mail = unreadable_mail(raw, str(error))
                ticket = receive(store, mail).ticket
                _ok(server.uid("STORE", uid, "+FLAGS.SILENT", r"(\Seen)"))
                yield ticket.id

    @contextmanager
    def _session(self) -> Iterator[imaplib.IMAP4]:
        server, doing = None, "connect to"
        try:
            # imaplib's own default checks no certificate.
            context = ssl.create_default_context(cafile=self._cafile)
            if self._starttls:
                server = imaplib.IMAP4(self._host, self._port, timeout=TIMEOUT)
                server.starttls(context)
            else:
                server = imaplib.IMAP4_SSL(self._host, self._port, ssl_context=context, timeout=TIMEOUT)
            doing = "sign in to"
            if (self._user + self._password).isascii():
                server.login(_quoted(self._user), self._password)
            else:
                server.authenticate("PLAIN", lambda _: f"\0{self._user}\0{self._password}".encode())
            doing = f"read {self._folder} on"
            _ok(server.select(_quoted(_folder_name(self._folder))))
            yield server
        except ssl.SSLCertVerificationError as error:
            raise DeskError(
                f"The certificate of {self._host} is not trusted: {error.verify_message}. "
                "For a private authority, add ?cafile=PATH to DESK_IMAP_URL."
            ) from error
        except (OSError, UnicodeError, imaplib.IMAP4.error) as error:
            # imaplib passes on a refused sign-in as the server's own bytes.
            cause = next((each.decode(errors="replace") for each in error.args[:1] if isinstance(each, bytes)), error)
            raise DeskError(f"Cannot {doing} {self._host}:{self._port}: {cause}. Check DESK_IMAP_URL.") from error
        finally:
            if server:
                with suppress(OSError, imaplib.IMAP4.error):
                    server.logout()
                with suppress(OSError):
                    server.shutdown()


def _ok(reply: tuple[str, list[Any]]) -> list[Any]:
    status, data = reply
    if status != "OK":
        raise imaplib.IMAP4.error(data[-1].decode(errors="replace"))
    return data


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _folder_name(name: str) -> str:
    """In the modified UTF-7 of RFC 3501."""

    def shifted(found: re.Match[str]) -> str:
        return f"&{base64.b64encode(found[0].encode('utf-16-be'), b'+,').decode().rstrip('=')}-"

    return re.sub(r"[^ -~]+", shifted, name.replace("&", "&-"))
