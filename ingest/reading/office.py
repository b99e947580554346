"""The text of PDF and DOCX files, with their headings and lists marked as in Markdown."""

import io
import logging
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ingest.errors import DeskError

MAX_PAGES = 5000
MAX_UNPACKED_BYTES = 100_000_000
HEADING_SCALE = 1.12
"""Type this much larger than the body's is a heading: the smallest step in common styles is 1.17."""


def _escape(text: str) -> str:
    """Keeps what Markdown would take for a tag or a heading. People type its other marks and mean them."""
    return re.sub(r"(`[^`]{1,200}+`)|<|^#", lambda match: match[1] or f"\\{match[0]}", text)


@lru_cache(maxsize=1)
def pdf_text(data: bytes) -> str:
    import pypdf

    # It logs every fault that it has recovered from.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        if len(pages) > MAX_PAGES:
            raise DeskError(f"It has more than {MAX_PAGES:,} pages. Split it.")
        lines = [line for page in pages for line in _page_lines(page)]
    except DeskError:
        raise
    except pypdf.errors.FileNotDecryptedError as error:
        raise DeskError("It is a PDF with a password. Save a copy without one.") from error
    except Exception as error:  # A damaged file can raise nearly anything.
        raise DeskError(f"It is not a PDF that can be read ({error}). Export it again.") from error
    if not lines:
        raise DeskError("It is a PDF with no text, as a scan is. Run OCR on it, or ingest the original.")
    return "\n".join(_laid_out(lines)).encode(errors="replace").decode()


def _page_lines(page: Any) -> list[tuple[str, float]]:
    """Each line with the size of its type."""
    lines: list[list[tuple[str, float]]] = [[]]

    def visit(text: str, matrix: list[float], text_matrix: list[float], font: object, size: float) -> None:
        size *= math.hypot(*matrix[2:4]) * math.hypot(*text_matrix[2:4])
        for position, words in enumerate(text.split("\n")):
            lines.extend([[]] if position else [])
            lines[-1].append((words, round(size, 1)))

    page.extract_text(visitor_text=visit)
    joined = (("".join(words for words, _ in line).strip(), line) for line in lines)
    return [(text, max(line, key=lambda run: len(run[0].strip()))[1]) for text, line in joined if text]


def _laid_out(lines: list[tuple[str, float]]) -> Iterator[str]:
    """A PDF has no paragraphs, and often no bullet characters: a line that ends early or on a full stop ends one."""
    sizes = Counter[float]()
    for text, size in lines:
        sizes[size] += len(text)
    body = sizes.most_common(1)[0][0]
    levels = sorted((size for size in sizes if size > body * HEADING_SCALE), reverse=True)[:6]
    width = max(len(text) for text, _ in lines)
    above = ""
    for text, size in lines:
        text = f"{'#' * (levels.index(size) + 1)} {text}" if size in levels else _escape(text)
        if above and not text[0].islower() and (above.endswith(".") or len(above) < width * 0.7):
            yield ""
        yield text
        above = text


@lru_cache(maxsize=1)
def docx_text(data: bytes) -> str:
    import docx

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise DeskError(f"It unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB. Split it.")
        document = docx.Document(io.BytesIO(data))
        styles = {style.style_id: (style.name or "").lower() for style in document.styles}
        blocks = document.element.body.xpath(
            ".//w:p[not(ancestor::w:tbl or ancestor::w:p)] | .//w:tr[not(ancestor::w:tr)]"
        )
        lines = [_paragraph(block, styles) if block.tag.endswith("}p") else _table_row(block) for block in blocks]
    except DeskError:
        raise
    except Exception as error:  # As above.
        raise DeskError(f"It is not a DOCX that can be read ({error}). Save it again, with no password.") from error
    return "\n\n".join(filter(None, lines))


def _runs(element: Any) -> list[Any]:
    """With tracked changes accepted."""
    return [run for run in element.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]") if run.text]


def _paragraph(paragraph: Any, styles: dict[str, str]) -> str:
    runs = _runs(paragraph)
    text = _escape(" ".join("".join(run.text for run in runs).split()))
    style = styles.get(paragraph.style, "")
    if not text or style.startswith("toc "):
        return ""
    heading = re.fullmatch(r"title|heading (\d)", style)
    for mark, name in (("~~", "strike"), ("**", "b"))[: 1 if heading else 2]:
        if all(run.xpath(f"w:rPr/w:{name}[not(@w:val = '0' or @w:val = 'false')]") for run in runs):
            text = f"{mark}{text}{mark}"
    if heading:
        return f"{'#' * min(int(heading[1] or 0) + 1, 6)} {text}"
    if styled := re.fullmatch(r"list (?:bullet|number) ?(\d)?", style):
        return f"{'  ' * (int(styled[1] or 1) - 1)}- {text}"
    if level := paragraph.xpath("w:pPr/w:numPr/w:ilvl/@w:val"):
        return f"{'  ' * min(int(level[0]), 8)}- {text}"
    return re.sub(r"^[•◦▪] ?", "- ", text)


def _table_row(row: Any) -> str:
    cells = (" ".join("".join(run.text for run in _runs(p)) for p in cell.xpath(".//w:p")) for cell in row.tc_lst)
    return _escape(" | ".join(" ".join(cell.split()) for cell in cells if cell.strip()))
