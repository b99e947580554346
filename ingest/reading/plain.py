"""reStructuredText and plain text, rewritten line for line as Markdown.

The two share underlined headings and bullets. Docutils is not used: it refuses the Sphinx roles and directives that
changelogs are full of, and does not keep the line on which each element ends.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from ingest.reading.formats import Line
from ingest.reading.kinds import heading_kind
from ingest.reading.releases import is_release_line

RULE = re.compile(r"([=\-~^\"'`#*+_.:])\1{2,}")
BULLET = re.compile(r"( *)(?:[-*+•◦▪●‣·–\uf0b7]|o(?= [A-Z])|#\.|\*\))( +)(?=\S)")
DIRECTIVE = re.compile(r" *\.\. +([\w:-]+?):: *(.*)")
OPTION = re.compile(r" *:[\w-]+:(?: |$)")
TABLE_RULE = re.compile(r" *(?:\+[-=+]{3,}|=+(?: +=+)+)")
CODE_DIRECTIVES = {"code", "code-block", "sourcecode", "doctest", "ipython", "parsed-literal", "console", "testcode"}
SILENT_DIRECTIVES = {"toctree", "contents", "image", "include", "raw", "meta", "index", "currentmodule", "module"}
FENCE = "`" * 3
# Marks the fences made here, which could otherwise be taken for the underline of a heading.
MADE = "\x01"


def plain_lines(lines: Iterable[Line], *, rst: bool) -> Iterator[Line]:
    tidy = ((number, text.expandtabs().rstrip()) for number, text in lines)
    return _headings(_directives(tidy) if rst else tidy, rst)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _directives(lines: Iterable[Line]) -> Iterator[Line]:
    """Literal blocks become fences, admonitions become paragraphs, and comments go."""
    inside, depth, margin, previous = "", 0, None, 0
    for number, text in lines:
        if inside and text and _indent(text) <= depth:
            if inside == "code" and margin is not None:
                yield previous, " " * depth + FENCE + MADE
            inside = ""
        if inside and not (inside == "prose" and (DIRECTIVE.match(text) or text.endswith("::"))):
            if inside == "silent" or (margin is None and (not text or OPTION.match(text))):
                continue
            if margin is None:
                margin = _indent(text)
                yield number, " " * depth + FENCE + MADE if inside == "code" else ""
            previous = number if text else previous
            yield number, " " * depth + text[min(margin, _indent(text)) :]
        elif directive := DIRECTIVE.match(text):
            name, depth, margin = directive[1].lower(), _indent(text), None
            inside = "code" if name in CODE_DIRECTIVES else "silent" if name in SILENT_DIRECTIVES else "prose"
            if inside == "prose":
                label = name.replace("version", "version ").capitalize()
                yield number, f"{' ' * depth}{label}: {directive[2]}"
        elif text.lstrip().startswith(".. ") or text.strip() == "..":
            inside, depth = "silent", _indent(text)
        elif text.endswith("::") and not RULE.fullmatch(text):
            bullet = BULLET.match(text)
            inside, depth, margin = "code", bullet.end() if bullet else _indent(text), None
            yield number, text[:-1] if text[-3:-2].strip() else text[:-2]
        else:
            yield number, text


def _headings(lines: Iterable[Line], rst: bool) -> Iterator[Line]:
    styles: list[tuple[str, bool]] = []
    above, fenced, underlined, margin = "", False, False, None
    for (number, text), (_, below) in pairwise(chain(lines, [(0, "")])):
        words = text.strip()
        is_fence = words.endswith(MADE) if rst else not underlined and words.startswith(FENCE) and words.count("`") == 3
        if fenced or is_fence:
            fenced ^= is_fence
            yield number, text[min(margin or 0, _indent(text)) :].removesuffix(MADE)
        elif not words or RULE.fullmatch(words) or TABLE_RULE.fullmatch(text):
            yield number, ""
            above, underlined = "" if underlined else words, False
            continue
        elif RULE.fullmatch(below) and not BULLET.match(text) and (len(below) > 3 or len(words) < 9 or not above):
            style = (below[0], above == below)
            styles += [style] if style not in styles else []
            underlined, margin = True, None
            yield number, f"{'#' * min(styles.index(style) + 1, 6)} {words}"
        elif not rst and not _indent(text) and (level := _bare_heading(words, above)):
            margin = None
            yield number, f"{'#' * min(len(styles) + level, 6)} {words}"
        else:
            # Text that is indented as a whole under its heading is not code.
            margin = _indent(text) if margin is None else min(margin, _indent(text))
            text = text[margin:]
            if bullet := BULLET.match(text):
                text = f"{bullet[1]}-{bullet[2][:4]}{text[bullet.end() :]}"
            yield number, f"\\{text}" if rst and text.startswith(("#", ">", "<")) else text
        above = words


def _bare_heading(words: str, above: str) -> int:
    """The level of a heading that plain text marks only by giving it a line of its own, or 0."""
    if len(words) > 100 or BULLET.match(words) or words.startswith("#"):
        return 0
    if is_release_line(words, after_gap=not above):
        return 1
    return 2 if words[0].isupper() and len(words.split()) <= 3 and words[-1] != "." and heading_kind(words) else 0
