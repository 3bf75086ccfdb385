"""The `export` command: memories as JSON Lines, as a digest, or as a block of a team's rules."""

import json
import re

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.index.library import Library
from memtool.upkeep import digest, team_rules


def export(
    ctx: Context,
    format: str = "jsonl",
    *,
    all: bool = False,
    all_projects: bool = True,
    store: str | None = None,
) -> str:
    """Return the memories as one text.

    `jsonl` has every memory with its file. `markdown` has the live ones, or with `all` every one.
    `rules` has this project's and the global ones of a team's `store`, as a block for AGENTS.md.
    """
    if format == "rules":
        return team_rules.render(ctx, store)
    if format not in ("jsonl", "markdown"):
        raise MemtoolError(f"there is no format {format!r}", "use jsonl, markdown or rules")
    if store:
        ctx.repo_of(store)  # it refuses an unknown name

    def run(library: Library) -> str:
        if store:
            library = library.only(store)
        library.warn_about([])
        library = library.within(all_projects=all_projects)
        if format == "jsonl":
            return _json_lines(library.within(live=False, any_session=not ctx.session))
        memories = library.within(live=not all).select("path")  # which orders those of one date
        return digest.render(memories, library.settings["language"])

    return ctx.read(run)


def _json_lines(library: Library) -> str:
    """Return a line of JSON for each memory, with its whole committed file as `file`."""
    lines = []
    for view in library.views:
        memories = view.snapshot.select(view.scope, "path")
        blobs = [blob for (blob,) in view.snapshot.columns(view.scope, "blob")]
        for memory, data in zip(memories, view.snapshot.repo.contents(blobs), strict=True):
            record = {**memory.to_json(), "file": (data or b"").decode()}
            lines.append(json.dumps(record, ensure_ascii=False) + "\n")
    # JSON allows these as they are, but many readers take them for the end of a line.
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", "".join(lines))
