"""Which chat model is configured, and whether it can be used now.

Most desks have no Ollama running, and every command finds that out here. So this module imports
nothing that takes time, and gets as far as an HTTP request only once something is listening.
"""

import json
import socket
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from desk.settings import Settings
from ingest.embedding.servers import OPENAI_URL, is_loopback, ollama_url
from ingest.errors import UsageError

PROBE_SECONDS = 5.0
REMEMBER_SECONDS = 30.0
MAX_PROBE_BYTES = 8_000_000

NO_MODEL = (
    "No chat model is set, so answers quote the notes. "
    "For prose, install Ollama, run `ollama pull llama3.1` and set DESK_CHAT_MODEL=ollama:llama3.1."
)
OPENAI_FIX = "Check DESK_OPENAI_BASE_URL, DESK_OPENAI_API_KEY and the model's name."


@dataclass(frozen=True, slots=True)
class Readiness:
    ready: bool
    message: str
    """One line: the model and where it is, or what is wrong and the fix."""
    tools: bool = False
    thinks: bool = False


class ChatModel:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.label = settings.chat_model.strip()
        backend, _, self.name = self.label.partition(":")
        self.backend = backend.lower()
        if self.label.lower() != "none" and not (self.name and self.backend in ("ollama", "openai")):
            raise UsageError(
                f"{self.label!r} is not a chat model. Set DESK_CHAT_MODEL to ollama:NAME, openai:NAME or none."
            )
        self._known = float("-inf"), Readiness(False, NO_MODEL)

    @property
    def url(self) -> str:
        if self.backend == "ollama":
            return ollama_url(self.settings.ollama_host)
        return (self.settings.openai_base_url or OPENAI_URL).rstrip("/")

    def readiness(self) -> Readiness:
        """What `probe` found, or a call showed, in the last half minute; otherwise a new probe."""
        at, known = self._known
        return known if time.monotonic() - at < REMEMBER_SECONDS else self.note(self.probe())

    def note(self, readiness: Readiness) -> Readiness:
        self._known = time.monotonic(), readiness
        return readiness

    def unusable(self, problem: str) -> Readiness:
        fix = OPENAI_FIX
        if self.backend == "ollama":
            fix = f"For prose, start Ollama (ollama.com) and run `ollama pull {self.name}`."
        return Readiness(False, f"The chat model {self.label} {problem}, so answers quote the notes. {fix}")

    def probe(self) -> Readiness:
        """Ask the server now, without loading the model."""
        if self.backend == "none":
            return Readiness(False, NO_MODEL)
        if self.backend == "openai" and not (self.settings.openai_base_url or self.settings.openai_api_key):
            return self.unusable("has neither an endpoint nor a key")
        url = self.url
        try:
            address = urlsplit(url)
            if address.scheme not in ("http", "https"):
                return self.unusable("has an endpoint that does not begin with http:// or https://")
            place = address.netloc.rpartition("@")[2]
            if is_loopback(url):
                port = address.port or (443 if address.scheme == "https" else 80)
                socket.create_connection((address.hostname, port), PROBE_SECONDS).close()
            return self._probe_ollama(place) if self.backend == "ollama" else self._probe_openai(place)
        except (OSError, ValueError):
            return self.unusable("cannot be reached")

    def _probe_ollama(self, place: str) -> Readiness:
        status, body = self._request("/api/show", {"model": self.name})
        if status == HTTPStatus.NOT_FOUND:
            return self.unusable("is not pulled")
        if status != HTTPStatus.OK or not isinstance(shown := json.loads(body), dict):
            return self.unusable(f"answered {status}")
        can = shown.get("capabilities") or ["completion"]
        if "completion" not in can:
            return Readiness(False, f"{self.label} cannot chat. Set DESK_CHAT_MODEL to one that can: ollama:llama3.1.")
        return Readiness(True, f"{self.label} at {place}", "tools" in can, "thinking" in can)

    def _probe_openai(self, place: str) -> Readiness:
        key = self.settings.openai_api_key
        status, _ = self._request("/models", headers={"Authorization": f"Bearer {key}"} if key else None)
        if status == HTTPStatus.UNAUTHORIZED:
            return self.unusable("refused the key")
        # Not every endpoint lists its models, and none says which take tools: the first call shows both.
        return Readiness(True, f"{self.label} at {place}", tools=True)

    def _request(self, path: str, body: Any = None, headers: dict[str, str] | None = None) -> tuple[int, bytes]:
        from http.client import HTTPException
        from urllib import request

        # With these handlers alone, an error status is returned, and no redirect takes the key elsewhere.
        opener = request.OpenerDirector()
        opener.add_handler(request.ProxyHandler({} if is_loopback(self.url) else None))
        opener.add_handler(request.HTTPHandler())
        if not (self.url.startswith("http:") and is_loopback(self.url)):
            opener.add_handler(request.HTTPSHandler())
        data = json.dumps(body).encode() if body else None
        asked = request.Request(self.url + path, data, {"Content-Type": "application/json", **(headers or {})})
        try:
            with opener.open(asked, timeout=PROBE_SECONDS) as response:
                return response.status, response.read(MAX_PROBE_BYTES)
        except HTTPException as error:
            raise OSError(str(error)) from error
