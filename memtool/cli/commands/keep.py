"""export and backup."""

import json
import os
from pathlib import Path

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.commands.upkeep import every_project
from memtool.cli.options import json_option, pass_store, store_options

_file = click.Path(path_type=Path)


@click.command("export")
@click.argument("file", type=_file, required=False)
@click.option("--out", "--output", "-o", type=_file, help="The same as FILE.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown", "md"], case_sensitive=False),
    help="Default: markdown for a FILE named .md, else jsonl.",
)
@click.option("--all", is_flag=True, help="Put retired memories in the digest too.")
@json_option
@pass_store
def export_command(
    store: Store, file: Path | None, out: Path | None, format: str | None, all: bool, as_json: bool
) -> None:
    """Write the memories as JSON Lines, or as one Markdown digest.

    They go to FILE, or else to stdout. `import` reads the JSON Lines back.

    \b
    Example:
      memtool export memories.jsonl
    """
    file = None if str(file or out) == "-" else file or out
    markdown = (format or (file.suffix[1:].lower() if file else "")) in ("markdown", "md")
    text = store.export("markdown" if markdown else "jsonl", all=all, all_projects=every_project())
    if file:
        with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(text.encode())
        _report("Exported to", file.resolve(), as_json)
    elif as_json:
        output.emit({"markdown": text} if markdown else [*map(json.loads, text.splitlines())])
    else:
        click.echo(output.plain(text) if markdown else text, nl=False)


@click.command("backup")
@click.argument("file", type=click.Path(), required=False)
@click.option("--out", "--output", "-o", type=click.Path(), help="The same as FILE.")
@click.option("--restore", is_flag=True, help="Make the store from FILE. It never overwrites.")
@json_option
def backup_command(file: str | None, out: str | None, restore: bool, as_json: bool) -> None:
    """Save history, inbox and usage in one private file, or restore it.

    FILE may be a folder, and is by default the working one.

    \b
    Example:
      memtool backup ~/memories.zip
      MEMTOOL_HOME=~/restored memtool backup --restore ~/memories.zip
    """
    if not restore:
        _report("Backed up to", Store.open(**store_options()).backup(file or out), as_json)
    elif file:
        _report(
            "Restored the store at", Store.restore_backup(file, **store_options()).root, as_json
        )
    else:
        raise click.UsageError("give the FILE to restore")


def _report(done: str, path: Path, as_json: bool) -> None:
    if as_json:
        output.emit({"path": str(path)})
    else:
        click.echo(output.plain(f"{done} {path}"))
