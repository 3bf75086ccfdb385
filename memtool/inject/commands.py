"""inject, and its forms for files, chat messages and assistants' searches."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from memtool.context import Context
from memtool.index.library import Library
from memtool.inject import budget, globs, selection, watchlist
from memtool.inject.block import Injection, Item
from memtool.inject.ledger import Ledger, expire_ledgers
from memtool.inject.selection import Selection
from memtool.search.commands import search
from memtool.search.query import MAX_PROMPT, check_length
from memtool.store import projects, usage

_WEAK_MATCHES = 3


class Limits(TypedDict, total=False):
    """`budget` and `context_used` are tokens. `format` is `xml` or `list`."""

    budget: int | None
    context_used: int
    format: str | None
    max_bytes: int | None


def inject(
    ctx: Context,
    prompt: str = "",
    *,
    session: str | None = None,
    agent: str | None = None,
    start: bool = False,
    **limits: Unpack[Limits],
) -> Injection:
    """The block for a prompt: pinned and relevant memories, each once per `session`.

    With `start` it opens with the brief, which adds the latest hand-off. `agent` names a
    subagent of the conversation.
    """
    check_length(prompt)

    def choose(selection: Selection, library: Library) -> Injection:
        if not agent:
            ctx.mention_doubts(library)
        return selection.for_prompt(prompt, start=start)

    return _give(ctx.using(session=session), choose, agent, limits)


def inject_files(
    ctx: Context, files: Sequence[str], *, agent: str | None = None, **limits: Unpack[Limits]
) -> Injection:
    """The block of the memories whose `paths` cover these files, each once per session."""
    watched = watchlist.Watchlist(ctx.repo, ctx.cwd, ctx.named_project, ctx.user, files)
    for root in watched.repositories:
        _ledger(ctx, agent).visit(root)
    store = ctx.using(visited=watched.repositories)

    def choose(selection: Selection, library: Library) -> Injection:
        tied = {}
        for checkout in store.checkouts():  # each project's globs start at its own root
            if checkout.name and not ctx.named_project:
                own = library.in_projects(projects.of_checkout(checkout, library.projects))
            else:
                own = ctx.scoped(library)
            tied[checkout.root] = own.within(with_paths=True, any_session=True).select()
        if watched.heads == [view.snapshot.meta.head for view in library.views]:
            watched.save(tied)
        return selection.for_files(
            memory
            for root, memories in tied.items()
            for paths in [watchlist.relative(files, ctx.cwd, root)]
            for memory in memories
            if globs.matching(memory.paths, paths, root.as_posix())
            and memory.visible_to(memory.user, ctx.session)
        )

    return _give(store, choose, agent, limits)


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
    ledger = _ledger(store)
    ledger.forget(given for given in ledger.given if given[:8] not in history)
    text = inject(store, prompt[:MAX_PROMPT], start=True, **limits).block
    return [*messages[:at], *[{"role": role, "content": text}] * bool(text), *messages[at:]]


def recall(ctx: Context, query: str, k: int = 5, **limits: Unpack[Limits]) -> Injection:
    """A search as a block: the relevant memories, or else the nearest few, marked as weak."""
    hits = search(ctx, query, k)
    hits = [hit for hit in hits if not hit.dropped] or hits[:_WEAK_MATCHES]

    def run(library: Library) -> Injection:
        room = budget.room_for(library.settings, **limits)
        found = selection.with_cautions(
            library, ctx.checkout(), [Item(h.memory, hit=h) for h in hits]
        )
        return room.finish(budget.fill(room, [], found), [hit.memory for hit in hits])

    return ctx.read(run)._replace(considered=hits) if hits else Injection()


def compacted(ctx: Context, *, session: str | None = None, agent: str | None = None) -> None:
    """The conversation has lost its context, so that every memory may be given again."""
    _ledger(ctx.using(session=session), agent).reset()


def _ledger(ctx: Context, agent: str | None = None) -> Ledger:
    return Ledger(ctx.repo, ctx.session, ctx.user, agent)


def _give(
    ctx: Context,
    choose: Callable[[Selection, Library], Injection],
    agent: str | None,
    limits: Limits,
) -> Injection:
    ledger = _ledger(ctx, agent)
    store = ctx.using(visited=[*dict.fromkeys([*ctx.visited, *ledger.visited])])

    def run(library: Library) -> tuple[Injection, Sequence[str]]:
        room = budget.room_for(library.settings, **limits)
        selection = Selection(store, library, room, ledger)
        injection = choose(selection, library)
        # The hook mentions uncommitted edits once in a conversation, through `reminders`.
        library.warn_about(m for m in injection.memories if m.active and ctx.patient)
        return injection, selection.corrected

    injection, corrected = store.read(run)
    while not ledger.note(injection.memories):
        injection, corrected = store.read(run)
    ledger.forget(corrected)
    usage.record(ctx.repo, [m.id for m in injection.memories if m.active], injected=True)
    if ctx.session:
        expire_ledgers(ctx.repo)
    return injection


def _text_of(message: Mapping[str, Any]) -> str:
    """Content is a text, or a list of parts of which some have one."""
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(p["text"] for p in content if isinstance(p, Mapping) and p.get("text"))
