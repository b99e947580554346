"""Turns an answer into a mail that a customer can act on, and a reply back into its substance."""

import re
from collections.abc import Sequence

from desk.answers.records import Answer, release_name
from desk.tickets.ticket import Ticket, storable

CLOSING = "If this does not solve it, reply to this message and we will take another look."
GREETING = re.compile(r"\A(?:hi|hello|hey|dear)(?: [^\n,!]{1,60})?[,!]?\n+", re.IGNORECASE)
WORD = re.compile(r"[^\W\d_]+")
# The requester chooses their name, so anything but a plain one is left out of a mail that we sign.
NAME = re.compile(r"[^\W\d_]+(?:[ '’-][^\W\d_]+){0,3}")
# Code comes first in the pattern so that it is passed over.
MARKUP = re.compile(
    r"(?P<code>`[^`\n]{1,300}`)"
    r"|!?\[(?P<label>[^\[\]\n]{0,300})\]\((?P<target>[^()\s]{0,1000})\)"
    r"|(?<![\w*])\*\*(?P<bold>[^\s*][^*\n]{0,300})\*\*"
)
HEADING = re.compile(r"\A((?:> ?)*)#{1,6} +")


def compose(ticket: Ticket, reply: str, signature: str) -> str:
    return storable("\n\n".join([greeting(ticket), reply, CLOSING, signature.strip()]).strip())


def with_sources(answer: Answer) -> str:
    """The answer as plain text, then its sources by release and public link: a customer has no use for our paths."""
    return f"{plain_text(answer.text)}\n\n{_sources(answer)}".strip()


def greeting(ticket: Ticket) -> str:
    name = ticket.requester_name or (ticket.requester or "").rpartition("<")[0].strip(' "')
    return f"Hello {name}," if len(name) <= 60 and NAME.fullmatch(name) else "Hello,"


def regreeted(ticket: Ticket, other: Ticket) -> str:
    """One ticket's reply, for another's requester. Nothing changes but a greeting that names the first."""
    first, newline, rest = (ticket.answer or "").partition("\n")
    names = WORD.findall(f"{ticket.requester_name or ''} {(ticket.requester or '').partition('@')[0]}".lower())
    named = GREETING.fullmatch(first + newline) and set(names) & set(WORD.findall(first.lower()))
    return (greeting(other) if named else first) + newline + rest


def substance(reply: str, signature: str) -> str:
    """A reply less its greeting and sign-off."""
    return GREETING.sub("", reply.strip()).removesuffix(signature.strip()).rstrip().removesuffix(CLOSING).strip()


def plain_text(markdown: str) -> str:
    """Markdown as it should read in a plain mail. Code stays as it is, and only public links survive."""
    lines = []
    fenced = False
    for line in markdown.strip().splitlines():
        if line.lstrip("> ").startswith(("```", "~~~")):
            fenced = not fenced
        lines.append(line if fenced else MARKUP.sub(_unmarked, HEADING.sub(r"\1", line)))
    return "\n".join(lines)


def _unmarked(match: re.Match[str]) -> str:
    if match["target"] is not None:
        return f"{match['label']} ({match['target']})" if _is_public(match["target"]) else match["label"]
    return match["code"] or MARKUP.sub(_unmarked, match["bold"])


def _is_public(link: str | None) -> bool:
    return bool(link and link.startswith(("https://", "http://")))


def _sources(answer: Answer) -> str:
    marks: dict[str, list[int]] = {}
    for number, passage in enumerate(answer.cited, 1):
        name = f"{release_name(passage)} release notes" if passage.version else release_name(passage)
        marks.setdefault(f"{name}: {passage.url}" if _is_public(passage.url) else name, []).append(number)
    return "\n".join(["Sources:", *(f"{_marks(numbers)} {source}" for source, numbers in marks.items())] * bool(marks))


def _marks(numbers: Sequence[int]) -> str:
    if len(numbers) > 3 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"[{numbers[0]}] to [{numbers[-1]}]"
    return "".join(f"[{number}]" for number in numbers)
