"""Whether a passage supports an answer. Being the nearest is not enough: every question has a nearest passage."""

from dataclasses import dataclass

from desk.answers.ranking import Match
from desk.answers.records import Understanding
from ingest.search import Vocabulary


@dataclass(frozen=True, slots=True)
class Support:
    enough: bool
    absent: tuple[str, ...] = ()


def weigh(asked: Understanding, match: Match, vocabulary: Vocabulary) -> Support:
    return Support(match.similarity > 0.3)
