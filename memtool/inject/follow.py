"""`follow`, `hold` and `inject_files`: what the hook does, for programs that use `Store`."""

from collections.abc import Sequence
from typing import Unpack

from memtool.context import Context
from memtool.index.library import Library
from memtool.inject.block import Injection
from memtool.inject.budget import Limits
from memtool.inject.commands import conversation_of, deliver
from memtool.inject.conversation import Conversation
from memtool.inject.decide import Request, fill_watchlist, read_and_decide
from memtool.inject.decision import Decision
from memtool.inject.edits import Edit
from memtool.inject.moment import Moment
from memtool.inject.selection import Selection, by_importance
from memtool.inject.watchlist import Watchlist
from memtool.search.query import check_length


def follow(
    ctx: Context,
    moment: Moment,
    *,
    agent: str | None = None,
    start: bool = False,
    client: str | None = None,
    transcript: str = "",
    **limits: Unpack[Limits],
) -> Injection:
    """Return the block for one moment of the session, read together with all the earlier ones.

    With a `task`, the block is for the subagent that gets it. What the `client` loads by
    itself is left out. The log notes the `transcript`, for `eval` to find the prompt in.
    """
    check_length("".join(moment.texts.values()))
    if moment.code and not moment.edits:
        moment = moment._replace(edits=[Edit(file, moment.code) for file in moment.files])
    conversation = conversation_of(ctx, agent)
    watchlist = _watchlist(ctx, conversation, moment)
    ctx = ctx.using(visited=watchlist.repositories)
    request = Request(ctx, watchlist, limits, client, start)
    decision = read_and_decide(moment, conversation, request)
    if (start or moment.prompt) and not agent:
        ctx.mention_doubts(decision.library)
    return deliver(ctx, conversation, decision, transcript)


def hold(
    ctx: Context, command: str, *, agent: str | None = None, **limits: Unpack[Limits]
) -> Injection:
    """Return the reason to hold a command that meets a guard, the first time in the session."""
    moment = Moment(command=command)
    conversation = conversation_of(ctx, agent)
    watchlist = _watchlist(ctx, conversation, moment)
    ctx = ctx.using(visited=watchlist.repositories)
    request = Request(ctx, watchlist, limits, may_hold=True, may_give=False)
    return deliver(ctx, conversation, read_and_decide(moment, conversation, request))


def inject_files(
    ctx: Context, files: Sequence[str], *, agent: str | None = None, **limits: Unpack[Limits]
) -> Injection:
    """Return the block of the memories whose `paths` cover these files, each once per session."""
    conversation = conversation_of(ctx, agent)
    watchlist = _watchlist(ctx, conversation, Moment(files=files))
    ctx = ctx.using(visited=watchlist.repositories)

    def run(library: Library) -> Decision:
        fill_watchlist(ctx, library, watchlist)
        selection = Selection(ctx, library, conversation, limits)
        items = by_importance(selection.items_for(watchlist.matches()))
        return selection.block([item for item in items if not conversation.has(item.memory)])

    decision = ctx.read(run)._replace(visited=watchlist.new_repositories)
    decision.staleness.save_cache()
    return deliver(ctx, conversation, decision)


def _watchlist(ctx: Context, conversation: Conversation, moment: Moment) -> Watchlist:
    return Watchlist(
        ctx.repo,
        ctx.cwd,
        ctx.named_project,
        ctx.user,
        moment,
        conversation.visited,
        conversation.given_ids,
    )
