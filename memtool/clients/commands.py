"""The `setup` operation."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from memtool.clients import entries, health, known
from memtool.clients.client import SCOPES
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.sync import stores

HOOKS = ("server", "command")


class SetupReport(TypedDict):
    client: str | None  # the one that was named
    clients: list[str]
    scope: str
    changes: list[entries.Change]
    steps: list[str]  # left for the user to do


def setup(
    ctx: Context,
    client: str | None = None,
    *,
    scope: str = "user",
    hooks: str | None = None,
    allow_tools: bool = False,
    status_line: bool = False,
    remove: bool = False,
    dry_run: bool = False,
) -> SetupReport:
    """Install hooks and the MCP server in a client, or in all that are on this machine.

    `scope` is the `user` or this `project`. `hooks` says whether prompts and tool events go to
    the `server` or to a `command`. `allow_tools` lets memtool's tools run without a question, and
    `status_line` adds one where the user has none. Gives the `clients`, the `changes`, and the
    `steps` left to the user. A missing store is made first.
    """
    if client is not None:
        _require_one_of(client, known.CLIENTS)
    _require_one_of(scope, SCOPES)
    if hooks is not None:
        _require_one_of(hooks, HOOKS)

    root = ctx.checkout().root
    if client:
        names = [client]
    elif remove:
        names = _clients_with_memtool(root, scope)
    else:
        names = _installed_clients()

    def apply(dry_run: bool) -> SetupReport:
        report = SetupReport(client=client, clients=names, scope=scope, changes=[], steps=[])
        for name in names:
            changes, steps = entries.setup(
                ctx.repo,
                known.get(name),
                scope,
                root,
                hooks=hooks,
                allow_tools=allow_tools,
                status_line=status_line,
                remove=remove,
                dry_run=dry_run,
            )
            report["changes"] += changes
            report["steps"] += [step for step in steps if step not in report["steps"]]
        return report

    planned = apply(dry_run=True)  # refuse before changing or downloading anything
    if dry_run:
        return planned
    if not remove and not (ctx.root / layout.CONFIG).exists():
        ctx.notify(f"making the store at {ctx.root}, and fetching the model")
        stores.init(ctx, clone=None, model=True)
    return apply(dry_run=False)


def _require_one_of(value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise MemtoolError(f"cannot set up {value!r}", f"name one of {', '.join(choices)}")


def _clients_with_memtool(root: Path, scope: str) -> list[str]:
    names = []
    for found in health.status(root):
        if found["scope"] == scope and found["client"] not in names:
            names.append(found["client"])
    return names


def _installed_clients() -> list[str]:
    names = [client.name for client in known.each() if entries.is_present(client)]
    if not names:
        raise MemtoolError("no assistant was found", f"name one of {', '.join(known.CLIENTS)}")
    return names
