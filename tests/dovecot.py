"""A real Dovecot on loopback ports, with TLS from a throwaway authority.

Put `pytest_plugins = ["tests.dovecot"]` in the test module, and mark the test `dovecot`.
"""

import grp
import imaplib
import os
import pwd
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest
import trustme

USER = "support@desk.example"
PASSWORD = 'a "hard"/pass#word'

CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
mail_location = maildir:{folder}/mail
first_valid_uid = 1
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


@dataclass
class Dovecot:
    port: int
    starttls_port: int
    authority: Path

    @property
    def url(self):
        """For DESK_IMAP_URL."""
        return f"imaps://{quote(USER)}:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/INBOX?cafile={self.authority}"

    def connect(self):
        context = ssl.create_default_context(cafile=self.authority)
        client = imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=context, timeout=30)
        client.login(USER, PASSWORD)
        return client

    def deliver(self, *mails, folder="INBOX"):
        """Put mails, as bytes or EmailMessage, in the mailbox as unread."""
        with self.connect() as client:
            client.create(folder)
            for mail in mails:
                assert client.append(folder, None, None, bytes(mail))[0] == "OK"

    def unread(self):
        with self.connect() as client:
            client.select(readonly=True)
            return len(client.search(None, "UNSEEN")[1][0].split())


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture
def dovecot():
    # Dovecot will not handle mail as root, and its user cannot enter pytest's own folders.
    account = pwd.getpwnam("dovecot") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "mail").mkdir()
        os.chown(folder / "mail", account.pw_uid, account.pw_gid)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "authority.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        server = Dovecot(*free_ports(2), folder / "authority.pem")
        group = grp.getgrgid(account.pw_gid).gr_name
        (folder / "conf").write_text(CONFIG.format(folder=folder, user=account.pw_name, group=group, **vars(server)))
        (folder / "log").touch()
        process = subprocess.Popen(["dovecot", "-F", "-c", folder / "conf"])
        try:
            deadline = time.monotonic() + 30
            while "starting up" not in (log := (folder / "log").read_text()):
                assert process.poll() is None and time.monotonic() < deadline, log
                time.sleep(0.02)
            yield server
        finally:
            process.terminate()
            process.wait()
