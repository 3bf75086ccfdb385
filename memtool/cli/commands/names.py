"""The hidden command with which the hook has a large repository searched in the background."""

import click

from memtool.api import Store
from memtool.cli.options import command
from memtool.inject import name_usage
from memtool.store import detached

_SECONDS = 120


@command("check-names", "check-names merge_tags", hidden=True, json=False)
@click.argument("names", nargs=-1)
def check_names_command(store: Store, names: tuple[str, ...]) -> None:
    """Record whether each name is all over the code in this folder."""
    with detached.time_limit(_SECONDS):
        name_usage.check(store.repo, store.cwd.resolve(), names)
