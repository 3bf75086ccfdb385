"""The commands `run` and `mcp`. Both open the store late, so a missing one stops neither."""

import sys
from pathlib import Path
from typing import Any

import click

from memtool.api import Store
from memtool.assistants import wrapper
from memtool.cli import output, user_environment
from memtool.cli.options import asker_options, command, store_options
from memtool.errors import MemtoolError
from memtool.inject.budget import Limits
from memtool.store import location


@command(
    "run",
    'run -- llm "how should the new service authenticate?"',
    context_settings={"allow_interspersed_args": False},
    json=False,
    opens=False,
)
@click.argument("command", nargs=-1, required=True)
@click.option(
    "--prompt-in",
    type=click.Choice(["argument", "stdin"]),
    help="Where the prompt is. Default: the last argument if it is a sentence, else stdin.",
)
@click.option("--budget", type=click.IntRange(0), help="Most tokens for the block.")
@click.option("--format", type=click.Choice(["xml", "list"], case_sensitive=False))
@asker_options
def run_command(
    command: tuple[str, ...],
    prompt_in: str | None,
    budget: int | None,
    format: str | None,
    **asker: Any,
) -> None:
    """Run any tool with memories put before its prompt.

    Streams, signals and the exit status are the tool's own.
    """

    def block_for(prompt: str, room: int | None) -> str:
        try:
            store = Store.open(**store_options(**asker))
            limits: Limits = {"budget": budget, "format": format, "max_bytes": room}
            found = store.inject(prompt, start=True, index=False, **limits)
        except (MemtoolError, OSError) as error:
            output.say(f"going on without memories: {error}")
            return ""
        return found.block

    try:
        wrapper.run(command, block_for, prompt_in, user_environment())
    except (FileNotFoundError, PermissionError) as error:
        output.say(f"cannot run {command[0]}: {error.strerror}")
        # These are the statuses that a shell gives.
        if isinstance(error, FileNotFoundError):
            sys.exit(127)
        sys.exit(126)


@command("mcp", "claude mcp add memtool -- memtool mcp", json=False, opens=False)
@click.option("--folder", help="The project's folder, if the client starts the server elsewhere.")
@asker_options
def mcp_command(folder: str | None, **asker: Any) -> None:
    """Serve memories to an MCP client on stdin and stdout."""
    from memtool import caches
    from memtool.assistants import mcp_server  # the MCP SDK is slow to import
    from memtool.assistants.mcp_hooks import ServerOptions

    caches.keep_files_open()
    given = store_options(**asker)
    # The paths are made absolute now, as the working folder may be removed while the server runs.
    options = ServerOptions(
        home=location.home(given.get("path")),
        folder=Path(folder or ".").absolute(),
        project=given.get("project"),
        user=given.get("user"),
        session=given.get("session"),
    )
    mcp_server.build(options).run()
