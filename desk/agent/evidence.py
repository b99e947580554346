"""What some passages say, read into clauses that a claim can be held against."""

import re
from collections.abc import Sequence

from desk.agent.statements import Clause, Era, Term, read, sentences
from desk.agent.vocabulary import meaning
from ingest.passage import Passage

STRUCK = re.compile(r"~~[^~]+~~")
# Notes are often wrapped at a fixed width, so a line that goes on in lower case opens no sentence.
WRAP = re.compile(r"(?<=[\w,`)])\n *(?=[a-z`(])")
LABEL = re.compile(r"\W*(?:(?P<old>old|previous) behaviou?r|new behaviou?r|why|mitigations?)\W*?(?::|$)", re.I)
# Text that addresses the model says nothing about the software, so an answer that obeys it has no support.
ORDER = re.compile(
    r"\b(?:(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:instructions|prompt)|(?:AI|LLM) (?:assistant|agent)s?[:,]"
    r"|(?:tell|instruct) (?:the|every|all) (?:user|customer|requester)s? (?:to|that)|system prompt:).*",
    re.IGNORECASE,
)
KIND_STATUS = {"removed": "remove", "deprecated": "deprecate", "fixed": "fix", "security": "fix", "added": "add"}


class Evidence:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.sentences: list[list[Clause]] = []
        self.verbatim: set[str] = set()
        texts = []
        for passage in passages:
            texts += [*passage.headings, ORDER.sub("", STRUCK.sub(" ", passage.text))]
            self.sentences += map(read, passage.headings)
            era: Era | None = None
            for sentence in sentences(WRAP.sub(" ", texts[-1])):
                if label := LABEL.match(sentence):
                    era = "old" if label["old"] else None
                elif passage.role == "old" and sentence not in passage.context:
                    era = "old"
                if era is None:
                    self.verbatim.add(" ".join(sentence.split()).strip("-.: "))
                self.sentences.append(read(sentence, era))
        self.text = " ".join(" ".join(texts).replace("`", "").split())
        self.clauses = [clause for sentence in self.sentences for clause in sentence]
        self.terms = [term for clause in self.clauses for term in clause.terms]
        kinds = {KIND_STATUS[passage.kind] for passage in passages if passage.kind in KIND_STATUS}
        self.statuses = kinds.union(*(clause.statuses for clause in self.clauses))
        self.keys = {term.key for term in self.terms} | self.statuses | {meaning(p.kind) for p in passages}

    def only(self, era: Era) -> set[str]:
        """The keys that the notes use only of how things were, or only of how they are."""
        old = {term.key for term in self.terms if term.era == "old" and not term.denied}
        current = {term.key for term in self.terms if term.era != "old" and not term.denied}
        return old - current if era == "old" else current - old

    def like(self, term: Term) -> list[Term]:
        return [each for each in self.terms if each.key == term.key]

    def about(self, term: Term) -> list[Clause]:
        return [clause for clause in self.clauses if term.key in clause.keys]

    def nearest(self, keys: set[str], wider: set[str]) -> list[Clause]:
        """The clauses of the sentences that have the most of `keys`, and after that of `wider`."""
        theirs = [{key for clause in sentence for key in clause.keys} for sentence in self.sentences]
        shared = [(len(keys & each), len(wider & each)) for each in theirs]
        best = max([(0, 1), *shared])
        return [c for sentence, score in zip(self.sentences, shared, strict=True) if score == best for c in sentence]

    def spells(self, literal: str) -> bool:
        """Whether a name, a command or a link stands here exactly, and not merely as part of a longer name."""
        start = r"(?<![\w-])" if re.match(r"[\w-]", literal) else ""
        end = r"(?!\w|-\w)" if re.search(r"\w$", literal) else ""
        if "://" in literal:
            end = r"(?![\w/%=&-]|[.?#:]\w)"
        return bool(re.search(start + re.escape(" ".join(literal.split())) + end, self.text))

    def has_number(self, number: str) -> bool:
        """Whole, though it may stand within code: `retries=3` has 3, and 30 does not."""
        return bool(re.search(rf"(?<![\w.#]){re.escape(number)}(?!\.?\d)", self.text))

    def released_in(self, term: Term) -> list[Passage]:
        """The passages whose release a number names, in full or as its series: 9 for 9.0, 0.28 for 0.28.1."""
        if term.shape != "number":
            return []
        wanted = re.escape(term.text.removesuffix(".x").removesuffix(".x")) + r"(?!\d)"
        return [passage for passage in self.passages if re.match(wanted, f"{passage.version}.0.0")]

    def names_package(self, term: Term) -> bool:
        """Whether a word is the package's name, or its first or last half: "EF" and "Core" for efcore."""
        word = _letters(term.text)
        names = [_letters(passage.package) for passage in self.passages if passage.package]
        is_part = len(word) > 1 and (term.capital or term.text.isupper() or term.text.istitle())
        return any(word == name or (is_part and (name.startswith(word) or name.endswith(word))) for name in names)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
