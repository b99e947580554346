"""Reads from a message which versions its writer runs."""

import re
from collections.abc import Iterable, Iterator

from desk.answers.records import Scope

MAX_READ = 8000

RUNS = re.compile(
    r"\b(?:(?:we|i)(?: are| am|['’]re|['’]m)?(?: still| currently| now)? (?:run|use|have|on|at)|(?:runs|uses|is on)"
    r"|running|using|pinned|(?:stuck|still|currently|now) (?:on|at))\b",
    re.IGNORECASE,
)
DONE = re.compile(r"\b(?:upgraded|updated|bumped|moved|migrated|went|switched|took|after|since)\b", re.IGNORECASE)
MOVING = re.compile(r"\b(?:we|i)\b(?:\W+\w+){0,4}?\W+(?:upgrad|updat|mov|migrat|go|bump|tak)\w*", re.IGNORECASE)
SUPPOSED = re.compile(r"\b(?:if|will|would|should|can|could|want\w*|plan\w*|were|was|used to|not)\b|n['’]t", re.I)
OPENS_QUESTION = re.compile(r"\W*(?:is|are|was|were|do|does|did|has|have|what|which|when|why|how)\b", re.IGNORECASE)


def said_to_run(text: str, scopes: Iterable[Scope]) -> dict[str, str]:
    """The version of each package that a message says its writer runs: not one they ask about or plan to move to."""
    said = {}
    for scope in scopes:
        start, end = scope.from_version, scope.to_version or scope.running
        for version, sentence, clause in _mentions(text[:MAX_READ], {start, end}):
            if OPENS_QUESTION.match(clause) and not re.search(r"\b(?:we|i|our|my)\b", clause, re.IGNORECASE):
                continue
            has_moved = DONE.search(sentence) and not SUPPOSED.search(clause)
            runs = RUNS.search(clause) and not (SUPPOSED.search(clause) or MOVING.search(clause))
            if runs or (has_moved and version == end):
                said[scope.package] = version
            elif version == start != end and MOVING.search(sentence) and not has_moved:
                said.setdefault(scope.package, version)
    return said


def _mentions(text: str, versions: set[str | None]) -> Iterator[tuple[str, str, str]]:
    """Each mention of these versions in turn, with what its sentence and its clause say before it."""
    for mention in re.finditer(r"\d+(?:\.\d+)*(?P<suffix>[.-]?[a-z][\w.]*\w)?", text):
        version = mention[0] if mention[0] in versions else mention[0].removesuffix(mention["suffix"] or "")
        if version in versions:
            sentence = re.split(r"[.!?]\s|\n", text[max(mention.start() - 200, 0) : mention.start()])[-1]
            yield version, sentence, re.split(r"[,;:(]|\b(?:and|but|so)\b", sentence)[-1]
