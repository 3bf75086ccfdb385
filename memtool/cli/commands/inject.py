"""The `inject` command."""

import sys
from typing import Any

import click

from memtool import platforms
from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import TextCommand, command, text_or_stdin


@command("inject", 'inject "how should the new service authenticate?"', cls=TextCommand)
@click.argument("prompt", required=False)
@click.option("--budget", type=click.IntRange(0), help="Most tokens for the block.")
@click.option("--context-used", type=click.IntRange(0), default=0, help="Tokens already in use.")
@click.option("--start", is_flag=True, help="Give the opening brief.")
@click.option("--with-prompt", is_flag=True, help="Print the prompt after the block.")
@click.option("--format", type=click.Choice(["xml", "list"], case_sensitive=False))
@click.option("--explain", is_flag=True, help="Say why each memory was kept or dropped.")
@click.option("--hook", is_flag=True, expose_value=False, help="Answer a client's event on stdin.")
def inject_command(
    store: Store,
    prompt: str | None,
    with_prompt: bool,
    explain: bool,
    **options: Any,
) -> None:
    """Print the memories that matter to PROMPT, or nothing."""
    as_json = output.wants_json()

    def block_for(prompt: str, room: int | None = None) -> str:
        injection = store.inject(prompt, explain=explain, **options)
        if as_json:
            output.show(injection.to_json(explain=explain))
            return ""
        if explain:
            for hit in injection.considered:
                click.echo(f"{output.line(hit.memory)}\n    {output.explanation(hit)}", err=True)
        return injection.block

    if (
        with_prompt
        and not as_json
        and prompt in (None, "-")
        and not platforms.is_terminal(sys.stdin)
    ):
        from memtool.assistants import wrapper

        wrapper.copy_with_block(sys.stdin.buffer, sys.stdout.buffer, block_for)
        return
    only_the_brief = options["start"] and prompt is None and not with_prompt
    if not only_the_brief:
        prompt = text_or_stdin(prompt, "prompt")
    block = block_for(prompt or "")
    if block:
        click.echo(block)
        if with_prompt:
            click.echo()
    if with_prompt and prompt and not as_json:
        # With `color`, Click leaves any escape sequences in the prompt as they are.
        click.echo(prompt, nl=not prompt.endswith("\n"), color=True)
