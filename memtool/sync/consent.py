"""Ask before a personal store is sent to a remote that other people use."""

from collections.abc import Sequence

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.forget.versions import Past
from memtool.format import layout
from memtool.format.unchecked import RawFile
from memtool.git import remote, urls
from memtool.git.repo import Repo
from memtool.store import create
from memtool.text import indented

_LISTED = 20


def refuse_team(repo: Repo, theirs: str) -> None:
    joining = repo.tree(theirs, create.TEAM) and not repo.tree("HEAD", create.TEAM)
    if joining and not repo.is_team:
        cause = "the remote is a team's store, and would be sent your personal memories"
        raise MemtoolError(cause, "mount it with `memtool store add NAME URL`")


def require(repo: Repo, ours: str, theirs: Sequence[str], yes: bool, reader: str | None) -> None:
    """Raise `WouldShare`, unless the push is harmless or the user has agreed to it."""
    if repo.is_team or not repo.tree(theirs[0], layout.CONFIG):
        return
    url, unsent = urls.shown(remote.url_of(repo) or ""), [ours, *(f"^{tip}" for tip in theirs)]
    team = bool(repo.tree(theirs[0], create.TEAM))
    if not team and files.recall(state.AGREED_REMOTE.of(repo), url):
        return
    outgoing = Past(repo, unsent)
    written = (new for step in outgoing.steps if not step.parents[1:] for _, new in step.changes)
    notes = [outgoing.notes[entry] for entry in written if entry in outgoing.notes]
    first = any(not step.parents for step in outgoing.steps)
    if not first:  # in a store that people share on purpose, `user` keeps their memories apart
        notes = [note for note in notes if team or note.belongs_to(None)]
    if not (first or notes):
        return
    others = _authors(repo, theirs) - _authors(repo, unsent) - {repo.config("user.email").lower()}
    if not (team or others):
        return
    if yes:
        files.remember(state.AGREED_REMOTE.of(repo), url, True)
        return
    whose = "is a team's store" if team else f"has commits by {', '.join(sorted(others)[:5])}"
    what = "your whole store, with its history" if first else "these personal memories"
    fix = (
        "to send this, run it again with --yes. A team's store belongs beside a personal store of "
        "your own: `memtool store add NAME URL`"
    )
    cause = f"{url} {whose}, and would be sent {what}{_listing(notes, reader)}"
    raise remote.WouldShare(cause, fix)


def _authors(repo: Repo, revisions: Sequence[str]) -> set[str]:
    rows = repo.text("rev-list", "--format=%aE", *revisions).lower().splitlines()
    return {row for row in rows if not row.startswith("commit ")}


def _listing(notes: Sequence[RawFile], reader: str | None) -> str:
    latest = {note.id: note for note in notes}.values()
    lines = [f"{n.id[:8]}  {n.title}" for n in latest if n.visible_to(reader)][:_LISTED]
    if more := len(latest) - len(lines):
        lines.append(f"and {more} more")
    return indented(lines, len(lines))
