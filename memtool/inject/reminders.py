"""What the user should hear once in a conversation: edits that do not count, and candidates."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from memtool import files, state
from memtool.context import Context
from memtool.format import layout
from memtool.format.memory import Memory
from memtool.inbox import summaries
from memtool.index.library import Library, View
from memtool.inject.block import Injection
from memtool.inject.ledger import Ledger, name_for
from memtool.store import location

_EDITS = "uncommitted edits"


def _edits(
    library: Library, ledger: Ledger, results: Sequence[Memory], *, thorough: bool
) -> Iterator[str]:
    """Unless `thorough`, git is asked only when a result or a folder looks changed."""
    if ledger.was_told(_EDITS):
        return
    count = sum(
        sum(map(layout.is_memory, view.snapshot.repo.uncommitted("memories")))
        for view in library.views
        if thorough or _looks_edited(view, results)
    )
    if count and ledger.is_news(_EDITS):
        subject = "1 memory file has" if count == 1 else f"{count} memory files have"
        yield f"{subject} uncommitted edits, which count only after `memtool commit`"


def _candidates(ctx: Context, ledger: Ledger) -> Iterator[str]:
    """Said again only when another has arrived."""
    if not _any_news(ledger, location.inbox_paths(ctx.repo)):  # which spares reading them
        return
    waiting = [found.id for found in summaries.pending(ctx.repo, ctx.reader) if not found.handoff]
    if _any_news(ledger, waiting):
        subject = "1 candidate is" if len(waiting) == 1 else f"{len(waiting)} candidates are"
        yield f"{subject} waiting in the inbox; run `memtool review`"


def _any_news(ledger: Ledger, topics: Sequence[str]) -> bool:
    return sum(map(ledger.is_news, topics)) > 0


def _looks_edited(view: View, results: Sequence[Memory]) -> bool:
    _, snapshot, scope = view
    for project in {None, scope.project}:
        with suppress(OSError):
            folder = snapshot.repo.root / layout.scope_folder(project) / "active"
            if folder.stat().st_mtime_ns > (snapshot.repo.git_dir / "index").stat().st_mtime_ns:
                return True
    return any(snapshot.is_edited(m.path) for m in results if m.store == snapshot.store)


def old_setups(ctx: Context) -> list[str]:
    """Said once in a checkout, of each client whose hooks were set up by an older version."""
    told = state.CHECKOUTS.of(ctx.repo) / f"hooks-checked-{name_for(str(ctx.checkout().root))}"
    if told.exists():
        return []
    from memtool.clients import health  # it reads every client's settings, so it is slow to load

    old = {(r["client"], r["scope"]) for r in health.status(ctx.cwd) if r.get("missing_hooks")}
    files.remember(told, "", "")
    return [
        f"run `memtool setup {client}{' --project' * (scope == 'project')}` again, "
        "so that memories also arrive with commands, errors and subagents"
        for client, scope in sorted(old)
    ]


def for_user(ctx: Context, injection: Injection, *, start: bool = False) -> list[str]:
    """What the user has yet to hear in this session: uncommitted edits, and candidates."""
    ledger = Ledger(ctx.repo, ctx.session, ctx.user)
    results = [hit.memory for hit in injection.considered[:3]]
    results += [memory for memory in injection.memories if memory.active]
    found = ctx.read(lambda library: [*_edits(library, ledger, results, thorough=start)])
    return [*found, *_candidates(ctx, ledger)]
