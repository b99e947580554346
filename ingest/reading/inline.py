"""Inline markup, reduced to the words that a reader sees.

Patterns do this in a tenth of the time of an inline parser, and also know Sphinx and MyST roles and DocFX references.
Every repetition is bounded or possessive, so that time stays linear.
"""

import html
import re

CODE = re.compile(
    r"(?:[:{](?:\w{1,12}:)?([\w-]{1,20})[:}])?(?<![`\\])(`{1,3}+)([^`].{0,600}?)(?<!`)\2(?!`)(__?(?!\w))?", re.DOTALL
)
HELD = re.compile(r"\x01(\d+)\x02")
LABEL = r"\[((?:[^\[\]]|\[[^\[\]]{0,200}+\]){0,600}+)\]"
TARGET = r"\((?:[^()\n]|\([^()\n]{0,300}+\)){0,1000}+\)"
IMAGE = re.compile(rf"!{LABEL}(?:{TARGET}|\[[^\[\]]{{0,100}}+\])")
LINK = re.compile(rf"{LABEL}{TARGET}|(?<![\w\]]){LABEL}\[[^\[\]]{{0,200}}+\]")
XREF = re.compile(r"<xref:([^<>?*(%`]{1,300}+)[^<>]{0,600}+>")
AUTOLINK = re.compile(r"<(https?://[^<>\s]{1,1000}+)>")
TRACKER = re.compile(r"https?://[\w./-]{1,200}/(?:pull|issues|merge_requests)/(\d{1,7})\b(?:#[\w-]{1,40})?")
ELEMENTS = (
    "a|abbr|b|blockquote|br|center|code|dd|del|details|div|dl|dt|em|h[1-6]|hr|i|img|ins|kbd|li|ol|p|picture|s|samp"
    "|section|small|source|span|strike|strong|sub|summary|sup|table|tbody|td|th|thead|tr|tt|u|ul|var|video"
)
# A capitalised tag is a component only when it has attributes, closes or comes first: List<String> is not one.
TAG = re.compile(
    rf"</?(?:{ELEMENTS})(?:\s[^<>]{{0,1000}}+)?/?>|<[A-Z][\w.]{{0,40}}+(?:\s++[\w-]{{1,40}}+=[^<>]{{0,1000}}+|\s?/)>"
    r"|</[A-Z][\w.]{0,40}+>|^<[A-Z][\w.]{0,40}+>"
)
COMMENT = re.compile(
    r"<!--(?:[^<-]|<(?!!--)|-(?!->))*+-->|\{/\*[^*]{0,1000}+\*/\}|\{ ?[#:][\w .#-]{1,100}+\}|\{[%][^%]{0,200}+%\}"
)
DOCFX = re.compile(
    r":::no-loc text=\"(.{0,1000}?)\":::|:::image [^\n]{0,1000}+|\[!(?:code|INCLUDE)[\w-]{0,20} ?"
    + LABEL
    + TARGET
    + r"\]"
)
ALERT = re.compile(r"\[!([A-Za-z]{3,12})\]")
EMPHASIS = re.compile(
    r"(?<![\w*\\])(\*{1,3}|_)(?![\s*_])(.{1,500}?)(?<![\s*\\])\1(?![\w*])|(?<!\w)__(\w+ [^_]{1,200}+|[A-Z][a-zA-Z:]+)__"
)
HASH = r"(?=[a-f]{0,39}\d)[0-9a-f]{7,40}"
HASHES = re.compile(rf" ?[(\[]{HASH}(?:, ?{HASH}){{0,20}}[)\]]|^(?=\d{{0,39}}[a-f]){HASH}:? ")
IS_HASH = re.compile(rf"`?{HASH}`?")
ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
SHORTCODE = re.compile(r"^(?::[a-z_+]{2,30}: ?){1,3}")
NUMBERED = {
    "pr": "#",
    "issue": "#",
    "pull": "#",
    "gh": "#",
    "ghissue": "#",
    "ticket": "#",
    "bug": "#",
    "user": "@",
    "ghuser": "@",
}
NAMED = {"cve": "CVE-", "ghsa": "GHSA-", "pep": "PEP ", "rfc": "RFC "}

