"""Which files can be read. Every format is turned into Markdown, so that one reader knows the layouts."""

import codecs
import re
from collections.abc import Iterable, Iterator
from html import unescape
from pathlib import PurePosixPath
from typing import Literal

from ingest.errors import DeskError

Format = Literal["markdown", "rst", "text", "html", "pdf", "docx"]
Line = tuple[int, str]
"""A line of Markdown, after the number of the line that it came from."""

SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".md", ".mdx", ".markdown", ".mdown", ".mkd"), "markdown"),
    **dict.fromkeys((".rst", ".rest"), "rst"),
    **dict.fromkeys((".txt", ".text"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
    ".docx": "docx",
}
BARE_NAME = re.compile(
    r"(?:change[-_ ]?log|changes|news|history|release[-_ ]?notes|relnotes|releases?|upgrad(?:e|ing)|migrat(?:ion|ing)"
    r"|readme|faq|version(?=[-_. ]))?[-_. ]?(?:v?\d[\d.x]*)?",
    re.IGNORECASE,
)
FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n((?:#.*\n|\n){0,9}[\w.\"-]+ ?[:=].*\n(?:.*\n){0,200}?)\1[ \t]*(?:\n|$)")
CONTROLS = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff]")


def format_of(source: str) -> Format:
    path = PurePosixPath(source)
    if found := SUFFIXES.get(path.suffix.lower()):
        return found
    if BARE_NAME.fullmatch(path.name):
        return "text"
    raise DeskError(
        f"{path.suffix or 'A file with no extension'} is not a format that can be read. "
        "Save it as Markdown, MDX, reStructuredText, .txt, HTML, PDF or DOCX."
    )


def decode(data: bytes) -> str:
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise DeskError(
            "It is binary, or text in an encoding other than UTF-8 or UTF-16. If it is text, save it as UTF-8."
        )
    return text


def text_of(source: str, data: bytes) -> str:
    match format_of(source):
        case "pdf":
            from ingest.reading.office import pdf_text

            text = pdf_text(data).replace("\0", "")
        case "docx":
            from ingest.reading.office import docx_text

            text = docx_text(data)
        case _:
            text = decode(data)
    return CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def front_matter(source: str, text: str) -> tuple[dict[str, str], str]:
    """The one-line values of YAML or TOML front matter, as written (1.10 is no float), and the text without it."""
    if format_of(source) == "html":
        title = re.search(r"<title>([^<]{1,300})<", text, re.IGNORECASE)
        return {"title": " ".join(unescape(title[1]).split())} if title else {}, text
    if not (match := FRONT_MATTER.match(text)):
        return {}, text
    pairs = re.findall(r"^(\w+) ?[:=](.*)", match[2], re.MULTILINE)
    values = {key.lower(): value.strip(" \t\"'")[:300] for key, value in pairs}
    return values, "\n" * match[0].count("\n") + text[match.end() :]


def markdown_lines(source: str, text: str) -> Iterable[Line]:
    form = format_of(source)
    if form == "html":
        from ingest.reading.html import html_lines

        return html_lines(text)
    lines = enumerate(_split(text), start=1)
    if form in ("rst", "text", "pdf"):
        from ingest.reading.plain import plain_lines

        # Sphinx projects often keep reStructuredText in .txt files.
        marked_up = form == "rst" or re.search(r"^\.\. [\w-]+:|:\w+:`", text, re.MULTILINE) is not None
        return plain_lines(lines, rst=marked_up)
    return lines


def _split(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"^.*", text, re.MULTILINE))
