"""A conversation's hand-off: the one candidate that is served before review."""

from memtool import dates, files
from memtool.format import layout
from memtool.format.memory import Memory
from memtool.git.repo import Repo
from memtool.inbox import summaries
from memtool.store import checkouts, location, projects
from memtool.store.checkouts import Checkout


def latest(
    repo: Repo, checkout: Checkout, named_project: str | None, user: str | None
) -> Memory | None:
    """This user's newest hand-off from the same repository and branch, or the same folder."""
    if not any(path.startswith(layout.HANDOFF) for path in location.inbox_paths(repo)):
        return None
    found = [
        summary
        for summary in summaries.pending(repo, user)
        if summary.handoff and _applies(summary, checkout, named_project)
    ]
    if not found:
        return None
    last = max(found, key=lambda summary: dates.timestamp(summary.created))
    content = files.decode(files.read(repo.root / last.handoff) or b"", last.handoff).rstrip()
    if not (text := content[len(content) - last.length :]):
        return None
    return Memory(
        *(last.id, last.handoff, text.partition("\n")[0], text, "candidate"),
        *(last.created, last.created, "summary"),
        project=last.project,
        expires=last.expires,
        user=user if last.owner else None,
        session=last.session,
    )


def sweep(repo: Repo) -> None:
    """Delete the hand-offs that have expired."""
    for summary in summaries.summaries(repo):
        if summary.handoff and dates.has_passed(summary.expires):
            (repo.root / summary.handoff).unlink(missing_ok=True)


def _applies(summary: summaries.Summary, here: Checkout, named_project: str | None) -> bool:
    there = checkouts.from_description(summary.origin)
    named_then = there.identities.get("named", [None])[0]
    if named_project and named_project != (named_then or summary.project):
        return False
    if named_then and not named_project and not projects.has_name(here, named_then):
        return False
    if not (summary.origin and here.is_repository and there.is_repository):
        return there.root == here.root and bool(summary.origin)
    if not projects.is_same(here.identities, there.identities):
        return False
    branch = there.identities.get("branch", [""])[0]
    return branch == here.branch if branch else there.root == here.root
