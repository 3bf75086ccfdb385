"""Talking to the MCP server through the SDK's own client."""

import asyncio
import os

from mcp import Client, StdioServerParameters


def converse(script):
    """Run `script(call, client)`. `call` gives a tool's text, and checks whether it failed."""

    async def main():
        server = StdioServerParameters(command="memtool", args=["mcp"], env=dict(os.environ))
        async with Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text

            await script(call, client)

    asyncio.run(main())
