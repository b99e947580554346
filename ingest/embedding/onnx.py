"""The default embedder: a sentence model as ONNX, with no PyTorch."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from functools import cached_property

import numpy as np
import onnxruntime
from huggingface_hub import try_to_load_from_cache
from tokenizers import Tokenizer

from ingest.embedding import MAX_TOKENS, Embedder


class OnnxEmbedder(Embedder):
    workers = 2

    def __init__(self, name, model):
        super().__init__(name)
        self.model = model

    @cached_property
    def _tokenizer(self):
        tokenizer = Tokenizer.from_file(try_to_load_from_cache(self.model, "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        return tokenizer

    @cached_property
    def _session(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(try_to_load_from_cache(self.model, "onnx/model_quantized.onnx"), options)

    def fits(self, text):
        return len(text) <= MAX_TOKENS - 2 or not self._tokenizer.encode(text).overflowing

    def _embed(self, texts):
        rows = []
        for text in texts:
            ids = np.array([self._tokenizer.encode(text).ids])
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            rows.append(self._session.run(None, feed)[0][0].mean(axis=0))
        return np.array(rows)
