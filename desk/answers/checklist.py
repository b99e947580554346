"""Everything that changes between two versions, one item a change."""

import re
from collections.abc import Iterator

from desk.answers.catalog import Package, numbers, padded
from desk.answers.ranking import entry_of, wording_of
from desk.answers.records import HEADINGS, Checklist, Scope
from ingest.passage import Passage
from ingest.search import Search
from ingest.versions import version_key

SUMMARY_CHARS = 400
CODE_BLOCK = re.compile(r"^```$.*?(?:^```$|\Z)", re.M | re.S)


def checklist(search: Search, package: Package, scope: Scope, *, everything: bool) -> Checklist:
    releases = package.between(scope.from_version, scope.to_version)
    entries: dict[object, list[Passage]] = {}
    for passage in search.releases(package.name, releases):
        if everything or passage.breaks:
            entries.setdefault(entry_of(passage), []).append(passage)
    changes: dict[object, Passage] = {}
    kinds = list(HEADINGS)
    # A repeated change is listed under its gravest kind, and its earliest release.
    for passage in sorted(
        map(statement, entries.values()), key=lambda p: (kinds.index(p.kind), version_key(p.version or ""))
    ):
        changes.setdefault(wording_of(passage), passage)
    return Checklist(scope, tuple(changes.values()), _caveat(package, scope))


def statement(parts: list[Passage]) -> Passage:
    """The part of an entry that says what the change is: its first words on the new behaviour."""
    start = next((place for place, part in enumerate(parts) if part.role == "old"), 0)
    return next((part for part in (*parts[start:], *parts) if part.role == "body"), parts[0])


def _caveat(package: Package, scope: Scope) -> str | None:
    if not package.released or not scope.to_version:
        return None
    oldest, newest = package.released[0], package.released[-1]
    if scope.from_version and padded(scope.from_version) < padded(oldest) and not _leads_to(scope.from_version, oldest):
        return f"The notes start at {oldest}: changes between {scope.from_version} and that release are not listed."
    if padded(scope.to_version, len(numbers(newest))) > numbers(newest):
        return f"The notes end at {newest}: changes between that release and {scope.to_version} are not listed."
    return None


def _leads_to(start: str, release: str) -> bool:
    """Whether nothing can lie between them: all of 7 is followed by 8.0, and all of 7.3 by 7.4.0."""
    given = numbers(start)
    return len(given) > 0 and padded(release) == (*given[:-1], given[-1] + 1, 0, 0)[:3]


def summary(change: Passage) -> str:
    """A change on one line."""
    text = CODE_BLOCK.sub("", change.body).strip()
    context = change.context.strip().replace("\n", ": ").rstrip(":")
    text = " ".join(text.removeprefix("New behavior:").split())
    if len(text) > SUMMARY_CHARS:
        end = text.rfind(". ", 0, SUMMARY_CHARS)
        text = f"{text[: end + 1]} …" if end > 0 else f"{text[:SUMMARY_CHARS].rpartition(' ')[0]} …"
    return ": ".join(filter(None, [context, text]))


def written(found: Checklist, number: int) -> Iterator[str]:
    """The list as an answer, citing each change in turn after the `number` already cited."""
    for heading, changes in found.by_kind().items():
        yield f"\n**{heading}**\n"
        for change in changes:
            number += 1
            yield f"- {summary(change)} ({change.version}) [{number}]"
    if found.caveat:
        yield f"\n{found.caveat}"
