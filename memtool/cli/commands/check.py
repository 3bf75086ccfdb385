"""validate and reindex."""

import sys

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, pass_store, store_options


@click.command("validate")
@click.argument("paths", nargs=-1)
@click.option("--staged", is_flag=True, help="Check what is staged, as the git hook does.")
@json_option
def validate_command(paths: tuple[str, ...], staged: bool, as_json: bool) -> None:
    """Check the store's files, or just PATHS.

    \b
    Example:
      memtool validate
    """
    options = store_options()
    store = Store(**options) if staged else Store.open(**options)  # the settings may be at fault
    problems = store.validate(paths, staged=staged)
    if as_json:
        output.emit(problems)
    for problem in problems:
        click.echo(output.plain(str(problem)), err=True)
    if problems:
        sys.exit(1)
    if not (as_json or staged):
        click.echo("All valid")


@click.command("reindex")
@click.option("--background", is_flag=True, hidden=True)
@json_option
@pass_store
def reindex_command(store: Store, background: bool, as_json: bool) -> None:
    """Rebuild the index from HEAD. It follows commits by itself.

    \b
    Example:
      memtool reindex
    """
    if background:
        from memtool.retrieval.index import CATCH_UP_SECONDS
        from memtool.store import detached

        detached.exit_after(CATCH_UP_SECONDS, 1)
        store.catch_up()
    elif as_json:
        output.emit({"memories": store.reindex()})
    else:
        click.echo(f"Indexed {store.reindex()} memories")
