"""Reads the rows of a CSV, TSV, JSON or JSON Lines file, one at a time, as people and other programs save them."""

import csv
import io
import json
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from ingest.errors import DeskError, UsageError

MAX_VALUE = 64 * 2**20
"""Characters in one line, one cell or one JSON value. An array at the top of a file may be any length."""
MAX_DEPTH = 4
"""How far into nested JSON a column can lie."""
MAX_TITLE_ROWS = 30
MAX_BROKEN_QUOTES = 100
"""Each one is read past twice, so with no limit the time would be quadratic."""
HEAD = 2**18
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Normalising takes quadratic time over a run of combining marks. No writing has one this long.
PILED_MARKS = re.compile(r"[^\w\s\0-\x7f]{64}")
BETWEEN_ITEMS = re.compile(r"[\s,\[\]]*")
# Numbers stay as written: they are ids here, and a long one would not survive as a float.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)

Cells = list[tuple[str, str]]
Record = tuple[int, str, Cells | str]
"""A row's number and place, then its headers and values, or what is wrong with it."""


@dataclass(frozen=True, slots=True)
class Row:
    """One row. `row["body"]` is that field's text, or "" when it has none."""

    number: int
    """As a spreadsheet counts rows, the line in JSON Lines, or the position in a JSON array."""
    place: str
    """The number in words, for messages: "row 4 (line 9)"."""
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The fields that have a column. A repeated header or a JSON list gives several values, an empty cell none."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """The cells that belong to no field, by header."""
    problem: str | None = None
    """Why the row cannot be used. Report it with `place` and go on."""

    def __getitem__(self, name: str) -> str:
        return "\n".join(self.fields.get(name, ()))


def read_table(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    *,
    required: Sequence[str | tuple[str, ...]],
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Iterator[Row]:
    """The rows of a file that are not empty. Raises DeskError when the file as a whole cannot be read.

    `columns` gives each field's headers, best first; letter case and punctuation do not count, and
    `author.login` reaches into JSON. `required` names the fields that a row must fill, a tuple meaning
    any one of them. `mapping` is the user's own choice of header for a field (see `parse_mapping`).
    """
    layout = _Layout(columns, required, mapping or {})
    try:
        with path.open("rb") as file:
            encoding = encoding or json.detect_encoding(file.peek(4)[:4])
            for number, place, cells in _records(path, io.TextIOWrapper(file, encoding, newline=""), layout):
                yield Row(number, place, problem=cells) if isinstance(cells, str) else layout.row(number, place, cells)
    except OSError as error:
        raise DeskError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise DeskError(
            f"{path} is not {encoding} text. Save it as UTF-8 (in Excel, as CSV UTF-8), "
            "or name its encoding, as in --encoding cp1252."
        ) from error
    except LookupError as error:
        raise UsageError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from error
    except _Unreadable as error:
        raise DeskError(f"Cannot read {path}: {error}") from error


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """The values of `--map FIELD=COLUMN`. With nothing after the `=`, the field is not read."""
    mapping = {}
    for pair in pairs:
        name, equals, header = pair.partition("=")
        if not equals:
            raise UsageError(f"--map {pair} has no `=`. Write it as --map FIELD=COLUMN.")
        mapping[name.strip().lower()] = header.strip()
    return mapping


def clean(text: str) -> str:
    """One spelling for the same text, which both databases can store."""
    text = UNSTORABLE.sub(lambda found: "" if found[0] == "\0" else "\ufffd", text)
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return (text if text.isascii() or PILED_MARKS.search(text) else unicodedata.normalize("NFC", text)).strip()


class _Unreadable(Exception):
    pass


@lru_cache(maxsize=4096)
def name_key(header: str) -> str:
    """A header or a keyword, less its letter case and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", header[:200]).casefold())) or header.strip()


def _listed(headers: Iterable[str]) -> str:
    return ", ".join(islice(dict.fromkeys(clean(header)[:40] for header in headers if header.strip()), 30)) or "none"


