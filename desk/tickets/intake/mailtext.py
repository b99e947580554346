"""The text that a mail's writer meant to be read."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress
from email import policy
from email.message import Message

from ingest.errors import DeskError

BLOCKS = {"p", "div", "tr", "li", "pre", "blockquote", "table", "ul", "ol", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
UNSEEN = {"head", "script", "style", "template"}
MAX_QUOTE_DEPTH = 5
# The parser searches every open tag for each closing one.
MAX_HTML_DEPTH = 1000
HTML_CHUNK = 2**14
# Python would accept these as charsets, and take quadratic time over them.
NOT_CHARSETS = ("punycode", "idna")
ATTRIBUTION = re.compile(r"@|\b(wrote|writes|schrieb|a écrit|escribió|ha scritto|schreef|escreveu)\b")


def decode(data: bytes, declared: str | None = None) -> str:
    """Mail often declares the wrong charset. Bytes above 127 that are valid UTF-8 are hardly ever anything else."""
    for charset in (None if data.isascii() else "utf-8", declared):
        with suppress(LookupError, ValueError):
            if charset and codecs.lookup(charset).name not in NOT_CHARSETS:
                return data.decode(charset)
    return data.decode("cp1252", "replace")


def text_of(part: Message) -> str:
    """The plain text, or failing that the HTML as text, and a line for each attachment."""
    kind = part.get_content_type()
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        if kind == "multipart/alternative":
            children.sort(key=lambda child: child.get_content_type() != "text/plain")
            return next(filter(None, map(text_of, children)), "")
        return "\n\n".join(filter(None, map(text_of, children)))
    if part.get_content_disposition() == "attachment":
        name = policy.default.header_factory("subject", (part.get_filename() or kind)[:200])
        return f"[Attached: {name}]"
    payload = part.get_payload(decode=True)
    # A multipart whose boundary is missing arrives here whole, and is better shown than lost.
    if not (kind.startswith(("text/plain", "text/html", "multipart/")) and isinstance(payload, bytes)):
        return ""
    text = decode(payload, part.get_content_charset()).replace("\r\n", "\n")
    if kind == "text/html":
        return _html_text(text)
    if str(part.get_param("format", "")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp", "")).lower() == "yes" else " "
        text = re.sub(r"(?<!^--) \n(?=[^>\n])", joint, text, flags=re.MULTILINE)
    return text.strip()


def without_quoted_ending(text: str) -> str:
    """A reply less the earlier mail that it ends by quoting. Quotes with an answer under them stay."""
    lines = text.split("\n")
    end = len(lines)
    while end and (lines[end - 1].startswith(">") or not lines[end - 1].strip()):
        end -= 1
    if not (0 < end < len(lines) and lines[end - 1].rstrip().endswith(":")):
        return text
    # A long "On ..., Ana wrote:" is wrapped over two lines.
    start = (
        end - 2 if end > 1 and lines[end - 2].startswith("On ") and not lines[end - 1].startswith("On ") else end - 1
    )
    if not ATTRIBUTION.search(" ".join(lines[start:end])):
        return text
    return "\n".join(lines[:start]).strip() or text


def _html_text(html: str) -> str:
    from lxml import etree

    reader = _HtmlReader()
    parser = etree.HTMLParser(target=reader, huge_tree=True)
    for start in range(0, len(html) + 1, HTML_CHUNK):
        parser.feed(html[start : start + HTML_CHUNK].replace("\0", ""))
    parser.close()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(reader.lines)).strip()


class _HtmlReader:
    """Collects lines from lxml's events, with `>` before those of a quotation, as in plain mail."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._line: list[str] = []
        self._open = dict.fromkeys((*UNSEEN, "pre", "blockquote"), 0)
        self._link = ""
        self._depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "a":
            self._link = attributes.get("href", "")
        self._edge(tag, 1)

    def end(self, tag: str) -> None:
        if tag == "a" and self._link.startswith("http") and self._link not in "".join(self._line[-3:]):
            self.data(f" <{self._link}>")
        if tag in ("br", "p"):
            self._flush(even_empty=tag == "br")
            self.lines += [""] * (tag == "p")
        self._edge(tag, -1)

    def data(self, text: str) -> None:
        if not any(self._open[tag] for tag in UNSEEN):
            self._line.append(text)

    def close(self) -> None:
        self._flush()

    def _edge(self, tag: str, step: int) -> None:
        self._depth += step
        if self._depth > MAX_HTML_DEPTH and step > 0:
            raise DeskError(f"its HTML is nested over {MAX_HTML_DEPTH} deep")
        if tag in BLOCKS:
            self._flush()
        elif tag in ("td", "th"):
            self._line.append(" ")
        if tag in self._open:
            self._open[tag] += step

    def _flush(self, even_empty: bool = False) -> None:
        text = "".join(self._line)
        self._line.clear()
        if text.strip() or even_empty:
            quote = "> " * min(self._open["blockquote"], MAX_QUOTE_DEPTH)
            lines = text.split("\n") if self._open["pre"] else [" ".join(text.split())]
            self.lines += [(quote + line).rstrip() for line in lines]
