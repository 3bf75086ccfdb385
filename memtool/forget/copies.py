"""After a sync has erased a memory from one store, deal with its copies in the other stores.

Whoever forgot it may not have known that it was moved, or may have no access to the other store.
"""

from collections.abc import Iterable

from memtool.context import Context
from memtool.forget import cleanup, own_work
from memtool.forget.inventory import Inventory
from memtool.forget.traces import Traces
from memtool.format.unchecked import RawFile, is_derived
from memtool.store import location


def erase_unsent(ctx: Context, forgotten: Traces) -> None:
    """Erase what the user forgot in the personal store from each team that was not yet sent it."""
    by_id: dict[str, list[RawFile]] = {}
    for version in forgotten.versions:
        by_id.setdefault(version.id, []).append(version)

    for team, repo in location.teams(ctx.root).items():
        with cleanup.exclusive(ctx, repo):
            inventory = Inventory(repo)
            if not inventory.copies_of(forgotten.versions):
                continue
            unsent = own_work.unsent_versions(repo, inventory.traces_of_copies(forgotten.versions))
            originals = []
            for versions in by_id.values():
                copies = inventory.copies_of(versions)
                if copies and unsent.issuperset(copies):
                    originals += versions
            if not originals:
                continue
            cleanup.erase(ctx, repo, inventory.traces_of_copies(originals), asked_here=False)
        ids = ", ".join(sorted({version.id[:8] for version in originals}))
        ctx.notify(f"erased {ids} from {team} too, which had not been sent it")


def name_remaining(ctx: Context, store: str, forgotten: Traces) -> None:
    """Tell the user how to erase each copy that another store still has, if only in its history."""
    for other, repo in ctx.repos().items():
        if other == store:
            continue
        copies = Inventory(repo).copies_of(forgotten.versions).values()
        for ref in _refs(copy for copy in copies if copy.visible_to(ctx.reader)):
            ctx.notify(
                f"{ref[:8]} was forgotten in {store}, but {other} or its history still has it\n"
                f"  To erase it there too: memtool forget {ref}"
            )


def _refs(copies: Iterable[RawFile]) -> list[str]:
    """Return a REF for each memory, which cannot mean a namesake instead."""
    refs = {}
    for copy in sorted(copies, key=lambda copy: copy.mark):
        refs[copy.id] = f"{copy.id[:8]}:{copy.mark}" if is_derived(copy.id) else copy.id[:8]
    return sorted(refs.values())
