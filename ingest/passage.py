"""The records that reading a document produces."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["breaking", "removed", "deprecated", "security", "fixed", "added", "changed", "other"]
Role = Literal["body", "old", "why", "mitigation"]


@dataclass(frozen=True, slots=True)
class Passage:
    """A changelog entry or a section of a document, or one part of a long one."""

    source: str
    """Path relative to the ingested folder, with `/`."""
    lines: tuple[int, int]
    text: str
    """Exactly what a reader or a model is shown."""
    gist: str
    """What is embedded: the text less whatever carries no meaning."""
    headings: tuple[str, ...] = ()
    package: str | None = None
    version: str | None = None
    kind: Kind = "other"
    entry: int = 0
    """First line of the change or section. The parts of one long entry share it."""
    role: Role = "body"
    """What this part says within its entry."""
    url: str | None = None
    context: str = ""
    """The start of `text` that only repeats headings or a parent bullet, so that the passage stands alone."""
    title: str = ""
    """The heading of a change that has one. A bullet has none: it is its own summary."""
    breaks: bool = False
    """Whether it belongs on an upgrade checklist: breaking, removed, or worded as a change in behaviour."""
    reverted: bool = False
    """Whether the notes have struck it through."""
    whole: bool = False
    """Whether it is known to be all of its entry."""
    id: int = 0
    """Set once stored, as is `document`."""
    document: int = 0

    @property
    def body(self) -> str:
        """The passage's own words."""
        return self.text[len(self.context) :]


@dataclass(frozen=True, slots=True)
class Document:
    """One file, read."""

    passages: tuple[Passage, ...]
    package: str | None = None
    aliases: tuple[str, ...] = ()
    """Other names for the package, as the file and its path give them."""
    versions: tuple[str, ...] = ()
    """Every release that the file covers, those with no entry included."""
