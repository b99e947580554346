"""reStructuredText and plain text, rewritten line for line as Markdown.

The two share underlined headings and bullets. Docutils is not used: it refuses the Sphinx roles and directives that
changelogs are full of, and does not keep the line on which each element ends.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Literal

from ingest.reading.formats import Line
from ingest.reading.kinds import heading_kind, is_group
from ingest.reading.releases import is_release_line

RULE = re.compile(r"([=\-~^\"'`#*+_.:])\1{2,}")
BULLET = re.compile(r"( *)(?:[-*+•◦▪●‣·–\uf0b7]|o(?= [A-Z])|#\.|\*\))( +)(?=\S)")
TRACKED = re.compile(r"(?:#|[A-Z]{2,10}-)\d{1,7}: ")
"""An entry that opens with its tracker number in place of a bullet."""
DIRECTIVE = re.compile(r" *\.\. +([\w:-]+?):: *(.*)")
OPTION = re.compile(r" *:([\w-]+):(?: +(.*)|$)")
TABLE_RULE = re.compile(r" *+(?:\+[-=][-=+]{2,}|=++(?: ++=++)++)")
REFERENCE = re.compile(r"(?<=[^\W_])_(?=[\s.,:;)]|$)(?=[^`]{0,200}+$)|(?<=[`*])\\ ?(?=\w)")
CODE_DIRECTIVES = {"code", "code-block", "sourcecode", "doctest", "ipython", "parsed-literal", "console", "testcode"}
SILENT_DIRECTIVES = {"toctree", "contents", "image", "include", "raw", "meta", "index", "currentmodule", "module"}
SILENT_DIRECTIVES |= {"highlight", "literalinclude", "testsetup", "towncrier-draft-entries", "contributors"}
WRAPPERS = {"changelog", "only", "container", "rst-class", "tabs", "tab-set", "list-table", "table"}
FENCE = "```"
# Marks the fences and headings made here, which the same characters in the file would not be.
MADE = "\x01"


@dataclass(slots=True)
class Body:
    """What is indented under a directive or after "::"."""

    content: Literal["code", "prose", "silent"]
    depth: int
    """The indentation of the line that opened it."""
    shown: int
    """The indentation that it has as Markdown."""
    margin: int | None = None
    bullet: bool = False


def plain_lines(lines: Iterable[Line], *, rst: bool) -> Iterator[Line]:
    tidy = ((number, text.expandtabs().rstrip()) for number, text in lines)
    return _headings(_directives(tidy) if rst else tidy, rst)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _directives(lines: Iterable[Line]) -> Iterator[Line]:
    """Literal blocks become fences, admonitions become paragraphs, and comments go."""
    stack = [Body("prose", -1, 0, 0)]
    previous, in_table = 0, False
    for number, text in lines:
        indent = _indent(text)
        while text and indent <= stack[-1].depth:
            if (ended := stack.pop()).content == "code" and ended.margin is not None:
                yield previous, " " * ended.shown + FENCE + MADE
        body = stack[-1]
        if body.content == "silent":
            continue
        if body.margin is None:
            if (option := OPTION.match(text)) and option[1] == "version":
                yield number, f"{MADE}{option[2]}"
            if not text or option:
                continue
            body.margin = indent
            yield number, " " * body.shown + FENCE + MADE if body.content == "code" else ""
        previous = number if text else previous
        words = text[min(body.margin, indent) :]
        text = (" " * (body.shown - 2) + "- " if body.bullet else " " * body.shown) + words if words else ""
        body.bullet = False
        if stack[1:] and body.content == "prose" and RULE.fullmatch(words):
            continue  # a title within a directive is not one of the file's, and must not set their ranks
        if body.content == "code":
            yield number, text
            continue
        in_table = bool(text) and (in_table or TABLE_RULE.fullmatch(text) is not None)
        if not in_table:
            text, opened = _markup(text, indent)
            stack += [opened] if opened else []
            yield number, text
        elif not TABLE_RULE.fullmatch(text):
            yield number, ""
            yield number, " " * body.shown + " | ".join(re.split(r"[ |]{2,}", text.strip(" |")))


def _markup(text: str, indent: int) -> tuple[str, Body | None]:
    """A line of prose as Markdown, and the body that it opens."""
    shown = _indent(text)
    if directive := DIRECTIVE.match(text):
        name = directive[1].lower()
        if name in CODE_DIRECTIVES or name in SILENT_DIRECTIVES:
            return "", Body("code" if name in CODE_DIRECTIVES else "silent", indent, shown)
        if name == "change":  # Sphinx's changelog extension has a directive for each entry.
            return "", Body("prose", indent, shown + 2, bullet=True)
        label = f"{' ' * shown}{name.replace('version', 'version ').capitalize()}: {directive[2]}"
        return "" if name in WRAPPERS else label, Body("prose", indent, shown)
    if text[shown:].startswith(".. ") or text[shown:] == "..":
        return "", Body("silent", indent, shown)
    if text.endswith("::") and not RULE.fullmatch(text):
        hang = bullet.end() - shown if (bullet := BULLET.match(text)) else 0
        return text[:-1] if text[-3:-2].strip() else text[:-2], Body("code", indent + hang, shown + hang)
    return REFERENCE.sub("", text) if "_" in text or "\\" in text else text, None


def _headings(lines: Iterable[Line], rst: bool) -> Iterator[Line]:
    styles: list[tuple[str, bool]] = []
    above, fenced, underlined, level = "", False, False, 0
    margin: int | None = None
    for (number, text), (_, below) in pairwise(chain(lines, [(0, "")])):
        words = text.strip()
        is_fence = words.endswith(MADE) if rst else not underlined and words.startswith(FENCE) and words.count("`") == 3
        heading = 0
        if fenced or is_fence:
            fenced ^= is_fence
            yield number, text[min(margin or 0, _indent(text)) :].removesuffix(MADE)
        elif not words or RULE.fullmatch(words):
            yield number, ""
            words = "" if underlined else words
        elif words.startswith(MADE):
            heading, words = level + 1, words[1:]
        elif RULE.fullmatch(below) and not BULLET.match(text) and (len(below) > 3 or len(words) < 9 or not above):
            style = (below[0], above == below)
            styles += [style] if style not in styles else []
            heading = level = styles.index(style) + 1
        elif not rst and not _indent(text) and (rank := _bare_heading(words, above)):
            heading = level + rank
        else:
            # Text that is indented as a whole under its heading is not code.
            margin = _indent(text) if margin is None else min(margin, _indent(text))
            text = text[margin:]
            if bullet := BULLET.match(text):
                text = f"{bullet[1]}-{bullet[2][:4]}{text[bullet.end() :]}"
            elif not rst and TRACKED.match(text):
                text = f"- {text}"
            yield number, f"\\{text}" if rst and text.startswith(("#", ">", "<")) else text
        if heading:
            margin = None
            yield number, f"{'#' * min(heading, 6)} {words}"
        above, underlined = words, bool(heading)


def _bare_heading(words: str, above: str) -> int:
    """The level of a heading that plain text marks only by giving it a line of its own, or 0."""
    if len(words) > 100 or BULLET.match(words) or words.startswith("#"):
        return 0
    if is_release_line(words, after_gap=not above):
        return 1
    return 2 if words[0].isupper() and words[-1] != "." and is_group(words) and heading_kind(words) else 0
