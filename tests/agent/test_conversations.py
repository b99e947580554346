import asyncio
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desk.agent.budget import clip, count_tokens, worth_reading
from desk.agent.running import said_to_run
from desk.answers.records import Scope
from desk.tickets.ticket import NewTicket
from ingest.errors import UsageError
from ingest.passage import Passage

FIRST = "We upgraded fetchwell from 2.1 to 3.0 and Session rejects the retries argument."
FOLLOW_UP = "And what about the connect timeout specifically?"
ANA, BO = "ana@example.com", "bo@example.com"


def test_a_follow_up_keeps_package_and_range_after_a_restart(open_desk):
    with open_desk() as desk:
        scopes = desk.ask(FIRST, conversation="c").understanding.scopes
        desk.ask("thanks!", conversation="c")
    answer = open_desk().ask(FOLLOW_UP, conversation="c")
    assert answer.understanding.scopes == scopes
    assert answer.cited[0].version == "3.0.0"


def test_a_callers_own_history_does_the_same_and_stores_nothing(open_desk):
    assistant = open_desk().assistant
    answer = assistant.ask(FOLLOW_UP, history=[(FIRST, "Use retry_policy.")])
    assert str(answer.understanding) == "fetchwell 2.1 to 3.0"
    assert assistant.conversations.latest() == []


def test_a_long_conversation_is_compacted_to_fit(model, open_desk):
    model.says("Unsupported.")
    history = [(f"turn{n}x {FIRST} {'More detail follows here. ' * 200}", f"reply{n}x [7]") for n in range(20)]
    answer = open_desk(context_tokens=2048).assistant.ask(FOLLOW_UP, history=history)
    prompt = model.prompt()
    assert "reply19x" in prompt and "turn0x" not in prompt and "[7]" not in prompt
    assert "10 seconds" in prompt and count_tokens(answer.model_calls[0].prompt) < 2048 - 256


@given(st.text(max_size=400), st.integers(10, 60))
def test_clipped_text_fits(text, tokens):
    assert count_tokens(clip(text, tokens)) <= tokens


def test_profile_tickets_and_memory_are_stacked_in_order(model, open_desk):
    model.says("Unsupported.")
    desk = open_desk()
    desk.assistant.requesters.set_profile(ANA, {"plan": "enterprise"})
    desk.tickets.add(NewTicket("body", "Invoice for March", f"Ana <{ANA.upper()}>"))
    desk.ask(FIRST, requester=ANA)
    desk.ask(FOLLOW_UP, requester=ANA)
    expected = ["plan: enterprise", "Invoice for March", "they run: fetchwell 3.0", "10 seconds", FOLLOW_UP]
    assert sorted(expected, key=model.prompt().index) == expected


def test_one_requesters_data_never_reaches_anothers_prompt(model, open_desk):
    model.says("Unsupported.")
    desk = open_desk()
    names = ["ana", "bo", "cy", "di"]
    for name in names:
        desk.assistant.requesters.set_profile(name, {"account": f"{name}-private-profile"})
        desk.tickets.add(NewTicket("body", f"{name}-private-ticket", name))

    async def talk(name):
        await desk.ask_async(f"{FIRST} This is {name}-private-turn.", requester=name, conversation=name)
        return await desk.ask_async(FOLLOW_UP, requester=name, conversation=name)

    async def together():
        return await asyncio.gather(*map(talk, names))

    for name, answer in zip(names, asyncio.run(together()), strict=True):
        prompt = answer.model_calls[0].prompt
        assert prompt.count("-private-") == prompt.count(f"{name}-private-") == 3
    with pytest.raises(UsageError, match="not this requester's"):
        desk.ask(FOLLOW_UP, requester="bo", conversation="ana")


def test_memory_outlives_the_conversation_and_fills_in_the_version(open_desk):
    desk = open_desk()
    desk.ask("We run fetchwell 2.0. What is the default connect timeout?", requester=ANA, conversation="one")
    question = "Is the memory leak when streaming downloads fixed in fetchwell?"
    assert desk.ask(question, requester=ANA, conversation="two").understanding.scopes[0].running == "2.0"
    assert desk.ask(question, requester=BO).understanding.scopes[0].running is None


@pytest.mark.parametrize(
    ("text", "scope", "version"),
    [
        ("We upgraded x from 8 to 9.", Scope("x", "8", "9", "9"), "9"),
        ("We're moving from x 8 to x 9.", Scope("x", "8", "9", "9"), "8"),
        ("We plan to upgrade to x 9.", Scope("x", None, "9", "9"), None),
        ("Is it fixed? We're on 2.1.", Scope("x", "2.1", None, "2.1"), "2.1"),
        ("Was it removed in x 9?", Scope("x", None, "9", "9"), None),
        ("What breaks from x 8 to 9?", Scope("x", "8", "9", "9"), None),
        ("We run x 8.2, is the cache removed in 9?", Scope("x", "8.2", "9", "9"), "8.2"),
        ("We run x 8 and want to use 9.", Scope("x", "8", "9", "9"), "8"),
        ("We were on x 8, and we are now on 9.", Scope("x", "8", "9", "9"), "9"),
        ("After upgrading from x 8 to 9 it fails.", Scope("x", "8", "9", "9"), "9"),
        ("What breaks if we go from x 8 to 9?", Scope("x", "8", "9", "9"), "8"),
        ("Has it been there since x 9?", Scope("x", None, "9", "9"), None),
        ("We are not using x 9 yet.", Scope("x", None, "9", "9"), None),
        ("I'm on x v9.0.0-rc.1.", Scope("x", None, None, "9.0.0-rc.1"), "9.0.0-rc.1"),
        ("And our 19 jobs?", Scope("x", "8", "9", "9"), None),
    ],
)
def test_only_what_they_say_they_run_is_remembered(text, scope, version):
    assert said_to_run(text, [scope]).get("x") == version


