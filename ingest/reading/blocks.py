"""Markdown as a stream of blocks: headings, paragraphs, code, table rows and bullets."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ingest.errors import DeskError
from ingest.reading.formats import Line
from ingest.reading.inline import COMMENT, LINK, TAG, clean

# The parser's tokens take about a hundred times the room of their text, so a file is parsed a window at a time.
WINDOW_LINES = 4000
MAX_NESTING = 64
MAX_UNWRAPPING = 4

PARSER = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable("table").disable(["inline", "text_join"])
BOLD = re.compile(r"\W{0,4}?(\*\*|__)[^*]{2,100}\1:?")
ADMONITION = re.compile(
    r"(?:!!!|\?\?\?\+?|:::+|///|===) ?(?!no-loc|image)([\w-]*)[ |\[]*\"?([^\"\]\n]*)[\"\]]?(?=\n|$)"
)
MODULE_LINE = re.compile(r"import .{1,300} from ['\"]|import ['\"]|export (?:const|default|function) ")
STRUCTURE = re.compile(r"<(?:h[1-6]|li|tr|pre)[ >]", re.IGNORECASE)
# Links to commits and issues are over half of many changelogs, and the parser's time goes by the character.
TRACKER_TARGET = re.compile(r"\]\(https://[\w./-]{1,150}/(?:commit|issues|pull)/\w++\)")
NAME_LINK = re.compile(r"\[`[^`]++`\]\([^#()][^()]*+\)")
INNER_LINK = re.compile(r"\]\((?!https?:)")


@dataclass(slots=True)
class Block:
    type: Literal["heading", "paragraph", "code", "row", "bullet"]
    text: str
    first: int
    last: int
    level: int = 0
    """Of a heading."""
    bold: bool = False
    linked: bool = False
    """Whether it holds a link."""
    signpost: bool = False
    """Whether it is only a link to another part of the documents, as in a table of contents."""
    children: list["Block"] = field(default_factory=list)
    """What a bullet holds after its first paragraph."""

    def walk(self) -> Iterator["Block"]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_blocks(lines: Iterable[Line], depth: int = 0) -> Iterator[Block]:
    stream, window = iter(lines), list[Line]()
    while True:
        wanted = max(WINDOW_LINES, len(window))
        fresh = list(islice(stream, wanted))
        window += fresh
        tokens = PARSER.parse(TRACKER_TARGET.sub("](https:)", "\n".join(text for _, text in window)) + "\n")
        if len(fresh) < wanted:
            yield from _blocks(iter(tokens), window, depth)
            return
        # The last block may go on in the next window, so it is parsed again with that one.
        starts = (
            (index, token.map[0])
            for index, token in reversed(list(enumerate(tokens)))
            if token.map and token.level == (token.type == "list_item_open")
        )
        cut, line = next(starts, (0, 0))
        yield from _blocks(iter(tokens[:cut]), window, depth)
        window = window[line:]


def _blocks(tokens: Iterator[Token], window: list[Line], depth: int) -> Iterator[Block]:
    """The blocks up to the end of the bullet that `tokens` is in."""
    admonition = False
    for token in tokens:
        if token.type == "list_item_close":
            return
        if not token.map:
            continue
        start, end = token.map[0], min(token.map[1], len(window))
        first, last = window[start][0], window[end - 1][0]
        if token.level >= MAX_NESTING - 2:
            raise DeskError(f"Line {first} is nested more than {MAX_NESTING // 2 - 2} deep. Flatten the list or quote.")
        match token.type:
            case "heading_open":
                markup = next(tokens).content
                if "](#tab/" in markup:  # DocFX writes the tabs within a section as headings.
                    yield Block("paragraph", f"{clean(markup)}:", first, last)
                else:
                    yield Block("heading", clean(markup)[:300].rstrip("¶ "), first, last, level=int(token.tag[1]))
            case "paragraph_open":
                markup = next(tokens).content
                admonition = ADMONITION.match(markup) is not None
                if not MODULE_LINE.match(markup) and (block := _paragraph(markup, first, last)).text:
                    yield block
            case "list_item_open":
                if bullet := _bullet(list(_blocks(tokens, window, depth)), first):
                    yield bullet
            case "tr_open":
                yield _row(tokens, first, last)
            case "code_block" | "html_block" if depth < MAX_UNWRAPPING and (inner := _unwrap(token, admonition)):
                numbered = ((window[min(start + number - 1, end - 1)][0], text) for number, text in inner)
                yield from read_blocks(numbered, depth + 1)
            case "fence" | "code_block" if token.content.strip():
                yield Block("code", token.content.rstrip().lstrip("\n"), first, last)


def _unwrap(token: Token, admonition: bool) -> list[Line]:
    """The Markdown inside HTML, or inside indentation that was not meant as code."""
    text = token.content
    if token.type == "code_block":
        if not admonition and not text.lstrip().startswith(("* ", "- ", "```")):
            return []
    elif STRUCTURE.search(text):
        from ingest.reading.html import html_lines

        return list(html_lines(text))
    elif text.lstrip().lower().startswith(("<script", "<style")):
        return []
    else:
        text = re.sub(r"</?summary>", "**", text)
        for markup in (COMMENT, TAG, re.compile(r"^ *+</?\w[^<>\n]*+>", re.MULTILINE)):
            text = markup.sub(lambda match: "\n" * match[0].count("\n"), text)
    return list(enumerate(textwrap.dedent(text).split("\n"), start=1)) if text.strip() else []


def _paragraph(markup: str, first: int, last: int) -> Block:
    if match := ADMONITION.match(markup):
        label = match[2] or match[1].capitalize()
        markup = (f"{label}:" if label else "") + markup[match.end() :]
    markup = markup.removesuffix("\n:::").removesuffix("\n///")
    linked = "](" in markup or "][" in markup or "://" in markup or ">`_" in markup
    # A link from a name to its own page is a mention of that name.
    signpost = not NAME_LINK.fullmatch(markup) and (
        markup.startswith(("[", "**[")) and bool(INNER_LINK.search(markup)) and not LINK.sub("", markup).strip("*. ")
    )
    return Block("paragraph", clean(markup), first, last, 0, bool(BOLD.fullmatch(markup)), linked, signpost)


def _bullet(inside: list[Block], first: int) -> Block | None:
    if not inside:
        return None
    for block in inside:
        if block.type == "heading":
            block.type, block.level = "paragraph", 0
    if inside[0].type != "paragraph":
        return Block("bullet", "", first, first, children=inside)
    bullet = inside[0]
    bullet.type, bullet.first, bullet.children = "bullet", first, inside[1:]
    return bullet


def _row(tokens: Iterator[Token], first: int, last: int) -> Block:
    cells, header = [], False
    for token in tokens:
        if token.type == "tr_close":
            break
        header |= token.type == "th_open"
        if token.type == "inline":
            cells.append(_paragraph(token.content, first, last))
    text = " | ".join(cell.text for cell in cells if cell.text)
    return Block(
        "row", text, first, last, bold=header, signpost=cells[0].signpost and len(text) < len(cells[0].text) + 30
    )
