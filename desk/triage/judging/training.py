"""Fits a team's own categories, and keeps fitted heads in the database."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from unicodedata import normalize

from sqlalchemy import delete, insert, select
from sqlalchemy.exc import IntegrityError

from desk.answers.message import essence
from desk.triage.judging.builtin import SHIPPED_FOR, edition, fit_builtin, shipped_head
from desk.triage.judging.features import Features, clipped, read_all, term_hash
from desk.triage.judging.head import Head, likeliest
from desk.triage.judging.records import TrainingReport
from desk.triage.tables import heads, trainings
from ingest.database import Database, now
from ingest.embedding import Embedder
from ingest.errors import DeskError

Example = tuple[str, str]
"""A text and its category."""

MAX_EXAMPLES = 100_000
MAX_CATEGORIES = 500
MAX_CATEGORY_LENGTH = 200
HOLD_OUT_ONE_IN = 5
OWN_DECAY = 0.03  # the best of three by cross-validation on the training half of BANKING77


class Heads:
    """The heads of one embedder. One that is not stored yet is fitted on first use."""

    def __init__(self, database: Database, embedder: Embedder) -> None:
        self._database = database
        self._embedder = embedder

    @cached_property
    def builtin(self) -> Head:
        if self._embedder.name == SHIPPED_FOR:
            return shipped_head()
        return self._stored(None, lambda: fit_builtin(self._embedder))

    def trained(self, training_id: int) -> Head | None:
        """None when that training has just been replaced."""

        def refit() -> Head:
            with self._database.read() as connection:
                examples = connection.scalar(select(trainings.c.examples).where(trainings.c.id == training_id))
            if examples is None:
                raise LookupError
            texts, categories = zip(*examples, strict=True)
            return _fit(read_all(self._embedder, texts, essence), categories)

        with suppress(LookupError):
            return self._stored(training_id, refit)
        return None

    def train(self, given: Iterable[Example], configured: Iterable[str]) -> TrainingReport:
        examples = _checked(given, configured)
        texts, categories = zip(*examples, strict=True)
        features = read_all(self._embedder, texts, essence)
        held, accuracy = _held_out(examples), None
        if held:
            kept = [number for number in range(len(examples)) if number not in held]
            trial = _fit([features[number] for number in kept], [categories[number] for number in kept])
            accuracy = sum(likeliest(trial.predict(features[n])["category"]) == categories[n] for n in held) / len(held)
        data = _fit(features, categories).to_bytes()
        with self._database.write() as connection:
            connection.execute(delete(trainings))
            added = insert(trainings).values(created_at=now(), examples=examples).returning(trainings.c.id)
            training_id = connection.execute(added).scalar_one()
            connection.execute(insert(heads).values(key=self._key(training_id), training_id=training_id, data=data))
        return TrainingReport(len(examples), dict(Counter(categories).most_common()), len(held), accuracy)

    def forget_training(self) -> bool:
        with self._database.write() as connection:
            return connection.execute(delete(trainings)).rowcount > 0

    def _key(self, training_id: int | None) -> str:
        return f"{training_id or 'built-in'} {edition()} {self._embedder.name}"

    def _stored(self, training_id: int | None, fit: Callable[[], Head]) -> Head:
        key = self._key(training_id)
        with self._database.read() as connection:
            data = connection.scalar(select(heads.c.data).where(heads.c.key == key))
        if data is None:
            data = fit().to_bytes()
            row = self._database.insert(heads).values(key=key, training_id=training_id, data=data)
            with suppress(IntegrityError), self._database.write(durable=False) as connection:
                connection.execute(row.on_conflict_do_nothing())
        return Head.from_bytes(data)


def _fit(features: Sequence[Features], categories: Sequence[str]) -> Head:
    return Head.fit(features, {"category": categories}, OWN_DECAY)


def _checked(given: Iterable[Example], configured: Iterable[str]) -> list[Example]:
    """Without repeats, and with one spelling of each category: the configured one, or else the first."""
    spellings = {_sameness(name): name for name in configured}
    examples: dict[Example, None] = {}
    for text, category in given:
        name = " ".join(category.split())
        if not text.strip() or not 0 < len(name) <= MAX_CATEGORY_LENGTH:
            raise DeskError(
                f"Every example needs a text, and a category of at most {MAX_CATEGORY_LENGTH} characters. "
                f"Correct the one with the category {name[:40]!r}."
            )
        examples[clipped(text.strip()), spellings.setdefault(_sameness(name), name)] = None
        if len(examples) > MAX_EXAMPLES:
            raise DeskError(f"There are over {MAX_EXAMPLES:,} examples. Train on the most recent ones.")
    count = len({category for _, category in examples})
    if not 2 <= count <= MAX_CATEGORIES:
        raise DeskError(
            f"Training needs 2 to {MAX_CATEGORIES} categories, and these examples have {count:,}. "
            "Check that the right column is read as the category (--map category=COLUMN)."
        )
    return list(examples)


def _sameness(category: str) -> str:
    return normalize("NFKC", category).casefold().rstrip(".")


def _held_out(examples: Sequence[Example]) -> set[int]:
    """Every fifth example of each category, in an order that does not depend on the file's."""
    seen: Counter[str] = Counter()
    held = set()
    for number in sorted(range(len(examples)), key=lambda number: term_hash(examples[number][0])):
        category = examples[number][1]
        seen[category] += 1
        if seen[category] % HOLD_OUT_ONE_IN == 0:
            held.add(number)
    return held