URL = re.compile(r"\(?https?://\S++")
CREDIT = re.compile(
    r"(?:\b(?:by|thanks(?: to)?|from|via) )?(?<![\w`/])\[?@[\w-]{1,40}+(?:\[bot\])?(?![/.(]\w)\]?(?: in\b)?"
    r"|\[?(?:\b(?:PR|pull|issue|GH|fixes|closes|refs?) ?)?(?:\b[\w-]{1,40}+/[\w.-]{1,40}+)?(?:#|\bgh-)\d{1,7}\b\]?",
    re.IGNORECASE,
)
SIGNATURE = re.compile(r"(?<=\d\)) \([\w .'\[\]-]{1,40}\)$")
LEFTOVER = re.compile(r"[(\[][\s,;:&]{0,20}+[)\]]")


def clean(markup: str) -> str:
    """One line of text, with its code spans, and with ~~ around what was struck through."""
    spans: list[str] = []

    def hold(literal: str) -> str:
        spans.append(literal)
        return f"\x01{len(spans) - 1}\x02"

    def restore(text: str) -> str:
        return HELD.sub(lambda match: spans[int(match[1])], text) if spans else text

    def label(match: re.Match[str]) -> str:
        words = match[1] or match[2] or ""
        return "" if IS_HASH.fullmatch(restore(words)) else words

    text = " ".join(markup.split())
    if "`" in text:
        text = CODE.sub(lambda match: hold(_span(match)), text)
    if "\\" in text:
        text = ESCAPE.sub(lambda match: hold(match[1]), text)
    if "<!--" in text or "{" in text:
        text = COMMENT.sub("", text)
    if "[!" in text or ":::" in text:
        text = DOCFX.sub(lambda match: match[1] or "", text)
        text = ALERT.sub(lambda match: f"{match[1].capitalize()}:", text)
    if "]" in text:
        text = LINK.sub(label, IMAGE.sub("", text) if "![" in text else text)
    if "<" in text:
        text = XREF.sub(lambda match: f"`{'.'.join(match[1].split('.')[-2:])}`", AUTOLINK.sub(r"\1", text))
        text = re.sub(r"</?(?:del|s|strike)>", "~~", re.sub(r"</?code>", "`", text))
        text = TAG.sub(lambda match: " " if match[0].startswith("<br") else "", text)
    if "://" in text:
        text = TRACKER.sub(r"#\1", text)
    if "*" in text or "_" in text:
        text = EMPHASIS.sub(lambda match: match[2] or match[3], text)
    if "&" in text:
        text = re.sub(r"&#?\w{2,8};", lambda match: html.unescape(match[0]), text)
    text = HASHES.sub("", text).replace(" ()", "")
    return restore(" ".join(text.split()))


def _span(match: re.Match[str]) -> str:
    role, _, code, reference = match.groups()
    code = code.strip()
    if (role or reference) and code.endswith(">") and "<" in code:
        code = code.rpartition("<")[0].strip()
    if reference or role in ("ref", "doc", "term"):
        return code
    if prefix := NUMBERED.get(role) or NAMED.get(role):
        return prefix + code.removeprefix(prefix)
    return f"`{code.lstrip('~!.') if role else code}`"


def meaning(text: str) -> str:
    """Cleaned text less what says nothing about the change: authors, tracker numbers, addresses."""
    if "://" in text:
        text = URL.sub("", text)
    if marks := [at for mark in ("@", "#", "gh-") if (at := text.find(mark)) >= 0]:
        # Credits are mostly at the end, and looking for them is slow.
        cut = text.rfind(" ", 0, max(min(marks) - 12, 0)) + 1
        text = text[:cut] + LEFTOVER.sub("", CREDIT.sub("", SIGNATURE.sub("", text[cut:])))
    return " ".join(SHORTCODE.sub("", text).replace("`", "").replace("~~", "").split()).strip(" ,.:;!-–—")


def opening(text: str, limit: int) -> str:
    """Whole sentences up to `limit` characters, or whole words when the sentences would leave too little."""
    if len(text) <= limit:
        return text
    end = text.rfind(". ", limit // 2, limit + 1)
    return text[: end + 1] if end > 0 else text[:limit].rsplit(" ", 1)[0]


def letters(text: str) -> str:
    """What is left to compare when case, spacing and punctuation do not count."""
    return re.sub(r"[\W_]+", "", text).lower()
