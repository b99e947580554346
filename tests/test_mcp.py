import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

QUESTION = "We're moving from EF Core 8 to EF Core 9. Anything that breaks LINQ translation?"
CALLS = {
    "search": {"query": "migrations", "package": "efcore", "limit": 3},
    "ask": {"question": QUESTION},
    "upgrade": {"package": "efcore", "from_version": "8", "to_version": "9"},
    "submit": {"body": QUESTION, "requester": "ana@example.com"},
}


def test_the_official_client_uses_every_tool_over_stdio(stocked):
    command = str(Path(sys.executable).with_name("desk"))

    async def session():
        async with Client(StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))) as client:
            refused = [
                await client.call_tool("upgrade", CALLS["upgrade"] | {"package": "leftpad"}),
                await client.call_tool("submit", {"body": " "}),
                await client.call_tool("search", {"query": "x", "limit": 0}),
            ]
            results = await asyncio.gather(*(client.call_tool(*call) for call in CALLS.items()))
            return (await client.list_tools()).tools, refused, [result.structured_content for result in results]

    tools, refused, (search, ask, upgrade, ticket) = asyncio.run(session())
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {name: name != "submit" for name in CALLS}
    for result, cause in zip(refused, ("leftpad", "empty", "limit"), strict=True):
        assert result.is_error and cause in result.content[0].text
    assert [passage["package"] for passage in search["passages"]] == ["efcore"] * 3
    assert ask["answered"] and ask["sources"]
    assert {change["version"].split(".")[0] for change in upgrade["changes"]} == {"9"}
    stored = stocked.tickets.get(ticket["id"])
    assert (stored.channel, stored.route, stored.status) == ("mcp", "agent", "drafted")
