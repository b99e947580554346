"""A real SMTP server and a real webhook receiver, on loopback, for what the desk sends."""

import email
import socket
import threading
from contextlib import contextmanager
from email import policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller


class MailServer:
    """Keeps what it accepts in `mails`. Set `refusal` to an SMTP reply to refuse with it."""

    def __init__(self):
        self.mails = []
        self.recipients = []
        self.refused = []
        self.refusal = None

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content.replace(b"\r\n", b"\n"), policy=policy.default)
        if self.refusal:
            self.refused.append(mail)
            return self.refusal
        self.mails.append(mail)
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"

    @property
    def texts(self):
        return [mail.get_content().strip() for mail in self.mails]


@contextmanager
def mail_server(**options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = MailServer()
    server.port = port
    controller = Controller(server, "127.0.0.1", port, server_hostname="localhost", ready_timeout=30, **options)
    controller.start()
    try:
        yield server
    finally:
        controller.stop()


@pytest.fixture
def smtp(monkeypatch):
    """Points the desk at a mail server. List it before the desk's fixture."""
    with mail_server() as server:
        monkeypatch.setenv("DESK_SMTP_URL", f"smtp://127.0.0.1:{server.port}")
        monkeypatch.setenv("DESK_MAIL_FROM", "Support <support@example.com>")
        yield server


@pytest.fixture
def receiver():
    """An HTTP server at `url` that keeps each post in `posts`, as (headers, body), and answers `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.send_header("Location", f"{server.url}/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
