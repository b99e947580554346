"""Ranks passages by meaning, by words, and by whether their release and kind suit the question."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from math import hypot

from desk.answers.catalog import Catalog, is_up_to, numbers, padded, series, spelling
from desk.answers.records import Intent, Scope, Understanding
from desk.answers.similarity import Similarity
from desk.answers.wording import condensed, content_words, missing_names, related_terms
from ingest import index
from ingest.passage import Kind, Passage
from ingest.search import Outline, Search
from ingest.terms import code_term, name_terms, word_terms
from ingest.versions import is_major

# How many hits of each kind are fused. A breaking change can rise from far down either list.
HITS = 50

# A score is a similarity plus the terms below. docs/answers.md says what they were chosen on.
WORDS = 0.33
"""The weight of BM25, once divided by the length of the query's vector."""
EXTRA_TERM = 0.6
"""The share that a synonym counts for, or a name once more for being written as code."""
MISSING = 2.5
"""What the name that an error message could not find counts for beside a word."""
MAJOR = 0.5
KIND = 0.2
RELEASE = 0.25
RECENCY = 0.12
SAME_ENTRY = 0.15
"""What each further part of one entry loses, so that a long entry does not fill the list."""

# How likely each kind of change is to be the answer, as a share of KIND. One that `breaks` counts as breaking.
CAUSES: dict[Kind, float] = {
    "breaking": 1,
    "removed": 1,
    "deprecated": 0.6,
    "security": 0.5,
    "changed": 0.3,
    "other": -0.3,
}
FIXES: dict[Kind, float] = {"fixed": 0.5, "security": 0.5, "changed": 0.3, "other": -0.3}
ARRIVALS: dict[Kind, float] = {"added": 0.5, "changed": 0.3, "breaking": 0.3, "fixed": -0.5, "other": -0.1}
BREAKS: dict[Kind, float] = {"breaking": 2, "removed": 2, "deprecated": 1, "changed": 0.3, "added": -0.5, "other": -0.5}
ASKS_WHAT_BREAKS = re.compile(r"\b(?:what|anything|will|would)\b[^.?!\n]{0,30}\bbreaks?\b|\bbreaking changes\b", re.I)
DEPARTURES = re.compile(r"\b(?:remov|drop|deprecat|stop|renam|no longer|taken out|go away|went away|default)", re.I)


@dataclass(frozen=True, slots=True)
class Match:
    passage: Passage
    score: float
    similarity: float
    repeats: tuple[str, ...] = ()
    """Other releases whose notes say the same."""


def entry_of(passage: Passage | Outline) -> tuple[int, int, str | None]:
    return passage.document, passage.entry, passage.version


def wording_of(passage: Passage) -> tuple[str | None, str]:
    """What a backport, or a pre-release's entry repeated in the release, shares with the original."""
    return passage.package, spelling(passage.gist)


def embedded_text(asked: Understanding) -> str:
    """What is embedded of a question. Triage embeds the same, so that a ticket is embedded once."""
    return condensed(asked.topic or asked.question)


