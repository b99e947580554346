"""Reads the dates of an export, in whatever spelling, and never guesses which number is the month."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

from ingest.errors import UsageError

DateOrder = Literal["day-first", "month-first"]

YEARS = range(1970, 2200)
MAX_LENGTH = 64
NUMERIC = re.compile(r"(?<![\w:./-])(\d\d?)(?:[/-]|\.? ?)(?<!\d)(\d\d?)(?:[/-]|\.? ?)(?<!\d)(?:\d{4}|\d\d)(?![\d:])")
EPOCH = re.compile(r"\d{9,10}(\.\d+)?|\d{13}")
SPREADSHEET_DAYS = re.compile(r"\d{5}([.,]\d+)?")
SPREADSHEET_ZERO = datetime(1899, 12, 30)
# Most readers take "GMT+2" for two hours ahead; dateutil, like POSIX, takes it for two behind.
GMT_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-])")


def find_order(dates: Iterable[tuple[str, str]]) -> DateOrder | None:
    """The order that a file's dates, each with its place, prove. Raises UsageError if it matters and they do not."""
    proofs: dict[DateOrder, str] = {}
    doubtful = None
    for place, text in dates:
        if found := NUMERIC.search(text[:MAX_LENGTH]):
            first, second = int(found[1]), int(found[2])
            if min(first, second) <= 12 < max(first, second) <= 31:
                proofs.setdefault("day-first" if first > 12 else "month-first", f"{found[0]} in {place}")
            elif first != second and max(first, second) <= 12:
                doubtful = doubtful or f"{found[0]} in {place}"
    if doubtful and len(proofs) != 1:
        mixed = f" The file has both orders: {' and '.join(proofs.values())}." if proofs else ""
        raise UsageError(
            f"The date {doubtful} could have its day or its month first.{mixed} "
            "Pass --dates day-first or --dates month-first. Nothing was imported."
        )
    return next(iter(proofs)) if len(proofs) == 1 else None


def read_date(text: str, order: DateOrder | None, zone: tzinfo) -> datetime:
    """The moment in UTC. One that names no zone is in `zone`. Raises ValueError."""
    try:
        moment = _parse(text, order, zone)
    except ArithmeticError as error:
        raise ValueError(text) from error
    if moment.year not in YEARS:
        raise ValueError(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _parse(text: str, order: DateOrder | None, zone: tzinfo) -> datetime:
    if len(text) > MAX_LENGTH:
        raise ValueError(text)
    if EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if text.isdigit() and len(text) == 13 else 1), UTC)
    if SPREADSHEET_DAYS.fullmatch(text):
        return SPREADSHEET_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser

    numeric = NUMERIC.search(text)
    if not (numeric or re.search(r"[A-Za-z]{3}|(?<!\d)\d{4}[/.-]", text)):
        raise ValueError(text)

    def offset(name: str | None, seconds: int | None) -> int | tzinfo:
        # An abbreviation such as IST or CST names several zones, so it counts only as a name for the user's own.
        if seconds is not None:
            return seconds
        if name and name not in {zone.tzname(datetime(2026, month, 15)) for month in (1, 7)}:
            raise ValueError(text)
        return zone

    # The default's year is out of range, which exposes a text that gives none.
    moment = parser.parse(
        GMT_BEFORE_OFFSET.sub(" ", text),
        default=datetime(4, 1, 1),
        dayfirst=bool(numeric) and order == "day-first",
        tzinfos=offset,
    )
    # dateutil quietly swaps a day and a month that do not fit the order that it was given.
    if numeric and order and moment.day != int(numeric[1 if order == "day-first" else 2]):
        raise ValueError(text)
    return moment
