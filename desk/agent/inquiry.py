"""One question on its way to an answer."""

from dataclasses import dataclass

from desk.agent.conversations import Turn
from desk.answers.quoting import RELATIONS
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
        """A model may not overrule a decline, shorten a checklist, or lose the news that a change was undone."""
        quoted = self.quoted
        is_undone = any(passage.reverted for passage in quoted.cited) or any(
            RELATIONS[relation] in quoted.text for relation in ("reverted", "reworked")
        )
        return quoted.answered and quoted.understanding.intent != "checklist" and not is_undone
