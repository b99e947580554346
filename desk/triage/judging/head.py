"""A head: linear weights over one embedder's vector and a text's terms, which answer one or more questions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from desk.triage.judging.features import Features, Terms
from desk.triage.judging.regression import Indices, Matrix, fit_weights, softmax

Odds = dict[str, float]
"""The probability of each label."""

# Chosen by four-fold cross-validation on examples.csv. The vector and the words each have length 1.
SIGN_VALUE = 0.45
DECAY = 0.08

MAX_TERMS = 30_000
TYPES = {"centre": "<f4", "terms": "<u4", "rarity": "<f2", "weights": "<f2"}


@dataclass(frozen=True, eq=False)
class Head:
    labels: dict[str, list[str]]
    """Each question's possible answers, in the order of the columns of `weights`."""
    centre: Matrix
    """The examples' mean vector. Some embedders put every text close to it, so it is taken away."""
    terms: Terms
    rarity: Matrix
    weights: Matrix
    """A row for each dimension, one for the bias, and one for each term."""
    paraphrase: float = 0.6
    """The usual `direction` cosine of two tickets about one problem, with this embedder."""

    @classmethod
    def fit(cls, examples: Sequence[Features], answers: Mapping[str, Sequence[str]], decay: float = DECAY) -> Head:
        every = np.concatenate([terms for example in examples for terms in (example.words, example.signs)])
        terms, counts = np.unique(every, return_counts=True)
        # A term that only one example has teaches nothing about others.
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), MAX_TERMS)])
        head = cls(
            {question: sorted(set(given)) for question, given in answers.items()},
            np.mean([example.vector for example in examples], axis=0),
            terms[kept],
            (1 + np.log((len(examples) + 1) / (counts[kept] + 1))).astype(np.float32),
            np.empty(0, np.float32),
        )
        dense, columns, values = zip(*map(head._inputs, examples), strict=True)
        rows = np.repeat(np.arange(len(examples)), [len(found) for found in columns])
        cells = rows, np.concatenate(columns), np.concatenate(values)
        weights = []
        for question, labels in head.labels.items():
            numbers = {label: number for number, label in enumerate(labels)}
            truth = np.array([numbers[label] for label in answers[question]])
            weights.append(fit_weights(np.array(dense), cells, len(kept), truth, decay))
        return replace(head, weights=np.hstack(weights))

    def predict(self, text: Features) -> dict[str, Odds]:
        dense, columns, values = self._inputs(text)
        logits = dense @ self.weights[: len(dense)] + values @ self.weights[len(dense) + columns]
        odds, start = {}, 0
        for question, labels in self.labels.items():
            odds[question] = dict(zip(labels, softmax(logits[start : start + len(labels)]).tolist(), strict=True))
            start += len(labels)
        return odds

    def direction(self, vector: Matrix) -> Matrix:
        """A unit vector whose cosine with that of an unrelated ticket is near 0, whatever the embedder."""
        return _unit(vector - self.centre)

    def to_bytes(self) -> bytes:
        arrays = {name: getattr(self, name).astype(kind).tobytes() for name, kind in TYPES.items()}
        return msgspec.msgpack.encode({"labels": self.labels, "paraphrase": self.paraphrase, **arrays})

    @classmethod
    def from_bytes(cls, data: bytes) -> Head:
        parts: dict[str, Any] = msgspec.msgpack.decode(data)
        parts |= {name: np.frombuffer(parts[name], kind) for name, kind in TYPES.items()}
        parts |= {name: parts[name].astype(np.float32) for name in ("rarity", "weights")}
        parts["weights"] = parts["weights"].reshape(len(parts["centre"]) + 1 + len(parts["terms"]), -1)
        return cls(**parts)

    def _inputs(self, text: Features) -> tuple[Matrix, Indices, Matrix]:
        words, signs = self._columns(text.words), self._columns(text.signs)
        values = np.concatenate([_unit(self.rarity[words]), np.full(len(signs), SIGN_VALUE, np.float32)])
        return np.append(self.direction(text.vector), np.float32(1)), np.concatenate([words, signs]), values

    def _columns(self, terms: Terms) -> Indices:
        places = np.searchsorted(self.terms, terms)
        return places[np.searchsorted(self.terms, terms, "right") > places]


def likeliest(odds: Odds) -> str:
    return max(odds, key=odds.__getitem__)


def _unit(vector: Matrix) -> Matrix:
    return vector / np.float32(max(float(vector @ vector) ** 0.5, 1e-9))
