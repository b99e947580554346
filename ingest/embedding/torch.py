"""Any sentence-transformers model, on a GPU if there is one."""

import threading
from typing import Any

from ingest.embedding import MAX_TOKENS, Embedder, Vectors
from ingest.embedding.model_files import local_folder
from ingest.errors import DeskError


class SentenceTransformerEmbedder(Embedder):
    def __init__(self, name: str, model: str) -> None:
        super().__init__(name)
        self._repository = model
        self._model: Any = None
        self._turn = threading.RLock()  # the model's tokenizer is not safe between threads

    def prepare(self) -> None:
        with self._turn:
            if self._model is None:
                self._model = self._load()

    def fits(self, text: str) -> bool:
        with self._turn:
            self.prepare()
            tokens = self._model.tokenizer(text, verbose=False)["input_ids"]
            return len(tokens) <= min(MAX_TOKENS, self._model.max_seq_length or MAX_TOKENS)

    def _embed(self, texts: list[str]) -> Vectors:
        with self._turn:
            self.prepare()
            vectors: Vectors = self._model.encode(texts, show_progress_bar=False)
            return vectors

    def _load(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise DeskError(
                "This embedder needs an extra. In the desk's folder: pip install '.[sentence-transformers]'"
            ) from error
        folder = local_folder(self._repository)
        cached = folder and any(folder.glob("*.safetensors")) | any(folder.glob("*.bin"))
        try:
            return SentenceTransformer(str(folder) if cached else self._repository, local_files_only=bool(cached))
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise DeskError(f"Cannot load {self._repository}: {cause}\nCheck the name in DESK_EMBEDDER.") from error
