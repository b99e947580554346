"""Puts every embedder's cosines on one scale, so that weights and thresholds hold when the embedder changes."""

from collections.abc import Callable

from ingest.embedding import Embedder

# Each pair is a complaint and the note that explains it. A complaint is unrelated to the other pairs' notes.
PROBES = (
    ("Dates in our reports are a day off", "Timestamps are now parsed as UTC instead of local time"),
    ("The job retries forever when the queue is down", "Limit the number of reconnection attempts to the broker"),
    ("Thumbnails come out rotated", "Image orientation metadata is no longer applied when resizing"),
    ("We can't log in with long passwords", "Reject credentials longer than 72 bytes"),
    ("The sidebar overlaps the page on phones", "Change the layout breakpoints for small screens"),
    ("Totals are a cent too low", "Round currency amounts half to even"),
    ("Our plugin is not picked up any more", "Extensions must now be registered through an entry point"),
    ("The disk fills up with temp files", "Fix cleanup of the scratch directory after an upload"),
)
# The mean cosine of unrelated and of related probes under the model that the scale is taken from.
REFERENCE_MODEL, UNRELATED, RELATED = "all-minilm-l6-v2", 0.046, 0.397


class Similarity:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._ends = (UNRELATED, RELATED) if embedder.name.lower().endswith(REFERENCE_MODEL) else None

    def scale(self) -> Callable[[float], float]:
        """The function from this embedder's cosine to the reference model's."""
        self._ends = low, high = self._ends or probe(self._embedder)
        slope = (RELATED - UNRELATED) / max(high - low, 0.01)
        return lambda cosine: UNRELATED + slope * (cosine - low)


def probe(embedder: Embedder) -> tuple[float, float]:
    """The mean cosine of the unrelated probes, and of the related."""
    vectors = embedder.embed([text for pair in PROBES for text in pair])
    cosines, count = vectors[::2] @ vectors[1::2].T, len(PROBES)
    return float((cosines.sum() - cosines.trace()) / (count * count - count)), float(cosines.trace() / count)
