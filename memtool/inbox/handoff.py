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
    """Return this user's newest hand-off from the same repository and branch, or folder."""
    if not any(path.startswith(layout.HANDOFF) for path in location.inbox_paths(repo)):
        return None
    found = []
    for summary in summaries.pending(repo, user):
        if summary.handoff and _applies(summary, checkout, named_project):
            found.append(summary)
    if not found:
        return None
    last = max(found, key=lambda summary: dates.timestamp(summary.created))
    return _read(repo, last, user)


def by_id(repo: Repo, user: str | None) -> dict[str, Memory]:
    """Return this user's hand-offs, from any place."""
    found = {}
    for summary in summaries.pending(repo, user):
        if not summary.handoff:
            continue
        memory = _read(repo, summary, user)
        if memory is not None:
            found[memory.id] = memory
    return found


def _read(repo: Repo, summary: summaries.Summary, user: str | None) -> Memory | None:
    # The text is the end of the file. Knowing its length saves loading YAML for the header.
    content = files.decode(files.read(repo.root / summary.handoff) or b"", summary.handoff).rstrip()
    text = content[len(content) - summary.length :]
    if not text:
        return None
    return Memory(
        id=summary.id,
        path=summary.handoff,
        title=text.partition("\n")[0],
        text=text,
        status="candidate",
        created=summary.created,
        updated=summary.created,
        type="summary",
        project=summary.project,
        expires=summary.expires,
        user=user if summary.owner else None,
        session=summary.session,
    )


def sweep(repo: Repo) -> None:
    """Delete the hand-offs that have expired."""
    for summary in summaries.summaries(repo):
        if summary.handoff and dates.has_passed(summary.expires):
            (repo.root / summary.handoff).unlink(missing_ok=True)


def _applies(summary: summaries.Summary, here: Checkout, named_project: str | None) -> bool:
    """Return whether a hand-off was written for the place where the user is working now."""
    if not summary.origin:
        return False
    there = checkouts.from_description(summary.origin)

    named_then = _first(there, "named")
    if named_project:
        if named_project != (named_then or summary.project):
            return False
    elif named_then and not projects.has_name(here, named_then):
        return False

    if here.is_repository and there.is_repository:
        if not projects.is_same(here.identities, there.identities):
            return False
        branch = _first(there, "branch")
        if branch:
            return branch == here.branch
    return there.root == here.root


def _first(checkout: Checkout, kind: str) -> str | None:
    values = checkout.identities.get(kind)
    return values[0] if values else None
