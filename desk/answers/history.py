"""Follows a change through other releases: back to its deprecation, and on to its reversal or reworking."""

import re
from dataclasses import dataclass
from typing import Literal

from desk.answers.message import sentences
from desk.answers.ranking import entry_of, wording_of
from desk.answers.records import Understanding
from desk.answers.wording import content_words
from ingest.index import Scope
from ingest.passage import Passage
from ingest.search import Search
from ingest.terms import term, text_terms, word_terms
from ingest.versions import version_key

CANDIDATES = 10
# What an ordinary word counts for beside a name, in finding the candidates.
WORD_SHARE = 0.3
# A name in more passages than this is a part of the package that changes often, not the subject of one change.
COMMON_NAME = 12
# The share of a change's telling words that a later entry must repeat, when it shares no name or number with it.
RESTATED = 0.7
MIN_TELLING = 1.5

# A name written as code or shaped like it, unless it only says where the change is: "`x` on `Owner`".
NAME = re.compile(
    r"(\b(?:on|from|of|in|to|with|by|use|using) (?:the )?)?"
    r"(?:`[-@:]{0,2}([A-Za-z_][\w.:#\\-]{0,80})[^`\n]{0,80}`|\b([A-Za-z][\w.]{0,60}(?:_|[a-z][A-Z])[\w.]{0,60}))"
)
REFERENCE = re.compile(r"#(\d{2,})\b")
REMOVES = re.compile(r"\b(?:remov|drop|delet)\w+|\bno longer\b", re.I)
DEPRECATES = re.compile(r"\bdeprecat|\bobsolete", re.I)
REPLACES = re.compile(r"\b(?:instead|in favou?r|replace[ds]?|renamed|superseded|use|prefer|migrate to)\b|->", re.I)
REVERTS = re.compile(
    r"\b(?:revert|restor(?:e|ed|es)\b|re-?add|re-?introduc|reinstat|re-?enabl|un-?deprecat|undo\b|undid|"
    r"(?:roll|rolled|bring|brought|add|added) back|no longer deprecated)",
    re.I,
)

Relation = Literal["deprecated", "replaced", "reverted", "removed", "reworked"]


@dataclass(frozen=True, slots=True)
class Related:
    relation: Relation
    passage: Passage


def related(search: Search, lead: Passage, asked: Understanding) -> list[Related]:
    """The notices that came before a change, and at most one later change to the same thing."""
    if not lead.package or not lead.version:
        return []
    wanted = set(text_terms(asked.topic))
    retiring = _objects(lead, REMOVES) | _objects(lead, DEPRECATES)
    names = _names(lead.title or lead.body) | retiring
    # Of several names that change at once, the one that was asked about.
    names = names & wanted or names
    numbers = set(map(term, REFERENCE.findall(lead.body)))
    words = {key for word in content_words(lead.title or lead.gist) for key in word_terms(word)}
    figures = {term(word) for word in content_words(lead.title or lead.gist) if word[0].isdigit()}
    vocabulary = search.vocabulary(lead.package, None)
    counts = vocabulary.counts(names | numbers | words)
    rarity = {key: vocabulary.rarity(count) for key, count in counts.items()}
    weights = {key: rarity[key] * (1 if key in names or key in numbers else WORD_SHARE) for key in counts}
    rare = {name for name in names if counts[name] <= COMMON_NAME}
    telling = max(sum(rarity[key] for key in words), MIN_TELLING)

    def change(later: Passage) -> Related | None:
        said = later.title or later.text
        terms = set(text_terms(said))
        # "Drop 3.8" is not restated by "Drop 3.9".
        restated = sum(rarity[key] for key in words & terms) >= RESTATED * telling and figures <= terms
        named = _names(said) & rare
        undoes = lead.breaks or lead.kind == "deprecated" or "revert" in said.lower()
        if REVERTS.search(sentences(said)[0]) and (restated or terms & numbers or (named and undoes)):
            return Related("reverted", later)
        if not later.breaks or lead.kind == "removed":
            return None
        if lead.kind == "deprecated" and _objects(later, REMOVES) & retiring & names:
            return Related("removed", later)
        is_same_release = version_key(later.version or "").release == now.release
        return Related("reworked", later) if (restated or named & wanted) and not is_same_release else None

    now = version_key(lead.version)
    others = [
        other
        for other in search.matching(weights, [Scope(lead.package)], CANDIDATES)
        if other.version and entry_of(other) != entry_of(lead) and wording_of(other) != wording_of(lead)
    ]
    before = [other for other in others if version_key(other.version or "") <= now]
    after = filter(None, (change(other) for other in others if other not in before))
    latest = sorted(after, key=lambda found: found.relation == "reworked")[:1]
    return [*_notices(lead, before, retiring & names), *latest]


def _notices(lead: Passage, before: list[Passage], names: set[int]) -> list[Related]:
    """The deprecation of a removed name, and the entry that names its replacement if neither does."""
    notices = [
        other for other in before if other.kind not in ("removed", "fixed") and _objects(other, DEPRECATES) & names
    ]
    notices.sort(key=lambda notice: (notice.kind != "deprecated", not REPLACES.search(notice.body)))
    earlier = [notice for notice in notices if notice.version != lead.version and lead.kind != "deprecated"][:1]
    found = [Related("deprecated", notice) for notice in earlier]
    if not any(REPLACES.search(passage.body) for passage in (lead, *earlier)):
        found += [Related("replaced", notice) for notice in notices if REPLACES.search(notice.body)][:1]
    return found


def _objects(passage: Passage, verb: re.Pattern[str]) -> set[int]:
    """The names in the sentences with a verb. A bullet under "Removed" leaves its verb to the heading."""
    if not verb.search(passage.text):
        return set()
    text = f"{passage.context.rstrip()} {passage.body}" if not passage.title else passage.text
    return _names(" ".join(filter(verb.search, sentences(text))))


def _names(text: str) -> set[int]:
    """Notes write `app.run` here and `run` there."""
    written = (code or shaped for place, code, shaped in NAME.findall(text) if not place)
    return {term(last) for name in written if len(last := re.split(r"[.:#\\]", name.rstrip(".:"))[-1]) > 2}
