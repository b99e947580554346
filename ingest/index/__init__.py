"""The Qdrant index: dense and BM25 search over passage ids. It is derived from the database."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias

if TYPE_CHECKING:
    from qdrant_edge import SparseVector

    from ingest.embedding import Vectors

DENSE, KEYWORDS = "dense", "keywords"
FILTER_FIELDS = ("package", "release")

Hits: TypeAlias = list[tuple[int, float]]
"""Passage ids with their scores, best first."""


@dataclass(frozen=True, slots=True)
class Scope:
    """A package's passages: all of them, or those of some versions. None stands for no package or no version."""

    package: str | None
    versions: tuple[str | None, ...] | None = None


@dataclass(frozen=True, slots=True)
class Point:
    id: int
    vector: Vectors
    terms: SparseVector
    package: str | None
    version: str | None

    @property
    def payload(self) -> dict[str, str]:
        return {"package": _package(self.package), "release": _release(self.package, self.version)}


class Index(Protocol):
    """Searches return raw scores and callers fuse them, so that every back end ranks alike.

    With no scopes a search covers everything; with several, whatever is in any of them.
    """

    def nearest(self, vector: Vectors, scopes: Sequence[Scope], limit: int) -> Hits: ...

    def matching(self, terms: SparseVector, scopes: Sequence[Scope], limit: int) -> Hits:
        """The query's weights carry each term's rarity, which callers count within a package, not the library."""

    def reflects(self, generation: str) -> bool:
        """Whether the index was last marked with this generation of the library."""

    def updating(self) -> AbstractContextManager[object]:
        """Surrounds a run of the calls below."""

    def ids(self) -> set[int]: ...

    def add(self, points: Sequence[Point]) -> None: ...

    def remove(self, ids: Collection[int]) -> None: ...

    def mark(self, generation: str) -> None: ...

    def clear(self) -> None: ...

    def close(self) -> None: ...


def accepted_values(scopes: Sequence[Scope]) -> dict[str, list[str]]:
    """For each payload field, the values that put a point within the scopes."""
    packages = [_package(scope.package) for scope in scopes if scope.versions is None]
    releases = [_release(scope.package, version) for scope in scopes for version in scope.versions or ()]
    return {field: values for field, values in zip(FILTER_FIELDS, (packages, releases), strict=True) if values}


def _package(package: str | None) -> str:
    return package or "-"


def _release(package: str | None, version: str | None) -> str:
    return f"{_package(package)}\t{version or ''}"
