"""setup."""

from typing import Any

from memtool.clients import entries, health
from memtool.clients.known import CLIENTS, SCOPES
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.sync import stores

HOOKS = ("server", "command")


def setup(
    ctx: Context,
    client: str | None = None,
    *,
    scope: str = "user",
    hooks: str | None = None,
    remove: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Install hooks and the MCP server in a client, or in all that are on this machine.

    `scope` is the `user` or this `project`. `hooks` says whether prompts and tool events go to
    the `server` or to a `command`. Gives the `clients`, the `changes`, and the `steps` left to
    the user. A missing store is made first.
    """
    for value, choices in ((client, tuple(CLIENTS)), (scope or "?", SCOPES), (hooks, HOOKS)):
        if value is not None and value not in choices:
            raise MemtoolError(f"cannot set up {value!r}", f"name one of {', '.join(choices)}")
    root = ctx.checkout().root
    if remove:
        found = [row["client"] for row in health.status(root) if row["scope"] == scope]
    else:
        found = list(filter(entries.is_present, CLIENTS))
    clients = [client] if client else list(dict.fromkeys(found))
    if not (clients or remove):
        raise MemtoolError("no assistant was found", f"name one of {', '.join(CLIENTS)}")

    def apply(dry_run: bool) -> dict[str, Any]:
        done = [
            entries.setup(ctx.repo, name, scope, root, hooks=hooks, remove=remove, dry_run=dry_run)
            for name in clients
        ]
        return {
            "client": client,
            "clients": clients,
            "scope": scope,
            "changes": [change for changes, _ in done for change in changes],
            "steps": list(dict.fromkeys(step for _, steps in done for step in steps)),
        }

    planned = apply(dry_run=True)  # refuse before changing or downloading anything
    if dry_run:
        return planned
    if not (remove or (ctx.root / layout.CONFIG).exists()):
        ctx.notify(f"making the store at {ctx.root}, and fetching the model")
        stores.init(ctx, clone=None, model=True)
    return apply(dry_run=False)
