"""The head fitted on examples.csv. Run this module to fit the shipped one again."""

import csv
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path
from zlib import crc32

import numpy as np

from desk.answers.message import essence
from desk.answers.wording import condensed
from desk.triage.judging.features import read_all
from desk.triage.judging.head import Head
from ingest.embedding import Embedder, open_embedder

EXAMPLES_FILE = Path(__file__).with_name("examples.csv")
HEAD_FILE = Path(__file__).with_name("head.msgpack")
SHIPPED_FOR = "onnx:Xenova/all-MiniLM-L6-v2"
QUESTIONS = ("category", "escalation", "severity", "reply", "own")


def read_examples() -> list[dict[str, str]]:
    with EXAMPLES_FILE.open(encoding="utf-8", newline="") as file:
        return [row | {"text": f"{row['subject']}\n\n{row['body']}"} for row in csv.DictReader(file)]


def fit_builtin(embedder: Embedder) -> Head:
    examples = read_examples()
    texts = read_all(embedder, [example["text"] for example in examples], lambda text: condensed(essence(text)))
    head = Head.fit(texts, {question: [example[question] for example in examples] for question in QUESTIONS})
    grouped = [(e["problem"], head.direction(t.vector)) for e, t in zip(examples, texts, strict=True) if e["problem"]]
    cosines = [one @ other for (problem, one), (same, other) in combinations(grouped, 2) if problem == same]
    return replace(head, paraphrase=float(np.median(cosines)))


@cache
def shipped_head() -> Head:
    return Head.from_bytes(HEAD_FILE.read_bytes())


@cache
def edition() -> str:
    """Changes with the examples, cues and features, since the shipped head does. Stored heads are then stale."""
    return f"{crc32(HEAD_FILE.read_bytes()):08x}"


if __name__ == "__main__":
    HEAD_FILE.write_bytes(fit_builtin(open_embedder(SHIPPED_FOR)).to_bytes())
