"""Reads a question, ranks the library's passages, and answers by quoting them or declines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from desk.answers.catalog import Catalog, exact, is_up_to, series, spelling
from desk.answers.checklist import checklist, written
from desk.answers.history import Related, related
from desk.answers.quoting import Quotation
from desk.answers.ranking import Match, Ranker, entry_of
from desk.answers.records import Answer, Checklist, Decline, Overrides, Scope, Understanding
from desk.answers.similarity import Similarity
from desk.answers.support import is_elsewhere, weigh
from desk.answers.understand import checked_version, ordered, understand
from ingest.errors import DeskError, UsageError
from ingest.passage import Passage
from ingest.search import Search
from ingest.terms import word_terms
from ingest.versions import version_key

if TYPE_CHECKING:
    from desk.answers.lockfiles import PackageChange
    from ingest.library import Library

RANKED = 10
MAX_RANKED = 1000
MAX_ENTRIES = 4
# Entries that reach this share of the best one's score are cited with it.
CLOSE = 0.7
# Triage asks about each ticket more than once.
REMEMBERED = 64

EMPTY = "The desk has no documents yet. Add a folder of release notes with `desk ingest DIR`."


class Answerer:
    """Needs no chat model. Safe to share between threads."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._similarity = Similarity(library.embedder)
        self._edition = lru_cache(maxsize=1)(lambda generation: Edition(Search(library, generation), self._similarity))

    def catalog(self) -> Catalog:
        """The packages and releases that have notes now."""
        return self._current().catalog

    def understand(
        self, text: str, overrides: Overrides | None = None, earlier: Understanding | None = None
    ) -> Understanding:
        """The packages, versions and intent of a text. A follow-up keeps what it leaves unsaid from `earlier`."""
        return self._current().understand(text, overrides or Overrides(), earlier)

    def search(
        self, query: str, overrides: Overrides | None = None, earlier: Understanding | None = None, limit: int = RANKED
    ) -> list[Passage]:
        """The passages that bear on a query, best first."""
        if not 1 <= limit <= MAX_RANKED:
            raise UsageError(f"The limit must be from 1 to {MAX_RANKED}.")
        edition = self._current()
        if overrides and overrides.package:
            edition.catalog.require(overrides.package)
        asked = edition.understand(query, overrides or Overrides(), earlier)
        # A range that was read from the query may be misread, and one that was given is not.
        widely = overrides in (None, Overrides()) and edition.gap(asked) is not None
        return [match.passage for match in edition.ranker.rank(asked, limit, widely=widely)]

    def answer(self, question: str, overrides: Overrides | None = None, earlier: Understanding | None = None) -> Answer:
        """Quote the passages that answer a question, or say why none does."""
        edition = self._current()
        return edition.answer(edition.understand(question, overrides or Overrides(), earlier))

    def upgrade(self, package: str, from_version: str, to_version: str, everything: bool = False) -> Checklist:
        """What can break between two versions, or every change. Raises DeskError when the notes do not cover them."""
        start, end = ordered(checked_version(from_version), checked_version(to_version))
        if start == end:
            raise UsageError(f"{from_version} and {to_version} are the same version. Give the old one, then the new.")
        edition = self._current()
        if not edition.search.documents:
            raise DeskError(EMPTY)
        known = edition.catalog.require(package)
        scope = Scope(known.name, start, end)
        found = checklist(edition.search, known, scope, everything=everything)
        if not known.released:
            raise DeskError(f"The documents for {known.name} name no release. Ingest its changelog.")
        # Part of a range is worth listing, with the caveat that says which part.
        if (gap := known.gap(scope)) and not known.between(start, end):
            raise DeskError(f"{gap} Check the versions, or ingest the missing notes.")
        return found

    def upgrades(self, changes: Iterable[PackageChange], everything: bool = False) -> tuple[list[Checklist], list[str]]:
        """The checklist of each changed package that the notes cover, and a line on each that they do not."""
        catalog = self.catalog()
        lists: dict[Scope, Checklist] = {}
        unlisted = []
        for change in changes:
            named = f"{change.name} {change.old or 'unpinned'} to {change.new or 'unpinned'}"
            if not (package := catalog.find(change.name) or catalog.parent(change.name, change.new)):
                unlisted.append(f"{named}: no notes.")
            elif not change.old or not change.new:
                unlisted.append(f"{named}: pin it in both files, or run `desk upgrade {package.name} FROM TO`.")
            else:
                try:
                    found = self.upgrade(package.name, exact(change.old), exact(change.new), everything)
                    lists[found.scope] = found
                except DeskError as error:
                    unlisted.append(f"{named}: {error}")
        return list(lists.values()), unlisted

    def _current(self) -> Edition:
        return self._edition(self.library.generation())


