"""The `check` command."""

import os
from collections.abc import Sequence

from memtool.check import bearing, changes, excerpts, forbidden
from memtool.check.findings import BROKEN, Finding, Report
from memtool.check.patch import FilePatch
from memtool.clients.model_call import NESTED
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import rules_block
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.index.library import Library
from memtool.store import checkouts


def check(
    ctx: Context, range: str | None = None, *, staged: bool = False, model: bool = True
) -> Report:
    """Check a diff against the memories: a `range`, the `staged` changes, or all uncommitted ones.

    If a language model is set up and `model` is on, it also looks for contradictions.
    """
    files = _changes(ctx, range, staged=staged)
    if not files:
        return Report([], 0)
    files = [_without_exported_rules(file) for file in files]
    root = ctx.checkout().root.as_posix()
    all_excerpts = []
    for file in files:
        all_excerpts += excerpts.of(file)

    ctx.read(ctx.mention_doubts)
    memories = ctx.read(_live_memories)
    found = forbidden.find(memories, files, root)
    found += bearing.by_names(memories, all_excerpts)
    found += bearing.by_paths(memories, files, root)
    found += ctx.read(lambda library: bearing.by_text(library, all_excerpts))
    if not model or not _may_ask_model(ctx):
        return Report(_distinct(found), len(files), len(memories))

    from memtool.check.review import Reviewer  # it loads all of capture, which is slow

    review = Reviewer(ctx, memories, found).review(files, all_excerpts)
    findings = _distinct(found + review.broken)
    return Report(findings, len(files), len(memories), not review.unfinished, review.unfinished)


def _changes(ctx: Context, revisions: str | None, *, staged: bool) -> list[FilePatch]:
    checkout = ctx.checkout()
    if not checkout.is_repository:
        raise MemtoolError(f"{ctx.cwd} is not in a git repository", "run it inside one")
    if revisions and staged:
        raise MemtoolError("a range and the staged changes are two diffs", "ask for one of them")
    repo = Repo(checkout.root)
    if staged:
        return changes.staged(repo)
    if revisions:
        return changes.in_range(repo, revisions)
    return changes.uncommitted(repo)


def _without_exported_rules(file: FilePatch) -> FilePatch:
    """Leave out the block that `export` keeps in a document. A rule quotes what it forbids."""
    if not file.path.lower().endswith((".md", ".mdc")):
        return file
    hunks = []
    for hunk in file.hunks:
        text = "\n".join(line.text for line in hunk.lines)
        remaining = rules_block.blanked(text).split("\n")
        lines = []
        for line, rest in zip(hunk.lines, remaining, strict=True):
            if rest == line.text:
                lines.append(line)
        hunks.append(hunk._replace(lines=lines))
    return file._replace(hunks=hunks)


def _live_memories(library: Library) -> list[Memory]:
    library.warn_about([])
    return library.select("newest")


def _may_ask_model(ctx: Context) -> bool:
    if ctx.settings["capture.model"] == "none" or os.environ.get(NESTED):
        return False
    if checkouts.is_off(ctx.cwd):
        ctx.notify("memtool is off in this repository, so nothing is sent to the model")
        return False
    return True


def _distinct(findings: Sequence[Finding]) -> list[Finding]:
    """Return each broken line of a memory once, and then each other memory once."""
    broken: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        if finding.verdict == BROKEN:
            broken.setdefault((finding.memory.id, finding.place), finding)
    distinct = sorted(broken.values(), key=lambda finding: (finding.path, finding.line or 0))

    listed_ids = {finding.memory.id for finding in distinct}
    for finding in findings:
        if finding.memory.id not in listed_ids:
            listed_ids.add(finding.memory.id)
            distinct.append(finding)
    return distinct