def test_forgetting_erases_one_requester_wholly(any_desk, tmp_path):
    (notes := tmp_path / "fetchwell").mkdir()
    (notes / "CHANGELOG.md").write_text("# fetchwell\n\n## 3.0\n\n- Removed `retries`.\n\n## 2.1\n\n- First.\n")
    any_desk.ingest(notes)
    assistant = any_desk.assistant
    for who in (ANA, BO, BO):
        assistant.requesters.set_profile(who, {"plan": "team\0"})
        assistant.ask(f"{FIRST} \0 \ud800", requester=who, conversation=who)
    assistant.forget(f"Ana <{ANA}>")
    assert (assistant.requesters.profile(ANA), assistant.requesters.memory(ANA)) == ({}, [])
    assert [(each.name, each.turns) for each in assistant.conversations.latest()] == [(BO, 2)]
    assert [each.version for each in assistant.requesters.memory(BO)] == ["3.0"]


def chat(cli, monkeypatch, lines, *arguments):
    monkeypatch.setattr("sys.stdin", io.StringIO(lines))
    return cli("chat", *arguments)


def test_chat_marks_the_draft_and_prints_only_the_checked_answer(model, open_desk, cli, monkeypatch):
    model.says("Session now takes `magic_retries` [1].")
    open_desk().close()
    ran = chat(cli, monkeypatch, f"{FIRST}\n\n{FOLLOW_UP}\n/quit\nnever asked\n")
    assert ran.status == 0 and len(model.requests) == 2
    assert "(unchecked draft) Session now takes `magic_retries`" in ran.err
    assert "magic_retries" not in ran.out and "retry_policy" in ran.out and "CHANGELOG.md:" in ran.out
    assert "rejects the retries" in model.prompt()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_conversation_is_exported_deleted_imported_and_continued(open_desk, cli, monkeypatch, tmp_path, encoding):
    open_desk().close()
    chat(cli, monkeypatch, FIRST, "--conversation", "c", "--requester", ANA)
    exported = cli("conversations", "export", "c")
    (file := tmp_path / "c.json").write_text(exported.out, encoding=encoding)
    assert "--name" in cli("conversations", "import", file).err
    assert cli("conversations", "delete", "c").status == 0
    assert cli("conversations", "delete", "c").status == cli("conversations", "export", "c").status == 1
    assert cli("conversations", "import", file).status == 0
    assert cli("conversations", "export", "c").json == exported.json
    (answer,) = chat(cli, monkeypatch, FOLLOW_UP, "--conversation", "c", "--json").json
    assert answer["understood"]["scopes"][0]["to_version"] == "3.0"
    assert [(c["name"], c["requester"], c["turns"]) for c in cli("conversations", "list", "--json").json] == [
        ("c", ANA, 2)
    ]


@pytest.mark.parametrize(
    "content",
    ["", "[]", "[" * 100_000, '{"name": "c", "turns": []}', json.dumps({"name": "c", "turns": [{"question": 1}]})],
    ids=["empty", "array", "deep", "no turns", "wrong type"],
)
def test_a_file_that_is_no_conversation_is_refused(cli, tmp_path, content):
    (file := tmp_path / "c.json").write_text(content)
    assert cli("conversations", "import", file).status == 2
    assert cli("conversations", "list", "--json").json == []


def test_profile_and_memory_are_visible_and_erasable(open_desk, cli):
    with open_desk() as desk:
        desk.ask(FIRST, requester=ANA)
    assert cli("profile", ANA, "plan=team", "Region=eu=west", "--json").json == [{"plan": "team", "region": "eu=west"}]
    assert cli("profile", ANA, "plan=").out == "region: eu=west\n"
    assert cli("profile", ANA, "plan").status == 2
    assert cli("profile", ANA, "--erase", "--json").json == [{}]
    assert cli("memory", ANA).out.startswith("fetchwell 3.0")
    assert cli("memory", ANA, "--erase", "--package", "other", "--json").json == [{"erased": 0}]
    assert cli("memory", ANA, "--erase", "--json").json == [{"erased": 1}]
    assert cli("memory", ANA, "--json").json == []


def test_long_runners_up_stay_out_of_the_prompt_but_a_removal_does_not():
    def part(entry, words, kind="changed"):
        return Passage("CHANGELOG.md", (entry, entry), "word " * words, "", entry=entry, kind=kind)

    best, long, short = [part(1, 100), part(1, 101)], [part(2, 10), part(2, 900)], part(3, 10)
    assert worth_reading([*best, *long, short, part(4, 900, "removed")]) == [*best, short, part(4, 900, "removed")]
    assert worth_reading([*long, short]) == long
