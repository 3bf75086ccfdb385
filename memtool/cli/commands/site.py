"""site build and site serve."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from memtool.api import Store
from memtool.cli import output
from memtool.cli.options import json_option, stack, store_options

_shared = stack(
    click.option("--store", metavar="NAME", help="A team store, in place of the personal one."),
    click.option("--user", help="Add this user's private memories."),
    json_option,
)


def _open(user: str | None) -> tuple[Store, bool]:
    """The store, and whether --user was given: $MEMTOOL_USER alone publishes nothing private."""
    options = store_options(user=user)
    return Store.open(**options), bool(options.get("user"))


@click.group("site")
def site_command() -> None:
    """Browse and search the memories as a private website.

    \b
    Example:
      memtool site serve
    """


@site_command.command()
@click.option("--out", metavar="DIR", help="A new or empty folder. Default: site/ in the store.")
@click.option("--sources", is_flag=True, help="Write the MkDocs project, not the finished pages.")
@_shared
def build(
    out: str | None, sources: bool, store: str | None, user: str | None, as_json: bool
) -> None:
    """Build the site into a folder, to open from disk or to host.

    \b
    Example:
      memtool site build --store team --out ~/team-site
    """
    opened, own = _open(user)
    built = opened.site_build(out, store=store, own=own, sources=sources)
    if as_json:
        return output.emit(built)
    count = f"{built['memories']:,} {'memory' if built['memories'] == 1 else 'memories'}"
    start = Path(built["path"], "mkdocs.yml" if sources else "index.html")
    return click.echo(output.plain(f"Built {count}: {start}"))


@site_command.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@_shared
def serve(port: int, store: str | None, user: str | None, as_json: bool) -> None:
    """Serve the site on this machine only, following new commits.

    The address that it prints holds a token, and is the only way in.

    \b
    Example:
      memtool site serve --port 8000
    """
    opened, own = _open(user)
    for number in signal.Signals:  # stop as for Ctrl-C, which deletes the pages
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), opened.site_serve(store=store, own=own, port=port) as server:
        if as_json:
            output.emit({"url": server.url})
        else:
            click.echo(server.url)
            output.say("open that address in a browser; Ctrl-C stops")
        server.serve_forever()
