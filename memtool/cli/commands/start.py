"""init and status."""

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store, store_options
from memtool.errors import MemtoolError

_MODEL = {
    "ready": "{name}",
    "endpoint": "{name}, at the configured endpoint",
    "off": "none, keywords only",
    "missing": "not downloaded, so keywords only; run `memtool init` when online to finish",
}
_SPEND = "{model}: {calls_today} calls, {tokens_today:,} of {daily_tokens:,} tokens today"


@click.command("init")
@click.option("--clone", metavar="URL", help="Start from the store at this git remote.")
@click.option("--no-model", is_flag=True, help="Do not download the model (220 MB).")
@json_option
def init_command(clone: str | None, no_model: bool, as_json: bool) -> None:
    """Make the store, install its hook and fetch the model.

    The store is $MEMTOOL_HOME, or ~/.memtool. It is safe to run again.

    \b
    Example:
      memtool init
    """
    status = Store.init(clone=clone, model=not no_model, **store_options()).status()
    if as_json:
        return output.emit(status)
    click.echo(output.plain(f"Store ready at {status['store']}"))
    click.echo(f"Model: {_MODEL[status['model']['state']].format(**status['model'])}")
    return click.echo('Next: `memtool setup claude` (or codex, gemini), or `memtool add "…"`')


@click.command("status")
@json_option
@pass_store
def status_command(store: Store, as_json: bool) -> None:
    """Show the store, the project and what needs attention.

    \b
    Example:
      memtool status
    """
    status = store.status()
    if as_json:
        return output.emit(status)
    rows = [
        ("Store", status["store"]),
        ("Project", status["project"] or "none (global only)"),
        ("User", status["user"]),
        ("Memories", "{live} live here; {total} in all, {archived} archived".format(**status)),
        ("Model", _MODEL[status["model"]["state"]].format(**status["model"])),
        ("Hook", status["hook"]),
        ("Inbox", status["inbox"] and f"{status['inbox']} waiting; run `memtool review`"),
        ("Capture", status["capture"]["model"] != "none" and _SPEND.format(**status["capture"])),
        ("Disputes", status["disputes"] and f"{status['disputes']}; `memtool sync` lists them"),
        *(("Skipped", str(MemtoolError(**problem))) for problem in status["invalid"]),
        *(("Uncommitted", path) for path in status["uncommitted"]),
        (" ", status["uncommitted"] and "these count only after `memtool commit`"),
    ]
    return click.echo(output.plain("\n".join(f"{k:<12}{v}" for k, v in rows if v)))
