"""The ingested folders, their documents, and the lines that a citation points at."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from desk.web.context import Id, Offset, TheDesk
from desk.web.render import page

router = APIRouter()

ROWS = 100
LINES_BEFORE = 60
LINES = 600


@router.get("/sources")
def sources(request: Request, desk: TheDesk) -> Response:
    return page(request, "sources.html", sources=desk.library.sources())


@router.get("/documents")
def documents(
    request: Request,
    desk: TheDesk,
    folder: Annotated[str, Query(pattern=r"^[^\x00]*$")],
    offset: Annotated[Offset, Query()] = 0,
) -> Response:
    found = desk.library.documents(folder, limit=ROWS + 1, offset=offset)
    more = len(found) > ROWS
    return page(request, "documents.html", folder=folder, documents=found[:ROWS], offset=offset, rows=ROWS, more=more)


@router.get("/documents/{id}")
def document(id: Id, request: Request, desk: TheDesk, first: int = 0, last: int = 0, start: int = 0) -> Response:
    """A window on the document from line `start`, or else around the cited lines. A changelog can be 20 MB."""
    document, text = desk.library.document(id), desk.library.text(id)
    if document is None or text is None:
        raise HTTPException(404, "That document is no longer in the library.")
    lines = text.removesuffix("\n").split("\n")
    start = max(min(start or first - LINES_BEFORE, len(lines)), 1)
    return page(
        request,
        "document.html",
        document=document,
        lines=list(enumerate(lines[start - 1 : start - 1 + LINES], start)),
        cited=range(first, max(first, last) + 1),
        earlier=max(start - LINES, 1) if start > 1 else None,
        later=start + LINES if start + LINES <= len(lines) else None,
    )
