"""HTML as Markdown, each line keeping the number of the line that it came from."""

import re
from typing import Any

from lxml import etree

from ingest.errors import DeskError
from ingest.reading.formats import CONTROLS, Line

HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
BLOCKS = {*HEADINGS, "p", "div", "li", "ul", "ol", "dl", "dt", "dd", "table", "tr", "blockquote", "section", "article"}
BLOCKS |= {"details", "summary", "header", "aside", "figure", "hr"}
MARKS = {"strong": "**", "b": "**", "dt": "**", "summary": "**", "del": "~~", "s": "~~", "strike": "~~"}
CODE = {"code", "tt", "kbd", "samp"}
FURNITURE = {"head", "script", "style", "template", "noscript", "svg", "nav", "footer", "button", "select"}
FURNITURE_NAMES = {"navigation", "banner", "contentinfo", "search", "headerlink", "hash-link", "sidebar", "linenos"}


def html_lines(text: str) -> list[Line]:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(text.encode(), parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise DeskError(f"Its HTML cannot be read past line {fatal[0].line}: {fatal[0].message.strip()}.")
    if root is None:
        return []
    content = root.xpath("//main | //*[@role='main']")
    writer = _Writer()
    walk = etree.iterwalk(content[0] if content else root, events=("start", "end", "comment"))
    skipped = None
    for event, element in walk:
        if event == "start":
            writer.line = max(writer.line, element.sourceline or 0)
            if writer.takes_whole(element):
                walk.skip_subtree()
                skipped = element
            else:
                writer.open(element)
            continue
        if event == "end" and element is not skipped:
            writer.close(element)
        writer.write(_escape(element.tail or ""))
    writer.flush()
    return writer.lines


def _escape(text: str) -> str:
    return re.sub(r"[\\<*\[\]]|&(?=#?\w{2,8};)|(?<!\w)_|^#", r"\\\g<0>", text)


class _Writer:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.line = 1
        self.words: list[Line] = []
        self.depth = 0
        self.bullet = False
        self.in_row = False
        self.rows = 0

    def takes_whole(self, element: Any) -> bool:
        """Writes code, and passes over what is not content."""
        names = f"{element.get('role', '')} {element.get('class', '')}".split()
        if element.tag in FURNITURE or FURNITURE_NAMES.intersection(names):
            return True
        if element.tag != "pre" and element.tag not in CODE:
            return False
        for gap in element.iter("br"):
            gap.tail = "\n" + (gap.tail or "")
        code = "".join(element.itertext())
        if element.tag == "pre" and not self.in_row:
            self.flush()
            last = self.line + code.count("\n")
            for offset, text in enumerate(["````", *code.split("\n"), "````"], start=-1):
                self._emit(min(max(self.line + offset, self.line), last), text)
        elif code.strip():
            self.write(f"`{code.strip()}`")
        return True

    def open(self, element: Any) -> None:
        tag = element.tag
        if tag in BLOCKS and not self.in_row:
            self.flush()
            self.depth += tag == "li"
            self.bullet |= tag == "li"
            self.rows = 0 if tag == "table" else self.rows
            # A table that lays out the page holds headings and lists, which a row cannot.
            self.in_row = tag == "tr" and not element.xpath(".//*[self::h1 or self::h2 or self::h3 or self::ul]")
        elif tag == "br" and not self.in_row and not self.depth and self.words and self.words[0][1][:1] != "#":
            self.flush()
        elif tag in BLOCKS or tag == "br":
            self.write(" ")
        mark = (
            "| "
            if tag in ("td", "th") and self.in_row
            else "["
            if tag == "a"
            else HEADINGS.get(tag) or MARKS.get(tag, "")
        )
        self.write(mark + _escape(element.text or ""))

    def close(self, element: Any) -> None:
        tag = element.tag
        if tag == "a":
            # All that matters of a link is whether it leads out of these documents.
            self.write("](https:)" if "://" in element.get("href", "") else "](#)")
        self.write(MARKS.get(tag, ""))
        if tag == "tr" and self.in_row:
            self._row(len(element.xpath("td | th")), titled=element.find("th") is not None)
        elif tag in BLOCKS and not self.in_row:
            self.flush()
            self.depth -= tag == "li"

    def write(self, text: str) -> None:
        for offset, words in enumerate(text.split("\n")):
            if words.strip() or (self.words and (words or offset)):
                self.words.append((self.line + offset, " " * bool(offset) + words))
        self.line += text.count("\n")

    def flush(self) -> None:
        text = "".join(words for _, words in self.words).strip()
        if re.search(r"\w", text.replace("](https:)", "")):
            first = self.words[0][0]
            self._emit(first, "")
            self._emit(first, re.sub(r"^(?:[•◦▪] ?)", "- ", text))
            last = max(number for number, words in self.words if words.strip())
            if last > first and not text.startswith("#"):
                self._emit(last, "&#32;")  # Makes the paragraph end on its real last line.
        self.words = []

    def _row(self, cells: int, *, titled: bool) -> None:
        text = "".join(words for _, words in self.words)
        first = self.words[0][0] if self.words else self.line
        if not self.rows:
            for markup in ("", text if titled else "| " * cells + "|", "|-" * cells + "|"):
                self._emit(first, markup)
        if self.rows or not titled:
            self._emit(first, text)
        self.words, self.in_row, self.rows = [], False, self.rows + 1

    def _emit(self, number: int, text: str) -> None:
        indent = "  " * self.depth
        if self.bullet and text:
            indent, self.bullet = indent[2:] + "- ", False
        self.lines.append((number, indent + CONTROLS.sub("", text)))
