"""Once the model is cached, nothing attempts the network: not our code, and not a library's."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import RELEASE_NOTES

PROGRAM = """
import sys, time

attempts = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append((event, arguments))
        raise OSError("no network in this test")
sys.addaudithook(watch)

from desk.cli.main import run

for command in (["ingest", sys.argv[1]], ["ask", "What breaks from EF Core 8 to 9?"], ["submit", "Help"], ["doctor"]):
    assert run(command) == 0, command
time.sleep(float(sys.argv[2]))
assert not attempts, attempts
"""


def environment(tmp_path):
    """As a user has it: without the switches that importing the desk has set in this process."""
    switches = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE")
    return {name: value for name, value in os.environ.items() if name not in switches} | {"TMPDIR": str(tmp_path)}


def test_no_python_code_attempts_a_connection(embedder, tmp_path):
    embedder.embed_one("cached")
    command = [sys.executable, "-c", PROGRAM, RELEASE_NOTES, "0"]
    ran = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_no_native_library_opens_an_internet_socket(embedder, tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", "strace", "-f", "-e", "trace=socket", "-o", tmp_path / "calls"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("needs strace and network namespaces")
    embedder.embed_one("cached")
    # Telemetry is sent from a background thread, some seconds after it is recorded.
    command = [*isolated, sys.executable, "-c", PROGRAM, RELEASE_NOTES, "10"]
    ran = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "AF_INET" not in (tmp_path / "calls").read_text()
