"""The ways in which one sentence can go beyond its sources.

These rules compare words, not meanings, and lean towards refusing: a refused answer only gives way to a quoted one.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from desk.agent.evidence import Evidence
from desk.agent.statements import Clause, Era, Term, keys_of, read
from desk.agent.vocabulary import IMPLIED, RIVALS, STATUSES, is_framing, meaning
from desk.answers.records import Understanding
from ingest.passage import Passage

# Chosen on tests/agent/claims.toml; docs/agent.md has the scores.
SUPPORTED_PER_NEW_WORD = 2
MAX_NEW_WORDS = 3
BETTER_FIT = 2
"""How much better a claim must fit another name's clause to be about that name: a shared name counts 2, a word 1."""

AGREEMENT = re.compile(r"\byou(?: are|['’]re) (?:right|correct)|\b(?:guess|suspicion|theory|suspected)\b", re.I)
# "You are on 2.1" and "upgrading from 2.1" repeat the ticket. "You lost it in 2.1" and "your 2.1 drops it" do not.
THEIRS = (
    r"\b(?:you|your|upgrad\w+|updating|moving|migrating|going|coming)\b(?: +(?!in\b)[\w.'’-]+){{0,6}}? v?{version}"
    r"(?!\.?\d| \w+(?:ed|es|ops|dds)\b)"
)
PAST = re.compile(r"\b(?:was|were|had|did|could|defaulted|old|previous|before)\b", re.IGNORECASE)
BEFORE_VERSION = re.compile(r"\b(?:version|release|in|since|before|as of|(?:up|mov|start)\w+ (?:to|with))$", re.I)
COURTESY = re.compile(r"\b(?:hello|hi|hope|thanks?|sorry|let (?:us|me) know|see|run|here|follow\w*|example)\b", re.I)
DATING = frozenset(map(meaning, ("in", "since", "version", "of")))
DEFAULT = meaning("default")
STILL = ("still", "remain", "remains")
ENDINGS = ("avoid", "disable", "discard", "exclude", "ignore")
ADVICE = ("add", "remove", "drop", "delete", "fix", "restore", "resolve")


