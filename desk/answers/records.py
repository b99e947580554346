"""What asking produces. Each record survives `msgspec.to_builtins` and `msgspec.convert`, since tickets store them."""

from dataclasses import dataclass
from typing import Any, Literal

from ingest.passage import Kind, Passage

Intent = Literal["question", "trouble", "fix", "history", "checklist"]
"""Any question; "it broke"; "is it fixed?"; "when did it change?"; "what breaks from A to B?"."""

Decline = Literal[
    "empty", "unknown_package", "version", "advisory", "unsupported", "no_question", "failed", "handed_off"
]

HEADINGS: dict[Kind, str] = {
    "breaking": "Breaking changes",
    "removed": "Removed",
    "deprecated": "Deprecated",
    "changed": "Changed",
    "security": "Security",
    "fixed": "Fixed",
    "added": "Added",
    "other": "Other",
}


@dataclass(frozen=True, slots=True)
class Overrides:
    """What the caller knows better than the question says."""

    package: str | None = None
    from_version: str | None = None
    to_version: str | None = None


@dataclass(frozen=True, slots=True)
class Scope:
    """A package and the releases in question: those after `from_version`, up to and including `to_version`."""

    package: str
    from_version: str | None = None
    to_version: str | None = None
    running: str | None = None
    """The version that the requester says they run now."""

    def __str__(self) -> str:
        if self.from_version and self.to_version:
            return f"{self.package} {self.from_version} to {self.to_version}"
        if self.from_version:
            return f"{self.package} after {self.from_version}"
        return f"{self.package} {self.to_version or self.running or ''}".strip()


@dataclass(frozen=True, slots=True)
class Understanding:
    """What was read from a question or a ticket."""

    question: str = ""
    """The text less its greeting, signature and the bulk of its logs."""
    scopes: tuple[Scope, ...] = ()
    """The packages that have notes, the likeliest subject first."""
    unknown: tuple[str, ...] = ()
    """Packages that changed, or are asked about, and have no notes."""
    intent: Intent = "question"
    identifiers: tuple[str, ...] = ()
    advisories: tuple[str, ...] = ()
    """CVE and GHSA ids."""
    topic: str = ""
    """What is searched for: the question less its packages, versions and small talk."""

    def __str__(self) -> str:
        return "; ".join([*map(str, self.scopes), *(f"{name} (no notes)" for name in self.unknown)]) or "no package"


@dataclass(frozen=True, slots=True)
class ModelCall:
    """One exchange with a chat model, kept for the trace."""

    model: str = ""
    prompt: str = ""
    reply: str = ""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    rejected: str | None = None
    """Why the reply was not used."""


@dataclass(frozen=True, slots=True)
class Answer:
    answered: bool
    text: str
    """The answer, in Markdown, or the reason for declining. `[1]` cites `cited[0]`; it lists no sources itself."""
    passages: tuple[Passage, ...] = ()
    """In rank order, even when declining."""
    cited: tuple[Passage, ...] = ()
    """Those of `passages` that the text rests on, in the order of its marks."""
    understanding: Understanding = Understanding()
    declined: Decline | None = None
    notice: str | None = None
    """For the operator, never the requester: how to get a chat model, say."""
    model_calls: tuple[ModelCall, ...] = ()

    def passages_json(self) -> list[dict[str, Any]]:
        marks = {passage: mark for mark, passage in enumerate(self.cited, 1)}
        return [passage_json(p) | {"cited": p in marks, "mark": marks.get(p)} for p in self.passages]

    def as_json(self) -> dict[str, Any]:
        """The contract's object, less the `id`, which is the caller's."""
        import msgspec

        return {
            "answered": self.answered,
            "answer": self.text,
            "passages": self.passages_json(),
            "sources": [citation(passage) for passage in self.cited],
            "declined": self.declined,
            "understood": msgspec.to_builtins(self.understanding),
        }


@dataclass(frozen=True, slots=True)
class Checklist:
    """What changes between two versions of a package: one passage a change, by kind and then oldest first."""

    scope: Scope
    changes: tuple[Passage, ...]
    caveat: str | None = None
    """Says so when the notes cover only part of the range."""

    def by_kind(self) -> dict[str, list[Passage]]:
        """The changes under the heading of each kind that has any."""
        groups = {heading: [c for c in self.changes if c.kind == kind] for kind, heading in HEADINGS.items()}
        return {heading: changes for heading, changes in groups.items() if changes}


def passage_json(passage: Passage) -> dict[str, Any]:
    return {
        "source": passage.source,
        "lines": list(passage.lines),
        "text": passage.text,
        "package": passage.package,
        "version": passage.version,
        "kind": passage.kind,
        "headings": list(passage.headings),
        "url": passage.url,
        "document": passage.document,
    }


def release_name(passage: Passage) -> str:
    """Where a passage comes from, in words that a customer can use: no local path."""
    if passage.package and passage.version:
        return f"{passage.package} {passage.version}"
    return passage.headings[0] if passage.headings else passage.package or "the documentation"


def citation(passage: Passage) -> str:
    """The file and lines of a passage, and its link if it has one."""
    first, last = passage.lines
    place = f"{passage.source}:{first}" + (f"-{last}" if last != first else "")
    return f"{place} {passage.url}" if passage.url else place
