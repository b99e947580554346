"""Templates, and the words and figures that they show."""

import zlib
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from desk.answers.records import passage_json
from desk.web.markup import is_link, markdown, with_code
from ingest.database import now

STATIC = Path(__file__).with_name("static")

STATUS_WORDS = {
    "new": "In triage",
    "drafted": "To approve",
    "open": "Open",
    "sending": "Sending",
    "answered": "Answered",
    "waiting": "Waiting",
    "resolved": "Resolved",
}


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    theme = request.cookies.get("desk_theme")
    return HTMLResponse(fragment(template, request=request, user=request.state.token, theme=theme, **values), status)


def fragment(template: str, **values: Any) -> str:
    return TEMPLATES.get_template(template).render(values)


def duration(seconds: float) -> str:
    for unit, length, limit in (("s", 1, 60), ("m", 60, 3600), ("h", 3600, 2 * 86400), ("d", 86400, 365 * 86400)):
        if seconds < limit:
            return f"{max(int(seconds // length), 0)}{unit}"
    return f"{int(seconds // (365 * 86400))}y"


def age(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    return "now" if seconds < 60 else duration(seconds)


def words(name: str) -> str:
    """`package_upgrade` as a label."""
    return (name[:1].upper() + name[1:]).replace("_", " ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def source_page(passage: Mapping[str, Any]) -> str:
    first, last = passage["lines"]
    return f"/documents/{passage['document']}?first={first}&last={last}#L{first}"


def with_query(request: Request, **changes: object) -> str:
    """This page's address with some parameters changed. Empty ones are left out."""
    query = {name: value for name, value in {**request.query_params, **changes}.items() if value}
    return f"?{urlencode(query)}"


@cache
def static(name: str) -> str:
    """An address that changes with the file, so that browsers can cache it across upgrades."""
    return f"/static/{name}?v={zlib.crc32((STATIC / name).read_bytes()):x}"


TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    each.__name__: each
    for each in (age, counted, duration, is_link, markdown, passage_json, source_page, with_code, words)
}
TEMPLATES.globals |= {"static": static, "with_query": with_query, "STATUS_WORDS": STATUS_WORDS}
