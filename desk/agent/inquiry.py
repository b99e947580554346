"""One question on its way to an answer."""

from dataclasses import dataclass

from desk.agent.conversations import Turn
from desk.answers.records import Answer, Overrides
from desk.settings import SearchMode


@dataclass(frozen=True, slots=True)
class Inquiry:
    question: str
    overrides: Overrides | None
    requester: str | None
    conversation: str | None
    mode: SearchMode
    history: tuple[Turn, ...]
    quoted: Answer
    """The answer with no chat model, which stands unless a model writes one that passes the check."""

    @property
    def wants_prose(self) -> bool:
        """A model neither overrules a decline nor shortens a checklist."""
        return self.quoted.answered and self.quoted.understanding.intent != "checklist"
