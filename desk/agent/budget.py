"""Keeps a prompt inside the model's window, which Ollama would otherwise cut without a word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from desk.answers.ranking import entry_of
from ingest.embedding import PIECES
from ingest.passage import Passage

REPLY_TOKENS = 256
MESSAGE_TOKENS = 8
"""What a chat template adds around one message."""
FIXED_TOKENS = 450
"""The instructions, the tools' descriptions and the template's own preamble."""
RUNNERS_UP_TOKENS = 500
"""Entries after the best join it only up to this total. Past it they cost much reading and seldom hold the answer."""

SPACING = re.compile(r"\n| {2,8}|\t")


def count_tokens(text: str) -> int:
    """An estimate that errs high, since the model's own tokenizer is not at hand."""
    beyond_ascii = len(text.encode(errors="replace")) - len(text)
    return len(PIECES.findall(text)) + len(SPACING.findall(text)) + beyond_ascii


class Estimator:
    """The same estimate, as the framework's compaction wants it."""

    def count_tokens(self, text: str) -> int:
        return count_tokens(text)


def clip(text: str, tokens: int) -> str:
    """`text` within about so many tokens. The middle goes, since a ticket's point is at its start or its end."""
    keep = min(len(text), tokens * 5)
    while True:
        tail = keep // 3
        kept = text if keep == len(text) else f"{text[: keep - tail]} … {text[len(text) - tail :]}"
        if not keep or count_tokens(kept) <= tokens:
            return kept
        keep = keep * 7 // 8


def worth_reading(cited: Sequence[Passage]) -> list[Passage]:
    """A quoted answer's first entry, any word of a removal, and as many whole entries besides as are cheap to read."""
    kept: list[Passage] = []
    for _, parts in groupby(cited, entry_of):
        entry = list(parts)
        tokens = sum(count_tokens(passage.text) for passage in (*kept, *entry))
        if not kept or entry[0].kind == "removed" or tokens <= RUNNERS_UP_TOKENS:
            kept += entry
    return kept


@dataclass(frozen=True, slots=True)
class Budget:
    """How many tokens each part of a prompt may take."""

    question: int
    requester: int
    """For each of the profile, the recent tickets and the memory."""
    history: int
    passages: int

    @classmethod
    def of(cls, context_tokens: int) -> "Budget":
        room = context_tokens - REPLY_TOKENS - FIXED_TOKENS
        return cls(question=room * 15 // 100, requester=room * 3 // 100, history=room // 5, passages=room // 2)
