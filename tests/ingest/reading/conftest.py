import textwrap

import pytest

from ingest.reading import read_document
from ingest.reading.config import FolderConfig


@pytest.fixture(scope="session")
def read(embedder):
    """Reads indented text, or bytes, as a file of an ingested folder."""

    def call(content, source="acme/CHANGELOG.md", folder=FolderConfig("docs")):  # noqa: B008
        data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
        return read_document(source, data, folder, embedder.fits)

    return call


@pytest.fixture(scope="session")
def records(read):
    """The version, kind and text of each passage."""
    return lambda *arguments: [(part.version, part.kind, part.text) for part in read(*arguments).passages]
