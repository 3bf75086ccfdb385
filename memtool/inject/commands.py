"""`inject`, and its forms for chat messages and assistants' searches."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.inject import budget, log, rule_changes
from memtool.inject.block import Injection, Item
from memtool.inject.budget import Limits
from memtool.inject.cautions import with_cautions
from memtool.inject.conversation import Conversation
from memtool.inject.decision import Decision
from memtool.inject.index_lines import IndexPlanner
from memtool.inject.markers import delete_old_conversations
from memtool.inject.selection import Selection
from memtool.inject.stale import Staleness
from memtool.search import lookup
from memtool.search.query import MAX_PROMPT, check_length
from memtool.store import usage
from memtool.store.triggers import Trigger

_WEAK_MATCHES = 3


def inject(
    ctx: Context,
    prompt: str = "",
    *,
    session: str | None = None,
    agent: str | None = None,
    start: bool = False,
    index: bool = True,
    explain: bool = False,
    **limits: Unpack[Limits],
) -> Injection:
    """Return the block for a prompt: pinned and relevant memories, each once per `session`.

    With `start` it opens with the brief, which adds the latest hand-off and the `index`. `agent`
    names a subagent of the conversation. `explain` adds the best cue to each hit's signals.
    """
    check_length(prompt)
    ctx = ctx.using(session=session)
    conversation = conversation_of(ctx, agent)
    ctx = ctx.using(visited=conversation.visited)

    def run(library: Library) -> Decision:
        planner = IndexPlanner(library, conversation, start=True) if start and index else None
        selection = Selection(ctx, library, conversation, limits)
        return selection.for_prompt(prompt, start=start, index=planner, explain=explain)

    rule_changes.catch_up(ctx, start=start)
    decision = ctx.read(run)
    decision.staleness.save_cache()
    if not agent:
        ctx.mention_doubts(decision.library)
    return deliver(ctx, conversation, decision)


def inject_messages(
    ctx: Context,
    messages: Sequence[Mapping[str, Any]],
    *,
    user: str | None = None,
    session: str | None = None,
    role: str = "user",
    **limits: Unpack[Limits],
) -> list[Mapping[str, Any]]:
    """Return a chat's messages, with the block as a message of its own before the user's last.

    In a `session`, a memory is given again only when it is no longer among the messages.
    """
    result = list(messages)
    texts = [_text_of(message) for message in messages]
    position = None
    for number, message in enumerate(messages):
        if message.get("role") == "user" and texts[number]:
            position = number
    if position is None:
        return result

    ctx = ctx.using(user=user, session=session)
    conversation = conversation_of(ctx)
    history = "".join(texts)
    # A block names each memory by its short id.
    conversation.take_back(given for given in conversation.given_ids if given[:8] not in history)
    block = inject(ctx, texts[position][:MAX_PROMPT], start=True, index=False, **limits).block
    if block:
        result.insert(position, {"role": role, "content": block})
    return result


def recall(ctx: Context, query: str, k: int = 5, **limits: Unpack[Limits]) -> Injection:
    """Search for plain text, and return a block of what is relevant or else the nearest few."""
    check_length(query)
    rule_changes.catch_up(ctx)
    hits = ctx.read(lambda library: lookup.rank(library, query, k))
    if not hits:
        return Injection()
    relevant = [hit for hit in hits if not hit.dropped]
    usage.record(ctx.repo, [hit.memory.id for hit in relevant])
    shown = relevant or hits[:_WEAK_MATCHES]
    trigger = Trigger.RECALL if relevant else Trigger.WEAK_MATCH

    def run(library: Library) -> Injection:
        staleness = Staleness(library, ctx.checkout())
        items = with_cautions(library, staleness, [Item.of(hit, trigger) for hit in shown])
        staleness.save_cache()
        room = budget.room_for(library.settings, **limits)
        return room.finish(budget.fill(room, [], items), [hit.memory for hit in shown])

    return ctx.read(run)._replace(considered=shown)


def preview(ctx: Context, library: Library, prompt: str, *, heed_noise: bool) -> Sequence[Memory]:
    """Return the memories that a new conversation would get for this prompt. Nothing is logged."""
    nobody = Conversation(ctx.repo, None, None)
    decision = Selection(ctx, library, nobody, {}, heed_noise=heed_noise).for_prompt(prompt)
    decision.staleness.save_cache()
    for remark in decision.remarks:
        ctx.notify(remark)
    return decision.injection.memories


def compacted(ctx: Context, *, session: str | None = None, agent: str | None = None) -> None:
    """Record that the conversation has lost its context, so every memory may be given again."""
    conversation_of(ctx.using(session=session), agent).clear_context()


def conversation_of(ctx: Context, agent: str | None = None) -> Conversation:
    return Conversation(ctx.repo, ctx.session, ctx.user, agent)


def deliver(
    ctx: Context, conversation: Conversation, decision: Decision, transcript: str = ""
) -> Injection:
    """Commit and log a decision, for a caller that has no deadline."""
    injection = conversation.commit(decision) or Injection()
    for remark in decision.remarks:
        ctx.notify(remark)
    log.record(ctx, injection, transcript, opens_index=decision.opens_index)
    if conversation.is_new:
        delete_old_conversations(ctx.repo)
    return injection


def _text_of(message: Mapping[str, Any]) -> str:
    """Return a message's text. Its content is a string, or a list of parts that may have text."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    texts = []
    for part in content:
        if isinstance(part, Mapping) and part.get("text"):
            texts.append(part["text"])
    return "\n".join(texts)
