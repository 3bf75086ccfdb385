"""The MCP server's hidden `hook` tool, and what the server does once memtool is upgraded."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, InputRequiredResult, TextContent

from memtool import files
from memtool.assistants import answers, hook  # noqa: F401  # so the first event need not load it
from memtool.assistants.conversation_folder import Position
from memtool.assistants.mcp_folder import FolderFinder, environment_without_session, model_turn
from memtool.clients import health
from memtool.clients.client import HOOK_TOOL
from memtool.clients.known import CLIENTS
from memtool.clients.wiring import PLUGIN_VARIABLE
from memtool.git.repo import Repo

Request = Context[Any, Any]

_RUN_MEMTOOL = ["-P", "-m", "memtool"]  # Python's arguments
_NESTED_FIELDS = ("tool_input", "tool_response", "is_interrupt")


class ServerOptions(NamedTuple):
    """What `memtool mcp` was started with. `home` is the store."""

    home: Path
    folder: Path
    project: str | None
    user: str | None
    session: str | None

    def asker_flags(self) -> list[str]:
        """Return the options that `inject --hook` and `mcp` have in common."""
        values = {"--project": self.project, "--user": self.user, "--session": self.session}
        return [f"{name}={value}" for name, value in values.items() if value]


class HookServer(MCPServer):
    """A server that also answers hook events, and so knows where its conversation is."""

    def __init__(self, options: ServerOptions, instructions: str, version: str) -> None:
        super().__init__("memtool", instructions=instructions, version=version, log_level="WARNING")
        self._memtool_options = options
        self._folders = FolderFinder(Repo(options.home), options.folder, options.session)
        self._installed = _installation()

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Request | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Run a tool. The hook is in no list of tools, so a client offers it to no model."""
        # After an upgrade, the code that is loaded must not meet the new modules or their index.
        upgraded = _installation() != self._installed
        meta = _meta(context)
        if name == HOOK_TOOL and model_turn(meta) is None:
            return _text_result(await self._answer_hook(arguments, meta, upgraded))
        if upgraded:
            return await self._call_newer_server(name, arguments, context)
        return await super().call_tool(name, arguments, context)

    def position_of(self, request: Request | None) -> Position:
        """Return where the conversation that made a request is working."""
        return self._folders.position(client_name(request), _meta(request))

    async def _answer_hook(
        self, arguments: dict[str, Any], meta: Mapping[str, Any], upgraded: bool
    ) -> str:
        options = self._memtool_options
        flags = [f"--home={options.home}", *options.asker_flags()]
        if arguments.get("client"):
            flags.append(f"--client={arguments['client']}")
        fields = _event_fields(arguments, meta)
        self._folders.note_hook(fields)
        fields.setdefault("cwd", str(options.folder))
        if upgraded:
            return await _answer_by_command(flags, fields)
        return await _answer_here(flags, fields)

    async def _call_newer_server(
        self, name: str, arguments: dict[str, Any], request: Request | None
    ) -> CallToolResult:
        """Pass one call on to a new server, which is started where the conversation is now."""
        options = self._memtool_options
        folder = self.position_of(request).folder
        words = [*_RUN_MEMTOOL, "mcp", f"--folder={folder}", *options.asker_flags()]
        env = environment_without_session() | {"MEMTOOL_HOME": str(options.home)}
        server = StdioServerParameters(command=sys.executable, args=words, env=env)
        client_info = None
        if request is not None and request.session.client_params is not None:
            client_info = request.session.client_params.client_info
        async with Client(server, client_info=client_info) as newer:
            return await newer.call_tool(name, arguments)


class _SpareServer(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Request | None = None
    ) -> CallToolResult:
        return _text_result("")


def spare_server() -> MCPServer | None:
    """Return a silent server with no tools, if a plugin started this one beside that of `setup`."""
    client = os.environ.get(PLUGIN_VARIABLE, "")
    if client in CLIENTS and health.has_server(client):
        return _SpareServer("memtool")
    return None


def client_name(request: Request | None) -> str:
    """Return the name that the client gave itself, or an empty string."""
    if request is None or request.session.client_params is None:
        return ""
    return str(request.session.client_params.client_info.name)


def _meta(request: Request | None) -> Mapping[str, Any]:
    if request is None:
        return {}
    return request.request_context.meta or {}


def _text_result(text: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)])


def _installation() -> object:
    """Return a value that changes whenever memtool is installed again."""
    return files.version(Path(hook.__file__))


def _event_fields(arguments: dict[str, Any], meta: Mapping[str, Any]) -> dict[str, object]:
    """Return the event as a hook that runs as a command would read it."""
    # Claude Code sends a field that is absent as an empty string, and an object as JSON text.
    fields = {name: value for name, value in arguments.items() if value != ""}
    for name in _NESTED_FIELDS:
        text = fields.get(name)
        if isinstance(text, str) and (text.startswith("{") or text == "false"):
            with suppress(ValueError, RecursionError):
                fields[name] = json.loads(text)
    # Codex shows that it is a subagent's event only by a thread that is not the session's.
    thread = meta.get("threadId")
    if thread is not None and thread != fields.get("session_id"):
        fields.setdefault("agent_id", thread)
    return fields


async def _answer_here(flags: list[str], fields: dict[str, object]) -> str:
    """Answer in a new thread. One that lasted would hold 25 MiB more, in freed memory."""
    loop = asyncio.get_running_loop()
    done = asyncio.Event()
    call = hook.Call(flags, fields)
    call.start(lambda: loop.call_soon_threadsafe(done.set))
    try:
        async with asyncio.timeout(hook.WORK_SECONDS):
            await done.wait()
    except TimeoutError:
        await asyncio.to_thread(call.give_up)
    return call.reply_text()


async def _answer_by_command(flags: list[str], fields: dict[str, object]) -> str:
    command = [sys.executable, *_RUN_MEMTOOL, "inject", "--hook", *flags]
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    output, _ = await process.communicate(json.dumps(fields).encode())
    return output.decode()