class _Layout:
    """Which header fills which field."""

    def __init__(
        self,
        columns: Mapping[str, Sequence[str]],
        required: Sequence[str | tuple[str, ...]],
        mapping: Mapping[str, str],
    ) -> None:
        if unknown := mapping.keys() - columns.keys():
            raise UsageError(f"--map names {min(unknown)!r}, which is not a field. Use {', '.join(columns)}.")
        self.mapped = {name_key(header): header for header in mapping.values() if header}
        self.keys = {
            name: [key for key in map(name_key, headers or [name]) if key not in self.mapped]
            for name, headers in columns.items()
        } | {name: [name_key(header)] if header else [] for name, header in mapping.items()}
        self.known = {key for keys in self.keys.values() for key in keys}
        self.required = [(names,) if isinstance(names, str) else names for names in required]

    def lacking(self, headers: Iterable[str]) -> tuple[str, ...]:
        """The first required field, with its alternatives, that these headers do not give."""
        keys = set(map(name_key, headers))
        return next((names for names in self.required if all(keys.isdisjoint(self.keys[name]) for name in names)), ())

    def check_mapped(self, headers: Sequence[str]) -> None:
        if missing := self.mapped.keys() - set(map(name_key, headers)):
            raise UsageError(f"--map names the column {self.mapped[min(missing)]!r}. The file has: {_listed(headers)}.")

    def row(self, number: int, place: str, cells: Cells) -> Row:
        values: dict[str, list[str]] = {}
        unread = {}
        for header, value in cells:
            if (key := name_key(header)) in self.known:
                values.setdefault(key, []).extend(filter(None, [clean(value)]))
            elif value:
                unread[header] = value
        fields = {}
        for name, keys in self.keys.items():
            if present := [values[key] for key in keys if key in values]:
                fields[name] = next(filter(None, present), [])
        for names in self.required:
            if not any(fields.get(name) for name in names):
                problem = f"it has no {' or '.join(names)}"
                if fields.keys().isdisjoint(names) and unread:
                    problem += f" (it has {_listed(unread)}; choose one with --map {names[-1]}=NAME)"
                return Row(number, place, fields, unread, problem)
        return Row(number, place, fields, unread)


def _records(path: Path, stream: TextIO, layout: _Layout) -> Iterator[Record]:
    head = stream.read(HEAD).lstrip("\ufeff")
    first, second, *_ = [*islice(filter(None, map(str.strip, head.split("\n"))), 2), "", ""]
    if not first:
        raise _Unreadable("it is empty. Export it again.")
    suffix = path.suffix.lower()
    by_line = suffix in (".jsonl", ".ndjson")
    is_json = by_line or suffix == ".json" or (first[0] in "[{" and suffix not in (".csv", ".tsv"))
    by_line |= first.endswith("}") or (second.endswith("}") and not first.endswith("["))
    if is_json and (first == "{" or first[0] == "[" or not by_line):
        return _json_records(_json_items(head, stream), "item", layout)
    head += stream.readline(MAX_VALUE)
    lines = chain(io.StringIO(head, newline=""), iter(lambda: stream.readline(MAX_VALUE), ""))
    return _json_records(_json_lines(lines), "line", layout) if is_json else _csv_records(head, lines, layout)


def _find_header(head: str, layout: _Layout) -> tuple[str, int, list[str]]:
    """The separator, the lines up to the end of the header, and the header: the row that names most fields."""
    best: tuple[int, str, int, list[str]] | None = None
    widest: list[str] = []
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        above = 0
        for cells in islice(reader, MAX_TITLE_ROWS):
            filled = [cell[:200] for cell in cells if cell.strip()]
            named = len(layout.known.intersection(map(name_key, filled)))
            # Under a row as wide as itself, one familiar word is a value, such as the ticket type "Question".
            is_header = (named > 1 or len(filled) > above or above == 1) and not layout.lacking(filled)
            if is_header and (best is None or named > best[0]):
                best = named, separator if len(cells) > 1 else NO_SEPARATOR, reader.line_num, cells
            if above < 2 and len(filled) > len(widest):
                widest = filled
            above = max(above, len(filled))
    layout.check_mapped(best[3] if best else widest)
    if best is None:
        names = layout.lacking(widest)
        raise _Unreadable(
            f"no column is called {' or '.join(names)}. Its header row has: {_listed(widest)}. "
            f"Add a header row, or choose a column with --map {names[-1]}=COLUMN."
        )
    return best[1:]