class Claim:
    """One sentence of an answer, beside the passages that it cites."""

    def __init__(self, text: str, evidence: Evidence, asked: Understanding) -> None:
        self.text = text
        self.evidence = evidence
        self.asked = asked
        self.clauses = read(text)
        self.dates = [
            [passage for term in clause.terms if self._is_version(term) for passage in evidence.released_in(term)]
            for clause in self.clauses
        ]
        """The releases that each clause names."""
        self.releases = [passage for dates in self.dates for passage in dates]
        self.package_versions = {
            term
            for clause in self.clauses
            for name, term in pairwise(clause.terms)
            if term.shape == "number" and term.around[0] == name.key and evidence.names_package(name)
        }
        for clause in self.clauses:
            clause.terms = [term for term in clause.terms if not self._is_setting(term)]
        for place, clause in enumerate(self.clauses[:-1]):
            if all(is_framing(term.text) or term.key in DATING for term in clause.terms):  # "Since 2.1, ..."
                self.dates[place + 1] = self.dates[place + 1] or self.dates[place]
        self.terms = [term for clause in self.clauses for term in clause.terms]
        self.keys = {term.key for term in self.terms}
        self.statuses = {status for clause in self.clauses for status in clause.statuses}
        self.substance = [term for term in self.terms if term.shape != "word" or not is_framing(term.text)]

    def faults(self) -> Iterator[str]:
        if " ".join(self.text.split()).strip("-.: ") in self.evidence.verbatim:
            return
        if self.text.endswith("?") or AGREEMENT.search(self.text):
            yield "the requester's words are not evidence"
        yield from self._missing_literals()
        for clause, dates in zip(self.clauses, self.dates, strict=True):
            nearest = self.evidence.nearest(clause.keys, self.keys)
            yield from self._wrong_status(clause, dates or self.releases)
            yield from self._wrong_release(clause, dates)
            yield from self._wrong_number(clause)
            yield from self._swapped(clause, nearest)
            yield from self._opposites(clause, nearest)
            yield from self._wrong_denial(clause, nearest)
            yield from self._wrong_subject(clause)
        yield from self._fault_as_feature()
        yield from self._wrong_direction()
        yield from self._wrong_trend()
        yield from self._new_words()

    def _is_version(self, term: Term) -> bool:
        """A bare 3 is one only where it is given as one: release 3.0 is no support for "3 seconds"."""
        if term.shape != "number" or "." in term.text:
            return term.shape == "number"
        uses = re.findall(rf"(?:([\w.-]+) )?(?:([\w.-]+) )?(v?)(?<![\d.]){re.escape(term.text)}(?!\.?\d)", self.text)
        return all(
            v or BEFORE_VERSION.search(f"{far} {near}".strip()) or self.evidence.names_package(Term(near or far, ""))
            for far, near, v in uses
        )

    def _is_setting(self, term: Term) -> bool:
        """The package, its release, and the requester's own versions where the sentence gives them as theirs."""
        if term.shape != "number":
            return self.evidence.names_package(term)
        if self._is_version(term) and self.evidence.released_in(term):
            return True
        theirs = {v for scope in self.asked.scopes for v in (scope.from_version, scope.to_version, scope.running) if v}
        is_theirs = any(f"{version}.0.".startswith(f"{term.text}.") for version in theirs)
        return is_theirs and bool(re.search(THEIRS.format(version=re.escape(term.text)), self.text, re.IGNORECASE))

    def _missing_literals(self) -> Iterator[str]:
        """Versions, numbers, identifiers, commands, links and proper names."""
        evidence = self.evidence
        for term in self.substance:
            if term in self.package_versions:
                found = any(each.around[0] in (term.around[0], *DATING) for each in evidence.like(term))
            elif term.shape == "number":
                found = term.key in evidence.keys or evidence.has_number(term.text)
            elif term.is_value and term.shape == "word":
                found = term.key in evidence.keys or term.text.lower() in evidence.text.lower()
            elif term.shape == "word":
                found = not term.capital or self._is_known(term)
            elif term.text.isalpha() and term.text.isupper() and f"`{term.text}`" not in self.text:
                found = evidence.spells(term.text) or evidence.spells(term.text.lower())
            else:
                found = all(evidence.spells(line) for line in term.text.removesuffix("()").splitlines() if line.strip())
            if not found:
                yield f"the cited passages do not have {term.text!r}"

    def _is_known(self, word: Term) -> bool:
        """Whether the notes have the word, if only as part of a name."""
        root = word.text.removesuffix("s")
        names = (term.text.lower() for term in self.evidence.terms if term.shape != "word")
        return word.key in self.evidence.keys or (len(root) > 2 and any(root in name for name in names))

    def _wrong_status(self, clause: Clause, releases: list[Passage]) -> Iterator[str]:
        """Added, removed, deprecated or fixed: the notes must say the same, of the same thing and the same release."""
        if not clause.statuses:
            return
        stated = clause.statuses & {term.key for term in clause.terms if term.text not in ADVICE} & STATUSES
        evidence = Evidence(releases) if releases else self.evidence
        said = set(evidence.statuses)
        if any(term.era == "new" for term in evidence.terms):
            said |= {"remove" if term.denied else "add" for term in evidence.terms if term.era == "new"}
        is_absent = evidence.keys & {"discard", "exclude"} or any(term.denied for term in evidence.terms)
        if is_absent and evidence.statuses <= {"fix", "support"}:
            said.add("remove")
        if unsaid := stated - said:
            yield f"the notes do not say {min(unsaid)!r}"
        for term in clause.terms:
            if term.shape == "word" or (term.era == "new" and term.cued):
                continue
            about = self.evidence.about(term)
            theirs = {status for each in about if not _is_replacement(each, term) for status in each.statuses}
            if clause.statuses == {"support"} or (clause.statuses, theirs) == ({"add"}, {"support"}):
                agrees = "remove" not in theirs or bool(theirs & {"add", "support"})
            else:
                agrees = (
                    not theirs
                    or bool(theirs & clause.statuses)
                    or (theirs, clause.statuses) == ({"deprecate"}, {"retire"})
                )
            if self._is_said_of_another(term, stated):
                yield f"the notes do not say this of {term.text!r}"
            if not agrees:
                yield f"the notes say {min(theirs)!r} of {term.text!r}"
            if clause.statuses & {"remove", "deprecate"} and about and all(_is_replacement(c, term) for c in about):
                yield f"{term.text!r} is the replacement"

    def _wrong_release(self, clause: Clause, releases: list[Passage]) -> Iterator[str]:
        """Citing two releases does not lend one's change to the other."""
        own = [term for term in clause.terms if term in self.substance and term.era != "new"]

        def fit(passages: list[Passage]) -> int:
            notes = Evidence(passages)
            return sum(1 + (t.shape != "word") for t in own if t.key in notes.keys or notes.spells(t.text))

        for other in self.evidence.passages if releases else ():
            if other not in releases and fit([other]) > fit(releases):
                yield f"the notes say this of {other.version or 'no release'}, not of {releases[0].version}"

    def _wrong_number(self, clause: Clause) -> Iterator[str]:
        """Where the notes put numbers after a word, the answer puts one of those after it, not another of theirs."""
        theirs = {pair for each in self.evidence.clauses for pair in _labelled_numbers(each)}
        for label, number in _labelled_numbers(clause) - theirs:
            if any(label == each for each, _ in theirs) and any(number == each for _, each in theirs):
                yield f"the notes give {number} for something else"

    def _is_said_of_another(self, term: Term, statuses: set[str]) -> bool:
        """Whether the notes give the status only to other names, or do not date it by this version."""
        if term.shape == "number":
            like = self.evidence.like(term)
            return bool(statuses) and term.around[0] in DATING and all(each.around[0] not in DATING for each in like)
        saying = [
            {each.key for clause in sentence for each in clause.terms if each.shape == "name"}
            for sentence in self.evidence.sentences
            if any(clause.statuses & statuses for clause in sentence)
        ]
        return any(saying) and not any(names & self.keys for names in saying)

    def _opposites(self, clause: Clause, nearest: list[Clause]) -> Iterator[str]:
        theirs = {term.key: term.text for each in nearest for term in each.terms}
        for term in clause.terms:
            rivals = (RIVALS.get(term.key, set()) - STATUSES - self.keys) & theirs.keys()
            if rivals and term.key not in theirs and not term.denied and term in self.substance:
                yield f"the notes say {theirs[min(rivals)]!r}, not {term.text!r}"

    def _swapped(self, clause: Clause, nearest: list[Clause]) -> Iterator[str]:
        """A note's word may not give its place to one from another note, nor its word for a removal to any other."""
        theirs = [term for each in nearest for term in each.terms]
        for term in clause.terms:
            if term not in self.substance or any(each.key == term.key for each in theirs):
                continue
            for other in theirs:
                is_telling = (term.key in self.evidence.keys and term.shape == other.shape) or other.key == "remove"
                if is_telling and other.around == term.around and other.key not in self.keys | self.statuses:
                    yield f"the notes say {other.text!r} here, not {term.text!r}"

    def _wrong_denial(self, clause: Clause, nearest: list[Clause]) -> Iterator[str]:
        """The answer denies what the notes deny, and nothing else."""
        theirs = [term for each in nearest for term in each.terms]
        statuses = {status for each in nearest for status in each.statuses} - {"support"} or self.evidence.statuses
        for term in clause.terms:
            if term.denied_first and not any(each.denied for each in self.evidence.like(term)):
                if not _implies_denial(term, clause, theirs, statuses, self.evidence):
                    yield f"the notes do not deny {term.text!r}"
            elif not term.denied and term.era != "old" and not self.statuses & {"remove", "fix"}:
                current = [each for each in theirs if each.key == term.key and each.era != "old"]
                if all(each.denied for each in current) and any(each.denied_first for each in current):
                    yield f"the notes deny {term.text!r}"
        is_kept = clause.statuses <= {"support"} and any(
            term.text in STILL and not term.denied for term in clause.terms
        )
        if is_kept and "remove" in statuses and not any(term.text in STILL for term in theirs):
            yield "the notes say that it was removed"

    def _wrong_subject(self, clause: Clause) -> Iterator[str]:
        """What the notes say of one name or value must not be said of another."""
        for term in (term for term in clause.terms if term.shape != "word" or term.is_value):
            if not term.is_value and term.era == "new" and any(t.era == "new" for t in self.evidence.like(term)):
                continue
            rest = dict.fromkeys(clause.statuses, 1)
            rest |= {each.key: 1 + (each.shape != "word") for each in clause.terms if each.key != term.key}
            fit = [(sum(rest.get(key, 0) for key in c.keys | c.statuses), c) for c in self.evidence.clauses]
            own = max((score for score, each in fit if term.key in each.keys), default=len(rest) * 2)
            for other in (other for score, each in fit if score >= own + BETTER_FIT for other in each.terms):
                is_alike = other.is_value == term.is_value and (other.shape == term.shape or other.is_value)
                is_setting = self.evidence.released_in(other) or self.evidence.names_package(other)
                is_rival = is_alike and other.key not in self.keys and not is_setting
                if is_rival and (other.era == "old") == (term.era == "old"):
                    yield f"the notes say this of {other.text!r}, not of {term.text!r}"

    def _fault_as_feature(self) -> Iterator[str]:
        """The note "fixed a crash on exit" does not support "since 2.1 it crashes on exit"."""
        if self.statuses or PAST.search(self.text) or any(term.denied or term.era == "old" for term in self.terms):
            return
        if self.releases or any(term.era == "new" for term in self.terms):
            for first, *_ in filter(None, self.evidence.sentences):
                fault = first.keys - {"fix", "bug"}
                if first.terms[0].key == "fix" and len(fault) > 1 and fault <= self.keys:
                    yield "the notes say that this was fixed"

    def _wrong_direction(self) -> Iterator[str]:
        """What the answer gives as new must not be what the notes give as old, nor the other way round."""
        is_present = not (self.statuses or PAST.search(self.text))
        crossed = set()
        for term in self.substance:
            era = term.era or ("new" if term.is_value and is_present else None)
            eras = {each.era for each in self.evidence.like(term) if each.denied == term.denied}
            is_in_both = any(each.key == term.key and each.era == _other(era or "old") for each in self.terms)
            if not era or era in eras or not eras - {None} or is_in_both:
                continue
            crossed.add(term.era)
            rivals = RIVALS.get(term.key, set())
            has_rival = any(each.key in rivals and each.era != _other(era) for each in self.evidence.terms)
            if term.is_value or has_rival or (term.cued and None not in eras):
                yield f"{term.text!r} is not the {era} one"
        if crossed >= {"old", "new"}:
            yield "it has the change the wrong way round"
        then, now = self.evidence.only("old"), self.evidence.only("new")
        as_old = {term.key for term in self.substance if term.era == "old" and not term.denied}
        is_dated = is_present and bool(self.releases)
        as_new = {t.key for t in self.substance if (t.era == "new" or (is_dated and not t.era)) and not t.denied}
        if then and len(as_old & now) > 1 and not as_old & then:
            yield "it gives the new behaviour as the old"
        if len(as_new & then) > max(len(as_new & now), 1) or (as_new and self._repeats_the_old()):
            yield "it gives the old behaviour as the new"

    def _repeats_the_old(self) -> bool:
        """Whether a sentence on how things were has all that the claim says, and none on how they are does."""
        said = {(term.key, term.denied) for term in self.substance}
        eras = {
            all(term.era == "old" for term in terms)
            for terms in ([term for clause in each for term in clause.terms] for each in self.evidence.sentences)
            if said <= {(term.key, term.denied) for term in terms}
        }
        return eras == {True} and not any(term.era == "old" for term in self.terms)

    def _wrong_trend(self) -> Iterator[str]:
        if DEFAULT in self.keys - self.evidence.keys and (self.keys - self.evidence.keys) & {"enable", "disable"}:
            yield "the notes give no default"
        rises = {old < new for old in self._amounts("old") for new in self._amounts("new")}
        for key in (self.keys - self.evidence.keys) & {"increase", "decrease"}:
            is_new_minimum = not rises and key == "increase" and "support" in self.evidence.statuses
            if (key == "increase") not in rises and not is_new_minimum:
                yield f"the notes show no {key}"

    def _amounts(self, era: Era) -> list[tuple[int, ...]]:
        numbers = [term.text for term in self.evidence.terms if term.shape == "number" and (term.era or "new") == era]
        return [tuple(map(int, re.findall(r"\d{1,18}", number))) for number in numbers]

    def _new_words(self) -> Iterator[str]:
        """A paraphrase brings a few words of its own, but none from the ticket and none in place of a fact."""
        unknown = [term for term in self.substance if term.shape == "word" and not self._is_known(term)]
        supported = len({term.key for term in self.substance}) - len({term.key for term in unknown})
        new = [term for term in unknown if term.key[0] == "~" or (RIVALS[term.key] and term.key not in IMPLIED)]
        ticket = keys_of(self.asked.question) if new else set()
        for term in new:
            if term.key in ticket and term.key != "throw":
                yield f"only the ticket has {term.text!r}"
            if rivals := (RIVALS.get(term.key, set()) & self.evidence.keys) - self.keys:
                yield f"the notes say {min(rivals)!r}, not {term.text!r}"
            if displaced := self._displaced(term):
                yield f"the notes say {displaced.text!r}, not {term.text!r}"
            is_subject = term.around[1] in STATUSES or term.around[1][:1].isdigit()
            if is_subject and not term.text.endswith(("ed", "ly", "ing")):
                yield f"the notes are not about {term.text!r}"
        if self.terms and not (supported or self.releases or self.statuses or COURTESY.search(self.text)):
            yield "a sentence rests on nothing in the notes"
        if len(new) > min(MAX_NEW_WORDS, (supported + bool(self.releases)) / SUPPORTED_PER_NEW_WORD):
            yield f"the cited passages say nothing of {', '.join(repr(term.text) for term in new[:4])}"
        for clause in self.clauses:
            own = [term for term in clause.terms if term in self.substance]
            if all(term in unknown for term in own) and len(own) + sum(term in new for term in own) > 2:
                yield f"the cited passages say nothing of {' '.join(term.text for term in own)!r}"

    def _displaced(self, new: Term) -> Term | None:
        """A word of the notes that the sentence leaves out, and puts `new` in the place of.

        Verbs and adverbs are where a paraphrase differs; a noun in another's place names something else.
        """
        if new.text.endswith(("ed", "ly")) and new.around[0] not in map(meaning, ("a", "an", "the")):
            return None
        for term in self.evidence.terms:
            if term.key in self.keys or is_framing(term.text):
                continue
            same = [ours for ours, theirs in zip(new.around, term.around, strict=True) if ours == theirs]
            if len(same) == 2 or (new.around[1] in same and new.around[1] in self.keys):
                return term
        return None


