"""The command line for `site build` and `site serve`."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import command, stack, store_options
from memtool.text import count

_whose_memories = stack(
    click.option("--store", metavar="NAME", help="A team store, in place of the personal one."),
    click.option("--user", help="Add this user's private memories."),
)


def _open(user: str | None) -> tuple[Store, bool]:
    """Return the store, and whether --user was given. $MEMTOOL_USER publishes nothing private."""
    options = store_options(user=user)
    return Store.open(**options), bool(options.get("user"))


@command("site", "site serve", cls=click.Group, json=False, opens=False)
def site_command() -> None:
    """Browse and search the memories as a private website."""


@command("build", "site build --store team --out ~/team-site", group=site_command, opens=False)
@click.option("--out", metavar="DIR", help="A new or empty folder. Default: site/ in the store.")
@click.option("--sources", is_flag=True, help="Write the MkDocs project, not the finished pages.")
@_whose_memories
def build(out: str | None, sources: bool, store: str | None, user: str | None) -> None:
    """Build the site into a folder, to open from disk or to host."""
    opened, own = _open(user)
    built = opened.site_build(out, store=store, own=own, sources=sources)
    start = Path(built["path"], "mkdocs.yml" if sources else "index.html")
    output.show(built, f"Built {count(built['memories'], 'memory', 'memories')}: {start}")


@command("serve", "site serve --port 8000", group=site_command, opens=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@_whose_memories
def serve(port: int, store: str | None, user: str | None) -> None:
    """Serve the site on this machine only, following new commits.

    The address that it prints holds a token, and is the only way in.
    """
    opened, own = _open(user)
    _treat_termination_as_ctrl_c()
    with suppress(KeyboardInterrupt), opened.site_serve(store=store, own=own, port=port) as server:
        output.show({"url": server.url}, server.url)
        output.hint("open that address in a browser; Ctrl-C stops")
        server.serve_forever()


def _treat_termination_as_ctrl_c() -> None:
    """Make `kill` and a closed terminal stop the server cleanly, which deletes its pages."""
    for number in signal.Signals:  # Windows has no SIGHUP
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
