"""A file becomes passages. Importing this is cheap: the parsers load when a file is first read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ingest.passage import Document
    from ingest.reading.config import FolderConfig

__all__ = ["READER_VERSION", "document_text", "read_document"]

READER_VERSION = 5
"""Raise it when the same file would give other passages, so that libraries read their files again."""


def read_document(source: str, data: bytes, folder: FolderConfig, fits: Callable[[str], bool]) -> Document:
    """Read the file at `source` within `folder`. Raises DeskError with the reason when it has to be skipped."""
    from ingest.reading.document import read

    return read(source, data, folder, fits)


def document_text(source: str, data: bytes) -> str:
    """The text that a passage's line numbers refer to: the file's own, or what was extracted from a PDF or DOCX."""
    from ingest.reading.formats import text_of

    return text_of(source, data)
