"""Asking, searching, upgrade checklists, sources and statistics."""

import asyncio
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from desk.answers.records import Decline, Understanding, passage_json
from desk.tickets.reports.records import Stats
from desk.tickets.reports.stats import gather_stats
from desk.web.api.paging import Page, Paging
from desk.web.context import MAX_QUESTION, Days, Name, Range, TheDesk
from ingest.library import Source
from ingest.passage import Kind

router = APIRouter(tags=["Knowledge"])

MAX_RANKED = 200

Asked = Annotated[str, Field(pattern=r"\S", max_length=MAX_QUESTION)]


class Passage(BaseModel):
    source: str = Field(description="The path within the ingested folder.")
    lines: list[int] = Field(description="The first and the last.")
    text: str
    package: str | None
    version: str | None
    kind: Kind
    headings: list[str]
    url: str | None
    document: int


class Ranked(Passage):
    cited: bool
    mark: int | None = Field(description="The number that the answer cites it by.")


class Answer(BaseModel):
    id: str | int | None
    answered: bool
    answer: str = Field(description="Markdown, or the reason for declining.")
    passages: list[Ranked] = Field(description="In rank order, even when declining.")
    sources: list[str]
    declined: Decline | None
    understood: Understanding


class Question(Range):
    question: Asked
    id: Name | int | None = Field(None, description="Comes back in the answer.")
    conversation: Name | None = Field(None, description="A name under which later questions continue this one.")


class Search(Paging, Range):
    q: Asked


class Upgrade(Paging):
    package: Name
    from_version: Name = Field(alias="from")
    to_version: Name = Field(alias="to")
    all: bool = Field(False, description="Also list the changes that cannot break you.")


class Checklist(Page[Passage]):
    caveat: str | None = Field(description="Says so when the notes cover only part of the range.")


@router.post("/ask", response_model=Answer)
async def ask(asked: Question, request: Request, desk: TheDesk) -> Response:
    """Answer from the documents with citations, or decline."""
    asking = partial(desk.ask, asked.question, overrides=asked.overrides, conversation=asked.conversation)
    answer = await asyncio.get_running_loop().run_in_executor(request.app.state.askers, asking)
    return JSONResponse({"id": asked.id, **answer.as_json()})


@router.get("/search")
def search(wanted: Annotated[Search, Query()], desk: TheDesk) -> Page[Passage]:
    """Rank the passages that bear on a query."""
    # Every page is cut from the same ranking, whose order would shift with its depth.
    found = desk.search(wanted.q, wanted.overrides, limit=MAX_RANKED)
    return wanted.page([passage_json(passage) for passage in found[wanted.offset :]])


@router.get("/upgrade", response_model=Checklist)
def upgrade(wanted: Annotated[Upgrade, Query()], desk: TheDesk) -> Any:
    """List what can break between two versions of a package."""
    checklist = desk.upgrade(wanted.package, wanted.from_version, wanted.to_version, everything=wanted.all)
    changes = [passage_json(change) for change in checklist.changes[wanted.offset :]]
    return dict(wanted.page(changes)) | {"caveat": checklist.caveat}


@router.get("/sources")
def sources(paging: Annotated[Paging, Query()], desk: TheDesk) -> Page[Source]:
    """List the ingested folders, with their packages and versions."""
    return paging.page(desk.library.sources()[paging.offset :])


@router.get("/stats")
def stats(desk: TheDesk, days: Annotated[Days, Query()] = 30) -> Stats:
    """Count volume, routes and reply times, and list what the documents could not answer."""
    return gather_stats(desk.database, desk.judge.meanings, days=days)
