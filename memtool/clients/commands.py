"""setup."""

from typing import Any

from memtool.clients import entries
from memtool.context import Context
from memtool.format import layout
from memtool.sync import stores


def setup(
    ctx: Context, client: str, *, scope: str = "user", remove: bool = False, dry_run: bool = False
) -> dict[str, Any]:
    """Install hooks and the MCP server in a client, for the `user` or for this `project`.

    Gives the `changes`, and the `steps` left to the user. A missing store is made first.
    """

    def apply(dry_run: bool) -> dict[str, Any]:
        root = ctx.checkout().root
        return entries.setup(ctx.repo, client, scope, root, remove=remove, dry_run=dry_run)

    if not (remove or dry_run or (ctx.root / layout.CONFIG).exists()):
        apply(dry_run=True)  # refuse before downloading anything
        ctx.notify(f"making the store at {ctx.root}, and fetching the model")
        stores.init(ctx, clone=None, model=True)
    return apply(dry_run)
