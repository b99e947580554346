"""A scripted chat server, for what a tiny real model cannot show: a good answer, a tool call, a fault on cue."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from desk import Desk

NOTES = """# fetchwell changelog

## 3.0.0

### Removed

- The `retries` argument of `Session` has been removed. Use `retry_policy` instead.
- The bundled certificate store has been removed.

### Changed

- The default connect timeout changed from 30 seconds to 10 seconds.
- Host names are now verified. Pass `verify_host=False` to skip that. This is insecure on public networks.

## 2.1.0

### Fixed

- Fixed a memory leak when streaming large downloads.

## 2.0.0

### Changed

- The default connect timeout changed from 60 seconds to 30 seconds.

## 1.0.0

- First release.
"""


class Handler(BaseHTTPRequestHandler):
    """Speaks Ollama's API and OpenAI's. A reply is text, a (tool, arguments) pair, a status, "HANG" or "CUT ..."."""

    def log_message(self, *_):
        pass

    def send(self, status, body=b"{}"):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.send(self.server.probe_status)

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            server.probes += 1
            return self.send(server.probe_status, json.dumps({"capabilities": server.capabilities}).encode())
        server.requests.append(request)
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        reply = reply(request) if callable(reply) else reply
        if reply == "HANG":
            return server.closing.wait()
        if isinstance(reply, int):
            return self.send(reply, b'{"error": "refused"}')
        if isinstance(reply, bytes):
            return self.send(200, reply)
        if not request.get("stream"):
            return self.send(
                200, json.dumps({"message": {"role": "assistant", "content": reply}, "done": True}).encode()
            )
        is_cut = isinstance(reply, str) and reply.startswith("CUT ")
        lines = list((ollama_lines if self.path == "/api/chat" else openai_lines)(reply[4:] if is_cut else reply))
        return self.send(200, "".join(lines[:-1] if is_cut else lines).encode())


def pieces(text):
    return [text[start : start + 20] for start in range(0, len(text), 20)]


def ollama_lines(reply):
    if isinstance(reply, str):
        messages = [{"content": piece} for piece in pieces(reply)]
    else:
        messages = [{"tool_calls": [{"function": {"name": reply[0], "arguments": reply[1]}}]}]
    for message in messages:
        yield json.dumps({"message": {"role": "assistant", **message}, "done": False}) + "\n"
    end = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
    yield json.dumps({"message": {"role": "assistant"}, **end}) + "\n"


def openai_lines(reply):
    if isinstance(reply, str):
        deltas, finish = [{"content": piece} for piece in pieces(reply)], "stop"
    else:
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        deltas, finish = (
            [{"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]}],
            "tool_calls",
        )
    for delta in [*deltas, {}]:
        choice = {"index": 0, "delta": delta, "finish_reason": None if delta else finish}
        yield f"data: {json.dumps({'id': 'r', 'created': 1, 'model': 'm', 'choices': [choice]})}\n\n"


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests, self.probes = [500], [], 0
        self.capabilities, self.probe_status = ["completion", "tools"], 200
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def says(self, *replies):
        """In order, and the last one from then on."""
        self.replies = list(replies)

    def prompt(self, number=-1):
        return "\n".join(str(message.get("content")) for message in self.requests[number]["messages"])


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr("desk.agent.clients.RETRY_SECONDS", (0, 0))
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        monkeypatch.setenv("DESK_OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("DESK_CHAT_MODEL", "ollama:scripted")
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(params=["ollama", "openai"])
def either_model(request, model, monkeypatch):
    monkeypatch.setenv("DESK_CHAT_MODEL", f"{request.param}:scripted")
    return model


@pytest.fixture
def open_desk(tmp_path, embedder):
    """Opens the test's data folder, which holds NOTES, with whatever settings are in force by then."""
    (folder := tmp_path / "fetchwell").mkdir()
    (folder / "CHANGELOG.md").write_text(NOTES)
    opened = []

    def open_(**settings):
        opened.append(desk := Desk(**settings))
        desk.__dict__["embedder"] = embedder
        if len(opened) == 1:
            desk.ingest(folder)
        return desk

    yield open_
    for desk in opened:
        desk.close()
