"""The judgements that triage makes about a ticket, with no chat model."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from sqlalchemy import delete, func, insert, select
from sqlalchemy.exc import IntegrityError

from desk.answers.message import essence
from desk.answers.ranking import embedded_text
from desk.tickets.ticket import Conflict, Ticket, requester_key
from desk.triage.judging import decisions
from desk.triage.judging.corrections import Correction, Corrections, Swayed
from desk.triage.judging.duplicates import duplicates
from desk.triage.judging.features import Features, features, read_all
from desk.triage.judging.fingerprint import Fingerprint, fingerprint
from desk.triage.judging.head import Head, Odds, likeliest
from desk.triage.judging.history import History
from desk.triage.judging.records import Classification, Duplicates, Guess, Level, Severity, TrainingReport
from desk.triage.judging.training import Example, Heads
from desk.triage.tables import corrections, trainings
from ingest.errors import UsageError
from ingest.tables import library_state

if TYPE_CHECKING:
    from desk.answers.answerer import Answerer
    from desk.answers.records import Understanding
    from desk.settings import Settings
    from ingest.database import Database
    from ingest.embedding import Embedder, Vectors

GUESS_BATCH = 256
# So few unseen tickets are likely being triaged by other threads, and their embeddings are then shared.
IN_FLIGHT = 16

# Any process may restore a backup, train, relabel or erase. One of these changes when it does.
STATE = select(
    select(library_state.c.identity).scalar_subquery(),
    select(func.max(trainings.c.id)).scalar_subquery(),
    select(func.max(corrections.c.id)).scalar_subquery(),
    select(func.count()).select_from(corrections).scalar_subquery(),
)


@dataclass(frozen=True, slots=True)
class _Learned:
    state: tuple[object, ...]
    history: History
    trained: Head | None
    categories: list[str]
    corrections: dict[str, Corrections]


@dataclass(frozen=True, slots=True)
class _Reading:
    features: Features
    understood: Understanding
    odds: dict[str, Odds]
    """What the built-in head says."""


class Judge:
    """Safe to share between threads. Every method may be called again for the same ticket."""

    def __init__(self, settings: Settings, database: Database, embedder: Embedder, answerer: Answerer) -> None:
        self._settings, self._database, self._embedder, self._answerer = settings, database, embedder, answerer
        self._heads = Heads(database, embedder)
        self._lock = threading.Lock()
        self._last: _Learned | None = None
        self._remembered = lru_cache(maxsize=64)(self._reading)

    def categories(self) -> list[str]:
        """Every category that a ticket can be given: the trained or else the built-in ones, and the configured."""
        return list(self._learned().categories)

    def classify(self, ticket: Ticket) -> Classification:
        learned, reading = self._learned(), self._read(ticket.text)
        human = self._swayed(learned, "needs_human", decisions.human_odds(reading.odds), reading)
        category = self._category(learned, ticket.text)
        return decisions.classification(category, human, reading.odds, reading.features, reading.understood)

    def severity(self, ticket: Ticket) -> Severity:
        learned, reading = self._learned(), self._read(ticket.text)
        swayed = self._swayed(learned, "severity", reading.odds["severity"], reading)
        return decisions.severity(swayed, reading.features)

    def duplicates(self, ticket: Ticket) -> Duplicates:
        """Compare a stored ticket with earlier ones, and remember it for later ones."""
        reading = self._read(ticket.text)
        # The answerer remembers this answer, so the workflow does not pay for it again.
        answer = self._answerer.answer(ticket.text) if reading.understood.scopes else None
        own = fingerprint(ticket.subject, ticket.text, reading.features, reading.odds, reading.understood, answer)
        requester = requester_key(ticket.requester) if ticket.requester else None
        return duplicates(own.facts, requester, self._learned().history.matches(ticket.id, requester, own))

    def remember(self, ticket: Ticket) -> None:
        """Make a stored ticket that is not triaged, such as imported history, findable by later ones."""
        self._learned().history.add(ticket.id, self._fingerprint(ticket.subject, ticket.text))

    def anticipation(self, texts: Sequence[str]) -> Callable[[], None]:
        """Work for another thread that makes judging these texts quicker. It runs almost no Python."""
        gists = [self._gist(text) for text in texts]
        return lambda: self._embedder.anticipate(gists)

    def meanings(self, ids: Sequence[int]) -> dict[int, Vectors]:
        """A vector for each of these tickets. A dot product is about 1 for one problem, and 0 for unrelated ones."""
        scale = self._heads.builtin.paraphrase**-0.5
        return {key: direction * scale for key, (direction, _) in self._learned().history.directions(ids).items()}

    def guess(self, texts: Iterable[str]) -> Iterator[Guess]:
        """The category of each text, in order. Nothing is stored."""
        learned, rest = self._learned(), iter(texts)
        gist = essence if learned.trained else self._gist
        while batch := list(islice(rest, GUESS_BATCH)):
            for text, read in zip(batch, read_all(self._embedder, batch, gist), strict=True):
                odds = self._category(learned, text, read).odds
                yield Guess(likeliest(odds), round(max(odds.values()), 3))

    def train(self, examples: Iterable[Example]) -> TrainingReport:
        """Replace the categories with those of these pairs of text and category. Nothing else changes."""
        return self._heads.train(examples, self._settings.handlers)

    def forget_training(self) -> bool:
        """Return to the built-in categories, and delete the training examples. False when there were none."""
        return self._heads.forget_training()

    def relabel(
        self,
        ticket: Ticket,
        *,
        category: str | None = None,
        needs_human: bool | None = None,
        severity: Level | None = None,
    ) -> None:
        """Learn from a person's correction. Changing the ticket itself is the caller's part."""
        if category is not None and category not in (known := self.categories()):
            raise UsageError(
                f"{category!r} is not a category. Use {', '.join(known)}, or add it to [categories] in desk.toml."
            )
        if severity is not None and severity not in decisions.LEVELS:
            raise UsageError(f"{severity!r} is not a severity. Use {', '.join(decisions.LEVELS)}.")
        human = None if needs_human is None else "yes" if needs_human else "no"
        labels = {"category": category, "needs_human": human, "severity": severity}
        rows = [{"ticket_id": ticket.id, "question": key, "label": label} for key, label in labels.items() if label]
        if not rows:
            raise UsageError("Nothing to relabel. Give a category, a severity, or whether it needs a person.")
        same = (corrections.c.ticket_id == ticket.id) & corrections.c.question.in_([row["question"] for row in rows])
        try:
            with self._database.write() as connection:
                connection.execute(delete(corrections).where(same))
                connection.execute(insert(corrections), rows)
        except IntegrityError as error:
            raise Conflict(f"Ticket {ticket.id} has just been relabelled or erased. Look at it again.") from error

    def _gist(self, text: str) -> str:
        return embedded_text(self._answerer.understand(text))

    def _read(self, text: str, read: Features | None = None) -> _Reading:
        understood = self._answerer.understand(text)
        return self._reading(text, understood, read) if read else self._remembered(text, understood)

    def _reading(self, text: str, understood: Understanding, read: Features | None = None) -> _Reading:
        read = read or features(text, self._embedder.embed_one(embedded_text(understood)))
        return _Reading(read, understood, decisions.with_evidence(self._heads.builtin.predict(read), read, understood))

    def _fingerprint(self, subject: str, text: str, read: Features | None = None) -> Fingerprint:
        reading = self._read(text, read)
        return fingerprint(subject, text, reading.features, reading.odds, reading.understood, None)

    def _describe(self, tickets: Sequence[tuple[str, str]]) -> list[Fingerprint]:
        texts = [f"{subject}\n\n{body}".strip() for subject, body in tickets]
        subjects = [subject for subject, _ in tickets]
        if len(texts) <= IN_FLIGHT:
            return list(map(self._fingerprint, subjects, texts))
        return list(map(self._fingerprint, subjects, texts, read_all(self._embedder, texts, self._gist)))

    def _category(self, learned: _Learned, text: str, read: Features | None = None) -> Swayed:
        """A team's own head reads the whole question, package names too, so the library does not sway it."""
        if learned.trained:
            odds = learned.trained.predict(read or features(text, self._embedder.embed_one(essence(text))))
        else:
            odds = self._read(text, read).odds
        if not (given := learned.corrections["category"]):
            return Swayed(odds["category"])
        return given.sway(odds["category"], self._heads.builtin.direction(self._read(text).features.vector))

    def _swayed(self, learned: _Learned, question: str, odds: Odds, reading: _Reading) -> Swayed:
        direction = self._heads.builtin.direction(reading.features.vector)
        alarms = frozenset(alarm.kind for alarm in reading.features.alarms)
        return learned.corrections[question].sway(odds, direction, alarms)

    def _learned(self) -> _Learned:
        with self._lock:
            state = self._database.poll(STATE) or ()
            if self._last is None or self._last.state != state:
                self._last = self._load(state, self._last)
            return self._last

    def _load(self, state: tuple[object, ...], last: _Learned | None) -> _Learned:
        builtin, training_id = self._heads.builtin, state[1]
        if last and last.state[0] == state[0]:
            history = last.history
        else:
            history = History(self._database, self._embedder.name, builtin, self._describe)
        if last and last.state[:2] == state[:2]:
            trained = last.trained
        else:
            trained = self._heads.trained(training_id) if isinstance(training_id, int) else None
        categories = list(dict.fromkeys([*(trained or builtin).labels["category"], *self._settings.categories]))

        with self._database.read() as connection:
            rows = connection.execute(select(corrections)).all() if state[3] else []
        tickets = history.directions(sorted({row.ticket_id for row in rows}))
        given: dict[str, list[Correction]] = {"category": [], "needs_human": [], "severity": []}
        for row in rows:
            if row.ticket_id in tickets and (row.question != "category" or row.label in categories):
                direction, facts = tickets[row.ticket_id]
                given[row.question].append(Correction(row.ticket_id, row.label, direction, facts.alarms))
        swaying = {question: Corrections(each, builtin.paraphrase) for question, each in given.items()}
        return _Learned(state, history, trained, categories, swaying)
