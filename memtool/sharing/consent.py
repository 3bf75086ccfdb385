"""Keep a personal store from being sent to other people unasked."""

from __future__ import annotations

from collections.abc import Sequence

from memtool import files
from memtool.errors import MemtoolError
from memtool.sharing import past
from memtool.sharing.notes import Note
from memtool.store import audience, creation, document, layout, remote
from memtool.store.git import Repo

_AGREED = "agreed-remote.json"
_LISTED = 20


def refuse_team(repo: Repo, theirs: str) -> None:
    joining = repo.tree(theirs, creation.TEAM) and not repo.tree("HEAD", creation.TEAM)
    if joining and not _is_mounted(repo):
        cause = "the remote is a team's store, and would be sent your personal memories"
        raise MemtoolError(cause, "mount it with `memtool store add NAME URL`")


def require(repo: Repo, ours: str, theirs: Sequence[str], yes: bool, reader: str | None) -> None:
    """Raise `WouldShare`, unless the push is harmless or the user has agreed to it."""
    if _is_mounted(repo) or not repo.tree(theirs[0], layout.CONFIG):
        return
    url, unsent = remote.shown(remote.url_of(repo) or ""), [ours, *(f"^{tip}" for tip in theirs)]
    team = bool(repo.tree(theirs[0], creation.TEAM))
    if not team and files.recall(repo.state / _AGREED, url):
        return
    outgoing = past.Past(repo, unsent)
    written = (new for step in outgoing.steps if not step.parents[1:] for _, new in step.changes)
    notes = [outgoing.notes[entry] for entry in written if entry in outgoing.notes]
    first = any(not step.parents for step in outgoing.steps)
    if not first:  # in a store that people share on purpose, `user` keeps their memories apart
        notes = [note for note in notes if _is_personal(note) and (team or note.belongs_to(None))]
    if not (first or notes):
        return
    others = _authors(repo, theirs) - _authors(repo, unsent) - {repo.config("user.email").lower()}
    if not (team or others):
        return
    if yes:
        files.remember(repo.state / _AGREED, url, True)
        return
    whose = "is a team's store" if team else f"has commits by {', '.join(sorted(others)[:5])}"
    what = "your whole store, with its history" if first else "these personal memories"
    fix = (
        "to send this, run it again with --yes. A team's store belongs beside a personal store of "
        "your own: `memtool store add NAME URL`"
    )
    raise remote.WouldShare(
        f"{url} {whose}, and would be sent {what}{_listing(notes, reader)}", fix
    )


def _is_mounted(repo: Repo) -> bool:
    return repo.root.parent.name == layout.MOUNTS


def _is_personal(note: Note) -> bool:
    try:
        return audience.is_personal(document.parse(note.path, note.data))
    except MemtoolError:
        return not note.belongs_to(None)


def _authors(repo: Repo, revisions: Sequence[str]) -> set[str]:
    rows = repo.text("rev-list", "--format=%aE", *revisions).lower().splitlines()
    return {row for row in rows if not row.startswith("commit ")}


def _listing(notes: Sequence[Note], reader: str | None) -> str:
    latest = {note.id: note for note in notes}.values()
    lines = [f"{n.id[:8]}  {n.title}" for n in latest if n.visible_to(reader)][:_LISTED]
    if more := len(latest) - len(lines):
        lines.append(f"and {more} more")
    return "".join(f"\n  {line}" for line in lines)
