"""An entry cut into parts that the embedder reads whole and that are short enough to quote."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from ingest.passage import Role
from ingest.reading.blocks import Block
from ingest.reading.entries import LEAD_CHARS, Entry
from ingest.reading.inline import meaning, opening

# Blocks are gathered up to this length. It is about 190 tokens of prose, so most parts fit at the first try.
PART_CHARS = 750
LONGEST_PART = 1600
GIST_CHARS = 300
BREAKS = (r"\n", r"(?<=[.!?;]) ", r" ")


@dataclass(frozen=True, slots=True)
class Piece:
    """A block, or a stretch of a long one."""

    text: str
    first: int
    last: int
    code: bool = False
    label: bool = False
    parent: str = ""
    """The bullet or table header that it makes no sense without."""


@dataclass(frozen=True, slots=True)
class Part:
    context: str
    body: str
    gist: str
    lines: tuple[int, int]
    role: Role


def parts(entry: Entry, fits: Callable[[str], bool]) -> Iterator[Part]:
    for role, pairs in groupby(entry.blocks, key=lambda pair: pair[0]):
        blocks = [block for _, block in pairs]
        for run in _gather(list(_pieces(blocks))):
            yield from _fitted(run, entry.context, role, fits)


def _pieces(blocks: list[Block], parent: str = "", depth: int = 0) -> Iterator[Piece]:
    header = ""
    for block in blocks:
        text = block.text
        if block.type == "heading":
            text = f"{text.rstrip(':')}:"
        elif block.type == "bullet" and (depth or len(blocks) > 1):
            text = f"{'  ' * max(depth - 1, 0)}- {text}"
        if block.text:
            above = header if block.type == "row" and not block.bold else parent
            yield Piece(text, block.first, block.last, block.type == "code", block.type == "heading", above)
        if block.type == "row" and block.bold:
            header = opening(text, LEAD_CHARS)
        if block.children:
            yield from _pieces(block.children, opening(block.text, LEAD_CHARS) or parent, depth + 1)


def _gather(pieces: list[Piece]) -> Iterator[list[Piece]]:
    run: list[Piece] = []
    length = 0
    for piece in pieces:
        # Code and lists stay with the sentence that announces them, and a label with what it labels.
        bound = piece.code or (run and (run[-1].label or run[-1].text.endswith(":")))
        if run and length + len(piece.text) > (LONGEST_PART if bound else PART_CHARS):
            yield run
            run, length = [], 0
        run.append(piece)
        length += len(piece.text) + 1
    if run:
        yield run


def _fitted(run: list[Piece], context: tuple[str, ...], role: Role, fits: Callable[[str], bool]) -> Iterator[Part]:
    shown = [line for line in (*context, run[0].parent) if line]
    prefix = "".join(line + (" " if line.endswith(":") else "\n") for line in shown)
    body = "".join(_render(piece) for piece in run).strip("\n")
    if run[0].code:
        prefix = prefix.rstrip() + "\n" if prefix else ""
    if len(body) <= LONGEST_PART and fits(prefix + body):
        said = meaning(
            opening(" ".join(piece.text for piece in run if not piece.code and not piece.label), 2 * GIST_CHARS)
        )
        gist = ": ".join(filter(None, [*map(meaning, shown), opening(said, GIST_CHARS)]))
        yield Part(
            prefix, body, gist or opening(body, LEAD_CHARS), (run[0].first, max(piece.last for piece in run)), role
        )
    elif len(run) > 1 and not (len(run) == 2 and run[0].label):
        cut = _middle(run)
        yield from _fitted(run[:cut], context, role, fits)
        yield from _fitted(run[cut:], context, role, fits)
    elif len(run[-1].text) > LEAD_CHARS or (not shown and len(run[-1].text) > 1):
        head, tail = _halves(run[-1])
        yield from _fitted([*run[:-1], head], context, role, fits)
        yield from _fitted([tail], context, role, fits)
    elif shown or len(run) > 1:
        yield from _fitted([replace(run[-1], parent="")], (), role, fits)


def _render(piece: Piece) -> str:
    return f"```\n{piece.text}\n```\n" if piece.code else piece.text + (" " if piece.label else "\n")


def _middle(run: list[Piece]) -> int:
    """Where to cut: near the middle of the text, and not after a label."""
    half, length = sum(len(piece.text) for piece in run) / 2, 0
    distances = []
    for position, piece in enumerate(run[:-1], start=1):
        length += len(piece.text)
        distances.append((piece.label, abs(length - half), position))
    return min(distances)[2]


def _halves(piece: Piece) -> tuple[Piece, Piece]:
    text = piece.text
    start, end = len(text) // 3, len(text) * 3 // 4
    gap = next((found for pattern in BREAKS if (found := re.compile(pattern).search(text, start, end))), None)
    stop, resume = gap.span() if gap and gap.start() else (len(text) // 2,) * 2
    if not piece.code:
        return replace(piece, text=text[:stop]), replace(piece, text=text[resume:])
    line = min(piece.first + text.count("\n", 0, resume), piece.last)
    return replace(piece, text=text[:stop], last=min(line + 1, piece.last)), replace(
        piece, text=text[resume:], first=line
    )
