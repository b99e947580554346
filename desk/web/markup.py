"""Markdown from documents and models, as HTML that runs nothing and loads nothing."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

# Longer text is shown as it is written: parsing it would hold up the page.
MAX_MARKDOWN = 200_000

LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
CODE = re.compile(r"`([^`]+)`")
CITATION = re.compile(r"(?<![\w)])\[(\d{1,4})\]")


def is_link(address: str | None) -> bool:
    """Whether a page may link to an address that came from a document. Relative ones would point into the inbox."""
    return bool(address and LINKABLE.match(address))


def markdown(text: str, citations: Sequence[str] = ()) -> Markup:
    """Render `text`. `citations` are the pages that the marks [1], [2] and so on open."""
    if len(text) > MAX_MARKDOWN:
        return Markup('<div class="text">{}</div>').format(text)
    return Markup(PARSER.render(text, {"citations": dict(enumerate(citations, 1)), "link": None}))


def with_code(message: str) -> Markup:
    """One of the desk's own messages, whose only markup is `code`."""
    return Markup(CODE.sub(r"<code>\1</code>", str(escape(message))))


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        def cite(mark: re.Match[str]) -> str:
            address = env["citations"].get(int(mark[1]))
            return f'<a class="cite" href="{escape(address)}">{mark[1]}</a>' if address else mark[0]

        text = str(escape(tokens[idx].content))
        return text if env["link"] else CITATION.sub(cite, text)

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = str(tokens[idx].attrs["href"])
        env["link"] = is_link(address)
        return f'<a href="{escape(address)}" rel="noopener noreferrer nofollow">' if env["link"] else ""

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        linked, env["link"] = env["link"], None
        return "</a>" if linked else ""

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(escape(f"[image: {tokens[idx].content}]" if tokens[idx].content else "[image]"))

    @staticmethod
    def renderAttrs(token: Token) -> str:
        # The rest are inline styles, which the content security policy refuses, and class names of the author's choice.
        return f' start="{int(token.attrs["start"])}"' if "start" in token.attrs else ""


# With `html` off the parser escapes every tag, so the only markup is what the renderer writes.
PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer).enable(
    ["table", "strikethrough"]
)
