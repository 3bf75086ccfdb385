"""The MCP server's hidden `hook` tool, and what the server does once memtool is upgraded."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, InputRequiredResult, TextContent

from memtool.assistants import answers, hook  # noqa: F401  # the first event need not load it
from memtool.assistants.events import HookEvent
from memtool.clients import health
from memtool.clients.known import CLIENTS
from memtool.clients.wiring import HOOK_TOOL, PLUGIN_VARIABLE

_MEMTOOL = [sys.executable, "-P", "-m", "memtool"]
_NESTED_FIELDS = ("tool_input", "tool_response", "is_interrupt")
_MODEL_CALL = "x-codex-turn-metadata"  # Codex sends this with the calls that its model makes


class HookServer(MCPServer):
    """`flags` are those of `inject --hook`, and `arguments` those that started this server."""

    def __init__(self, flags: Sequence[str], arguments: Sequence[str], **settings: Any) -> None:
        super().__init__("memtool", **settings)
        # memtool exports no traces, and a span for each hook would only take time.
        self.middleware[:] = [m for m in self.middleware if "Telemetry" not in type(m).__name__]
        self._flags, self._arguments, self._installed = flags, arguments, _installation()

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """The hook is in no list of tools, so a client offers it to no model."""
        upgraded = _installation() != self._installed
        meta = context and context.request_context.meta
        if name == HOOK_TOOL and _MODEL_CALL not in (meta or ()):
            flags = [*self._flags, *_client_flag(arguments.get("client"))]
            answer = _answer_by_command if upgraded else _answer_here
            text = await answer(flags, _fields(arguments, meta or {}))
            return CallToolResult(content=[TextContent(type="text", text=text)])
        if upgraded:  # the old code must not meet the new code's modules or its index
            asker = context and context.session.client_params
            words = [*_MEMTOOL[1:], "mcp", *self._arguments]
            server = StdioServerParameters(command=_MEMTOOL[0], args=words, env=dict(os.environ))
            async with Client(server, client_info=asker.client_info if asker else None) as newer:
                return await newer.call_tool(name, arguments)
        return await super().call_tool(name, arguments, context)


def spare_server() -> MCPServer | None:
    """For a plugin beside `memtool setup`: a server with no tools, whose hook says nothing."""
    client = os.environ.get(PLUGIN_VARIABLE, "")
    return _Spare("memtool") if client in CLIENTS and health.has_server(client) else None


class _Spare(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult:
        return CallToolResult(content=[TextContent(type="text", text="")])


def _installation() -> tuple[int, int] | None:
    """Changes whenever memtool is installed again."""
    with suppress(OSError):
        found = Path(hook.__file__).stat()
        return found.st_ino, found.st_mtime_ns
    return None


def _client_flag(client: object) -> list[str]:
    return [f"--client={client}"] if client else []


def _fields(arguments: dict[str, Any], meta: Mapping[str, Any]) -> dict[str, object]:
    """Claude Code sends an object as JSON text, and a field that is absent as an empty string."""
    fields = {name: value for name, value in arguments.items() if value != ""}
    if meta.get("threadId") not in (None, fields.get("session_id")):
        fields.setdefault("agent_id", meta["threadId"])  # how Codex names a subagent here
    for name in _NESTED_FIELDS:
        if isinstance(text := fields.get(name), str) and (text[0] == "{" or text == "false"):
            with suppress(ValueError, RecursionError):
                fields[name] = json.loads(text)
    return fields


async def _answer_here(flags: list[str], fields: dict[str, object]) -> str:
    """Each event has a new thread. One that lasted would hold 25 MiB more, in freed memory."""
    event, loop, done = HookEvent(), asyncio.get_running_loop(), asyncio.Event()
    hook.start(lambda: hook.work(event, flags, fields), lambda: loop.call_soon_threadsafe(done.set))
    try:
        async with asyncio.timeout(hook.WORK_SECONDS):
            await done.wait()
    except TimeoutError:
        await asyncio.to_thread(hook.give_up, event)
    return hook.reply_text(event)


async def _answer_by_command(flags: list[str], fields: dict[str, object]) -> str:
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        *_MEMTOOL, "inject", "--hook", *flags, stdin=pipe, stdout=pipe, stderr=nothing
    )
    return (await process.communicate(json.dumps(fields).encode()))[0].decode()
