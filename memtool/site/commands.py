"""The commands `site build` and `site serve`."""

from pathlib import Path

from memtool.context import Context, PathLike
from memtool.format.memory import PERSONAL
from memtool.site import publisher
from memtool.site.server import Server


def site_build(
    ctx: Context,
    out: PathLike | None = None,
    *,
    store: str | None = None,
    own: bool = False,
    sources: bool = False,
) -> publisher.BuiltSite:
    """Build one store's site into `out`, by default its `site/` folder.

    Only `own` adds the private memories of this store's `user`. With `sources`, `out` gets
    the MkDocs project in place of the finished pages.
    """
    name = store or PERSONAL
    repo = ctx.repo_of(name)
    folder = Path(out or repo.root / "site").expanduser().resolve()
    built = publisher.publish(ctx, name, folder, own=own, sources=sources)
    if repo.uncommitted("memories"):
        ctx.notify("uncommitted edits reach the site only after `memtool commit`")
    return built


def site_serve(
    ctx: Context, *, store: str | None = None, own: bool = False, port: int = 0
) -> Server:
    """Return a server for the site, on this machine only. Port 0 is any free one.

    Use it in a `with` block: give out its `url`, then call `serve_forever()`.
    """
    repo = ctx.repo_of(store or PERSONAL)
    return Server(repo, lambda out: site_build(ctx, out, store=store, own=own), port)
