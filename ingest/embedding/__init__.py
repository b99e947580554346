"""Embedders: text in, unit vectors out."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from ingest.errors import UsageError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"

# What all-MiniLM reads. Passages keep to it with every embedder, so that they stay short enough to quote.
MAX_TOKENS = 256

PIECES = re.compile(r"[a-z]{1,4}|[A-Z][a-z]{0,2}|\S")


@dataclass(frozen=True)
class Endpoints:
    """Where the embedders that are servers can be reached."""

    ollama_host: str = "127.0.0.1:11434"
    openai_base_url: str | None = None
    openai_api_key: str | None = None
    timeout: float = 120


class Embedder(ABC):
    """Making one is free: the model loads on first use. Safe to share between threads."""

    workers = 1
    """How many calls of `embed` are worth running at once."""

    def __init__(self, name: str) -> None:
        self.name = name
        """As in DESK_EMBEDDER. Vectors stored under different names are never compared."""
        self._slot: Callable[[str], list[Vectors]] = lru_cache(maxsize=256)(lambda text: [])
        """Where a recent text's vector is kept, once it has one."""

    def prepare(self) -> None:  # noqa: B027
        """Load what `fits` needs, or raise DeskError."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector a row. Text past the model's limit is not read."""
        import numpy as np

        vectors = np.asarray(self._embed([text if text.strip() else "." for text in texts]), dtype=np.float32)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def embed_one(self, text: str) -> Vectors:
        """The vector of a query or a ticket. Recent ones are remembered, so do not modify it."""
        slot = self._slot(text)
        if not slot:
            slot.append(self.embed([text])[0])
        return slot[0]

    def anticipate(self, texts: Sequence[str]) -> None:
        """Embed as one list the texts that `embed_one` will soon be asked for."""
        if new := [text for text in dict.fromkeys(texts) if not self._slot(text)]:
            for text, vector in zip(new, self.embed(new), strict=True):
                self._slot(text).append(vector)

    def fits(self, text: str) -> bool:
        """Whether the model reads all of `text`. Without its tokenizer at hand, an estimate that errs towards no."""
        return len(PIECES.findall(text)) <= MAX_TOKENS - 2

    @abstractmethod
    def _embed(self, texts: list[str]) -> Vectors | list[list[float]]: ...


def open_embedder(name: str, endpoints: Endpoints | None = None) -> Embedder:
    backend, _, model = name.partition(":")
    if model and backend == "onnx":
        from ingest.embedding.onnx import OnnxEmbedder

        return OnnxEmbedder(name, model)
    if model and backend == "sentence-transformers":
        from ingest.embedding.torch import SentenceTransformerEmbedder

        return SentenceTransformerEmbedder(name, model)
    if model and backend in ("ollama", "openai"):
        from ingest.embedding.servers import OllamaEmbedder, OpenAIEmbedder

        return (OllamaEmbedder if backend == "ollama" else OpenAIEmbedder)(name, model, endpoints or Endpoints())
    raise UsageError(
        f"{name!r} is not an embedder. Set DESK_EMBEDDER to onnx:REPO, onnx:FOLDER, "
        "sentence-transformers:REPO, ollama:NAME or openai:NAME."
    )
