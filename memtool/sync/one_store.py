"""Sync one store, and tell the user what came of it."""

from typing import TypedDict

from memtool import state
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.forget import cleanup, copies, leftovers, tombstones
from memtool.forget.commands import ErasedMemory, described, one_line
from memtool.forget.traces import Traces
from memtool.format.memory import PERSONAL
from memtool.git import remote, urls
from memtool.index import authors
from memtool.store import reports, told, trust, validation
from memtool.sync import declined, exchange, proposal
from memtool.sync.exchange import Exchanged, Options, RemoteHistory
from memtool.text import indented

_LISTED_REFS = 20


class Synced(TypedDict):
    """What happened in one store.

    `erased` has the reader's memories that another clone forgot, and `mentions` the files that
    still repeat one.
    """

    store: str
    url: str
    received: int
    sent: int
    conflicts: list[str]
    forgotten: list[str]
    remote_history: RemoteHistory
    other_refs: list[str]
    erased: list[ErasedMemory]
    mentions: list[str]
    uncommitted: list[str]
    untrusted: list[str]
    proposal: proposal.Waiting | None


class Leftovers:
    """Collects what syncs have erased, to say afterwards where the text still is.

    That must wait until every store is synced, since the next one may erase its own copy.
    """

    def __init__(self) -> None:
        self._erasures: list[tuple[Synced, Traces]] = []

    def add(self, synced: Synced, traces: Traces) -> None:
        self._erasures.append((synced, traces))

    def report(self, ctx: Context) -> None:
        """Name those places, and add them to each result's `mentions`."""
        for synced, traces in self._erasures:
            store = synced["store"]
            found = leftovers.mentions(ctx.repo, ctx.repo_of(store), traces, ctx.reader)
            _report_mentions(ctx, [path for path in found if path not in synced["mentions"]])
            synced["mentions"] = sorted({*synced["mentions"], *found})
            copies.name_remaining(ctx, store, traces)


def sync(
    ctx: Context,
    store: str,
    options: Options,
    remaining: Leftovers,
    url: str | None = None,
    *,
    titles: bool = True,
) -> Synced:
    """Sync a store, with the remote `url` if one is given. Call `remaining.report` afterwards.

    With `titles` off, erased memories are named by id alone, for a message that will be saved.
    """
    repo = ctx.repo_of(store)
    exchanged = None
    while exchanged is None:
        try:
            exchanged = _exchange(ctx, store, options, url)
        except declined.Declined as found:  # this needs the personal store's lock too
            declined.keep(ctx, store, found)
            options = options._replace(kept_ids=[*options.kept_ids, *found.ids])

    shown_url = urls.shown(remote.url_of(repo) or "")
    for remark in exchanged.remarks:
        ctx.notify(f"{store}: {remark}")
    erased = _report_erased(ctx, store, exchanged, titles)
    mentions = sorted(leftovers.returned(ctx.repo, repo, exchanged.start, ctx.reader))
    _report_mentions(ctx, mentions)
    if exchanged.sent_to_others:
        ctx.notify(exchanged.sent_to_others)
    for conflict in exchanged.conflicts:
        ctx.notify(f"in {store}, conflict in {conflict}")
    _report_remote_history(ctx, store, shown_url, exchanged)
    synced = Synced(
        store=store,
        url=shown_url,
        received=exchanged.received,
        sent=exchanged.sent,
        conflicts=exchanged.conflicts,
        forgotten=exchanged.forgotten,
        remote_history=exchanged.remote_history,
        other_refs=exchanged.other_refs,
        erased=erased,
        mentions=mentions,
        uncommitted=_report_uncommitted(ctx, store),
        untrusted=_report_untrusted(ctx, store),
        proposal=proposal.waiting(repo),
    )
    if _newly_erased_ids(exchanged):
        remaining.add(synced, exchanged.traces)
        if store == PERSONAL:
            copies.erase_unsent(ctx, exchanged.traces)
    return synced


