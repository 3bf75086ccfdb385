"""site build and site serve."""

from pathlib import Path
from typing import Any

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
) -> dict[str, Any]:
    """Build one store's site into `out`, by default its `site/` folder.

    Only `own` adds the private memories of this store's `user`. With `sources`, `out` gets
    the MkDocs project in place of the finished pages.
    """
    name = store or PERSONAL
    repo = ctx.repo_of(name)

    def read() -> publisher.Contents:
        contents = ctx.read(lambda library: publisher.contents(library, name))
        private = (memory for memory in contents.memories if memory.user)
        if not own and any(memory.visible_to(ctx.reader, None) for memory in private):
            ctx.notify(f"your private memories are left out; `--user {ctx.reader}` adds them")
        return contents

    folder = Path(out or repo.root / "site").expanduser().resolve()
    user = ctx.user if own else None
    built = publisher.publish(repo, read, folder, user, ctx.notify, ctx.progress, sources=sources)
    if repo.uncommitted("memories"):
        ctx.notify("uncommitted edits reach the site only after `memtool commit`")
    return {"store": name, **built}


def site_serve(
    ctx: Context, *, store: str | None = None, own: bool = False, port: int = 0
) -> Server:
    """A server for that site, on loopback. Port 0 is any free one.

    Use it in a `with` block: give out its `url`, then call `serve_forever()`.
    """
    repo = ctx.repo_of(store or PERSONAL)
    return Server(repo, lambda out: site_build(ctx, out, store=store, own=own), port)
