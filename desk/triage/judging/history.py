"""Finds the earlier tickets that are most like one, at nearly the same cost however many there are.

The database holds a fingerprint of each ticket. Memory holds only a 96-byte sketch of each, whose
bits differ about as much as the tickets do. The closest sketches pick the few that are compared exactly.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Row, Select, bindparam, select
from sqlalchemy.exc import IntegrityError

from desk.tickets.tables import tickets
from desk.triage.judging.fingerprint import TERM, Facts, Fingerprint
from desk.triage.judging.head import Head
from desk.triage.judging.regression import Matrix
from desk.triage.tables import fingerprints
from ingest.database import Database, batches

HALF_BYTES = 48  # of a sketch: one half for meaning, one for wording
SKETCH_WORDS = 2 * HALF_BYTES // 8
CANDIDATES = 100
MATCHES = 15
OWN_CANDIDATES = 5  # a requester's latest tickets: one that chases an earlier may share no word with it

# Chosen on the Hadoop reports, where 0.3 to 0.6 for meaning do about equally well.
MEANING_SHARE = 0.4
USUAL_COSINE = 0.6  # puts `meaning` on the scale of a cosine
# Duplicates come close together. A ticket loses this much each time that its distance grows e-fold, up to FAR.
DISTANCE_COST = 0.02
NEAR, FAR = 20, 2000

# How rare a word is comes from the latest tickets and, so that a new desk knows too, the built-in examples.
COUNTED_TICKETS = 2000
EXAMPLES_COUNT_AS = 200
COUNTERS = 1 << 20

CATCH_UP_BATCH = 256
# PostgreSQL may commit a ticket after one with a higher number, so a skipped number is looked for again.
GAP_SECONDS = 60
MAX_GAPS = 2000

FACTS = msgspec.msgpack.Decoder(Facts)


@dataclass(frozen=True, slots=True)
class Match:
    id: int
    requester: str | None
    duplicate_of: int | None
    facts: Facts
    meaning: float
    """0 for unrelated tickets, and about 1 for two accounts of one problem, with any embedder."""
    wording: float
    """The cosine of their words, weighted by rarity."""
    distance: int
    """How many tickets earlier it came."""


Describe = Callable[[Sequence[tuple[str, str]]], list[Fingerprint]]
"""The fingerprints of tickets, given the subject and body of each."""


class History:
    """The tickets of one database, as one embedder sees them. Safe to share between threads."""

    def __init__(self, database: Database, embedder: str, head: Head, describe: Describe) -> None:
        self._database, self._embedder, self._head, self._describe = database, embedder, head, describe
        self._lock = threading.Lock()
        self._ids = np.zeros(0, np.int64)
        self._sketches = np.zeros((SKETCH_WORDS, 0), np.uint64)
        self._size = self._read_to = 0
        self._gaps: dict[int, float] = {}
        self._counts = np.zeros(COUNTERS, np.float32)
        self._counts[head.terms % COUNTERS] = np.exp(1 - head.rarity) * EXAMPLES_COUNT_AS
        self._counted = EXAMPLES_COUNT_AS

        # Statements are built once: building one costs more than running it.
        f, t = fingerprints.c, tickets.c
        self._joined = tickets.outerjoin(fingerprints, (f.ticket_id == t.id) & (f.embedder == embedder))
        between = (t.id > bindparam("after")) & (t.id <= bindparam("to"))
        among = t.id.in_(bindparam("ids", expanding=True))
        self._old = self._select(between, f.sketch)
        self._recent = self._select(between, f.sketch, f.terms)
        self._late = self._select(among, f.sketch, f.terms)
        self._whole = self._select(among, f.vector, f.terms, f.facts, t.requester_key, t.duplicate_of)
        theirs = (t.requester_key == bindparam("requester")) & (t.id < bindparam("before"))
        self._theirs = select(t.id).where(theirs).order_by(t.id.desc()).limit(OWN_CANDIDATES)
        row = database.insert(fingerprints)
        self._add = row.on_conflict_do_nothing()
        self._replace = row.on_conflict_do_update(
            index_elements=["ticket_id", "embedder"], set_={"facts": row.excluded.facts}
        )

    def matches(self, ticket_id: int, requester: str | None, own: Fingerprint) -> list[Match]:
        """Store a ticket's fingerprint, and return the closest earlier tickets and the requester's own, best first."""
        with self._lock:
            self._read_before(ticket_id)
            ids, sketches = self._ids[: self._size], self._sketches[:, : self._size]
        sketch = self._sketch(own)
        self._write(self._replace, [self._row(ticket_id, own, sketch)])
        with self._lock:
            # The next ticket of an import then has nothing to read back.
            if self._read_to == ticket_id - 1:
                self._keep([(ticket_id, sketch, own.terms.tobytes())])
                self._read_to = ticket_id
        if len(ids) > CANDIDATES:
            ids = _closest(ids, sketches, sketch, ticket_id)
            if requester:
                with self._database.read() as connection:
                    latest = connection.scalars(self._theirs, {"requester": requester, "before": ticket_id}).all()
                ids = np.append(ids, np.array(latest, np.int64))
        rows = self._rows(self._whole, ids=ids[ids < ticket_id].tolist())
        return self._compare(ticket_id, requester, own, rows) if rows else []

    def add(self, ticket_id: int, own: Fingerprint) -> None:
        with self._lock:
            self._read_before(ticket_id)
        self._write(self._add, [self._row(ticket_id, own, self._sketch(own))])

    def directions(self, ids: Sequence[int]) -> dict[int, tuple[Matrix, Facts]]:
        rows = [row for some in batches(ids) for row in self._rows(self._whole, ids=some)]
        return {row.id: (np.frombuffer(row.vector, "<f2").astype(np.float32), FACTS.decode(row.facts)) for row in rows}

    def _select(self, which: ColumnElement[bool], *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
        return select(tickets.c.id, *columns).select_from(self._joined).where(which)

    def _rows(self, query: Select[*tuple[Any, ...]], **values: object) -> Sequence[Row[*tuple[Any, ...]]]:
        """Tickets that have no fingerprint get one first: they wait for triage, or the embedder has changed."""
        while True:
            with self._database.read() as connection:
                rows = connection.execute(query, values).all()
            if not (missing := [row[0] for row in rows if row[1] is None]):
                return rows
            for ids in batches(missing, CATCH_UP_BATCH):
                with self._database.read() as connection:
                    t = tickets.c
                    texts = connection.execute(select(t.id, t.subject, t.body).where(t.id.in_(ids))).all()
                made = zip(texts, self._describe([(text.subject, text.body) for text in texts]), strict=True)
                self._write(self._add, [self._row(text.id, own, self._sketch(own)) for text, own in made])

    def _write(self, statement: Any, rows: list[dict[str, object]]) -> None:
        # The only constraint that can fail is that of a ticket which has just been erased.
        with suppress(IntegrityError), self._database.write(durable=False) as connection:
            if rows:
                connection.execute(statement, rows)

    def _row(self, ticket_id: int, own: Fingerprint, sketch: bytes) -> dict[str, object]:
        return {
            "ticket_id": ticket_id,
            "embedder": self._embedder,
            "sketch": sketch,
            "vector": self._head.direction(own.vector).astype("<f2").tobytes(),
            "terms": own.terms.tobytes(),
            "facts": msgspec.msgpack.encode(own.facts),
        }

    def _read_before(self, ticket_id: int) -> None:
        self._gaps = {gap: until for gap, until in self._gaps.items() if until > time.monotonic()}
        if self._gaps:
            self._keep(self._rows(self._late, ids=list(self._gaps)[-MAX_GAPS:]))
        last = ticket_id - 1
        for query, to in ((self._old, last - COUNTED_TICKETS), (self._recent, last)):
            if to > self._read_to:
                rows = self._rows(query, after=self._read_to, to=to)
                if query is self._recent and not self._database.is_sqlite:
                    self._gaps |= dict.fromkeys(range(self._read_to + 1, to + 1), time.monotonic() + GAP_SECONDS)
                self._keep(rows)
                self._read_to = to

    def _keep(self, rows: Sequence[Sequence[Any]]) -> None:
        if not rows:
            return
        ids, sketches, *terms = zip(*rows, strict=True)
        start, end = self._size, self._size + len(ids)
        if end > len(self._ids):
            self._ids = np.pad(self._ids, (0, end))
            self._sketches = np.pad(self._sketches, ((0, 0), (0, end)))
        self._ids[start:end] = ids
        self._sketches[:, start:end] = np.frombuffer(b"".join(sketches), np.uint64).reshape(-1, SKETCH_WORDS).T
        self._size = end
        if terms:
            np.add.at(self._counts, np.frombuffer(b"".join(terms[0]), TERM)["hash"] % COUNTERS, np.float32(1))
            self._counted += len(ids)
            for found in ids:
                self._gaps.pop(found, None)

    def _weights(self, terms: NDArray[np.void]) -> Matrix:
        rarity = np.log((self._counted + 2) / (self._counts[terms["hash"] % COUNTERS] + 1))
        weights: Matrix = terms["weight"] * np.maximum(rarity, 0.01)
        return weights

    def _sketch(self, own: Fingerprint) -> bytes:
        """Signs of the vector, then signs of the words' weighted sum when each word is a row of random signs."""
        hashes = own.terms["hash"].tolist()
        noise = b"".join(blake2b(term.to_bytes(4), digest_size=HALF_BYTES).digest() for term in hashes)
        signs = np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(-1, 8 * HALF_BYTES) - np.float32(0.5)
        meaning = np.resize(self._head.direction(own.vector), 8 * HALF_BYTES)
        return np.packbits(np.concatenate([meaning, self._weights(own.terms) @ signs]) > 0).tobytes()

    def _compare(
        self, ticket_id: int, requester: str | None, own: Fingerprint, rows: Sequence[Row[*tuple[Any, ...]]]
    ) -> list[Match]:
        ids, vectors, terms, facts, requesters, originals = zip(*rows, strict=True)
        others = np.frombuffer(b"".join(vectors), "<f2").reshape(len(ids), -1).astype(np.float32)
        meaning = others @ self._head.direction(own.vector) / self._head.paraphrase

        theirs = np.frombuffer(b"".join(terms), TERM)
        owners = np.repeat(np.arange(len(ids)), [len(part) // TERM.itemsize for part in terms])
        weights, own_weights = self._weights(theirs), self._weights(own.terms)
        places = np.searchsorted(own.terms["hash"], theirs["hash"])
        is_shared = np.append(own.terms["hash"], 0)[places] == theirs["hash"]
        shared = np.bincount(owners, weights * np.append(own_weights, 0)[places] * is_shared, len(ids))
        lengths = np.sqrt(np.bincount(owners, weights**2, len(ids)) * (own_weights @ own_weights))
        wording = shared / np.maximum(lengths, 1e-9)

        rank = MEANING_SHARE * USUAL_COSINE * meaning + (1 - MEANING_SHARE) * wording
        distances = ticket_id - np.array(ids)
        rank -= _distance_cost(distances)
        order = np.lexsort((ids, -rank)).tolist()
        kept = order[:MATCHES] + [at for at in order[MATCHES:] if requester and requesters[at] == requester]
        scores = list(zip(meaning.tolist(), wording.tolist(), distances.tolist(), strict=True))
        return [Match(ids[at], requesters[at], originals[at], FACTS.decode(facts[at]), *scores[at]) for at in kept]


def _distance_cost(distances: NDArray[np.int64]) -> Matrix:
    folds: Matrix = np.log1p(np.clip(distances, 0, FAR).astype(np.float32) / np.float32(NEAR))
    return folds * np.float32(DISTANCE_COST)


def _closest(ids: NDArray[np.int64], sketches: NDArray[np.uint64], sketch: bytes, before: int) -> NDArray[np.int64]:
    differing = np.zeros(len(ids), np.uint16)
    for row, word in zip(sketches, np.frombuffer(sketch, np.uint64), strict=True):
        differing += np.bitwise_count(row ^ word)
    # Near a right angle, the cosine falls by pi for each share of the bits that differs.
    cost = differing * np.float32(np.pi / (64 * SKETCH_WORDS)) + _distance_cost(before - ids)
    cost[ids >= before] = np.inf
    return ids[np.argpartition(cost, CANDIDATES)[:CANDIDATES]]
