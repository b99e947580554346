"""Reads prose into terms, each knowing whether it is denied and whether it is the old or the new state of things."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from desk.agent.vocabulary import NEGATORS, NUMBERS, STATUSES, VALUES, is_filler, meaning

Era = Literal["old", "new"]
Shape = Literal["word", "name", "number", "quote"]

CODE = r"```[^\n`]*\n(?P<block>(?s:.*?))(?:```|\Z)|`+(?P<code>[^`\n]+)`+"
MARK = re.compile(rf"{CODE}| ?\[\^?(?P<marks>\d{{1,4}}(?:, ?\d{{1,4}})*)\](?!\()")
SENTENCE_END = re.compile(
    rf"{CODE}|(?P<end>(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?](?: ?\[[\d, ]{{1,20}}\])*(?:\s+|\Z)|\n+)"
)
LITERAL = re.compile(
    rf"{CODE}|(?P<link>\b[a-z]{{2,10}}://[^\s<>)\]`\"']+)|(?<!\w)[\"“'](?P<quote>[^\s\"”'`]{{1,40}}?)[.,]?[\"”'](?!\w)"
    r"|(?P<token>(?:(?<![\w-])(?:--?|[./@$~]{1,2}))?\w(?:[\w.:/@=+#-]*[\w+#])?(?:\(\))?)"
)
NUMBER = re.compile(r"v?(\d+(?:\.(?:\d+|x))*(?:[-.]?(?:a|b|rc|alpha|beta|preview)[.\d]*)?)([a-z]{1,3})?")
PLAIN = re.compile(r"[^\W\d_][^\W\dA-Z_]*(?:[-/][^\W\d_][^\W\dA-Z_]*)*")

# Phrases that mean one word, and the cues: OLD and NOW date the rest of the sentence, FROM and USE the rest of
# the clause; TO stands between old and new, and OVER between new and old. Each literal has become §0, §1...
PHRASES = [
    (re.compile(pattern), cue)
    for pattern, cue in (
        (r"\b(?:can|won)['’]t\b|n['’]t\b|\bnon\b", " not "),
        (r"['’](?:s|re|ve|ll|d|m)\b|\bnot only\b|\bno matter\b|\bas well\b", " "),
        (r"\bno longer\b|\b(?:stop|cease)(?:s|d|ped)?(?= \w+ing\b)", " NOW not "),
        (r"\bun(?:supported|available|able)\b|\bincompatible\b|\bdisallow\w*", " not support "),
        (r"\b(?:turn|switch)\w*(?: §\d+| it| this)? off\b|\boff(?= by default)|\bopt\w*[ -]out\b", " disable "),
        (r"\b(?:turn|switch)\w*(?: §\d+| it| this)? on\b|\bon(?= by default)|\bopt\w*[ -]in\b", " enable "),
        (r"\b(?:raised|went up|goes up|rose|extended)\b(?=[^,;]{0,80}\b(?:from|to) §)", " increase "),
        (r"\b(?:went down|goes down|fell)\b|\bdrop\w*(?= (?:from §\d+ (?:\w+ )?)?to §)", " decrease "),
        (r"\b(?:taken|took) out\b|\bwent away\b|\blos(?:es?|t|ing)(?= support)", " removed "),
        # It has the stem of "option", which is near enough only before a noun.
        (r"\boptional\b(?! (?!(?:when|if|for|in|since|now|and|as|by|unless)\b)[\w§])", " not required "),
        (r"\bread[ -]only\b", " immutable "),
        (r"\b(?:will be|to be) (?:remov|dropp|delet)ed|\w+ for (?:removal|deletion)|\bwill go away\b", " retire "),
        (r"\b(?:left|leaves?|leaving) out\b", " omit "),
        (r"\b(?:roll\w*|brought|brings?) back\b", " reverted "),
        (r"\baddressed\b", " fixed "),
        (r"\b(?:stop|prevent|keep)\w*((?: +[^\s,;]+){1,6}?) +from(?= \w+ing\b)", r" \1 not "),
        (r"(^|[,;(]| but )([^,;(]{1,80}) (?:before|previously|until now)(?=[\s.)]*$|[,;])", r"\1 OLD \2"),
        (r"\b(?:has|have) to\b", " must "),
        (r"\b(?:or|and) (?:later|newer|higher|above|up)\b|\bat least\b", " minimum "),
        (r"\b(?:or|and) (?:earlier|older|lower|below)\b|\bat most\b|\bup to\b", " maximum "),
        (r"\binstead of\b|\brather than\b|\bin place of\b|\b(?:replaces|supersedes|replacing)\b", " OVER "),
        (r"\b(?:replaced|superseded) (?:by|with)\b|\bin favou?r of\b|→|[-=]>|\bbec(?:ame|omes)(?= §)", " TO "),
        (
            r"\b(?:renamed|moved|changed|switch\w*) to\b|\b(?:is|are) now (?:called|named)\b|\brenamed(?= §\d+\W*$)",
            " TO ",
        ),
        (r"\bfrom\b((?: [^\s,;]+){1,8}?) +to\b", r" FROM \1 TO "),
        (r"\b(?:renam|chang|mov)\w*((?: +[^\s,;]+){1,6}?) +to\b", r" \1 TO "),
        (r"\b(?:replace|swap)d?\b((?: +[^\s,;]+){1,6}?) +(?:with|by|for)\b", r" \1 TO "),
        (r"\b(?:up|down) from\b|\b(?:was|were|defaulted to)(?= §)", " FROM "),
        (r"\b(?:previously|formerly|originally|old behaviou?r)\b", " OLD "),
        (r"(?<!is )(?<!be )(?<!are )(?<!not )(?<!not  )\bused to\b", " OLD "),
        (r"^\W*(?:before|prior to|until)\b(?= [^,]{0,30}§\d+,|,)|^\W*in (?:earlier|older|previous) \w+", " OLD "),
        (r"\b(?:now|new behaviou?r|starting (?:with|in|from))\b", " NOW "),
        (r"\b(?:use|prefer)\b(?= (?:the )?§)|\b\w+(?= §\d+ instead\b)", " USE "),
    )
]
PIECE = re.compile(r"§\d+|[^\W\d_]+|[,;:()—]| - ")
BREAKS = frozenset([*",:()—", " - ", "and", "when", "if", "unless", "which", "where", "because", "since"])
TURNS = frozenset([";", "but", "so", "while", "whereas"])


@dataclass(slots=True, eq=False)
class Term:
    text: str
    key: str
    """Equal for terms that mean the same."""
    shape: Shape = "word"
    capital: bool = False
    """A word with a capital, though it does not open the sentence."""
    era: Era | None = None
    cued: bool = False
    """It comes straight after the words that gave it its era."""
    denied: bool = False
    """Within reach of a "not"."""
    denied_first: bool = False
    around: tuple[str, str] = ("", "")
    """The keys of the words on either side, small words included."""

    @property
    def is_value(self) -> bool:
        return self.shape in ("number", "quote") or self.key in VALUES


@dataclass(slots=True)
class Clause:
    terms: list[Term] = field(default_factory=list)
    statuses: set[str] = field(default_factory=set)
    """What it says happened: added, removed, deprecated, fixed, reverted, or `support` for "is there or is needed"."""

    @property
    def keys(self) -> set[str]:
        return {term.key for term in self.terms}


def marks(text: str) -> list[int]:
    """The numbers of the citations, in order. Brackets within code are not citations."""
    return [int(number) for found in MARK.finditer(text) if found["marks"] for number in found["marks"].split(",")]


def without_marks(text: str) -> str:
    return MARK.sub(lambda found: "" if found["marks"] else found[0], text)


def sentences(text: str) -> list[str]:
    """Each with the citations that follow it."""
    ends = [found.end() for found in SENTENCE_END.finditer(text) if found["end"]]
    return [
        text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True) if text[start:end].strip()
    ]


def read(sentence: str, era: Era | None = None) -> list[Clause]:
    """The clauses of one sentence. `era` holds for as long as the sentence does not give another."""
    literals: list[Term] = []
    capitals: set[str] = set()

    def lift(found: re.Match[str]) -> str:
        token = found["token"]
        if token and token.lower() not in NUMBERS and (PLAIN.fullmatch(token) or token.lower() in ("e.g", "i.e")):
            if token[0].isupper() and any(map(str.isalnum, sentence[: found.start()].rpartition(":")[2])):
                capitals.add(token.lower())
            return token
        terms = _literal(found)
        literals.append(terms[0])
        return " ".join([f"§{len(literals) - 1}", *(unit.text for unit in terms[1:])])

    text = LITERAL.sub(lift, re.sub(r"^\s*\d{1,2}[.)]\s|§|\*\*|(?<=\d),(?=\d{3}\b)", "", sentence)).lower()
    for phrase, cue in PHRASES:
        text = phrase.sub(cue, text)
    return _clauses(PIECE.findall(text), literals, capitals, era)


def keys_of(text: str) -> set[str]:
    return {key for sentence in sentences(text) for clause in read(sentence) for key in clause.keys}


def _literal(found: re.Match[str]) -> list[Term]:
    """The term for code, a link, a quoted value, an identifier or a number; then any word that was joined to it."""
    text = (found[found.lastgroup or 0] or "").strip()
    text = NUMBERS.get(text.lower(), text) if found["token"] else text.rstrip(".,;:") if found["link"] else text
    bare = text.strip("\"'")
    if number := NUMBER.fullmatch(re.sub(r"-[a-z]{3,}$|\+$", "", bare)):
        unit = [Term(number[2], "")] if number[2] else []
        return [Term(number[1], re.sub(r"(?:\.[0x])+$", "", number[1]), "number"), *unit]
    if found["token"] and (compound := re.fullmatch(r"([A-Z]{2,})-([a-z]+)", bare)):
        return [Term(compound[1], meaning(compound[1].lower()), "name"), Term(compound[2], "")]
    if meaning(bare.lower()) in VALUES:
        return [Term(bare, meaning(bare.lower()))]
    name = re.sub(r"\([^,]*\)$|=\.*$", "", bare).lower()
    name = name.rpartition(".")[2] if re.fullmatch(r"[\w.]+", name) else name
    shape: Shape = "quote" if found["quote"] or bare != text else "name"
    return [Term(bare, meaning(name) if name.isalpha() and meaning(name)[0] == "~" else f"`{name}", shape)]


def _clauses(pieces: list[str], literals: list[Term], capitals: set[str], opening: Era | None) -> list[Clause]:
    clauses = [Clause()]
    lasting = era = opening
    cued = denied = just_denied = False
    turned = 0
    keys = ["", *(literals[int(piece[1:])].key if piece[0] == "§" else meaning(piece) for piece in pieces), ""]
    for place, piece in enumerate(pieces):
        terms = clauses[-1].terms
        if piece in BREAKS or piece in TURNS:
            if terms:
                clauses.append(Clause())
            if piece in TURNS:
                lasting, turned = opening, len(clauses) - 1
            era, denied = lasting, just_denied or piece == "unless"
        elif piece in ("OLD", "NOW"):
            lasting = era = "old" if piece == "OLD" else "new"
            cued = True
        elif piece in ("FROM", "USE"):
            era, cued = "old" if piece == "FROM" else "new", not denied
        elif piece in ("TO", "OVER"):
            if piece == "OVER":
                for term in (term for clause in clauses[turned:] for term in clause.terms):
                    term.era = "new"
            elif not any(term.era == "old" for term in terms):
                for term in terms or (clauses[-2].terms if len(clauses) > turned + 1 else []):
                    term.era = "old"
            era, cued, denied = "new" if piece == "TO" else "old", True, False
        elif piece in NEGATORS:
            denied = just_denied = True
        elif not is_filler(piece):
            term = (
                literals[int(piece[1:])] if piece[0] == "§" else Term(piece, meaning(piece), capital=piece in capitals)
            )
            term.era, term.cued, term.denied, term.denied_first = era, cued, denied, just_denied
            term.around = keys[place], keys[place + 2]
            cued = just_denied = False
            terms.append(term)
    clauses = [clause for clause in clauses if clause.terms]
    _give_statuses(clauses)
    return clauses


def _give_statuses(clauses: list[Clause]) -> None:
    for clause in clauses:
        clause.statuses = {term.key for term in clause.terms if term.key in STATUSES and not term.denied}
        for term in clause.terms:
            if term.era != "old" and not clause.statuses:
                if term.key == "support" and term.denied:
                    clause.statuses = {"remove"}
                elif term.key in ("support", "require", "minimum") and not term.denied:
                    clause.statuses = {"support"}
    # "The `a` option, deprecated in 2, is removed" says both of its first clause.
    for clause in clauses[1:]:
        if clause.statuses and all(term.key in STATUSES or term.shape == "number" for term in clause.terms):
            clauses[0].statuses = clauses[0].statuses | clause.statuses
    # "Removed a, b and c" and "a, b and c were removed" each say it of all three.
    for before, clause in [*pairwise(clauses), *pairwise(reversed(clauses))]:
        if not clause.statuses and all(term.shape != "word" and term.era != "new" for term in clause.terms):
            clause.statuses = before.statuses
