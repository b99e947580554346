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
# Embedding is nearly all of an ingest, so a gist keeps only the opening of a part. BM25 still sees the whole.
GIST_CHARS = 300
BRIEF_GIST_CHARS = 160
"""For what a symptom is seldom matched against: reasons, chores, and the later parts of a feature's description."""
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


def parts(entry: Entry, fits: Callable[[str], bool], *, in_release: bool) -> Iterator[Part]:
    is_first = True
    for role, pairs in groupby(entry.blocks, key=lambda pair: pair[0]):
        for gathered in _gather(list(_pieces([block for _, block in pairs]))):
            for shown, run in _fitted(gathered, entry.context, fits):
                brief = (
                    role == "why" or (in_release and entry.kind == "other") or (entry.kind == "added" and not is_first)
                )
                gist = _gist(shown, run, BRIEF_GIST_CHARS if brief else GIST_CHARS)
                yield Part(*_render(shown, run), gist, (run[0].first, max(piece.last for piece in run)), role)
                is_first = False


def _gist(shown: list[str], run: list[Piece], limit: int) -> str:
    prose = " ".join(piece.text for piece in run if not piece.code and not piece.label)
    context = (meaning(line.rpartition(" > ")[2]) for line in shown)
    said = opening(meaning(prose[: 2 * limit]), limit)
    return ": ".join(filter(None, [*context, said])) or opening(run[-1].text, limit)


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


def _fitted(
    run: list[Piece], context: tuple[str, ...], fits: Callable[[str], bool]
) -> Iterator[tuple[list[str], list[Piece]]]:
    """The run, halved until each stretch fits beside the context that is shown with it."""
    shown = [line for line in (*context, run[0].parent) if line]
    prefix, body = _render(shown, run)
    if len(body) <= LONGEST_PART and fits(prefix + body):
        yield shown, run
    elif len(run) > 1 and not (len(run) == 2 and run[0].label):
        cut = _middle(run)
        yield from _fitted(run[:cut], context, fits)
        yield from _fitted(run[cut:], context, fits)
    elif len(run[-1].text) > (LEAD_CHARS if shown or run[1:] else 1):
        head, tail = _halves(run[-1])
        yield from _fitted([*run[:-1], head], context, fits)
        yield from _fitted([tail], context, fits)
    elif shown or run[1:]:
        for piece in run:
            yield from _fitted([replace(piece, parent="")], (), fits)


def _render(shown: list[str], run: list[Piece]) -> tuple[str, str]:
    """The context and the body. What ends in a colon runs on into the words that it introduces."""
    prefix = "".join(line + (" " if line.endswith(":") else "\n") for line in shown)
    body = ""
    for piece in run:
        if piece.code:
            body = f"{body.rstrip()}\n```\n{piece.text}\n```\n"
        else:
            body += piece.text + (" " if piece.label else "\n")
    return prefix[:-1] + "\n" if prefix and body.startswith(("\n", "- ")) else prefix, body.strip()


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
