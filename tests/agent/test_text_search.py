import asyncio
import re
from pathlib import Path

import pytest
from agent_framework import Agent
from agent_framework_ollama import OllamaChatClient

from desk.agent import SearchFailed, TextSearchProvider, TextSearchResult
from ingest.errors import UsageError


class Index:
    def __init__(self):
        self.queries = []

    def __call__(self, query):
        self.queries.append(query)
        return [TextSearchResult(f"{query} fact {n}", f"Page {n}", f"https://example.com/{n}") for n in range(10)]


def run(provider, *messages):
    """The response to the last of these messages, in one session of someone's own agent."""

    async def talk():
        async with Agent(OllamaChatClient(model="scripted"), "Be brief.", context_providers=[provider]) as agent:
            session = agent.create_session()
            return [await streamed(agent, message, session) for message in messages][-1]

    return asyncio.run(talk())


async def streamed(agent, message, session):
    return await agent.run(message, session=session, stream=True).get_final_response()


def test_before_invoke_honours_its_options(model):
    model.says("Fine [2].")
    provider = TextSearchProvider(Index(), max_results=2, context_prompt="From the wiki:", citation_prompt="Cite it.")
    response = run(provider, "parking")
    system, context, question = model.requests[0]["messages"]
    assert system["content"] == "Be brief.\nCite it." and question["content"] == "parking"
    assert context["role"] == "user" and context["content"].startswith(
        "From the wiki:\n[1] Page 0 https://example.com/0"
    )
    assert [result.name for result in provider.results(response)] == ["Page 0", "Page 1"]


@pytest.mark.parametrize(("recent", "query"), [(0, "three"), (1, "two\nthree"), (5, "one\ntwo\nthree")])
def test_recent_messages_shape_the_query(model, recent, query):
    model.says("Fine.")
    run(TextSearchProvider(index := Index(), recent_messages=recent), "one", "two", "three")
    assert index.queries[-1] == query


def test_on_demand_searches_are_bounded_and_numbered_on(model):
    model.says(*(("lookup", {"query": query}) for query in "abc"), "Fine.")
    options = {"tool_name": "lookup", "tool_description": "The wiki.", "max_searches": 2, "max_results": 1}
    provider = TextSearchProvider(index := Index(), search_time="on-demand", **options)
    response = run(provider, "parking")
    assert model.requests[0]["tools"][0]["function"]["description"] == "The wiki."
    assert index.queries == ["a", "b"] and "[2] Page 0" in model.prompt() and "No searches are left" in model.prompt()
    assert [result.text for result in provider.results(response)] == ["a fact 0", "b fact 0"]


@pytest.mark.parametrize("tool_calling", [True, False])
def test_small_talk_causes_no_search(model, tool_calling):
    model.says("I am.")
    run(
        TextSearchProvider(index := Index(), search_time="on-demand", tool_calling=tool_calling),
        "hi, are you still there?",
    )
    assert index.queries == [] and not model.requests[0].get("tools")


def test_a_broken_step_searches_for_the_message(model):
    model.says('{"action": "sea')
    run(TextSearchProvider(index := Index(), search_time="on-demand", tool_calling=False), "parking")
    assert index.queries == ["parking"] and "parking fact 0" in model.prompt()


@pytest.mark.parametrize(("search_time", "calls"), [("before-invoke", 0), ("on-demand", 1)])
def test_a_failed_search_ends_the_run(model, search_time, calls):
    model.says(("search", {"query": "a"}), "From memory.")
    with pytest.raises(SearchFailed, match="division"):
        run(TextSearchProvider(lambda _: 1 / 0, search_time=search_time), "parking")
    assert len(model.requests) == calls


@pytest.mark.parametrize("search_time", ["before-invoke", "on-demand"])
def test_one_instance_serves_concurrent_conversations(model, search_time):
    def search_once(request):
        last = request["messages"][-1]
        return ("search", {"query": last["content"]}) if request.get("tools") and last["role"] == "user" else "Fine."

    model.says(search_once)
    topics = [f"topic{n}" for n in range(4)]

    async def together():
        all_searching = asyncio.Barrier(len(topics))

        async def search(query):
            await all_searching.wait()
            return [f"{query} fact"]

        provider = TextSearchProvider(search, search_time=search_time, max_searches=1)
        async with Agent(OllamaChatClient(model="scripted"), context_providers=[provider]) as agent:
            responses = await asyncio.gather(*(streamed(agent, topic, agent.create_session()) for topic in topics))
        return [[result.text for result in provider.results(response)] for response in responses]

    assert asyncio.run(together()) == [[f"{topic} fact"] for topic in topics]
    assert all(len(set(re.findall(r"topic\d", model.prompt(n)))) == 1 for n in range(len(model.requests)))


def test_a_wrong_option_is_refused():
    with pytest.raises(UsageError, match="on-demand"):
        TextSearchProvider(Index(), search_time="later")


def test_the_documented_examples_run(model, capsys):
    model.says("Returns are taken for 30 days [1].")
    page = (Path(__file__).parents[2] / "docs" / "agent.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example, {})
    assert "within 30 days" in model.prompt(0)
    assert capsys.readouterr().out.startswith("Returns are taken for 30 days [1].\n['Returns']\n")
