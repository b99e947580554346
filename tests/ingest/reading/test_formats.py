import io
import textwrap
import zipfile

import docx
import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from ingest.errors import DeskError
from ingest.reading import document_text, office

MARKDOWN = "# Changelog\n\n## 2.0.0\n\n### Removed\n\n- Remove the <pump> tag\n\n## 1.0.1\n\n- Fix the café tap\n"
RECORDS = [("2.0.0", "removed", "Remove the <pump> tag"), ("1.0.1", "fixed", "Fix the café tap")]


def pdf(lines, password=None):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(600, 800)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    content = DecodedStreamObject()
    drawn = (f"BT /F {size} Tf 50 {750 - 30 * row} Td ({text}) Tj ET\n" for row, (size, text) in enumerate(lines))
    content.set_data("".join(drawn).encode("cp1252"))
    page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def word_file():
    document = docx.Document()
    for text, style in [
        ("Changelog", "Title"),
        ("2.0.0", "Heading 1"),
        ("Removed", "Heading 2"),
        ("Remove the <pump> tag", "List Bullet"),
        ("1.0.1", "Heading 1"),
        ("Fix the café tap", "List Bullet"),
    ]:
        document.add_paragraph(text, style)
    document.save(saved := io.BytesIO())
    return saved.getvalue()


FILES = {
    "CHANGELOG.md": MARKDOWN.encode(),
    "CHANGES.rst": "=========\nChangelog\n=========\n\n2.0.0\n=====\n\nRemoved\n~~~~~~~\n\n- Remove the <pump> tag\n\n"
    "1.0.1\n=====\n\n- Fix the café tap\n".encode(),
    "NEWS": (
        "Version 2.0.0 (2024-03-01)\n\nRemoved:\n\t* Remove the <pump>\n\t  tag\n\n1.0.1\n     o Fix the café tap\n"
    ).encode(),
    "changes.html": "<nav><h2>9.9.9</h2></nav><script>let a</script>\n<h2>2.0.0<a class='headerlink'>¶</a></h2>\n"
    "<h3>Removed</h3><ul>\n<li><p>Remove the <a href='https://example.com'>&lt;pump&gt;</a>\ntag</ul>\n"
    "<h2>1.0.1</h2>\n<ul><li>Fix the <b>café</b> <!-- old --> tap</ul>".encode(),
    "changes.pdf": pdf(
        [(18, "2.0.0"), (14, "Removed"), (10, "• Remove the <pump> tag"), (18, "1.0.1"), (10, "• Fix the café tap")]
    ),
    "changes.docx": word_file(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_records_at_lines_that_hold_them(read, records, name):
    assert records(FILES[name], f"acme/{name}") == RECORDS
    lines = document_text(name, FILES[name]).split("\n")
    for part in read(FILES[name], f"acme/{name}").passages:
        first, *_, last = part.text.split()
        assert first in lines[part.lines[0] - 1]
        assert last in lines[part.lines[1] - 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["CHANGELOG.md", "CHANGES.rst", "NEWS", "changes.html"])
def test_a_file_saved_on_windows_reads_the_same(read, name, encoding):
    saved = FILES[name].decode().replace("\n", "\r\n").encode(encoding)
    windows, plain = read(saved, f"acme/{name.upper()}"), read(FILES[name], f"acme/{name}")
    assert [(part.text, part.lines) for part in windows.passages] == [
        (part.text, part.lines) for part in plain.passages
    ]


def test_sphinx_markup_becomes_its_words(read):
    text = """
        1.0.0
        +++++

        .. a comment
           that goes on

        -   :meth:`~acme.Pump.drain` takes ``litres``, says `the guide <https://example.com>`_. :pr:`12`

            .. warning::

                Mind the hose::

                    # 2.0.0
                    pump.drain(_left_)

        ======  ======
        Old     New
        ======  ======
        prime   fill
        ======  ======
    """
    first, *table = read(text, "acme/CHANGES.rst").passages
    assert first.text == (
        "`acme.Pump.drain` takes `litres`, says the guide. #12\nWarning:\nMind the hose:\n"
        "```\n# 2.0.0\npump.drain(_left_)\n```"
    )
    assert first.lines == (7, 14)
    assert "prime | fill" in table[-1].text


def test_entries_written_as_sphinx_directives_are_read(records):
    entry = "    .. change::\n        :tags: bug\n\n        Fixed the {}\n        again.\n\n"
    text = ".. changelog::\n    :version: 1.0.1\n\n" + entry.format("pump") + entry.format("tap")
    assert records(text, "acme/changelog.rst") == [
        ("1.0.1", "fixed", f"Fixed the {it} again.") for it in ("pump", "tap")
    ]


def test_html_keeps_nested_lists_tables_and_code(records):
    text = """
        <h1>Acme 2.0 release notes</h1>
        <ul><li>remove:<ul><li><code>prime()</code></li></ul></li></ul>
        <h2>Renamed options</h2>
        <table><tr><th>Old<th>New<tr><td><p>a_b</p><td>*c*</table>
        <pre>x &lt; 1
          # y</pre>
    """
    assert [text for _, _, text in records(text, "acme/notes.html")] == [
        "remove: `prime()`",
        "Renamed options\nOld | New\na_b | *c*\n```\nx < 1\n  # y\n```",
    ]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("logo.png", b"\x89PNG", r"\.png is not a format"),
        ("Makefile", b"all:", "no extension"),
        ("notes.md", b"\x7fELF\0\0", "binary"),
        ("notes.md", "café".encode("cp1252"), "save it as UTF-8"),
        ("notes.pdf", b"%PDF-1.7 cut short", "not a PDF"),
        ("notes.pdf", pdf([]), "no text"),
        ("notes.pdf", pdf([(10, "Secret")], password="x"), "password"),
        ("notes.docx", b"PK cut short", "not a DOCX"),
        ("notes.html", b"<div id='app'></div><script src='app.js'></script>", "scripts"),
        ("notes.html", b"<div>" * 5000 + b"deep", "cannot be read past line 1"),
        ("notes.md", "".join(f"{'  ' * depth}- a\n" for depth in range(40)).encode(), "nested more than"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_file_that_cannot_be_read_is_refused_with_the_reason(read, name, data, reason):
    with pytest.raises(DeskError, match=reason):
        read(data, name)


def test_a_docx_that_unpacks_too_large_is_refused(read, monkeypatch):
    monkeypatch.setattr(office, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2000)
    with pytest.raises(DeskError, match="unpacks"):
        read(saved.getvalue(), "notes.docx")


MARKUP = textwrap.dedent("""\
    #¦## ¦1.0.0¦v2¦\n¦\n\n¦- ¦  ¦    ¦```¦`¦===¦---¦::¦.. note::¦.. change::¦:version: 1¦\
<li>¦<h2>¦<tr>¦<td>¦<pre>¦</¦<!--¦>
    ¦[¦](#a)¦|¦**¦~~¦Removed¦Old behavior¦pump¦:¦\\¦&#0;¦&#1;¦\x01¦!!! ¦Upgrading from ¦ to ¦(¦@""").split("¦")


@settings(max_examples=300)
@given(st.lists(st.sampled_from(MARKUP), max_size=40), st.sampled_from(["md", "rst", "txt", "html"]))
def test_any_markup_gives_sound_passages(read, pieces, suffix):
    text = "".join(pieces)
    for part in read(text.encode(), f"acme/CHANGELOG.{suffix}").passages:
        assert part.body.strip()
        assert part.gist
        assert not {"\0", "\x01"} & set(part.text)
        assert 1 <= part.lines[0] <= part.lines[1] <= text.count("\n") + 1
