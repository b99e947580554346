"""What routes are handed, and the parameters that the pages and the API share."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import Depends, Path, Request
from pydantic import BaseModel, Field

from desk.answers.records import Overrides
from desk.desk import Desk
from desk.tickets.ticket import MAX_ID, MAX_NAME, Added
from desk.web.tokens import Token

MAX_QUESTION = 100_000


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _caller(request: Request) -> Token:
    token: Token = request.state.token
    return token


TheDesk = Annotated[Desk, Depends(_desk)]
Caller = Annotated[Token, Depends(_caller)]
Id = Annotated[int, Path(ge=1, le=MAX_ID)]
Offset = Annotated[int, Field(ge=0, le=MAX_ID, description="How many to skip.")]
Name = Annotated[str, Field(max_length=MAX_NAME, pattern=r"^[^\x00]*$")]
Days = Annotated[int, Field(ge=1, le=3650)]
Blank = Literal[""]


class Range(BaseModel):
    package: Name = Field("", description="Overrides the package that the text names.")
    from_version: Name = Field("", alias="from", description="Look at the releases after this one.")
    to_version: Name = Field("", alias="to", description="Look at the releases up to and including this one.")

    @property
    def overrides(self) -> Overrides | None:
        given = [each.strip() or None for each in (self.package, self.from_version, self.to_version)]
        return Overrides(*given) if any(given) else None


async def accept(request: Request, store: Callable[[], Added]) -> Added:
    """Store a ticket or a follow-up, and hand it to triage.

    The database admits one writer at a time. Waiting in line for one thread, a crowd of writers
    neither uses up the threads that pages need nor competes with them for the interpreter.
    """

    def store_and_announce() -> Added:
        added = store()
        if added.created:
            request.app.state.announce(added.ticket.id)
        return added

    return await asyncio.get_running_loop().run_in_executor(request.app.state.writer, store_and_announce)
