"""What commands share: the store, its options, and text from an argument or stdin."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from memtool import files, platforms
from memtool.api import Store
from memtool.cli import output
from memtool.errors import MemtoolError
from memtool.search.query import CHOICES, MAX_PROMPT

Function = Callable[..., Any]

rewrite_option = click.option(
    "--rewrite-remote", is_flag=True, help="Replace the remote's history if it has forgotten text."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
at_option = click.option("--at", metavar="WHEN", help="As things stood at a date or commit.")


class TextCommand(click.Command):
    """Takes an argument such as "- use tabs" for text, although it starts with a dash."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options_with_value = set()
        for option in self.params:
            if isinstance(option, click.Option) and not option.is_flag:
                options_with_value.update(option.opts)

        texts = []
        previous = ""
        for arg in args:
            if arg.startswith("-") and self.is_text(arg) and previous not in options_with_value:
                texts.append(arg)
            previous = arg
        if texts and "--" not in args:  # click takes whatever follows `--` for an argument
            others = [arg for arg in args if arg not in texts]
            args = [*others, "--", *texts]
        return super().parse_args(ctx, args)

    def is_text(self, arg: str) -> bool:
        """Return whether an argument has several words where an option would have its name."""
        name, _, _ = arg.partition("=")
        return len(name.split()) > 1


def stack(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """Return one decorator that has the effect of these, written one above the other."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def choice(field: str) -> click.Choice[str]:
    """Return the option type for `type`, `importance` or `status`."""
    _, allowed = CHOICES[field]
    return click.Choice(allowed, case_sensitive=False)


def store_options(**given: str | None) -> dict[str, Any]:
    """Return the arguments for `Store.open`, from a command's options or else the group's."""
    ctx = click.get_current_context()
    bar = output.ProgressBar()
    ctx.call_on_close(bar.close)
    options = dict(ctx.obj or {})
    for name, value in given.items():
        if value:
            options[name] = value
    return {**options, "notify": output.say, "progress": bar}


_ASKER = (
    click.option("--project", help="The project, in place of the working folder's."),
    click.option("--user", help="Stamp writes with this user, and read as them."),
    click.option("--session", metavar="ID", help="The conversation."),
)
asker_options = stack(*_ASKER)


def command(
    name: str,
    *examples: str,
    group: Any = click,
    json: bool = True,
    opens: bool = True,
    **settings: Any,
) -> Callable[[Function], Any]:
    """Declare a command, with examples for its help and a --json option.

    Unless `opens` is off, it also takes --project, --user and --session, and is passed the store.
    """

    def declare(function: Function) -> Any:
        @functools.wraps(function)
        def with_store(**options: Any) -> Any:
            asker = {key: options.pop(key) for key in ("project", "user", "session")}
            return function(Store.open(**store_options(**asker)), **options)

        callback = with_store if opens else function
        declared = group.command(name, help=_help_text(function, examples), **settings)(callback)
        if json:
            _json_option(declared)
        if opens:
            for option in _ASKER:
                option(declared)
        return declared

    return declare


def _help_text(function: Function, examples: Sequence[str]) -> str:
    # A line with \b stops click from wrapping the paragraph that follows it.
    lines = [inspect.cleandoc(function.__doc__ or ""), "", "\b", "Example:"]
    for example in examples:
        if "memtool " not in example:
            example = f"memtool {example}"
        lines.append(f"  {example}")
    return "\n".join(lines)


def _note_json(ctx: click.Context, option: click.Parameter, wanted: bool) -> None:
    ctx.meta["json"] = wanted or ctx.meta.get("json")


_json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_note_json,
    help="Print the result as JSON.",
)


def expanded_paths(arguments: tuple[str, ...]) -> list[str]:
    """Return the paths that these arguments name, with what the shell has not expanded."""
    paths = []
    for argument in arguments:
        paths += platforms.expand_pattern(argument)
    return paths


def text_or_stdin(text: str | None, what: str) -> str:
    """Return a text argument, or stdin if it is missing or `-`. `what` names it in errors."""
    if text is not None and text != "-":
        return text
    if text is None and platforms.is_terminal(sys.stdin):
        raise click.UsageError(f"give the {what} as an argument, or on stdin")
    max_bytes = 4 * MAX_PROMPT  # UTF-8 takes at most four bytes for a character
    data = sys.stdin.buffer.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise MemtoolError(f"stdin holds over {MAX_PROMPT:,} characters", f"shorten the {what}")
    return files.decode(data, "stdin")
