"""The `stats` command: count what is stored, used and injected."""

import time
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypedDict

from memtool import dates
from memtool.context import Context
from memtool.format.memory import PERSONAL
from memtool.git.repo import Repo
from memtool.inbox import summaries
from memtool.index.library import Library
from memtool.store import followed, injection_log, restated, usage
from memtool.store.injection_log import NOISE, USEFUL
from memtool.store.usage import Use

_TOP = 10  # memories in each ranking
_COLUMNS = ("id", "active", "expires", "status", "project", "type", "importance", "pinned", "tags")


class Tokens(TypedDict):
    """What the blocks in the log have cost: memories given in `full`, and lines of the `index`."""

    total: int
    full: int
    index: int
    conversations: int


class WithVerdicts(TypedDict):
    id: str
    title: str
    verdicts: int


class WithInjections(TypedDict):
    id: str
    title: str
    injections: int


class WithTimes(TypedDict):
    id: str
    title: str
    times: int


class WithUses(TypedDict):
    id: str
    title: str
    uses: int
    injections: int
    last_used: str


class Stats(TypedDict):
    """The result of `stats`. `by_status` counts all memories, and the other `by_*` live ones."""

    total: int
    live: int
    pinned: int
    by_status: dict[str, int]
    by_project: dict[str, int]
    by_type: dict[str, int]
    by_importance: dict[str, int]
    by_tag: dict[str, int]
    recorded_since: str | None
    uses: int
    injections: int
    never_used: int
    tokens: Tokens
    most_useful: list[WithVerdicts]
    noisiest: list[WithVerdicts]
    never_needed: list[WithInjections]
    most_used: list[WithUses]
    broken: list[WithTimes]  # by the assistant, as `forbid` has shown
    restated: list[WithTimes]  # the user had to say them again
    inbox: int


class _Stored:
    """Counts of the memories in a library. They come from the index's columns, which is quick."""

    def __init__(self, library: Library) -> None:
        self.ids: list[str] = []
        self.live: set[str] = set()
        self.pinned: set[str] = set()
        self.statuses: Counter[str] = Counter()
        self.projects: Counter[str] = Counter()
        self.types: Counter[str] = Counter()
        self.importances: Counter[str] = Counter()
        self.tags: Counter[str] = Counter()
        now = time.time()
        for view in library.within(live=False).views:
            for row in view.snapshot.columns(view.scope, *_COLUMNS):
                memory_id, active, expires, status, project, kind, importance, pinned, tags = row
                self.ids.append(memory_id)
                state = _state(status, active=active, expired=expires <= now)
                self.statuses[state] += 1
                if state != "active":
                    continue
                self.live.add(memory_id)
                if pinned:
                    self.pinned.add(memory_id)
                self.projects[_place(view.snapshot.store, project)] += 1
                self.types[kind] += 1
                self.importances[importance or library.settings["importance_default"]] += 1
                self.tags.update(tag for tag in tags.split("\n") if tag)


class _Ranked(NamedTuple):
    id: str
    title: str
    number: int


def _state(status: str, *, active: bool, expired: bool) -> str:
    """Return a memory's status, corrected for its expiry and for the folder that it is in."""
    if status != "active":
        return status
    if not active:
        return "archived"
    if expired:
        return "expired"
    return "active"


def _place(store: str, project: str | None) -> str:
    name = project or "global"
    if store == PERSONAL:
        return name
    return f"{store}:{name}"


def stats(ctx: Context, *, all_projects: bool = True) -> Stats:
    """Return what is stored, and how much of it this machine has used and injected."""

    def run(library: Library) -> Stats:
        return _gather(ctx, library.within(all_projects=all_projects, any_session=not ctx.session))

    return ctx.read(run)


