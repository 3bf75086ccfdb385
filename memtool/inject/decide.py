"""Decide what a conversation should be given at one moment, from all that it has shown so far."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memtool.context import Context
from memtool.format.memory import PERSONAL, Memory
from memtool.index import terms
from memtool.index.library import Library
from memtool.inject import rule_changes, ties
from memtool.inject.block import Item
from memtool.inject.budget import Limits
from memtool.inject.conversation import Conversation
from memtool.inject.decision import Decision
from memtool.inject.evidence import Evidence
from memtool.inject.index_lines import IndexPlanner
from memtool.inject.moment import Moment
from memtool.inject.selection import Selection
from memtool.inject.stale import Staleness
from memtool.inject.watchlist import MOST_DEFINITIONS, Match, Watched, Watchlist
from memtool.search import lookup
from memtool.search.hit import Hit
from memtool.smalltalk import is_smalltalk
from memtool.store import projects, restated
from memtool.store.triggers import Trigger

_MOST_AT_A_TOOL_CALL = 3
_LINE_THRESHOLD = 0.045  # the relevance at which a memory gets a line in the index
_CODE_CHARACTERS = 3000
_CODE_HITS = 10


class Request(NamedTuple):
    """Who asks for a decision, and what kind of answer they can take."""

    ctx: Context
    watchlist: Watchlist
    limits: Limits
    client: str | None = None  # what it loads by itself is left out
    start: bool = False  # open with the brief and the index
    may_hold: bool = False  # the call has not run yet
    may_give: bool = True  # false if holding the call is the only possible answer
    tool_call: str = ""  # names the call, of whose breaches an earlier event may have told


def read_and_decide(moment: Moment, conversation: Conversation, request: Request) -> Decision:
    """Open the stores and `decide`. Only caches are written, which hold whatever is delivered."""

    def run(library: Library) -> Decision:
        fill_watchlist(request.ctx, library, request.watchlist)
        return decide(moment, conversation, library, request)

    rule_changes.catch_up(request.ctx, start=request.start)
    decision = request.ctx.read(run)
    decision.staleness.save_cache()
    return decision


def decide(
    moment: Moment, conversation: Conversation, library: Library, request: Request
) -> Decision:
    """Return the block for this moment. It writes nothing and notifies nobody."""
    ctx = request.ctx
    # A subagent starts with nothing, whatever the conversation has been given.
    recipient = Conversation(ctx.repo, None, None) if moment.task else conversation
    selection = Selection(ctx, library, recipient, request.limits, request.client)

    holds = request.watchlist.holds() if request.may_hold else []
    decision = selection.hold(holds, request.watchlist.broken())
    if request.may_give and not decision.holds:
        decision = _decide_block(moment, conversation, selection, request)
    return decision._replace(visited=request.watchlist.new_repositories)


def _decide_block(
    moment: Moment, conversation: Conversation, selection: Selection, request: Request
) -> Decision:
    evidence = conversation.load_evidence()
    certain, hits = add_moment(evidence, moment, selection, request.watchlist.matches())
    relevances = evidence.relevances()

    index = None
    if not moment.task:
        index = IndexPlanner(selection.library, conversation, start=request.start)
    taken = conversation.given_ids | {item.memory.id for item in certain}
    near = _near_memories(selection.library, relevances, taken, index, hits)
    called_for = _called_for(selection.library, evidence, relevances, certain, near)
    evidence.drop_least_relevant(relevances)

    is_users_turn = request.start or bool(moment.prompt)
    most = None
    if not is_users_turn and not moment.task:
        # What is known about the code in a file must all be there before the file is edited.
        named = sum(item.trigger == Trigger.NAME for item in certain)
        most = max(_MOST_AT_A_TOOL_CALL, min(named, MOST_DEFINITIONS))
    selection.use_short_form()
    decision = selection.block(
        called_for,
        brief=is_users_turn,
        start=request.start,
        most=most,
        index=index,
        near=near,
        breaches=conversation.breaches_to_tell(request.watchlist, request.tool_call),
    )
    return decision._replace(
        injection=decision.injection._replace(considered=hits),
        evidence=evidence,
        is_for_subagent=bool(moment.task),
    )


def add_moment(
    evidence: Evidence, moment: Moment, selection: Selection, matches: Sequence[Match]
) -> tuple[list[Item], list[Hit]]:
    """Add a moment to the evidence.

    Return the memories that this moment calls for by itself, and all the hits of its texts.
    """
    library = selection.library
    if not evidence.store_size:
        evidence.store_size = library.count()

    certain: list[Item] = []
    all_hits: list[Hit] = []
    for trigger, text in moment.texts.items():
        if is_smalltalk(text) or (trigger == Trigger.PLAN and _is_one_word(text)):
            continue
        # The user chose to send prompts to an endpoint, and not all that the assistant sees.
        by_meaning = trigger == Trigger.PROMPT or not library.settings["embedding.endpoint"]
        hits = selection.search(text, by_meaning=by_meaning)
        evidence.add_text(trigger, hits)
        enough = [Item.of(hit, trigger) for hit in hits if evidence.hit_is_enough(hit, trigger)]
        certain = enough + certain  # the prompt is read last, and should come first
        all_hits += hits

    if moment.code.strip():
        hits = lookup.rank(library.without_model(), moment.code[:_CODE_CHARACTERS], _CODE_HITS)
        evidence.add_code(hits)
        if hits and evidence.hit_is_enough(hits[0], Trigger.CODE):
            certain.append(Item.of(hits[0], Trigger.CODE))

    evidence.add_matches(matches, writing=bool(moment.code))
    enough_matches = [match for match in matches if evidence.match_is_enough(match)]
    for item in selection.items_for(enough_matches):
        if not selection.conversation.has(item.memory):
            certain.insert(0, item)
    return certain, all_hits


def _is_one_word(text: str) -> bool:
    """Return whether a reply has one word besides function words, as "Noted." does."""
    return len(terms.of_prompt(text)) < 2


def _near_memories(
    library: Library,
    relevances: Mapping[str, float],
    taken: set[str],
    index: IndexPlanner | None,
    hits: Sequence[Hit],
) -> list[Memory]:
    """Return the memories that are relevant enough to give or to list, the most relevant first."""
    threshold = library.settings["retrieval.threshold"]
    already_loaded = {hit.memory.id: hit.memory for hit in hits}
    memories = []
    to_load = []
    for memory_id, relevance in relevances.items():
        if memory_id in taken:
            continue
        gets_line = relevance >= _LINE_THRESHOLD and index and index.can_add(memory_id)
        if relevance < threshold and not gets_line:
            continue
        if memory_id in already_loaded:
            memories.append(already_loaded[memory_id])
        else:
            to_load.append(memory_id)
    if to_load:
        memories += library.with_ids(to_load)
    return sorted(memories, key=lambda memory: -relevances[memory.id])


def _called_for(
    library: Library,
    evidence: Evidence,
    relevances: Mapping[str, float],
    certain: Sequence[Item],
    near: Sequence[Memory],
) -> list[Item]:
    """Return what to give in full: the certain items, then those over the threshold."""

    def priority(item: Item) -> float:
        if item.relevance:
            return item.relevance
        return 1 + relevances[item.memory.id]  # a matching file or command outranks any text

    items = sorted(certain, key=priority, reverse=True)
    items = _repeated_first(library, items, [priority(item) for item in items])
    for memory in near:
        relevance = relevances[memory.id]
        if relevance >= library.settings["retrieval.threshold"]:
            cause = evidence.cause(memory.id)
            items.append(Item(memory, cause.trigger, cause.matched, relevance))

    first_of_each: dict[str, Item] = {}
    for item in items:
        first_of_each.setdefault(item.memory.id, item)
    return list(first_of_each.values())


def _repeated_first(library: Library, items: list[Item], priorities: list[float]) -> list[Item]:
    """Among items of about equal priority, put first what the user has had to say again."""
    levels = [round(priority, 2) for priority in priorities]
    if len(set(levels)) == len(levels):
        return items
    times = restated.counts(library.view(PERSONAL).snapshot.repo)
    pairs = list(zip(levels, items, strict=True))
    pairs.sort(key=lambda pair: (-pair[0], -times[pair[1].memory.id]))
    return [item for _, item in pairs]


def fill_watchlist(ctx: Context, library: Library, watchlist: Watchlist) -> None:
    """Fill the watchlist from the stores, unless its cache is up to date."""
    if not watchlist.needs_filling:
        return
    by_root = {}
    for checkout in ctx.checkouts():  # each project's globs start at its own root
        if checkout.name and not ctx.named_project:
            served = ctx.using(cwd=checkout.root, visited=()).scoped(library)
            own = served.in_projects(projects.of_checkout(checkout, library.projects))
        else:
            own = ctx.using(visited=()).scoped(library)
        # The cache outlives a change of branch, so it keeps the rules that this branch hides.
        own = own.within(any_session=True, hidden=())
        staleness = Staleness(library, checkout)
        memories = staleness.following_renames(own.within(watched=True).select())
        staleness.save_cache()
        by_root[checkout.root] = Watched(memories, ties.names_in(own))
    watchlist.fill(by_root, [view.snapshot.meta.head for view in library.views])
