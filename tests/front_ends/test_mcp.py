import asyncio
import re

from mcp import Client, StdioServerParameters

from tests.support.processes import SLOWWAVE, clean_environment


def test_a_real_client_can_use_one_users_memory_and_no_others(memory):
    neighbour = memory.stack.user()
    private = memory.client.remember(neighbour.id, "Keeps a diary.")
    arguments = ["mcp", "--user", memory.id, "--data", str(memory.stack.data)]

    async def main():
        async with Client(
            StdioServerParameters(command=SLOWWAVE, args=arguments, env=clean_environment())
        ) as client:

            async def call(tool, **given):
                return (await client.call_tool(tool, given)).content[0].text

            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"recall", "remember", "forget", "profile"}
            assert not any(
                "user" in name for tool in tools for name in tool.input_schema["properties"]
            )

            [id] = re.findall(r"id ([\w-]+)", await call("remember", text="I play the oboe."))
            assert "oboe" in await call("recall", query="Which instrument do I play?")
            assert "diary" not in await call("recall", query="diary", user_id=neighbour.id)
            assert "no memory with that id" in await call("forget", memory_id=private.id)
            assert id in await call("profile")
            assert await call("forget", memory_id=id) == "Forgotten."

    asyncio.run(main())
    assert (memory.profile(), neighbour.profile()) == ([], ["Keeps a diary."])
