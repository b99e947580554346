"""Every list in the API is a page of it."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field

from desk.web.context import Offset

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_offset: int | None = Field(description="The `offset` of the next page, or null on the last.")


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=200, description="The most that one page holds.")
    offset: Offset = 0

    def page(self, rest: Sequence[Any]) -> Page[Any]:
        """`rest` starts at the offset, and runs past the limit if there is another page."""
        more = len(rest) > self.limit
        return Page(items=list(rest[: self.limit]), next_offset=self.offset + self.limit if more else None)
