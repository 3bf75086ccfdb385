"""Following the work: at each moment of a conversation, give what its evidence calls for."""

from collections.abc import Sequence
from typing import Unpack

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.inject import budget, giving
from memtool.inject.block import WORDING, Injection, Item, count_tokens
from memtool.inject.evidence import Evidence
from memtool.inject.giving import Limits
from memtool.inject.ledger import Ledger
from memtool.inject.moment import Moment
from memtool.inject.selection import Selection, with_cautions
from memtool.inject.titles import Titles
from memtool.inject.watchlist import Match, Watchlist
from memtool.search import lookup
from memtool.search.hit import Hit
from memtool.search.query import check_length
from memtool.smalltalk import is_smalltalk
from memtool.store import projects

MOST_AT_A_TOOL_CALL = 3
NEAR = 0.045  # the relevance at which a memory gets a line in the index
_CODE = 3000  # characters of it that are read
_CODE_HITS = 10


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
    """The block for one moment of the session, read together with all the earlier ones.

    With a `task`, the block is for the subagent that gets it. What the `client` loads by
    itself is left out. The log notes the `transcript`, for `eval` to find the prompt in.
    """
    check_length("".join(moment.texts.values()))
    own = giving.ledger_of(ctx, agent)
    ctx, watched = watch(ctx, moment, own)
    gathered: list[Evidence] = []

    def choose(selection: Selection) -> Injection:
        library = selection.library
        if (start or moment.prompt) and not agent:
            ctx.mention_doubts(library)
        gathered.append(known := Evidence(own))
        certain, hits = gather(known, moment, selection, matches(ctx, library, watched))
        if not moment.task:
            selection.titles = Titles(library, own, start=start)
        asked = bool(start or moment.prompt)
        called_for, near = _judged(known, selection, certain, own, hits)
        most = None if asked or moment.task else MOST_AT_A_TOOL_CALL
        found = selection.block(called_for, brief=asked, start=start, most=most, near=near)
        return found._replace(considered=hits)

    if moment.task:  # its subagent starts with nothing, and the conversation sees none of this
        nobody = giving.ledger_of(ctx, Ledger.NOBODY)
        return giving.give(ctx, choose, nobody, limits, client, transcript)
    injection = giving.give(ctx, choose, own, limits, client, transcript)
    gathered[-1].save()
    return injection


def hold(
    ctx: Context, command: str, *, agent: str | None = None, **limits: Unpack[Limits]
) -> Injection:
    """The reason to hold a command, the first time in the session that it meets a `guard`."""
    ledger = giving.ledger_of(ctx, agent)
    ctx, watched = watch(ctx, Moment(command=command), ledger)

    def guarding(library: Library) -> list[Item]:
        matches(ctx, library, watched)
        found = {match.id: match for match in watched.guards() if not ledger.was_held(match.id)}
        items = [Item(m, "guard", [found[m.id].pattern]) for m in library.with_ids(found)]
        return items and with_cautions(library, ctx.checkout(), items)

    items = ctx.read(guarding)
    if ctx.is_too_late():
        return Injection()
    if not [item for item in items if item.trigger == "guard" and ledger.holds(item.memory.id)]:
        return Injection()
    room = budget.room_for(ctx.settings, **limits)
    injection = room.finish(budget.fill(room, [], items), [item.memory for item in items])
    reason = f"{WORDING[room.language]['held']}\n{injection.block}"  # users see its first line
    injection = injection._replace(block=reason, tokens=count_tokens(reason))
    ledger.note([(i.memory, i.part) for i in injection.items if not ledger.has_any_of(i.memory)])
    giving.record(ctx, injection)
    return injection


def watch(ctx: Context, moment: Moment, ledger: Ledger) -> tuple[Context, Watchlist]:
    """The context with the repositories that the moment's files are in, and its watchlist."""
    watched = Watchlist(ctx.repo, ctx.cwd, ctx.named_project, ctx.user, moment)
    for root in watched.repositories:
        ledger.visit(root)
    return ctx.using(visited=watched.repositories), watched


def matches(ctx: Context, library: Library, watched: Watchlist) -> list[Match]:
    if not watched.is_known:
        tied = {}
        for checkout in ctx.checkouts():  # each project's globs start at its own root
            if checkout.name and not ctx.named_project:
                own = library.in_projects(projects.of_checkout(checkout, library.projects))
            else:
                own = ctx.using(visited=()).scoped(library)
            tied[checkout.root] = own.within(watched=True, any_session=True).select()
        watched.fill(tied, current=watched.heads == [v.snapshot.meta.head for v in library.views])
    return watched.matches()


def gather(
    known: Evidence, moment: Moment, selection: Selection, fitting: Sequence[Match]
) -> tuple[list[Item], list[Hit]]:
    """Add a moment to the evidence. Gives what it calls for by itself, and its texts' hits."""
    library, hits = selection.library, []
    certain: list[Item] = []
    if not known.size:
        known.size = library.count()
    for trigger, text in moment.texts.items():
        if not is_smalltalk(text):
            # The user chose to send prompts to an endpoint, and not all that the assistant sees.
            unsent = trigger != "prompt" and library.settings["embedding.endpoint"]
            known.read(trigger, found := selection.hits(text, by_meaning=not unsent))
            certain[:0] = [Item.of(h, trigger) for h in found if known.is_clear(h, trigger)]
            hits += found
    if moment.code.strip():
        found = lookup.rank(library.without_model(), moment.code[:_CODE], _CODE_HITS)
        known.read_code(found)
        certain += [Item.of(h, "code") for h in found[:1] if known.is_clear(h, "code")]
    known.note(fitting, writing=bool(moment.code))
    tied = {match.id: match for match in fitting if known.is_certain(match)}
    for memory in library.with_ids(tied) if tied else ():
        if not selection.ledger.has_any_of(memory):
            certain.insert(0, Item(memory, tied[memory.id].trigger, [tied[memory.id].pattern]))
    return certain, hits


def _judged(
    known: Evidence, selection: Selection, certain: Sequence[Item], own: Ledger, hits: Sequence[Hit]
) -> tuple[list[Item], list[Memory]]:
    """What to give in full, and what is near enough for a line, each with the best first."""
    threshold, titles = selection.library.settings["retrieval.threshold"], selection.titles
    relevances, taken = known.relevances(), own.given.union(item.memory.id for item in certain)
    ids = [
        memory_id
        for memory_id, relevance in relevances.items()
        if memory_id not in taken
        and (relevance >= threshold or (relevance >= NEAR and titles and titles.lacks(memory_id)))
    ]
    at_hand = {hit.memory.id: hit.memory for hit in hits}
    memories = [at_hand[memory_id] for memory_id in ids if memory_id in at_hand]
    if others := [memory_id for memory_id in ids if memory_id not in at_hand]:
        memories += selection.library.with_ids(others)
    memories.sort(key=lambda memory: -relevances[memory.id])
    items = sorted(certain, key=lambda item: -(item.relevance or 1 + relevances[item.memory.id]))
    for memory in memories:
        if relevances[memory.id] >= threshold:
            _, trigger, matched = known.cause(memory.id)
            items.append(Item(memory, trigger, matched, relevances[memory.id]))
    return [*{item.memory.id: item for item in items[::-1]}.values()][::-1], memories
