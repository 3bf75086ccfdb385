"""What commands share: the store, its options, and text from an argument or stdin."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import click

from memtool import files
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
        valued = {
            name
            for option in self.params
            if isinstance(option, click.Option) and not option.is_flag
            for name in option.opts
        }
        texts = [
            arg
            for before, arg in zip(["", *args], args, strict=False)
            if arg.startswith("-") and self.is_text(arg) and before not in valued
        ]
        if texts and "--" not in args:
            args = [*(arg for arg in args if arg not in texts), "--", *texts]
        return super().parse_args(ctx, args)

    def is_text(self, arg: str) -> bool:
        return len(arg.partition("=")[0].split()) > 1


def stack(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    return lambda function: functools.reduce(lambda f, d: d(f), reversed(decorators), function)


def choice(field: str) -> click.Choice[str]:
    return click.Choice(CHOICES[field][1], case_sensitive=False)


def store_options(**given: str | None) -> dict[str, Any]:
    """The arguments for `Store.open`, from a command's options or else the group's."""
    ctx = click.get_current_context()
    bar = output.ProgressBar()
    ctx.call_on_close(bar.close)
    named = {**(ctx.obj or {}), **{name: value for name, value in given.items() if value}}
    return {**named, "notify": output.say, "progress": bar}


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

        shown = "".join(f"\n  {e}" if "memtool " in e else f"\n  memtool {e}" for e in examples)
        text = f"{inspect.cleandoc(function.__doc__ or '')}\n\n\b\nExample:{shown}"
        made = group.command(name, help=text, **settings)(with_store if opens else function)
        for option in [*[_json_option] * json, *_ASKER * opens]:
            option(made)
        return made

    return declare


def _note_json(ctx: click.Context, option: click.Parameter, wanted: bool) -> None:
    ctx.meta["json"] = wanted or ctx.meta.get("json")


_json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_note_json,
    help="Print the result as JSON.",
)
field_options = stack(
    click.option("--title", help="Default: the first heading or sentence."),
    click.option("--type", type=choice("type")),
    click.option("--importance", type=choice("importance")),
    click.option("--tags", "--tag", multiple=True, metavar="A,B"),
    click.option("--cues", "--cue", multiple=True, help="Phrases for when it should come up."),
    click.option("--paths", multiple=True, metavar="GLOBS", help="The code it is about."),
    click.option("--commands", "--command", multiple=True, help="Starts of commands it is about."),
    click.option("--guard/--no-guard", default=None, help="Hold such a command once."),
    click.option("--pinned/--no-pinned", default=None, help="Give it to every conversation."),
    click.option("--expires", metavar="WHEN", help="A date, or a span such as 7d."),
    click.option("--created", metavar="WHEN", help="Default: now."),
    click.option("--updated", metavar="WHEN", help="Default: now."),
    click.option("--source", help="Where it came from."),
    click.option("--session-only/--no-session-only", default=None, help="For --session alone."),
    click.option("--verified-at", metavar="COMMIT", help="Default with --paths: the project's."),
    click.option("--global", "is_global", is_flag=True, help="For every project."),
    click.option("--allow-secret", is_flag=True, default=None, help="It only looks like a secret."),
)


def given_fields(options: dict[str, Any]) -> dict[str, Any]:
    """The fields that `field_options` were given, for the API."""
    fields = {name: value for name, value in options.items() if value not in (None, ())}
    for name in fields.keys() & {"cues", "commands"}:
        from memtool.format.schema import split_list

        fields[name] = [item for given in fields[name] for item in split_list(name, given)]
    return fields | ({"project": "global"} if fields.pop("is_global") else {})


def text_or_stdin(text: str | None, what: str) -> str:
    if text not in (None, "-"):
        return str(text)
    if text is None and sys.stdin.isatty():
        raise click.UsageError(f"give the {what} as an argument, or on stdin")
    data = sys.stdin.buffer.read(4 * MAX_PROMPT + 1)
    if len(data) > 4 * MAX_PROMPT:
        raise MemtoolError(f"stdin holds over {MAX_PROMPT:,} characters", f"shorten the {what}")
    return files.decode(data, "stdin")
