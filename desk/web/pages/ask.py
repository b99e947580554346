"""Asking the documents, and the upgrade checklist."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from desk.web.context import MAX_QUESTION, Range, TheDesk
from desk.web.problems import explain
from desk.web.render import fragment, page
from ingest.errors import DeskError

router = APIRouter()


class Question(Range):
    q: str = Field("", max_length=MAX_QUESTION)


class Upgrade(Range):
    all: bool = False


@router.get("/ask")
def ask(asked: Annotated[Question, Query()], request: Request, desk: TheDesk) -> Response:
    answer = desk.ask(asked.q, overrides=asked.overrides) if asked.q.strip() else None
    return page(request, "ask.html", asked=asked, answer=answer, packages=desk.answerer.catalog().packages)


@router.post("/ask")
async def stream(asked: Annotated[Question, Form()], desk: TheDesk) -> Response:
    """Lines of JSON: any number of `text`, which is provisional, then the checked answer as `html`, or an `error`."""

    async def lines() -> AsyncIterator[str]:
        try:
            async with aclosing(desk.stream(asked.q, overrides=asked.overrides)) as parts:
                async for part in parts:
                    if isinstance(part, str):
                        yield _line(text=part)
                    else:
                        yield _line(html=await run_in_threadpool(fragment, "answer.html", answer=part))
        except DeskError as error:
            yield _line(error=str(error))

    return StreamingResponse(lines(), headers={"X-Accel-Buffering": "no"}, media_type="application/x-ndjson")


@router.get("/upgrade")
def upgrade(wanted: Annotated[Upgrade, Query()], request: Request, desk: TheDesk) -> Response:
    checklist, status, problem = None, 200, None
    if wanted.package and wanted.from_version and wanted.to_version:
        try:
            checklist = desk.upgrade(wanted.package, wanted.from_version, wanted.to_version, everything=wanted.all)
        except DeskError as error:
            status, problem = explain(error)
    packages = desk.answerer.catalog().packages
    return page(request, "upgrade.html", status, wanted=wanted, checklist=checklist, problem=problem, packages=packages)


def _line(**part: str) -> str:
    return json.dumps(part) + "\n"