def _gather(ctx: Context, library: Library) -> Stats:
    stored = _Stored(library)
    uses = usage.lookup(ctx.repo, stored.ids)
    always_needed = stored.pinned | followed.current_ids(ctx.repo, ctx.user)
    always_needed |= injection_log.standing_ids(ctx.repo)
    use_counts: Counter[str] = Counter()
    injections_of_unused: Counter[str] = Counter()
    for memory_id in sorted(stored.live):  # so that ties are ranked by id
        use = uses.get(memory_id, Use(0, 0, 0.0))
        if use.uses:
            use_counts[memory_id] = use.uses
        elif memory_id not in always_needed:
            injections_of_unused[memory_id] = use.injections

    never_needed = []
    for memory_id, title, number in _top(library, injections_of_unused):
        never_needed.append(WithInjections(id=memory_id, title=title, injections=number))
    since = usage.since(ctx.repo)
    return Stats(
        total=len(stored.ids),
        live=len(stored.live),
        pinned=len(stored.pinned),
        by_status=dict(stored.statuses.most_common()),
        by_project=dict(stored.projects.most_common()),
        by_type=dict(stored.types.most_common()),
        by_importance=dict(stored.importances.most_common()),
        by_tag=dict(stored.tags.most_common()),
        recorded_since=dates.from_timestamp(since) if since else None,
        uses=sum(use.uses for use in uses.values()),
        injections=sum(use.injections for use in uses.values()),
        never_used=len(injections_of_unused),
        tokens=_tokens(ctx.repo, set(stored.ids)),
        most_useful=_most_judged(library, ctx.repo, stored.live, USEFUL),
        noisiest=_most_judged(library, ctx.repo, stored.live, NOISE),
        never_needed=never_needed,
        most_used=_most_used(library, use_counts, uses),
        broken=_most_often(library, injection_log.times_broken(ctx.repo), stored.live),
        restated=_most_often(library, restated.counts(ctx.repo), stored.live),
        inbox=summaries.count_waiting(ctx.repo, ctx.reader),
    )


def _top(library: Library, counts: Counter[str]) -> list[_Ranked]:
    """Return the memories with the highest counts, the highest first."""
    top = dict(counts.most_common(_TOP))
    titles = {memory.id: memory.title for memory in library.with_ids(top)}
    ranked = []
    for memory_id, number in top.items():
        if memory_id in titles:
            ranked.append(_Ranked(memory_id, titles[memory_id], number))
    return ranked


def _most_judged(
    library: Library, repo: Repo, live: Collection[str], how: str
) -> list[WithVerdicts]:
    """Return the live memories that got this verdict most often."""
    counts: Counter[str] = Counter()
    for verdict in injection_log.verdicts(repo):
        if verdict.how == how and verdict.id in live:
            counts[verdict.id] += 1
    rows = []
    for memory_id, title, number in _top(library, counts):
        rows.append(WithVerdicts(id=memory_id, title=title, verdicts=number))
    return rows


def _most_often(library: Library, counts: Counter[str], live: set[str]) -> list[WithTimes]:
    of_live = Counter({memory_id: counts[memory_id] for memory_id in sorted(live & counts.keys())})
    rows = []
    for memory_id, title, number in _top(library, of_live):
        rows.append(WithTimes(id=memory_id, title=title, times=number))
    return rows


def _most_used(library: Library, counts: Counter[str], uses: Mapping[str, Use]) -> list[WithUses]:
    rows = []
    for memory_id, title, _ in _top(library, counts):
        use = uses[memory_id]
        row = WithUses(
            id=memory_id,
            title=title,
            uses=use.uses,
            injections=use.injections,
            last_used=dates.from_timestamp(use.last_used),
        )
        rows.append(row)
    return rows


def _tokens(repo: Repo, ids: Collection[str]) -> Tokens:
    entries = [entry for entry in injection_log.newest(repo) if entry.id in ids]
    full = sum(entry.tokens for entry in entries if entry.how == "full")
    index = sum(entry.tokens for entry in entries if entry.how == "line")
    sessions = {entry.session for entry in entries}
    return Tokens(total=full + index, full=full, index=index, conversations=len(sessions))
