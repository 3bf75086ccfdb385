"""The `stats` command: count what is stored, used and injected."""

import time
from collections import Counter
from typing import Any

from memtool.context import Context
from memtool.dates import from_timestamp
from memtool.format.memory import PERSONAL
from memtool.git.repo import Repo
from memtool.inbox import summaries
from memtool.index.library import Library
from memtool.store import given, usage
from memtool.store.given import NOISE, USEFUL

MOST_USED = 10
_COLUMNS = ("id", "active", "expires", "status", "project", "type", "importance", "pinned", "tags")


def _gather(library: Library, repo: Repo) -> dict[str, Any]:
    """Count the memories. `by_status` covers all; the other `by_*` counts cover live ones."""
    ids, live, pinned, now = [], set(), 0, time.time()
    names = ("status", "project", "type", "importance", "tag")
    counts: dict[str, Counter[str]] = {name: Counter() for name in names}
    for _, snapshot, scope in library.within(live=False).views:
        team = "" if snapshot.store == PERSONAL else f"{snapshot.store}:"
        for row in snapshot.columns(scope, *_COLUMNS):
            memory_id, active, expires, status, project, kind, importance, is_pinned, tags = row
            ids.append(memory_id)
            if not active or expires <= now:
                dormant = "expired" if active else "archived"
                counts["status"][dormant if status == "active" else status] += 1
                continue
            live.add(memory_id)
            pinned += is_pinned
            counts["status"]["active"] += 1
            counts["project"][team + (project or "global")] += 1
            counts["type"][kind] += 1
            counts["importance"][importance or library.settings["importance_default"]] += 1
            counts["tag"].update(filter(None, tags.split("\n")))
    uses = usage.lookup(repo, ids)
    used = {memory_id for memory_id in live & uses.keys() if uses[memory_id].uses}
    top = sorted(used, key=lambda i: (-uses[i].uses, i))[:MOST_USED]
    titles = {memory.id: memory.title for memory in library.with_ids(top)}
    verdicts = [verdict for verdict in given.verdicts(repo) if verdict.id in live]
    judged = {how: Counter(v.id for v in verdicts if v.how == how) for how in (USEFUL, NOISE)}
    unneeded = Counter({i: uses[i].injections if i in uses else 0 for i in sorted(live - used)})
    return {
        "total": len(ids),
        "live": len(live),
        "pinned": pinned,
        **{f"by_{name}": dict(counter.most_common()) for name, counter in counts.items()},
        "recorded_since": (since := usage.since(repo)) and from_timestamp(since),
        "uses": sum(use.uses for use in uses.values()),
        "injections": sum(use.injections for use in uses.values()),
        "never_used": len(live - used),
        "tokens": _tokens(repo, set(ids)),
        "most_useful": _ranked(library, judged[USEFUL], "verdicts"),
        "noisiest": _ranked(library, judged[NOISE], "verdicts"),
        "never_needed": _ranked(library, unneeded, "injections"),
        "most_used": [
            {"id": i, "title": title, **use._asdict(), "last_used": from_timestamp(use.last_used)}
            for i in top
            if (title := titles.get(i)) and (use := uses[i])
        ],
    }


def _ranked(library: Library, counts: Counter[str], figure: str) -> list[dict[str, Any]]:
    top = dict(counts.most_common(MOST_USED))
    titles = {memory.id: memory.title for memory in library.with_ids(top)}
    return [{"id": i, "title": titles[i], figure: n} for i, n in top.items() if i in titles]


def _tokens(repo: Repo, ids: set[str]) -> dict[str, int]:
    """What the blocks in the log have cost."""
    entries = [entry for entry in given.newest(repo) if entry.id in ids]
    full, index = (sum(e.tokens for e in entries if e.how == how) for how in ("full", "line"))
    sessions = len({entry.session for entry in entries})
    return {"total": full + index, "full": full, "index": index, "conversations": sessions}


def stats(ctx: Context, *, all_projects: bool = True) -> dict[str, Any]:
    """What is stored, and how much of it this machine has used and injected."""
    scope = {"all_projects": all_projects, "any_session": not ctx.session}
    found = ctx.read(lambda library: _gather(library.within(**scope), ctx.repo))
    return {**found, "inbox": summaries.count_waiting(ctx.repo, ctx.reader)}
