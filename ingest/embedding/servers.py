"""Embedders behind HTTP: Ollama, and any OpenAI-compatible endpoint."""

from __future__ import annotations

import time
from abc import abstractmethod
from functools import cached_property
from http import HTTPStatus
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ingest.embedding import Embedder, Endpoints
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    import httpx

OPENAI_URL = "https://api.openai.com/v1"
RETRY_SECONDS = (0.25, 1.0)
MAX_CHARACTERS = 2000  # well past 256 tokens; Ollama refuses many longer texts in place of cutting them
SHORTEST = 64


def ollama_url(host: str) -> str:
    """OLLAMA_HOST as a base URL. As in Ollama, a bare host gets port 11434 and a scheme brings its own."""
    host = host.strip().strip("\"'")
    scheme, separator, rest = host.partition("://")
    if not separator:
        scheme, rest = "http", host
    try:
        parts = urlsplit(f"{scheme}://{rest}")
        port = parts.port or ({"http": 80, "https": 443}[scheme] if separator else 11434)
    except (ValueError, KeyError) as error:
        raise UsageError(f"OLLAMA_HOST is {host!r}. Write it as HOST:PORT or http://HOST:PORT.") from error
    name = {"0.0.0.0": "127.0.0.1", "::": "::1", None: "127.0.0.1"}.get(parts.hostname, parts.hostname) or ""
    return f"{scheme}://{f'[{name}]' if ':' in name else name}:{port}{parts.path.rstrip('/')}"


def is_loopback(url: str) -> bool:
    """Whether a URL stays on this machine, and so must not be sent through a proxy."""
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class ServerEmbedder(Embedder):
    workers = 2
    fix: str

    def __init__(self, name: str, model: str, url: str, timeout: float, api_key: str | None = None) -> None:
        super().__init__(name)
        self._model = model
        self._url = url
        self._timeout = timeout
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}

    @abstractmethod
    def _request(self, texts: list[str]) -> httpx.Response: ...

    @abstractmethod
    def _vectors(self, reply: Any) -> list[list[float]]: ...

    def _embed(self, texts: list[str]) -> list[list[float]]:
        texts = [text[:MAX_CHARACTERS] for text in texts]
        response = self._request(texts)
        if response.status_code == HTTPStatus.BAD_REQUEST:
            # One over-long text fails its whole batch: find it, and cut it.
            if len(texts) > 1:
                return [self._embed([text])[0] for text in texts]
            if len(texts[0]) > SHORTEST:
                return self._embed([texts[0][: len(texts[0]) * 2 // 3]])
        if not response.is_success:
            raise self._failure(f"answered {response.status_code}: {response.text[:200].strip()}")
        try:
            vectors = self._vectors(response.json())
            complete = len(vectors) == len(texts) and all(vectors)
        except (ValueError, KeyError, TypeError):
            complete = False
        if not complete:
            raise self._failure("did not send a vector for each text")
        return vectors

    @cached_property
    def _client(self) -> httpx.Client:
        import httpx

        return httpx.Client(timeout=self._timeout, headers=self._headers, trust_env=not is_loopback(self._url))

    def _post(self, path: str, body: dict[str, Any]) -> httpx.Response:
        import httpx

        pauses = list(RETRY_SECONDS)
        while True:
            try:
                response = self._client.post(self._url + path, json={"model": self._model, **body})
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                if not pauses or not isinstance(error, httpx.ReadError | httpx.RemoteProtocolError):
                    raise self._failure(f"did not answer ({error or type(error).__name__})") from error
            else:
                if not pauses or not (response.is_server_error or response.status_code == HTTPStatus.TOO_MANY_REQUESTS):
                    return response
            time.sleep(pauses.pop(0))

    def _failure(self, what: str) -> DeskError:
        return DeskError(f"The embedder {self.name} at {urlsplit(self._url).hostname} {what}. {self.fix}")


class OllamaEmbedder(ServerEmbedder):
    def __init__(self, name: str, model: str, endpoints: Endpoints) -> None:
        super().__init__(name, model, ollama_url(endpoints.ollama_host), endpoints.timeout)
        self.fix = f"Start Ollama (`ollama serve`), check OLLAMA_HOST, and run `ollama pull {model}`."
        self._checked = False

    def _request(self, texts: list[str]) -> httpx.Response:
        if not self._checked:
            # A chat model returns vectors too, but useless ones.
            shown = self._post("/api/show", {})
            if shown.is_success and '"capabilities"' in shown.text and '"embedding"' not in shown.text:
                raise DeskError(f"{self._model} is not an embedding model. Set DESK_EMBEDDER to ollama:all-minilm.")
            self._checked = shown.is_success
        return self._post("/api/embed", {"input": texts, "truncate": True})

    def _vectors(self, reply: Any) -> list[list[float]]:
        return list(reply["embeddings"])


class OpenAIEmbedder(ServerEmbedder):
    fix = "Check DESK_OPENAI_BASE_URL, DESK_OPENAI_API_KEY and the model's name."

    def __init__(self, name: str, model: str, endpoints: Endpoints) -> None:
        url = (endpoints.openai_base_url or OPENAI_URL).rstrip("/")
        super().__init__(name, model, url, endpoints.timeout, endpoints.openai_api_key)

    def _request(self, texts: list[str]) -> httpx.Response:
        if self._url == OPENAI_URL and not self._headers:
            raise UsageError(
                "An openai: embedder needs DESK_OPENAI_BASE_URL, or DESK_OPENAI_API_KEY for OpenAI itself."
            )
        return self._post("/embeddings", {"input": texts})

    def _vectors(self, reply: Any) -> list[list[float]]:
        return [item["embedding"] for item in sorted(reply["data"], key=lambda item: item["index"])]
