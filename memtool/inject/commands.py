"""inject, and its forms for files, chat messages and assistants' searches."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from memtool.context import Context
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.inject import budget, following, giving
from memtool.inject.block import Injection, Item
from memtool.inject.giving import Limits
from memtool.inject.moment import Moment
from memtool.inject.selection import Selection, by_importance, with_cautions
from memtool.inject.titles import Titles
from memtool.search import lookup
from memtool.search.query import MAX_PROMPT, check_length
from memtool.store import usage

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
    """The block for a prompt: pinned and relevant memories, each once per `session`.

    With `start` it opens with the brief, which adds the latest hand-off and the `index`. `agent`
    names a subagent of the conversation. `explain` adds the best cue to each hit's signals.
    """
    check_length(prompt)

    def choose(selection: Selection) -> Injection:
        if not agent:
            ctx.mention_doubts(selection.library)
        if start and index:
            selection.titles = Titles(selection.library, selection.ledger, start=True)
        return selection.for_prompt(prompt, start=start, explain=explain)

    asker = ctx.using(session=session)
    return giving.give(asker, choose, giving.ledger_of(asker, agent), limits)


def inject_files(
    ctx: Context, files: Sequence[str], *, agent: str | None = None, **limits: Unpack[Limits]
) -> Injection:
    """The block of the memories whose `paths` cover these files, each once per session."""
    ledger = giving.ledger_of(ctx, agent)
    ctx, watched = following.watch(ctx, Moment(files=files), ledger)

    def choose(selection: Selection) -> Injection:
        matches = {match.id: match for match in following.matches(ctx, selection.library, watched)}
        memories = by_importance(selection.library.with_ids(matches))
        new = (memory for memory in memories if not selection.ledger.has_any_of(memory))
        return selection.block([Item(m, "file", [matches[m.id].pattern]) for m in new])

    return giving.give(ctx, choose, ledger, limits)


def inject_messages(
    ctx: Context,
    messages: Sequence[Mapping[str, Any]],
    *,
    user: str | None = None,
    session: str | None = None,
    role: str = "user",
    **limits: Unpack[Limits],
) -> list[Mapping[str, Any]]:
    """A chat's messages, with the block as a message of its own before the user's last.

    In a `session`, a memory is given again only when it is no longer among the messages.
    """
    said = [(n, _text_of(message)) for n, message in enumerate(messages)]
    asked = [(n, text) for n, text in said if text and messages[n].get("role") == "user"]
    if not asked:
        return [*messages]
    at, prompt = asked[-1]
    store, history = ctx.using(user=user, session=session), "".join(t for _, t in said)
    ledger = giving.ledger_of(store)
    ledger.forget(given for given in ledger.given if given[:8] not in history)
    text = inject(store, prompt[:MAX_PROMPT], start=True, index=False, **limits).block
    return [*messages[:at], *[{"role": role, "content": text}] * bool(text), *messages[at:]]


def recall(ctx: Context, query: str, k: int = 5, **limits: Unpack[Limits]) -> Injection:
    """A search for plain text as a block: what is relevant, or the nearest few, marked as weak."""
    check_length(query)
    hits = ctx.read(lambda library: lookup.rank(library, query, k))
    usage.record(ctx.repo, [hit.memory.id for hit in hits if not hit.dropped])
    hits = [hit for hit in hits if not hit.dropped] or hits[:_WEAK_MATCHES]

    def run(library: Library) -> Injection:
        room = budget.room_for(library.settings, **limits)
        items = [Item.of(hit, "weak" if hit.dropped else "recall") for hit in hits]
        found = with_cautions(library, ctx.checkout(), items)
        return room.finish(budget.fill(room, [], found), [hit.memory for hit in hits])

    return ctx.read(run)._replace(considered=hits) if hits else Injection()


def preview(ctx: Context, library: Library, prompt: str, *, heed_noise: bool) -> Sequence[Memory]:
    """Return the memories that a new conversation would get for this prompt. Nothing is logged."""
    room = budget.room_for(library.settings)
    selection = Selection(ctx, library, room, giving.Ledger(ctx.repo, None, None))
    selection.heeds_noise = heed_noise
    return selection.for_prompt(prompt, start=False).memories


def compacted(ctx: Context, *, session: str | None = None, agent: str | None = None) -> None:
    """The conversation has lost its context, so that every memory may be given again."""
    giving.ledger_of(ctx.using(session=session), agent).reset()


def _text_of(message: Mapping[str, Any]) -> str:
    """Content is a text, or a list of parts of which some have one."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(p["text"] for p in content if isinstance(p, Mapping) and p.get("text"))
