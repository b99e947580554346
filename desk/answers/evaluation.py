"""Reads a file of questions, and scores answers against the quotes that it gives for them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from typing import TypeVar

import msgspec

from desk.answers.catalog import spelling
from desk.answers.records import Answer
from ingest.errors import DeskError, UsageError
from ingest.passage import Passage

Q = TypeVar("Q", bound="Question")

MAX_BYTES = 200_000_000
# What a model is typically shown, and its first quarter.
CONTEXT_CHARS, LEAD_CHARS = 3200, 800

FIGURES = {
    "found": "answerable questions with a right quote in the first 3,200 characters of the passages",
    "first": "the same, in the first 800",
    "resolved": "answerable questions that were answered, citing a right quote",
    "quoted": "resolved questions whose answer holds that quote",
    "declined": "unanswerable questions that were declined",
    "wrong": "questions that were answered without citing a right quote",
    "checklist_recall": "a checklist's changes that were cited",
    "checklist_precision": "a checklist's cited passages that hold one of its changes",
}


@dataclass(frozen=True)
class Gold:
    quote: str
    file: str = ""

    def is_in(self, passages: Iterable[Passage], budget: int | None = None) -> bool:
        """Compared on letters and digits alone, so that markup does not matter."""
        for passage in passages:
            if passage.source.endswith(self.file) and spelling(self.quote) in spelling(passage.text[:budget]):
                return True
            budget = budget and max(budget - len(passage.text), 0)
        return False


@dataclass(frozen=True)
class Question:
    question: str
    id: str | int | float | None = None


@dataclass(frozen=True)
class Labelled(Question):
    kind: str = ""
    gold: tuple[Gold | str, ...] | str | None = None

    @property
    def quotes(self) -> list[Gold]:
        gold = (self.gold,) if isinstance(self.gold, str) else self.gold or ()
        return [Gold(item) if isinstance(item, str) else item for item in gold]


def read_questions(path: Path) -> list[Question]:
    """Every question of a JSON Lines file. One with no id gets its line's number."""
    return [question for _, question in _read(path, Question)]


def read_labelled(path: Path) -> list[Labelled]:
    questions = list(_read(path, Labelled))
    for number, question in questions:
        is_unanswerable = question.kind == "unanswerable" or (question.gold == () and question.kind != "checklist")
        if bool(question.quotes) == is_unanswerable or not all(spelling(gold.quote) for gold in question.quotes):
            raise DeskError(
                f'{path}, line {number}: give "gold" as a list of quotes from the places that answer, '
                "or as [] for a question that should be declined."
            )
    return [question for _, question in questions]


def _read(path: Path, shape: type[Q]) -> Iterator[tuple[int, Q]]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise DeskError(f"{path} is larger than {MAX_BYTES // 1_000_000} MB. Split it.")
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise DeskError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    hint = 'Write one JSON object a line, like {"id": "q1", "question": "..."}.'
    if not text.strip():
        raise DeskError(f"{path} is empty. {hint}")
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            try:
                fields = msgspec.json.decode(line, type=dict[str, object])
                question = msgspec.convert({name.strip().lower(): value for name, value in fields.items()}, shape)
            except (msgspec.DecodeError, RecursionError) as error:
                raise DeskError(f"{path}, line {number}: {error}. {hint}") from error
            yield number, replace(question, id=number) if question.id is None else question


def marks(question: Labelled, answer: Answer) -> dict[str, float]:
    """One answer's part in each figure that it counts towards."""
    gold = question.quotes
    cited = [passage for passage in answer.passages if answer.answered and passage in answer.cited]
    if question.kind == "checklist":
        useful = [any(item.is_in([passage]) for item in gold) for passage in cited]
        return {
            "checklist_recall": mean(item.is_in(cited) for item in gold),
            "checklist_precision": mean(useful or [0]),
        }
    if not gold:
        return {"declined": not answer.answered, "wrong": answer.answered}
    resolved = any(item.is_in(cited, CONTEXT_CHARS) for item in gold)
    return {
        "found": any(item.is_in(answer.passages, CONTEXT_CHARS) for item in gold),
        "first": any(item.is_in(answer.passages, LEAD_CHARS) for item in gold),
        "resolved": resolved,
        "wrong": answer.answered and not resolved,
    } | ({"quoted": any(spelling(item.quote) in spelling(answer.text) for item in gold)} if resolved else {})


def figures(all_marks: Sequence[dict[str, float]]) -> dict[str, float]:
    columns = defaultdict(list)
    for marked in all_marks:
        for name, mark in marked.items():
            columns[name].append(float(mark))
    return {name: round(mean(columns[name]), 3) for name in FIGURES if name in columns}


def fault(marked: dict[str, float]) -> str | None:
    """What went wrong with an answer, in a few words."""
    if marked.get("checklist_recall", 1) < 1:
        return f"lists {marked['checklist_recall']:.0%} of the changes"
    if marked.get("wrong"):
        return "answered, and should have declined" if "declined" in marked else "answered from other passages"
    if not marked.get("resolved", True):
        return (
            "declined, though the passage was found" if marked["found"] else "declined, and the passage was not found"
        )
    return None
