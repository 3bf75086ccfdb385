"""The command group, which loads only the command that runs, and the one error handler."""

import gc
import importlib
import os
import sqlite3
import sys
from typing import Any

import click

from memtool import files, platforms
from memtool.cli import output
from memtool.errors import MemtoolError, explained

# The sections of the help, with their commands.
JOBS = {
    "Every day": "setup add search review status undo",
    "See and steer": "list show log feedback history stats site",
    "Keep it true": "supersede edit update move commit stale verify check",
    "Retire": "archive restore prune forget",
    "Learn": "capture enrich import",
    "Share": "share sync store export",
    "Connect": "inject run mcp eval",
    "Look after the store": "init config project trust doctor validate reindex backup",
}
_WEIGHTS = [
    ("--importance high", "It comes first among memories that match equally."),
    ("--pinned", "Every conversation gets it in full."),
    ("--forbid PATTERN", "The assistant is told when a command or new line matches."),
    ("--guard", "A call that runs its --commands or matches --forbid is held once."),
]
# Each module under `commands/`, and the commands that it defines as NAME_command.
_DEFINED = {
    "assistants": "run mcp",
    "capture": "capture",
    "check": "check",
    "clients": "setup",
    "configure": "config project",
    "corrections": "undo move",
    "enrich": "enrich",
    "feedback": "log feedback eval",
    "forget": "forget",
    "history": "history restore",
    "importers": "import",
    "inbox": "review",
    "inject": "inject",
    "stale": "stale verify",
    "names": "check-names",
    "search": "search list show",
    "sharing": "share",
    "site": "site",
    "sync": "init sync store trust",
    "upkeep": "status doctor validate reindex prune stats export backup",
    "write": "add supersede edit commit update archive",
}


def _module_by_command() -> dict[str, str]:
    modules = {}
    for module, names in _DEFINED.items():
        for name in names.split():
            modules[name] = module
    return modules


class App(click.Group):
    """A group that imports a command's module only when that command is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_module_by_command())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module_name = _module_by_command().get(cmd_name)
        if module_name is None:
            return None
        module = importlib.import_module(f"memtool.cli.commands.{module_name}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_") + "_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            masked = _masked(error.format_message())
            if masked != error.format_message():
                raise click.UsageError(masked, error.ctx) from None
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in JOBS.items():
            rows = []
            for name in names.split():
                command = self.get_command(ctx, name)
                if command:
                    rows.append((name, command.get_short_help_str(100)))
            with formatter.section(job):
                formatter.write_dl(rows)
        with formatter.section("To make a memory count for more"):
            formatter.write_dl(_WEIGHTS)


@click.group(cls=App, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="memtool-git", prog_name="memtool")
@click.option("--project", help="As for each command.")
@click.option("--user", help="As for each command.")
@click.pass_context
def app(ctx: click.Context, /, **options: Any) -> None:
    """Long-term memory for AI coding assistants, kept as Markdown in git.

    Run `memtool setup` once, in a repository, and then work as usual.

    \b
    Example:
      memtool setup
      memtool add "Payment callbacks retry three times, then go to a person."
      memtool search "should the payment webhook retry?"
      memtool review
    """
    ctx.obj = options
    if ctx.invoked_subcommand != "run":  # whose arguments are another program's
        _refuse_undecodable(sys.argv[1:])


def _refuse_undecodable(args: list[str]) -> None:
    """Refuse an argument that is not valid text, unless it names a file that exists."""
    for number, arg in enumerate(args, 1):
        is_text = arg.encode(errors="replace").decode() == arg
        if not is_text and not os.path.exists(arg):
            fix = "set the terminal to UTF-8, or set LANG to the encoding that it has"
            raise MemtoolError(f"argument {number} is not UTF-8", fix)


def _masked(message: str) -> str:
    """Return the message with its secrets masked. An error may quote what was typed."""
    from memtool import secrets

    return secrets.mask(message)


def run() -> None:
    """Run the command that `sys.argv` names, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        # On Windows, Click would expand variables and globs in every argument, even a quoted one.
        app(prog_name="memtool", windows_expand_args=False)
    except (MemtoolError, OSError) as error:
        if not platforms.is_closed_pipe(error):
            output.say(_masked(str(explained(error))))
        sys.exit(1)
    except sqlite3.Error as error:
        output.say(_masked(str(files.database_failure(error))))
        sys.exit(1)
    finally:
        gc.freeze()  # the system reclaims memory faster than a last collection does
        _flush_output()


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        if not platforms.is_closed_pipe(error):
            raise
        # Python would complain when it flushes again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