class Edition:
    """Answers from one generation of the library, so that all it remembers stays true."""

    def __init__(self, search: Search, similarity: Similarity) -> None:
        self.search = search
        self.catalog = Catalog.of((row.package, row.aliases, row.versions) for row in search.documents if row.package)
        self.ranker = Ranker(search, self.catalog, similarity)
        self.understand = lru_cache(REMEMBERED)(self._understand)
        self.answer = lru_cache(REMEMBERED)(self._answer)

    def gap(self, asked: Understanding) -> str | None:
        """Why the notes do not reach the versions asked about, when they reach none of them."""
        gaps = [self.catalog.require(scope.package).gap(scope) for scope in asked.scopes]
        return gaps[0] if gaps and all(gaps) else None

    def _understand(self, text: str, overrides: Overrides, earlier: Understanding | None) -> Understanding:
        return understand(text, self.catalog, overrides, earlier)

    def _answer(self, asked: Understanding) -> Answer:
        if not self.search.documents:
            return Answer(False, EMPTY, understanding=asked, declined="empty")
        gap = self.gap(asked)
        ranked = self.ranker.rank(asked, RANKED, widely=gap is not None)
        if ranked and (placed := self._placed(asked, ranked[0].passage)):
            return self._answer(placed)

        def decline(why: Decline, text: str) -> Answer:
            return Answer(False, text, self._listed(asked, ranked, ()), understanding=asked, declined=why)

        support = ranked and weigh(asked, ranked, self.search.vocabulary(ranked[0].passage.package, None))
        # A team's own page or promoted reply answers whatever it covers, though no release notes do.
        if (asked.unknown or gap) and support and support.enough and _covers(ranked[0].passage, asked):
            return self._quoted(asked, ranked[:1], ranked)
        if asked.unknown:
            have = f" There are notes for {self.catalog}." if self.catalog.packages else ""
            return decline("unknown_package", f"The desk has no notes for {' or '.join(asked.unknown)}.{have}")
        if gap:
            return decline("version", gap)
        if asked.intent == "checklist":
            return self._checklist(asked, ranked)
        if asked.advisories:
            naming = self._naming(asked)
            if not naming:
                return decline("advisory", f"No source names {' or '.join(asked.advisories)}.")
            return self._quoted(asked, naming, [*naming, *ranked])
        if not support or not support.enough:
            where = f"the notes for {'; '.join(map(str, asked.scopes))}" if asked.scopes else "the documents"
            absent = f" They never mention {', '.join(support.absent)}." if support and support.absent else ""
            return decline("unsupported", f"No passage in {where} supports an answer.{absent}")
        return self._quoted(asked, _contenders(asked, ranked), ranked)

    def _placed(self, asked: Understanding, lead: Passage) -> Understanding | None:
        """ "`Frobnicator` fails since v2" names no package, but its identifier shows whose version that is."""
        if asked.scopes or asked.unknown or not lead.package or not any(n in lead.text for n in asked.identifiers):
            return None
        placed = self.understand(asked.question, Overrides(lead.package), None)
        return placed if placed.scopes[0] != Scope(lead.package) and not self.gap(placed) else None

    def _naming(self, asked: Understanding) -> list[Match]:
        """The passages that name an advisory, in whichever release, the latest word on it first."""
        terms = {key: 1.0 for advisory in asked.advisories for key in word_terms(advisory)}
        found = self.search.matching(terms, self.ranker.scopes(asked, widely=True), 3 * RANKED)
        naming = [p for p in found if any(advisory in p.text.upper() for advisory in asked.advisories)]
        running = version_key(next((s.running for s in asked.scopes if s.running), ""))

        def order(passage: Passage) -> tuple[object, ...]:
            key = version_key(passage.version or "")
            return key.release[:1] == running.release[:1], key

        return [Match(passage, 1, 1) for passage in sorted(naming, key=order, reverse=True)]

    def _quoted(self, asked: Understanding, best: Sequence[Match], ranked: Sequence[Match]) -> Answer:
        lead, history = best[0], related(self.search, best[0].passage, asked)
        running = next((s.running for s in asked.scopes if s.package == lead.passage.package), None)
        for found in history:
            # A deprecation often matches best, but for someone past the removal, the removal is the news.
            if found.relation == "removed" and running and is_up_to(found.passage.version or "", running):
                history = [Related("deprecated", lead.passage), *(f for f in history if f is not found)]
                lead = replace(lead, passage=found.passage, repeats=())
        quotation = Quotation(self.search, asked)
        quotation.lead(lead)
        for found in history:
            if not quotation.has(found.passage):
                quotation.follow(found)
        for match in best[1:MAX_ENTRIES]:
            if not quotation.has(match.passage):
                quotation.also(match)
        return Answer(True, quotation.text, self._listed(asked, ranked, quotation.cited), tuple(quotation.cited), asked)

    def _checklist(self, asked: Understanding, ranked: Sequence[Match]) -> Answer:
        lines: list[str] = []
        cited: list[Passage] = []
        for scope in (scope for scope in asked.scopes if scope.to_version):
            package = self.catalog.require(scope.package)
            if gap := package.gap(scope):
                lines.append(f"\n{gap}")
                continue
            scope = scope if scope.from_version else replace(scope, from_version=package.before(scope.to_version or ""))
            found = checklist(self.search, package, scope, everything=False)
            opening = f"What can break from **{scope}**, by its release notes:"
            if not found.changes:
                found = checklist(self.search, package, scope, everything=True)
                total, found = len(found.changes), replace(found, changes=found.changes[:RANKED])
                which = "They list:" if total <= RANKED else f"Of their {total} changes, these come nearest:"
                opening = f"The notes for **{scope}** mark nothing as breaking. {which}"
            lines += [f"\n{opening}", *written(found, len(cited))]
            cited += found.changes
        if not cited:
            text = f"The notes for {asked} list no change."
            return Answer(False, text, self._listed(asked, ranked, ()), understanding=asked, declined="unsupported")
        passages = tuple(dict.fromkeys([*cited, *self._listed(asked, ranked, ())]))[: max(len(cited), RANKED)]
        return Answer(True, "\n".join(lines).strip(), passages, tuple(cited), asked)

    def _listed(self, asked: Understanding, ranked: Sequence[Match], cited: Iterable[Passage]) -> tuple[Passage, ...]:
        """The ranked passages, then the other cited ones. A narrow range is made up to ten from outside it."""
        listed = dict.fromkeys([*(match.passage for match in ranked), *cited])
        for wider in (asked, replace(asked, scopes=())) if asked.scopes else ():
            if len(listed) < RANKED:
                listed |= dict.fromkeys(match.passage for match in self.ranker.rank(wider, RANKED, widely=True))
        return tuple(listed)


def _covers(page: Passage, asked: Understanding) -> bool:
    """Whether a page is no release's, and names the packages, series and advisories that were asked about."""
    said = " ".join((*page.headings, page.text))
    wanted = [] if asked.unknown else [series(v) for scope in asked.scopes if (v := scope.to_version or scope.running)]
    return (
        not page.version
        and all(spelling(name) in spelling(said) for name in (*asked.unknown, *asked.advisories))
        and set(wanted) <= set(map(series, re.findall(r"\d[\d.]*", said)))
    )


def _contenders(asked: Understanding, ranked: Sequence[Match]) -> list[Match]:
    """The best part of each entry that comes close to the best of all."""
    lead = ranked[0]
    entries: dict[object, Match] = {}
    for match in ranked:
        # Beside the change that broke something, an essay on a new feature is only on the same subject.
        is_aside = lead.passage.breaks and match.passage.title and match.passage.kind == "added"
        # Nor is another series worth adding when the requester's own has the answer.
        is_aside = is_aside or (is_elsewhere(match.passage, asked) and not is_elsewhere(lead.passage, asked))
        if match is lead or (match.score >= lead.score * CLOSE and not is_aside):
            entries.setdefault(entry_of(match.passage), match)
    return list(entries.values())