def _labelled_numbers(clause: Clause) -> set[tuple[str, str]]:
    """Each number, with the key of the last telling word before it."""
    pairs, label = set(), None
    for before, term in pairwise([Term("", ""), *clause.terms]):
        is_unit = before.shape == "number" and term.around[0] == before.key
        if term.shape == "number" and label:
            pairs.add((label, term.key))
        elif term.shape != "number" and not (is_unit or is_framing(term.text)):
            label = term.key
    return pairs


def _other(era: Era) -> Era:
    return "new" if era == "old" else "old"


def _is_replacement(clause: Clause, term: Term) -> bool:
    return any(each.key == term.key and each.era == "new" and each.cued for each in clause.terms)


def _implies_denial(term: Term, clause: Clause, theirs: list[Term], statuses: set[str], evidence: Evidence) -> bool:
    """Whether the notes deny something in other words: it was removed, fixed, or is how things used to be."""
    if term.key in STATUSES:
        return bool(statuses) and term.key not in statuses
    if "remove" not in statuses and any(each.key == term.key and each.era == "new" for each in theirs):
        return term.key in ("use", "return") and any(each.era == "old" for each in evidence.terms)
    is_affirmed = any(each.key == term.key and each.era != "old" for each in theirs)
    if not is_affirmed and any(each.denied_first and each.key not in clause.keys for each in theirs):
        return True
    if RIVALS.get(term.key, set()) & {each.key for each in theirs if not each.denied and each.era != "old"}:
        return True
    old, new = ({each.key for each in evidence.terms if each.era == era} for era in ("old", "new"))
    if (old - new) & {each.key for each in clause.terms if each.denied}:
        return True
    if term.key == "support":
        return "remove" in statuses or any(each.key in ("throw", "require", "disable") for each in theirs)
    ends_something = statuses & {"remove", "fix"} or any(each.key in ENDINGS for each in theirs)
    return bool(ends_something) and term.key != "require" and bool((clause.keys - {"change", "use"}) & evidence.keys)
