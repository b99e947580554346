"""The default embedder: a mean-pooled sentence model as ONNX, with no PyTorch."""

from __future__ import annotations

import os
import platform
import shutil
import threading
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ingest.embedding import MAX_TOKENS, Embedder, Vectors
from ingest.embedding.model_files import cache_root, find_file
from ingest.errors import DeskError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# onnxruntime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The cores are already taken by one worker each.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
QUERY_THREADS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class OnnxEmbedder(Embedder):
    """One text is spread over several cores, for latency. Lists get a core each, for throughput.

    Texts run one at a time: an int8 vector depends on its batch, and batching saves under a tenth
    of the time, which padding then spends.
    """

    def __init__(self, name: str, model: str) -> None:
        super().__init__(name)
        self.workers = usable_cores()
        self._model = model
        self._loading = threading.Lock()
        self._tokenizer: Tokenizer | None = None
        self._sessions: dict[int, Any] = {}

    def prepare(self) -> None:
        self._load_tokenizer()

    def fits(self, text: str) -> bool:
        if len(text) <= MAX_TOKENS - 2 and text.isascii():
            return True
        return len(self._load_tokenizer().encode_batch_fast([text])[0]) <= MAX_TOKENS

    def _embed(self, texts: list[str]) -> Vectors:
        import numpy as np

        session = self._session(min(self.workers, QUERY_THREADS) if len(texts) == 1 else 1)
        names = [argument.name for argument in session.get_inputs()]
        pooled = []
        for encoding in self._load_tokenizer().encode_batch_fast(texts):
            tokens = encoding.ids
            ids = np.array([tokens[:-1][: MAX_TOKENS - 1] + tokens[-1:]], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            pooled.append(session.run(None, {name: feed[name] for name in names})[0][0].sum(axis=0))
        return np.array(pooled)

    def _load_tokenizer(self) -> Tokenizer:
        with self._loading:
            if self._tokenizer is None:
                from tokenizers import Tokenizer

                file = find_file(self._model, ["tokenizer.json"])
                try:
                    tokenizer = Tokenizer.from_file(str(file))
                except Exception as error:  # the library raises no narrower class
                    raise _damaged(file, error) from error
                # The published file pads and cuts to 128 tokens, though the model reads more.
                tokenizer.no_padding()
                tokenizer.no_truncation()
                self._tokenizer = tokenizer
            return self._tokenizer

    def _session(self, threads: int) -> Any:
        with self._loading:
            if threads not in self._sessions:
                graph = find_file(self._model, GRAPHS)
                try:
                    self._sessions[threads] = _open_session(graph, threads)
                except Exception as error:  # onnxruntime's errors share no base class
                    raise _damaged(graph, error) from error
            return self._sessions[threads]


def _open_session(graph: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its threads go on spinning between texts, on cores that a server or another worker needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 3
    if fused := _fused(graph):
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(fused or graph, options, providers=["CPUExecutionProvider"])


def _fused(graph: Path) -> Path | None:
    """A cached copy of the graph that loads in a quarter of the time. None if the cache is read-only.

    Its operators are fused already, and its weights are in a file of their own, which is mapped and not parsed.
    """
    import onnxruntime

    stat = graph.stat()
    key = f"{graph.resolve()} {stat.st_size} {stat.st_mtime_ns} {onnxruntime.__version__} {platform.machine()}"
    fused = cache_root() / "desk" / blake2b(key.encode(), digest_size=12).hexdigest() / "graph.onnx"
    if not fused.exists():
        draft = fused.parent.with_name(f"draft-{os.urandom(8).hex()}")
        try:
            draft.mkdir(parents=True)
        except OSError:
            return None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(draft / fused.name)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        try:
            onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            with suppress(OSError):  # another process got there first
                draft.rename(fused.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return fused if fused.exists() else None


def _damaged(file: Path, error: Exception) -> DeskError:
    return DeskError(f"Cannot load {file}: {error}\nDelete the file to download it again, or copy it afresh.")
