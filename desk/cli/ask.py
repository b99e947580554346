"""`desk search`, `desk ask` and `desk eval`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from desk.cli import console
from ingest.errors import DeskError, UsageError

if TYPE_CHECKING:
    from desk.answers.records import Answer, Overrides

app = typer.Typer()

Package = Annotated[str | None, typer.Option("--package", help="The package, in place of what the text says.")]
From = Annotated[str | None, typer.Option("--from", help="The version before the upgrade.")]
To = Annotated[str | None, typer.Option("--to", help="The version after the upgrade.")]
Mode = Annotated[str | None, typer.Option(help="When a chat model searches: before-invoke or on-demand.")]


@app.command()
def search(
    query: str,
    package: Package = None,
    from_version: From = None,
    to_version: To = None,
    limit: Annotated[int, typer.Option(help="How many passages to print.")] = 10,
    json: console.Json = False,
) -> None:
    """Print the passages that bear on a query, best first."""
    from desk.answers.records import citation, passage_json, release_name

    query, overrides = _text(query), _overrides(package, from_version, to_version)
    answerer = console.open_desk().answerer
    passages = answerer.search(query, overrides, limit=limit)
    console.notice(f"Understood: {answerer.understand(query, overrides)}")
    if not passages:
        console.notice("No passages. `desk sources` shows what has been ingested, and `desk ingest DIR` adds more.")
    for passage in passages:
        if json:
            console.emit(passage_json(passage))
        else:
            console.say(release_name(passage) + (f" ({passage.kind})" if passage.version else ""), bold=True, end="  ")
            console.say(citation(passage), dim=True)
            console.say(f"{passage.text}\n")


@app.command()
def ask(
    question: Annotated[str | None, typer.Argument(help="The question, or - to read standard input.")] = None,
    file: Annotated[Path | None, typer.Option(help="Ask every line of a JSON Lines file of {id, question}.")] = None,
    package: Package = None,
    from_version: From = None,
    to_version: To = None,
    mode: Mode = None,
    conversation: Annotated[str | None, typer.Option(help="Begin or continue the conversation of this name.")] = None,
    requester: Annotated[str | None, typer.Option(help="Who is asking: what they said they run is used.")] = None,
    json: console.Json = False,
) -> None:
    """Answer a question from the documents, with citations, or say why they do not answer it."""
    if (question is None) == (file is None):
        raise UsageError("Give either a question or --file.")
    questions: list[tuple[object, str]]
    if file:
        from desk.answers.evaluation import read_questions

        questions = [(item.id, item.question) for item in read_questions(file)]
    else:
        questions = [(None, _text(question or ""))]
    overrides = _overrides(package, from_version, to_version)
    assistant = console.open_desk(search_mode=mode).assistant
    noticed: set[str] = set()
    for id_, text in questions:
        answer = assistant.ask(text, overrides=overrides, requester=requester, conversation=conversation)
        _notice_once(answer, noticed)
        if json:
            console.emit({"id": id_, **answer.as_json()})
        elif file:
            console.say(f"{id_}: {text}\n", bold=True)
            show_answer(answer)
            console.say()
        else:
            show_answer(answer)


@app.command("eval")
def evaluate(
    file: Annotated[Path, typer.Argument(help="JSON Lines of {id, question, gold}. docs/answers.md has the format.")],
    mode: Mode = None,
    json: console.Json = False,
) -> None:
    """Measure the answers to your own questions, and list the misses."""
    from desk.answers.evaluation import FIGURES, fault, figures, marks, read_labelled

    questions = read_labelled(file)
    assistant = console.open_desk(search_mode=mode).assistant
    noticed: set[str] = set()
    marked, misses = [], []
    for question in questions:
        answer = assistant.ask(question.question)
        if answer.declined == "empty":
            raise DeskError(answer.text)
        _notice_once(answer, noticed)
        marked.append(marks(question, answer))
        if why := fault(marked[-1]):
            misses.append({"id": question.id, "fault": why, "understood": str(answer.understanding)})
    if json:
        console.emit({"questions": len(questions), **figures(marked), "misses": misses})
        return
    for miss in misses:
        console.say("{id}: {fault} (understood: {understood})".format(**miss))
    console.say("\n" * bool(misses) + f"Questions: {len(questions)}", bold=True)
    for name, value in figures(marked).items():
        console.say(f"{name:<20}{value:.3f}  {FIGURES[name]}")


def show_answer(answer: Answer) -> None:
    """An answer for a person: what was understood, the text, and its sources or else the nearest passages."""
    from desk.answers.records import citation, release_name

    console.say(f"Understood: {answer.understanding}\n", dim=True)
    console.say(answer.text)
    sources = answer.cited if answer.answered else answer.passages[:3]
    if sources:
        console.say("\nSources" if answer.answered else "\nNearest passages", bold=True)
    for number, passage in enumerate(sources, 1):
        console.say(f"{f'[{number}]' if answer.answered else '-'} {citation(passage)} ({release_name(passage)})")


def _notice_once(answer: Answer, noticed: set[str]) -> None:
    if answer.notice and answer.notice not in noticed:
        noticed.add(answer.notice)
        console.notice(answer.notice)


def _text(argument: str) -> str:
    text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") if argument == "-" else argument
    if not text.strip():
        raise UsageError("The question is empty. Say what you want to know.")
    return text


def _overrides(package: str | None, from_version: str | None, to_version: str | None) -> Overrides | None:
    from desk.answers.records import Overrides

    return Overrides(package, from_version, to_version) if package or from_version or to_version else None