def _csv_records(head: str, lines: Iterator[str], layout: _Layout) -> Iterator[Record]:
    csv.field_size_limit(MAX_VALUE)
    separator, line, header = _find_header(head, layout)
    number = sum(1 for _ in csv.reader(islice(lines, line), delimiter=separator, skipinitialspace=True))
    width = max(index for index, name in enumerate(header, 1) if name.strip())
    needed = {name_key(name) for name in header} & {
        key for names in layout.required for n in names for key in layout.keys[n]
    }
    shortest = max((index for index, name in enumerate(header, 1) if name_key(name) in needed), default=0)
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> str:
        taken.append(again.popleft() if again else next(lines, ""))
        return taken[-1]

    for _ in range(MAX_BROKEN_QUOTES):
        try:
            for cells in csv.reader(iter(feed, ""), delimiter=separator, skipinitialspace=True, strict=True):
                number += 1
                place = _place(number, line + 1)
                line += len(taken)
                taken.clear()
                if not any(map(str.strip, cells)):
                    continue
                if len(cells) < shortest or (len(cells) > len(header) and any(map(str.strip, cells[len(header) :]))):
                    yield number, place, f"it has {len(cells)} cells under {width} headers. Check its quotes"
                else:
                    # Zendesk writes a dash for an empty cell.
                    yield (
                        number,
                        place,
                        [(h, "" if c.strip() == "-" else c) for h, c in zip(header, cells, strict=False)],
                    )
            return
        except csv.Error:
            # An unclosed quote swallows the rows after it, so those are read again.
            number, line = number + 1, line + 1
            again.extendleft(reversed([text for text in taken[1:] if text]))
            taken.clear()
            yield number, _place(number, line), 'a quote is not closed, or not doubled ("") inside a quoted cell'
    raise _Unreadable(f"by line {line}, {MAX_BROKEN_QUOTES} rows have broken quotes. Export it again as standard CSV.")


def _place(number: int, line: int) -> str:
    return f"row {number}" if line == number else f"row {number} (line {line})"


def _json_lines(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if text := line.strip().lstrip("\ufeff"):
            try:
                yield number, DECODER.decode(text)
            except (json.JSONDecodeError, RecursionError) as error:
                yield number, error


def _json_items(buffer: str, stream: TextIO) -> Iterator[tuple[int, Any]]:
    """The items of an array, or of several in a row as paged exports leave, without holding the whole file."""
    number = at = depth = 0
    line = 1
    while True:
        between = BETWEEN_ITEMS.match(buffer, at)
        assert between
        depth += between[0].count("[") - between[0].count("]")
        at = between.end()
        try:
            item, at = DECODER.raw_decode(buffer, at)
        except RecursionError as error:
            raise _Unreadable(f"item {number + 1} is nested too deeply. Export it again.") from error
        except json.JSONDecodeError as error:
            rest = buffer[at:]
            # Doubling the read keeps the retries linear.
            if len(rest) < MAX_VALUE and (more := stream.read(max(HEAD, len(rest)))):
                buffer, at, line = rest + more, 0, line + buffer.count("\n", 0, at)
                continue
            if not rest and not depth:
                return
            cause = f"line {line + error.lineno - 1} is not JSON ({error.msg})" if rest else "it is cut short"
            if len(rest) >= MAX_VALUE:
                cause += f", or one value is over {MAX_VALUE >> 20} MB"
            raise _Unreadable(f"{cause}. Correct it, or export it again.") from error
        number += 1
        yield number, item


def _json_records(items: Iterable[tuple[int, Any]], unit: str, layout: _Layout) -> Iterator[Record]:
    def records() -> Iterator[Record]:
        for number, item in items:
            wrapped = _unwrap(item, layout)
            if wrapped is None:
                yield number, f"{unit} {number}", _json_cells(item)
            for index, inner in enumerate(wrapped or (), 1):
                yield index, f"item {index}" + f" of {unit} {number}" * (number > 1), _json_cells(inner)

    # JSON has no header, and any one object may leave a key out.
    rest = records()
    sample = list(islice(rest, 1000 if layout.mapped else 0))
    if headers := [header for *_, cells in sample if not isinstance(cells, str) for header, _ in cells]:
        layout.check_mapped(headers)
    return chain(sample, rest)


def _unwrap(item: Any, layout: _Layout) -> list[Any] | None:
    """The rows inside an envelope such as `{"tickets": [...], "count": 2}`."""
    if not isinstance(item, dict):
        return None
    lists = [value for value in item.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if not lists or not layout.lacking(header for header, _ in _flatten(item)):
        return None
    return next((rows for rows in lists if not layout.lacking(header for header, _ in _flatten(rows[0]))), None)


def _json_cells(item: Any) -> Cells | str:
    if isinstance(item, json.JSONDecodeError):
        return f"it is not JSON ({item.msg}, column {item.colno})"
    if isinstance(item, RecursionError):
        return "it is nested too deeply"
    return list(_flatten(item)) if isinstance(item, dict) else "it is not a JSON object"


def _flatten(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        if depth < MAX_DEPTH:
            pairs = value.items() if isinstance(value, dict) else (("", item) for item in value)
            for name, item in pairs:
                yield from _flatten(item, f"{path}.{name}".strip("."), depth + 1)
    else:
        yield path, "" if value is None else str(value).lower() if isinstance(value, bool) else value
