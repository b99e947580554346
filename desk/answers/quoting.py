"""Writes an answer out of the notes' own words."""

import re

from desk.answers.catalog import numbers
from desk.answers.checklist import CODE_BLOCK, statement
from desk.answers.history import Related
from desk.answers.ranking import Match, entry_of
from desk.answers.records import Understanding, release_name
from ingest.passage import Kind, Passage
from ingest.search import Search
from ingest.terms import text_terms
from ingest.versions import version_key

# An entry or a mitigation up to this long is quoted whole.
WHOLE_CHARS = 2000
MAX_CAUTIONS = 2

CAUTION = re.compile(
    r"^\W*(?:warning|caution|important|danger|attention|note)\b|\b(?:not (?:recommended|secure|safe)|insecure|unsafe|"
    r"vulnerab\w+|at your own risk|data loss|only (?:if|when|works|applies|available))\b|"
    r"\b(?:starting (?:with|in|from)|as of|requires?|if you(?:'re| are)? (?:on|us\w+))\b[^.\n]{0,30}\d",
    re.I | re.M,
)
LABELS: dict[Kind, str] = {
    "breaking": "a breaking change",
    "removed": "a removal",
    "deprecated": "a deprecation",
    "security": "a security change",
    "fixed": "a fix",
    "added": "an addition",
    "changed": "a change",
}
RELATIONS = {
    "deprecated": "It was deprecated earlier, in",
    "replaced": "The replacement is named in",
    "removed": "A later release removed it. From",
    "reverted": "A later release reverted this, wholly or in part. From",
    "reworked": "A later release changed this too. From",
}


class Quotation:
    """Collects an answer's paragraphs, and the passages that they cite."""

    def __init__(self, search: Search, asked: Understanding) -> None:
        self._search = search
        self._asked = asked
        self._paragraphs: list[str] = []
        self.cited: list[Passage] = []

    @property
    def text(self) -> str:
        return "\n\n".join(self._paragraphs)

    def lead(self, match: Match) -> None:
        passage = match.passage
        self._add(f"From {self._place(passage, match.repeats)}", self._parts(passage, with_fix=True))

    def also(self, match: Match) -> None:
        self._add(f"This may also apply. From {self._place(match.passage, match.repeats)}", self._parts(match.passage))

    def follow(self, related: Related) -> None:
        self._add(f"{RELATIONS[related.relation]} {self._place(related.passage)}", self._parts(related.passage))

    def has(self, passage: Passage) -> bool:
        return any(entry_of(cited) == entry_of(passage) for cited in self.cited)

    def _add(self, opening: str, parts: list[Passage]) -> None:
        marks = "".join(f"[{len(self.cited) + number}]" for number in range(1, len(parts) + 1))
        self.cited += parts
        lines: list[str] = []
        shown: set[str] = set()
        for before, part in zip([None, *parts], parts, strict=False):
            if before and before.role == part.role and part.lines[0] - before.lines[1] > 3:
                lines.append("…")
            # Each part repeats its headings, which are shown once.
            context = [line for line in part.context.splitlines(keepends=True) if line not in shown]
            shown.update(context)
            lines += ("".join(context) + part.body).splitlines()
        self._paragraphs += [f"{opening} {marks}:", _block_quote(lines)]
        if parts[0].reverted:
            self._paragraphs.append("The notes have since struck this entry out: the change was reverted.")

    def _place(self, passage: Passage, repeats: tuple[str, ...] = ()) -> str:
        if not passage.version:
            name = release_name(passage)
            return "the documentation" if passage.text.startswith(name) or not passage.headings else f"**{name}**"
        details = [LABELS[passage.kind]] if passage.kind in LABELS else []
        if not numbers(passage.version):
            return f"the notes on **{passage.package}** changes that are not released yet"
        running = next((s.running for s in self._asked.scopes if s.package == passage.package), None)
        if running and version_key(passage.version) > version_key(running) and self._asked.intent == "fix":
            details.append(f"later than your {running}")
        if repeats:
            details.append(f"also listed under {', '.join(sorted(repeats, key=version_key)[:4])}")
        return f"the notes for **{release_name(passage)}**" + (f" ({'; '.join(details)})" if details else "")

    def _parts(self, best: Passage, *, with_fix: bool = False) -> list[Passage]:
        """The part that matched, what it needs to be understood, and for the lead what to do about it."""
        entry = self._search.entry(best)
        if len(entry) == 1:
            return entry
        chosen = {best}
        if with_fix or best.role != "body" or best.body.startswith("```") or best.body.endswith(":"):
            chosen.add(statement(entry))
        fixes = [part for part in entry if part.role == "mitigation"]
        # In an entry that sets no mitigation apart, the fix can be anywhere.
        advice = fixes or [part for part in entry if part.role == "body"]
        wants_fix = with_fix and (bool(fixes) or best.breaks or best.kind == "deprecated" or not best.version)
        if wants_fix and sum(len(part.body) for part in advice) <= WHOLE_CHARS:
            chosen.update(advice)
        elif advice and (wants_fix or best in fixes):
            fix = self._fitting(fixes) if fixes and with_fix else best if best in advice else advice[0]
            place = advice.index(fix)
            nearest = sorted(advice, key=lambda part: abs(advice.index(part) - place - 0.1))
            chosen.update([fix, *[part for part in nearest if CAUTION.search(part.body)][:MAX_CAUTIONS]])
            chosen.update(part for part in advice[place + 1 : place + 2] if part.body.startswith("```"))
            chosen.update(advice[:1] if with_fix else ())
        return [part for part in entry if part in chosen]

    def _fitting(self, fixes: list[Passage]) -> Passage:
        """Of a long list of remedies, the one whose own words have most in common with the question."""
        vocabulary = self._search.vocabulary(fixes[0].package, None)
        counts = vocabulary.counts(set(text_terms(self._asked.topic)) - set(text_terms(fixes[0].title)))

        def shared(fix: Passage) -> float:
            said = set(text_terms(CODE_BLOCK.sub("", fix.body)))
            return sum(vocabulary.rarity(counts[key]) ** 2 for key in said & counts.keys())

        return max(fixes, key=shared)


def _block_quote(lines: list[str]) -> str:
    """A passage has a block a line. Markdown needs a blank line between them, except within code and lists."""
    quoted: list[str] = []
    in_code, before = False, ""
    for line in lines:
        is_listed = all(text.lstrip().startswith("- ") for text in (line, before))
        if quoted and not in_code and not is_listed:
            quoted.append(">")
        quoted.append(f"> {line}".rstrip())
        in_code, before = in_code != (line == "```"), line
    return "\n".join(quoted)