def _exchange(ctx: Context, store: str, options: Options, url: str | None) -> Exchanged:
    repo = ctx.repo_of(store)
    with cleanup.exclusive(ctx, repo):
        old_url = remote.url_of(repo)
        url = old_url if url is None else urls.absolute(url, ctx.cwd)
        refuse_shared_remote(ctx, store, str(url))
        trust.untrusted(repo)  # records the user's own edits, before a merge hides whose they are
        told.begin(repo)  # so that what arrives counts as news
        try:
            if url != old_url:
                remote.set_url(repo, url)
            exchanged = exchange.sync(repo, options, ctx.reader)
        except (MemtoolError, declined.Declined):
            if url != old_url:
                remote.set_url(repo, old_url)
            raise
        state.UNREACHABLE.of(repo).unlink(missing_ok=True)
        ctx.reload()  # the merge may have changed the settings
        cleanup.finish(ctx, repo, exchanged.traces)
        authors.catch_up(repo)
    return exchanged


def summary(synced: Synced) -> str:
    """One line on how much a sync exchanged."""
    counts = "up to date"
    if synced["received"] or synced["sent"]:
        counts = f"received {synced['received']}, sent {synced['sent']}"
    line = f"{synced['store']}: {counts} ({synced['url']})"
    if synced["proposal"]:
        line += f"\n  {proposal.described(synced['proposal'])}"
    return line


def prepare_clone(ctx: Context, store: str) -> None:
    """Erase from a fresh clone what was forgotten, and report the files that need `trust`."""
    repo = ctx.repo_of(store)
    if tombstones.read(repo, "HEAD"):
        remaining = Leftovers()
        sync(ctx, store, Options(push=False), remaining)
        remaining.report(ctx)
    else:
        _report_untrusted(ctx, store)
        authors.catch_up(repo)


def refuse_shared_remote(ctx: Context, store: str, url: str) -> None:
    """Refuse another store's remote. The two would merge, and personal memories would leak."""
    for name, repo in ctx.repos().items():
        if name == store:
            continue
        for place in (str(repo.root), remote.url_of(repo)):
            if place and urls.same(url, place):
                cause = f"{urls.shown(url)} belongs to the store {name}, and the two would mix"
                raise MemtoolError(cause, "give each store a repository of its own")


def _newly_erased_ids(exchanged: Exchanged) -> set[str]:
    traces = exchanged.traces
    at_head = {file.id for file in traces.at_head.values()}
    return traces.ids.intersection(exchanged.forgotten) | at_head


def _report_erased(
    ctx: Context, store: str, exchanged: Exchanged, titles: bool
) -> list[ErasedMemory]:
    traces = exchanged.traces
    hidden = {file.id for file in traces.versions if not file.visible_to(ctx.reader)}
    erased = described(store, [file for file in traces.at_head.values() if file.id not in hidden])
    for file in traces.at_head.values():
        if file.id not in hidden and file.field("guard").lower() == "true":
            message = f"the guard {file.id[:8]} is gone, as another clone forgot it"
            reports.save(ctx.repo, ctx.user, store, message)
    total = len(_newly_erased_ids(exchanged))
    if total:
        lines = [f"{row['id']:.8}  (in the store {store})" for row in erased]
        if titles:
            lines = [one_line(row) for row in erased]
        ctx.notify(f"erased what another clone forgot ({total} in all){indented(lines, total)}")
    return erased


def _report_mentions(ctx: Context, paths: list[str]) -> None:
    if paths:
        listed = indented(paths, len(paths))
        ctx.notify(f"these files repeat forgotten text, or nearly, and stay:{listed}")


def _report_remote_history(ctx: Context, store: str, url: str, exchanged: Exchanged) -> None:
    if exchanged.remote_history == "holds":
        ctx.notify(
            f"the history at {url} still holds forgotten text\n"
            f"  To replace it: memtool sync --store {store} --rewrite-remote"
        )
    elif exchanged.remote_history == "rewritten":
        ctx.notify(
            f"rewrote the history at {url}. Its host keeps the old commits until it collects "
            "garbage (in a bare repository: `git gc --prune=now`; else ask the host)"
        )
        if exchanged.other_refs:
            refs = ", ".join(exchanged.other_refs[:_LISTED_REFS])
            ctx.notify(f"these refs were not rewritten, and may hold the text: {refs}")


def _report_uncommitted(ctx: Context, store: str) -> list[str]:
    edited = [path for path in ctx.repo_of(store).uncommitted() if validation.is_checked(path)]
    if edited:
        ctx.notify(f"{store} has edits that are sent only after `memtool commit`")
    return edited


def _report_untrusted(ctx: Context, store: str) -> list[str]:
    paths = trust.untrusted(ctx.repo_of(store))
    for path in paths:
        ctx.notify(f"{path} of {store} can run code, and waits for `memtool trust`")
    return paths
