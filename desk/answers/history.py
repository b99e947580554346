"""Follows a change through other releases: back to its deprecation, and on to its reversal or reworking."""

import re
from dataclasses import dataclass
from typing import Literal

from desk.answers.catalog import spelling
from desk.answers.ranking import wording_of
from desk.answers.records import Understanding
from desk.answers.wording import content_words
from ingest.index import Scope
from ingest.passage import Passage
from ingest.search import Search
from ingest.terms import term, text_terms, word_terms
from ingest.versions import version_key

CANDIDATES = 12
# A name in more passages than this is a part of the package that changes often, not the subject of one change.
COMMON_NAME = 12
# The share of a change's telling words that a reversal must repeat, when it shares no name or number with it.
RESTATED = 0.7

CODE = re.compile(r"`([^`\n]{2,80})`")
NAME = re.compile(r"[A-Za-z_][\w-]*(?:(?:\.|::|#)[A-Za-z_]\w*)*")
SHAPED = re.compile(r"[a-z][A-Z]|_")
REFERENCE = re.compile(r"#\d{2,}\b")
REMOVES = re.compile(r"\b(?:remov|drop|delet)\w+|\bno longer\b", re.I)
DEPRECATES = re.compile(r"\bdeprecat|\bobsolete", re.I)
REVERTS = re.compile(
    r"\b(?:revert|restor(?:e|ed|es)\b|re-?add|re-?introduc|reinstat|re-?enabl|un-?deprecat|undo\b|undid|"
    r"(?:roll|rolled|bring|brought|add|added) back|no longer deprecated)",
    re.I,
)

Relation = Literal["deprecated", "reverted", "reworked"]


@dataclass(frozen=True, slots=True)
class Related:
    relation: Relation
    passage: Passage


def related(search: Search, lead: Passage, asked: Understanding) -> list[Related]:
    """At most one earlier notice and one later change."""
    if not lead.package or not lead.version:
        return []
    headline = (
        f"{lead.title} {lead.body}" if lead.title and CODE.search(lead.title) is None else lead.title or lead.body
    )
    vocabulary = search.vocabulary(lead.package, None)
    wanted = set(text_terms(asked.topic))
    names = _names(headline)
    # Of several names removed at once, the one that was asked about.
    names = {name for name in names if name in wanted} or names
    numbers = {term(reference[1:]) for reference in REFERENCE.findall(lead.body)}
    words = {key for word in content_words(lead.title or lead.gist) for key in word_terms(word)}
    counts = vocabulary.counts(names | numbers | words)
    rare = {name for name in names if counts[name] <= COMMON_NAME}
    weights = {key: vocabulary.rarity(count) * (1 if key in names | numbers else 0.3) for key, count in counts.items()}
    telling = sum(vocabulary.rarity(counts[key]) for key in words)

    now = version_key(lead.version)
    earlier = later = None
    for other in search.matching(weights, [Scope(lead.package)], CANDIDATES):
        if not other.version or version_key(other.version) == now or wording_of(other) == wording_of(lead):
            continue
        said = other.title or other.text
        if version_key(other.version) < now:
            if not earlier and REMOVES.search(lead.text) and _deprecates(other, names):
                earlier = Related("deprecated", other)
        elif not later or later.relation == "reworked":
            terms = set(text_terms(said))
            restated = sum(vocabulary.rarity(counts[key]) for key in words & terms) >= RESTATED * telling > 0
            if REVERTS.search(said) and (restated or terms & (rare | numbers)):
                later = Related("reverted", other)
            elif not later and other.breaks and (restated or _names(said) & rare & wanted):
                later = Related("reworked", other)
    return [found for found in (earlier, later) if found]


def _names(text: str) -> set[int]:
    """The names from code in a text, each less its qualifier: notes write `app.run` in one place and `run` in another."""
    written = [name for span in CODE.findall(text) for name in NAME.findall(span)]
    written += [name for name in NAME.findall(text) if SHAPED.search(name)]
    return {term(last) for name in written if len(spelling(last := re.split(r"\.|::|#", name)[-1])) > 2}


def _deprecates(passage: Passage, names: set[int]) -> bool:
    if passage.kind == "removed" or not (passage.kind == "deprecated" or DEPRECATES.search(passage.text)):
        return False
    return bool(_names(passage.text) & names)
