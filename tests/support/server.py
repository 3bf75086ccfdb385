"""Talking to the MCP server through the SDK's own client."""

import asyncio
import os

from mcp import Client, StdioServerParameters
from mcp.types import Implementation


def converse(script, name="test"):
    """Run `script(call, client)`. `call` gives a tool's text, and checks whether it failed.

    `name` is what the client calls itself.
    """

    async def main():
        server = StdioServerParameters(command="memtool", args=["mcp"], env=dict(os.environ))
        async with Client(server, client_info=Implementation(name=name, version="1")) as client:

            async def call(tool, fails=False, meta=None, **arguments):
                result = await client.call_tool(tool, arguments, meta=meta)
                assert result.is_error == fails, result.content
                return result.content[0].text

            await script(call, client)

    asyncio.run(main())
