"""A team store's commits that its remote does not have yet.

Git sends history, so a commit and the commit that undoes it would both reach the team, text and
all. What the user takes back before it is sent is therefore dropped from the history. The files
stay as they are, so one update of the branch does it, and a kill leaves either history whole.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from memtool import files, state
from memtool.format import layout
from memtool.format.unchecked import RawFile
from memtool.git import log, objects, references, revisions
from memtool.git.log import Message
from memtool.git.repo import Entry, Repo

# A push whose answer was lost may have arrived, so it counts as sent until the next fetch.
_PUSHING = "refs/memtool/pushing"
# Followed by an id: the last commit that had a dropped memory. No sync sends these refs.
_WITHDRAWN = "refs/memtool/withdrawn/"
# What was last sent for review. The remote has it, on a branch that no tracking ref follows.
PROPOSED = "refs/memtool/proposed"
# For `git rev-list`: the commits that may have left this machine, and HEAD's other commits.
SENT = ("--remotes", f"--glob={_PUSHING}*", f"--glob={PROPOSED}*")
_UNSENT = ("HEAD", "--not", *SENT)


class _TakenBack(NamedTuple):
    """The commit `last` takes back what `first` did. `files` is how it leaves each path."""

    first: str
    last: log.Commit
    files: Mapping[str, Entry | None]


def count(repo: Repo) -> int:
    """How many commits the remote lacks, merges aside."""
    return revisions.count(repo, "HEAD", "--not", "--remotes", f"--glob={PROPOSED}*")


def includes(repo: Repo, commit: str) -> bool:
    """Whether this commit of HEAD's history is known not to have left the machine."""
    return commit in repo.text("rev-list", *_UNSENT).split()


def last_reviewed(repo: Repo) -> float:
    """When the last commit was made that a squash, a rebase or a rejection has dropped; else 0."""
    return float(files.read_json(state.LAST_REVIEWED.of(repo), 1) or 0)


def start_push(repo: Repo) -> None:
    if repo.is_team:
        references.update(repo, {_PUSHING: "HEAD"})


def end_push(repo: Repo) -> bool:
    """Call this once the remote's branch is known. Gives whether a push was still in doubt."""
    if not repo.is_team or not repo.find_commit(_PUSHING):
        return False
    repo.run("update-ref", "-d", _PUSHING)
    return True


def drop_taken_back(repo: Repo) -> list[str]:
    """Drop each unsent change that was undone, and each unsent memory that was moved out again.

    Gives the ids of the memories concerned. The caller holds the store's write lock.
    """
    dropped: list[str] = []
    while repo.is_team:
        commits = _commits(repo)
        details = log.details(repo, [commit.commit for commit in commits])
        taken_back = _first_taken_back(repo, commits, details)
        if taken_back is None:
            break
        _keep_removed(repo, taken_back.last)
        _rewrite(repo, commits, taken_back)
        dropped += details[taken_back.last.commit].ids
    return dropped


def withdrawn(repo: Repo) -> list[RawFile]:
    """The memories that an undo dropped from the history, as they were before it."""
    ids_by_commit: dict[str, set[str]] = {}
    listing = repo.text("for-each-ref", "--format=%(objectname) %(refname)", _WITHDRAWN)
    for row in listing.splitlines():
        commit, ref = row.split()
        ids_by_commit.setdefault(commit, set()).add(ref.removeprefix(_WITHDRAWN))
    found = []
    for commit, ids in ids_by_commit.items():
        found += _versions(repo, repo.changes("HEAD", commit).values(), ids)
    return found


def _commits(repo: Repo) -> list[log.Commit]:
    """The unsent commits, parents first. None are read unless one takes something back."""
    actions = ("--grep=^Memtool-Action: undo$", "--grep=^Memtool-Action: move$")
    if not repo.text("rev-list", "-1", "--basic-regexp", *actions, *_UNSENT):
        return []
    return log.walk(repo, repo.text("rev-parse", *_UNSENT).split())


def _first_taken_back(
    repo: Repo, commits: Sequence[log.Commit], details: Mapping[str, log.Details]
) -> _TakenBack | None:
    for position, commit in enumerate(commits):
        earlier = commits[:position]
        action = details[commit.commit].action
        found = None
        if action == "undo":
            found = _undone_by(commit, earlier, details)
        elif action == "move":
            found = _moved_out_by(repo, commit, earlier, details)
        if found:
            return found
    return None


