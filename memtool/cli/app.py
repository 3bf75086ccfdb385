"""The command group, which loads only the command that runs, and the one error handler."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from typing import Any

import click

from memtool.cli import output
from memtool.errors import MemtoolError

# Each job's commands, with the module under `commands/` that defines each as NAME_command.
JOBS = {
    "Start": {
        "init": "start",
        "setup": "setup",
        "status": "start",
        "doctor": "upkeep",
        "config": "configure",
        "project": "configure",
        "trust": "share",
    },
    "Write": {"add": "write", "edit": "edit", "update": "edit", "commit": "edit"},
    "Retire": {
        "supersede": "write",
        "archive": "edit",
        "restore": "history",
        "prune": "upkeep",
        "forget": "share",
    },
    "Read": {
        "search": "read",
        "list": "read",
        "show": "read",
        "history": "history",
        "stats": "upkeep",
    },
    "Inject": {"inject": "inject", "run": "assist", "mcp": "assist"},
    "Learn": {
        "capture": "capture",
        "review": "review",
        "import": "importing",
        "stale": "code",
        "verify": "code",
    },
    "Keep": {
        "validate": "check",
        "reindex": "check",
        "sync": "share",
        "store": "share",
        "export": "keep",
        "backup": "keep",
        "site": "site",
    },
    "Measure": {"eval": "measure"},
}
_MODULES = {name: module for commands in JOBS.values() for name, module in commands.items()}


class App(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"memtool.cli.commands.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if (masked := _masked(error.format_message())) != error.format_message():
                raise click.UsageError(masked, error.ctx) from None
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in JOBS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(job):
                formatter.write_dl(
                    [(n, c.get_short_help_str(100)) for n, c in commands.items() if c]
                )


@click.group(cls=App, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="memtool-git", prog_name="memtool")
@click.option("--project", help="As for each command.")
@click.option("--user", help="As for each command.")
@click.pass_context
def app(ctx: click.Context, /, **options: Any) -> None:
    """Long-term memory for AI coding assistants, kept as Markdown in git.

    \b
    Example:
      memtool init
      memtool add "Payment callbacks retry three times, then go to a person."
      memtool inject "the payment webhook failed, should we retry?"
    """
    ctx.obj = options
    if ctx.invoked_subcommand != "run":  # whose arguments are another program's
        _refuse_undecodable(sys.argv[1:])


def _refuse_undecodable(args: list[str]) -> None:
    """Only the name of a file that exists may be bytes which are not text."""
    for number, arg in enumerate(args, 1):
        if arg.encode(errors="replace").decode() != arg and not os.path.exists(arg):
            fix = "set the terminal to UTF-8, or set LANG to the encoding that it has"
            raise MemtoolError(f"argument {number} is not UTF-8", fix)


def _masked(message: str) -> str:
    """An error may quote what was typed, which may be a secret."""
    from memtool.store import secrets

    return secrets.mask(message)


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="memtool")
    except MemtoolError as error:
        output.say(_masked(str(error)))
        sys.exit(1)
    except OSError as error:
        fix = "check the path, its permissions and the free space, then run it again"
        failure = MemtoolError(error.strerror or str(error), fix, str(error.filename or ""))
        output.say(_masked(str(failure)))
        sys.exit(1)
    finally:
        gc.freeze()  # the system reclaims memory faster than a last collection does
        try:
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
