import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx

from desk.tickets.ticket import NewTicket


@contextmanager
def desk_serve():
    """The real command. `greeting` is its first two lines, and `rest` all that it printed later."""
    command = [sys.executable, "-c", "from desk.cli.main import main; main()", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            process.greeting = process.stdout.readline() + process.stdout.readline()
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.rest = process.stdout.read()


def eventually(check):
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_server_resumes_triages_and_follows_folders_while_the_cli_works_beside_it(desk, cli, tmp_path):
    (folder := tmp_path / "widget").mkdir()
    (folder / "CHANGELOG.md").write_text("# Widget\n\n## 1.0.0\n\n- First release.\n")
    assert cli("ingest", folder).status == 0
    unfinished = desk.tickets.add(NewTicket("Left over from a crash.")).ticket.id

    with desk_serve() as server:
        url, token = re.search(r"(http://127\.0\.0\.1:\d+)/signin#token=(\S+)", server.greeting).groups()
        with httpx.Client(base_url=f"{url}/api", headers={"Authorization": f"Bearer {token}"}, timeout=120) as api:
            posted = api.post("/tickets", json={"body": "Where is my invoice?"}).json()["id"]
            eventually(lambda: all(api.get(f"/tickets/{each}").json()["route"] for each in (unfinished, posted)))

            (submitted,) = cli("submit", "What changed in widget 1.0?", "--json").json
            assert api.get(f"/tickets/{submitted['id']}").json() == submitted

            (folder / "CHANGELOG.md").write_text("# Widget\n\n## 2.0.0\n\n- Removed `frobnicate`.\n")
            eventually(lambda: "frobnicate" in api.get("/search?q=frobnicate").text)
            assert "frobnicate" in cli("search", "frobnicate").out
    assert server.returncode == 0 and token not in server.rest and "Traceback" not in server.rest

    with desk_serve() as again:
        assert "token=" not in again.greeting and "desk token create" in again.greeting


def test_a_port_in_use_names_the_fix_and_spends_no_sign_in_link(desk, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("serve", "--port", taken.getsockname()[1])
    assert ran.status == 1 and "--port" in ran.err
    assert desk.tokens.list() == ()


def test_tokens_are_created_listed_and_revoked(any_desk, cli):
    (made,) = cli("token", "create", "web form", "--role", "submit", "--json").json
    assert any_desk.tokens.by_secret(made["token"]).role == "submit"
    assert "already" in cli("token", "create", "web form").err
    assert "web form  submit" in cli("token", "list").out and made["token"] not in cli("token", "list", "--json").out

    assert [cli("token", "revoke", "web form").status for _ in range(2)] == [0, 1]
    assert any_desk.tokens.by_secret(made["token"]) is None
    assert any_desk.tokens.by_secret(cli("token", "create", "web form").out.strip()).role == "staff"
    assert [cli("token", "create", name).status for name in (" ", "a\nb", "a" * 65)] == [2, 2, 2]
