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
_FIX = (
    "to send this, run it again with --yes. A team's store belongs beside a personal store of "
    "your own: `memtool store add NAME URL`"
)


def refuse_team(repo: Repo, theirs: str) -> None:
    """Refuse to merge a personal store into a team's."""
    if repo.is_team or repo.tree("HEAD", create.TEAM):
        return
    if repo.tree(theirs, create.TEAM):
        cause = "the remote is a team's store, and would be sent your personal memories"
        raise MemtoolError(cause, "mount it with `memtool store add NAME URL`")


def require(
    repo: Repo, ours: str, theirs: Sequence[str], reader: str | None, *, yes: bool, scripted: bool
) -> str | None:
    """Raise `WouldShare`, unless the push reaches nobody else or the user has agreed to it.

    Consent is remembered for a remote, except for a team's store, where it is asked each time.
    A `scripted` sync of a clone is stopped only for a preference, since the user chose that remote
    and nobody can be asked. The result is then a message that lists what goes, and to whom.
    """
    if repo.is_team or not repo.tree(theirs[0], layout.CONFIG):
        return None
    url = urls.shown(remote.url_of(repo) or "")
    is_team_remote = bool(repo.tree(theirs[0], create.TEAM))
    if not is_team_remote and files.read_json(state.AGREED_REMOTE.of(repo), url):
        return None

    unsent = [ours] + [f"^{tip}" for tip in theirs]
    outgoing = Past(repo, unsent)
    is_whole_store = any(not commit.parents for commit in outgoing.commits)
    memories = _written(outgoing)
    if not is_whole_store and not is_team_remote:
        # In a store that people share on purpose, `user` keeps their memories apart.
        memories = [memory for memory in memories if memory.belongs_to(None)]
    if not is_whole_store and not memories:
        return None
    others = _authors(repo, theirs) - _authors(repo, unsent) - {repo.config("user.email").lower()}
    if not is_team_remote and not others:
        return None
    if yes:
        files.write_json(state.AGREED_REMOTE.of(repo), url, True)
        return None

    whose = f"has commits by {', '.join(sorted(others)[:5])}"
    if is_team_remote:
        whose = "is a team's store"
    what = "your whole store, with its history" if is_whole_store else "these personal memories"
    listing = _listing(memories, reader)
    has_preference = any(memory.field("type").lower() == "preference" for memory in memories)
    if scripted and not (is_team_remote or is_whole_store or has_preference):
        return f"{url} {whose}, and was sent these memories{listing}"
    raise remote.WouldShare(f"{url} {whose}, and would be sent {what}{listing}", _FIX)


def _written(outgoing: Past) -> list[RawFile]:
    """Each version of a memory that these commits wrote, merges aside."""
    memories = []
    for commit in outgoing.commits:
        if len(commit.parents) > 1:
            continue
        for change in commit.changes:
            if change.after in outgoing.memories:
                memories.append(outgoing.memories[change.after])
    return memories


def _authors(repo: Repo, revisions: Sequence[str]) -> set[str]:
    rows = repo.text("rev-list", "--format=%aE", *revisions).lower().splitlines()
    return {row for row in rows if not row.startswith("commit ")}


def _listing(memories: Sequence[RawFile], reader: str | None) -> str:
    latest = {memory.id: memory for memory in memories}
    lines: list[str] = []
    for memory in latest.values():
        if memory.visible_to(reader) and len(lines) < _LISTED:
            lines.append(f"{memory.id[:8]}  {memory.title}")
    if len(latest) > len(lines):
        lines.append(f"and {len(latest) - len(lines)} more")
    return indented(lines, len(lines))