class Ranker:
    def __init__(self, search: Search, catalog: Catalog, similarity: Similarity) -> None:
        self.search = search
        self.catalog = catalog
        self.similarity = similarity

    def rank(self, asked: Understanding, limit: int, *, widely: bool = False) -> list[Match]:
        """The best passages within the scopes, one for each wording. `widely` ignores the range."""
        if not self.search.documents:
            return []
        weights = self._weights(asked.topic or asked.question, asked)
        vector = self.search.library.embedder.embed_one(embedded_text(asked))
        depth = max(HITS, 2 * limit)
        near, matching = self.search.hits(vector, weights, self.scopes(asked, widely=widely), depth)
        if not near:
            return []

        # A passage that one list lacks scores no more there than the last that it has.
        cosines, least_cosine = dict(near), near[-1][1]
        bm25, least_bm25 = dict(matching), matching[-1][1] if len(matching) == depth else 0.0
        per_word = WORDS / (hypot(*weights.values()) or 1)
        prior, scaled = self._prior(asked), self.similarity.scale()
        scored = []
        for outline in self.search.outlines(cosines.keys() | bm25.keys()):
            similarity = scaled(cosines.get(outline.id, least_cosine))
            score = similarity + per_word * bm25.get(outline.id, least_bm25) + prior(*outline[3:])
            scored.append((score, similarity, outline))
        return self._best(scored, limit)

    def scopes(self, asked: Understanding, *, widely: bool) -> list[index.Scope]:
        """Where to look. Documents of no package, such as an FAQ or a promoted reply, may answer anything."""
        scopes = [index.Scope(s.package) if widely else self._index_scope(s, asked.intent) for s in asked.scopes]
        return [*scopes, index.Scope(None)] if scopes else []

    def _best(self, scored: list[tuple[float, float, Outline]], limit: int) -> list[Match]:
        parts: dict[object, int] = {}
        spread = []
        for score, similarity, outline in sorted(scored, reverse=True):
            earlier = parts[entry_of(outline)] = parts.get(entry_of(outline), -1) + 1
            spread.append((score - SAME_ENTRY * earlier, similarity, outline.id))
        spread.sort(reverse=True)

        best: dict[object, Match] = {}
        step = limit + 2
        for start in range(0, len(spread), step):
            scores = {id_: (score, similarity) for score, similarity, id_ in spread[start : start + step]}
            for passage in self.search.passages(list(scores)):
                match = Match(passage, *scores[passage.id])
                first = best.setdefault(wording_of(passage), match)
                if entry_of(first.passage)[:2] == entry_of(passage)[:2] and first.passage.lines != passage.lines:
                    best[passage.id] = match
                elif passage.version and passage.version not in (first.passage.version, *first.repeats):
                    repeats = (*first.repeats, passage.version)
                    best[wording_of(passage)] = replace(first, repeats=repeats)
            if len(best) >= limit:
                break
        return list(best.values())[:limit]

    def _weights(self, text: str, asked: Understanding) -> dict[int, float]:
        """The query's terms, each weighted by how rare it is in the notes of the packages in question."""
        words = content_words(text)
        shares = dict.fromkeys([*related_terms(words), *map(code_term, asked.identifiers)], EXTRA_TERM)
        shares |= dict.fromkeys((term for word in words or text.split() for term in word_terms(word)), 1.0)
        shares |= dict.fromkeys((term for name in missing_names(text) for term in name_terms(name)), MISSING)
        packages = [scope.package for scope in asked.scopes]
        vocabulary = self.search.vocabulary(*packages, None) if packages else self.search.vocabulary()
        return {term: shares[term] * vocabulary.rarity(n) for term, n in vocabulary.counts(shares).items() if n}

    def _index_scope(self, scope: Scope, intent: Intent) -> index.Scope:
        if not (scope.from_version or scope.to_version):
            return index.Scope(scope.package)
        package = self.catalog.require(scope.package)
        # What broke may be a regression, which only the patch that fixes it describes.
        patches = package.patches(scope.to_version) if scope.to_version and intent == "trouble" else ()
        return index.Scope(scope.package, (*package.between(scope.from_version, scope.to_version), *patches, None))

    def _prior(self, asked: Understanding) -> Callable[[str | None, str | None, Kind, bool], float]:
        """How likely a passage is to be the answer, whatever it says."""
        scopes = {scope.package: scope for scope in asked.scopes}
        kinds = CAUSES
        if asked.intent == "fix":
            kinds = FIXES
        elif asked.intent != "history" and ASKS_WHAT_BREAKS.search(asked.question):
            kinds = BREAKS
        elif asked.intent == "history" and not DEPARTURES.search(asked.question.partition(", ")[0]):
            kinds = ARRIVALS

        @cache
        def release(package: str, version: str | None) -> float:
            scope = scopes.get(package, Scope(package))
            if asked.intent == "history":
                return 0
            if version is None or (scope.from_version and scope.to_version):
                return RELEASE if any(s.running or s.from_version for s in asked.scopes) else 0
            known = self.catalog.find(package)
            recency = RECENCY * known.age(version) if known and not scope.from_version else 0
            return RELEASE * _nearness(version, scope) - recency

        @cache
        def prior(package: str | None, version: str | None, kind: Kind, breaks: bool) -> float:
            end = scopes[package].to_version if package in scopes else None
            if version is None:
                worth = 0.5
            elif end and not is_up_to(version, end):
                worth = FIXES.get(kind, -1)
            else:
                worth = max(kinds.get(kind, 0), kinds.get("breaking", 0)) if breaks else kinds.get(kind, 0)
                # A major release is where behaviour changes, whether or not its notes say so of each change.
                if kinds is CAUSES and kind != "fixed" and is_major(version):
                    worth = max(worth, 0) + MAJOR
            return KIND * worth + release(package or "", version)

        return prior


def _nearness(release: str, scope: Scope) -> float:
    """From 1 for a release at the one version that is known, down to 0 for one far from it."""
    anchor = scope.running or scope.from_version
    if not anchor or not numbers(release):
        return 0
    if scope.from_version:  # looking forward, any later release may be the one
        return 1 if series(release) == series(anchor) else 0.75
    if padded(release, 1) != padded(anchor, 1):
        return 0
    if len(numbers(anchor)) == 1:
        return 1 if padded(release, 2)[1] == 0 else 0.75
    apart = abs(padded(release)[1] - padded(anchor)[1])
    # A major release's changes stay likely for long: people jump from the old series to the latest of the new.
    return max(0.6**apart, 0.6 if padded(release)[1:] == (0, 0) else 0)
