import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desk.web.markup import MAX_MARKDOWN, markdown, with_code

TAGS = re.compile("p|[bh]r|em|strong|s|code|pre|blockquote|[uo]l|li|table|thead|tbody|t[rhd]|a|h[1-6]")
PIECES = [
    *"[]()!<>\"'`*|\\:#x",
    *["```", "&#x6a;", "&lt;", "[1]", "7.", "[a](", "![a]("],
    *["\n", "\n\n", " ", "<script>", "<img src=x onerror=x>", "javascript:x", "https://a.example/", "|a|\n|:-:|\n"],
]


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_only_plain_tags_and_web_links(text):
    for tag, attributes in elements(markdown(text, ["/documents/1"])):
        assert TAGS.fullmatch(tag)
        assert set(attributes) <= {"href", "rel", "class", "start"}
        assert attributes.get("href", "https://").startswith(("https://", "/documents/1"))


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script>",
        "[a](javascript:x) [b](JaVaScRiPt:x) [c](data:image/png;base64,AA) [d](/signout) [e](//a.example)",
        "![chart](https://a.example/pixel.png)",
        "[a]\n\n[a]: javascript:x",
    ],
)
def test_nothing_runs_loads_or_links_into_the_inbox(text):
    assert {tag for tag, _ in elements(markdown(text))} == {"p"}


def test_a_document_chooses_no_class_or_style():
    html = markdown('```x" class="button\ncode\n```\n\n|a|\n|:-:|\n|b|\n\n7. seventh')
    assert [attributes for _, attributes in elements(html) if attributes] == [{"start": "7"}]


def test_marks_become_links_but_code_and_indexes_do_not():
    html = markdown("Renamed [1][2]. See rows[1], `a [1]` and [3].", ["/one?a&b", "/two"])
    assert [attributes["href"] for tag, attributes in elements(html) if tag == "a"] == ["/one?a&b", "/two"]


def test_very_long_text_is_shown_unparsed_and_escaped():
    assert elements(markdown("<b>*" * MAX_MARKDOWN)) == [("div", {"class": "text"})]


def test_the_desks_own_messages_show_code_and_escape_the_rest():
    assert with_code("No <b>. Run `desk ingest <DIR>`.") == "No &lt;b&gt;. Run <code>desk ingest &lt;DIR&gt;</code>."
