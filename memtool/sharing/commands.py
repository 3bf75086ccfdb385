"""Moving the accepted memories to the team's store, and sending them."""

from collections.abc import Sequence

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format.memory import PERSONAL, Memory
from memtool.git import remote
from memtool.sharing import offers
from memtool.sharing.offers import Offer
from memtool.store import lifecycle
from memtool.sync.commands import sync
from memtool.text import count
from memtool.write import commits, transfer


def share(ctx: Context, *chosen: str | Offer, store: str | None = None) -> list[Memory]:
    """Move personal memories to a team's store and send them. Gives them as the team has them.

    Each is a REF, or an offer from `share_offers`. If a memory has changed since it was offered,
    nothing is shared, so the team gets only what the user saw.
    """
    accepted = [item for item in chosen if isinstance(item, Offer)]
    refs = [item for item in chosen if isinstance(item, str)]
    if refs:
        accepted += offers.share_offers(ctx, *refs, store=store)
    shared = []
    for team in sorted({offer.store for offer in accepted}):
        moved = _move(ctx, team, [offer for offer in accepted if offer.store == team])
        _send(ctx, team, moved)
        shared += moved
    return shared


def _move(ctx: Context, team: str, accepted: Sequence[Offer]) -> list[Memory]:
    shown = {offer.memory.id: offer.file for offer in accepted}
    with commits.writing_all(ctx, {PERSONAL, team}) as transactions:
        memories = offers.named(ctx, list(shown))
        lifecycle.read_all(transactions[PERSONAL], [memory.path for memory in memories])
        moving = transfer.Transfer(ctx, transactions[PERSONAL], transactions[team], team)
        for memory in memories:
            if moving.add(memory).file != shown[memory.id]:
                cause = f"{memory.short_id} has changed since it was shown, so nothing was shared"
                raise MemtoolError(cause, "run `memtool share` again")
        moving.commit()
    return [copy.memory for copy in moving.copies]


def _send(ctx: Context, team: str, moved: Sequence[Memory]) -> None:
    waiting = f"{count(len(moved), 'memory', 'memories')} moved to {team}, but not sent"
    if not remote.name_of(ctx.repo_of(team)):
        raise MemtoolError(waiting, f"run `memtool sync --store {team} --remote URL`")
    try:
        sync(ctx, store=team)
    except MemtoolError as error:
        later = f"`memtool sync --store {team}` then sends, or `memtool undo` takes it back"
        raise MemtoolError(f"{waiting}: {error.cause}", f"{error.fix}. {later}") from error