def _undone_by(
    undo: log.Commit, earlier: Sequence[log.Commit], details: Mapping[str, log.Details]
) -> _TakenBack | None:
    """An undo's subject quotes that of the commit which it takes back."""
    subject = details[undo.commit].subject.removeprefix("Undo: ")
    paths = {change.path: change.after for change in undo.changes}
    for commit in reversed(earlier):
        touches_them = any(change.path in paths for change in commit.changes)
        if touches_them and details[commit.commit].subject.split() == subject.split():
            return _TakenBack(commit.commit, undo, paths)
    return None


def _moved_out_by(
    repo: Repo, move: log.Commit, earlier: Sequence[log.Commit], details: Mapping[str, log.Details]
) -> _TakenBack | None:
    """Find every version of a memory that was moved to another store, if none of them was sent."""
    if len(move.changes) != 1 or move.changes[0].after:
        return None
    memory_ids = details[move.commit].ids
    paths: dict[str, Entry | None] = {}
    first = None
    for commit in earlier:
        if len(commit.parents) > 1:
            continue
        removed = _versions(repo, [change.before for change in commit.changes], memory_ids)
        added = _versions(repo, [change.after for change in commit.changes], memory_ids)
        if first is None and removed:
            return None  # the team had it before this commit
        if first is None and added:
            first = commit.commit
        for version in added:
            paths[version.path] = None
    return _TakenBack(first, move, paths) if first else None


def _versions(repo: Repo, entries: Iterable[Entry | None], ids: Collection[str]) -> list[RawFile]:
    """Those of the files that hold one of these memories."""
    found = []
    for entry, data in repo.read(entries).items():
        file = RawFile(entry.path, data)
        if file.is_memory and file.id in ids:
            found.append(file)
    return found


def _keep_removed(repo: Repo, commit: log.Commit) -> None:
    """Keep the memories that a commit removed under refs, where `restore` and `forget` look."""
    removed = [change.before for change in commit.changes if not change.after]
    kept = {}
    for entry, data in repo.read(removed).items():
        if layout.is_memory(entry.path):
            kept[_WITHDRAWN + RawFile(entry.path, data).id] = commit.parents[0]
    references.update(repo, kept)


def _rewrite(repo: Repo, commits: Sequence[log.Commit], taken_back: _TakenBack) -> None:
    """Make the branch's history again, as if the files had always been as they end up."""
    span = f"{taken_back.first}..{taken_back.last.commit}"
    affected = {taken_back.first, *repo.text("rev-list", "--ancestry-path", span).split()}
    replaced: dict[str, str] = {}
    for commit in commits:
        if commit.commit in affected:
            tree = objects.tree(repo, commit.commit, taken_back.files)
        elif any(parent in replaced for parent in commit.parents):
            tree = _tree_of(repo, commit.commit)
        else:
            continue
        parents = [replaced.get(parent, parent) for parent in commit.parents]
        touched = any(change.path in taken_back.files for change in commit.changes)
        is_altered = touched and commit.commit in affected
        replaced[commit.commit] = _commit_again(repo, commit, tree, parents, is_altered)
    head = commits[-1].commit
    reason = "drop what was taken back"
    references.update(repo, {"HEAD": replaced[head]}, expected={"HEAD": head}, reason=reason)


def _commit_again(
    repo: Repo, commit: log.Commit, tree: str, parents: list[str], is_altered: bool
) -> str:
    """The commit's replacement, which is its parent if nothing is left of it."""
    if len(parents) > 1:
        independent = revisions.independent(repo, parents)
        parents = [parent for parent in dict.fromkeys(parents) if parent in independent]
    if len(parents) == 1 and _tree_of(repo, parents[0]) == tree:
        return parents[0]
    _, message = log.read(repo, [commit.commit])[commit.commit]
    if is_altered and len(commit.parents) == 1:  # its subject may quote what is dropped
        message = str(Message("update", "what remains of a change that was taken back"))
    authored = {"GIT_AUTHOR_DATE": f"@{commit.authored} +0000"}
    return objects.commit(repo, tree, parents, message, repo.identity() | authored)


def _tree_of(repo: Repo, commit: str) -> str:
    return repo.text("rev-parse", f"{commit}^{{tree}}")
