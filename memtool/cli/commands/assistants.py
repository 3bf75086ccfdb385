"""run and mcp. Both open the store late, so that a missing one stops neither."""

import sys
from functools import partial
from typing import Any

import click

from memtool.api import Store
from memtool.assistants import wrapper
from memtool.cli import output, user_environment
from memtool.cli.options import asker_options, command, store_options
from memtool.errors import MemtoolError
from memtool.inject.giving import Limits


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

    def blocker(prompt: str, room: int | None) -> str:
        try:
            store = Store.open(**store_options(**asker))
            limits: Limits = {"budget": budget, "format": format, "max_bytes": room}
            found = store.inject(prompt, start=True, index=False, **limits)
        except (MemtoolError, OSError) as error:
            output.say(f"going on without memories: {error}")
            return ""
        return found.block

    try:
        wrapper.run(command, blocker, prompt_in, user_environment())
    except (FileNotFoundError, PermissionError) as error:
        output.say(f"cannot run {command[0]}: {error.strerror}")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


@command("mcp", "claude mcp add memtool -- memtool mcp", json=False, opens=False)
@click.option("--folder", help="The project's folder, if the client starts the server elsewhere.")
@asker_options
def mcp_command(folder: str | None, **asker: Any) -> None:
    """Serve memories to an MCP client on stdin and stdout."""
    from memtool import reuse
    from memtool.assistants import mcp_server

    reuse.keep_files_open()
    options = store_options(**asker)
    given = {"folder": folder} | {name: options.get(name) for name in asker}
    mcp_server.build(partial(Store.open, cwd=folder, **options), given).run()
