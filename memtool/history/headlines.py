"""Word the news of a store: who changed which memory, and why."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from memtool import dates
from memtool.context import Context
from memtool.format.memory import Memory
from memtool.format.unchecked import RawFile
from memtool.git import log
from memtool.git.repo import Repo
from memtool.store import local_commits, memory_changes, reports, validation
from memtool.store.forgotten import TOMBSTONE_FOLDER
from memtool.store.memory_changes import Changed
from memtool.text import count

_MOST_NAMED = 3  # of the changes that need not be named
_VERBS = {
    "archive": "archived",
    "delete": "deleted",
    "supersede": "replaced",
    "restore": "restored",
    "edit": "edited",
    "add": "added",
}


class _Item(NamedTuple):
    """A teammate's change. `alert` words one that must be named, such as "removed the guard"."""

    change: Changed
    alert: str | None
    commit: log.Details
    hash: str


def save(ctx: Context, store: str, since: Mapping[str, str], head: str) -> None:
    """Save reports of what others changed in each folder, since the commit given for it."""
    repo = ctx.repo_of(store)
    items: dict[str, _Item] = {}
    for start in set(since.values()):
        folders = tuple(f"{folder}/" for folder in since if since[folder] == start)
        commits = _Commits(repo, start, head)
        for change in memory_changes.between(repo, start, head):
            item = commits.item_for(change) if _bears_on(ctx, change, folders) else None
            if item:
                items[change.latest.id] = item

    forgotten_ids = set()
    for entry in repo.tree(head, TOMBSTONE_FOLDER):
        forgotten_ids.add(entry.path.rpartition("/")[2])
    others = []
    for memory_id, item in items.items():
        if memory_id in forgotten_ids and item.change.after is None:
            _save_forgotten(ctx, store, item)
        elif item.alert:
            _save_item(ctx, store, item, items)
        else:
            others.append(item)

    others.sort(key=lambda item: list(_VERBS).index(item.change.action))
    for item in others[:_MOST_NAMED]:
        _save_item(ctx, store, item, items)
    if len(others) > _MOST_NAMED:
        more = count(len(others) - _MOST_NAMED, "more change")
        message = f"{more} by teammates; `memtool history` lists them"
        reports.save(ctx.repo, ctx.user, store, message, event=head)


def _bears_on(ctx: Context, change: Changed, folders: tuple[str, ...]) -> bool:
    """Return whether the memory was or is one that this user is given in these folders."""
    for file in change:
        if not file or not file.path.startswith(folders) or not memory_changes.is_active(file):
            continue
        if _is_for(ctx, file):
            return True
    return False


def _is_for(ctx: Context, file: RawFile) -> bool:
    return file.visible_to(ctx.reader) and file.field("session_only").lower() != "true"


class _Commits:
    """The commits between two, for finding who made a change."""

    def __init__(self, repo: Repo, start: str, head: str) -> None:
        self._repo = repo
        commits = log.walk(repo, [head, f"^{start}"])
        self._details = log.details(repo, [commit.commit for commit in commits])
        self._by_path: dict[str, list[log.Commit]] = {}
        self._positions = {commit.commit: number for number, commit in enumerate(commits)}
        for commit in commits:
            for change in commit.changes:
                self._by_path.setdefault(change.path, []).append(commit)

    def item_for(self, change: Changed) -> _Item | None:
        """Return the change with the commit that made it, unless it is the user's own."""
        alert = _alert(change)
        commit = self._commit_for(change, alert)
        if commit is None or commit in self._made_here:
            return None
        details = self._details[commit]
        # Anyone can put the user's name on a commit, so that alone never hides an alert.
        if not alert and details.author == self._own_identity:
            return None
        return _Item(change, alert, details, commit)

    def _commit_for(self, change: Changed, alert: str | None) -> str | None:
        """Return the latest commit that did what the alert says, or else that touched the file."""
        touching = {}
        for path in change.paths:
            for commit in self._by_path.get(path, ()):
                touching[self._positions[commit.commit]] = commit
        latest_first = [touching[position] for position in sorted(touching, reverse=True)]
        steps = [commit for commit in latest_first if len(commit.parents) < 2]
        if alert and len(latest_first) > 1:
            for commit in steps:
                files = [file for file in commit.changes if file.path in change.paths]
                if any(_alert(step) == alert for step in memory_changes.paired(self._repo, files)):
                    return commit.commit
        candidates = steps or latest_first  # a merge counts only if nothing else did it
        return candidates[0].commit if candidates else None

    @cached_property
    def _made_here(self) -> Mapping[str, float]:
        return local_commits.commits(self._repo)

    @cached_property
    def _own_identity(self) -> str:
        name_and_email = self._repo.text("var", "GIT_AUTHOR_IDENT", check=False).partition(">")[0]
        return f"{name_and_email}>"


def _alert(change: Changed) -> str | None:
    """Return the words for a change to what is enforced or always given; None for any other."""
    sides = [file for file in change if file]
    if not any(_may_matter(file) for file in sides):
        return None
    before = _in_force(change.before)
    after = _in_force(change.after)
    if before and (before.guard or before.forbid):
        loss = _loss(change, before, after)
        if loss:
            return f"{loss} the {'guard' if before.guard else 'enforced rule'}"
    if after is None:
        return None

    gains = []
    new_patterns = [
        pattern for pattern in after.forbid if not before or pattern not in before.forbid
    ]
    if after.pinned and not (before and before.pinned):
        gains.append("pinned")
    if after.guard and not (before and before.guard):
        gains.append("made a guard of")
    if new_patterns:
        gains.append(f"forbade {_quoted(', '.join(new_patterns), 60)} with")
    return ", and ".join(gains) or None


def _may_matter(file: RawFile) -> bool:
    """Return False for most memories, without the cost of validating them."""
    return any(file.field(name) for name in ("pinned", "guard", "forbid"))


def _in_force(file: RawFile | None) -> Memory | None:
    """Return the memory, if the file is valid and active."""
    memory = validation.memory_in(file.path, file.data, "normal", "") if file else None
    return memory if memory and memory.active else None


def _loss(change: Changed, before: Memory, after: Memory | None) -> str | None:
    """Return the verb for what a guard or a rule with patterns has lost, if anything."""
    if after is None:
        return "broke the file of" if change.action == "edit" else _VERBS[change.action]
    if before.guard and not after.guard:
        return "turned off"
    lost_patterns = set(before.commands) - set(after.commands) or set(before.forbid) - set(
        after.forbid
    )
    has_fewer_files = bool(after.paths) and not (
        before.paths and set(before.paths) <= set(after.paths)
    )
    has_fewer_users = after.is_private and not before.is_private
    has_fewer_projects = after.project not in (None, before.project)
    if lost_patterns or has_fewer_files or has_fewer_users or has_fewer_projects:
        return "weakened"
    if _end_of(after) < _end_of(before):
        return "set an earlier end for"
    return "reworded" if after.text != before.text else None


def _end_of(memory: Memory) -> float:
    return dates.timestamp(memory.expires) if memory.expires else float("inf")


def _save_item(ctx: Context, store: str, item: _Item, items: Mapping[str, _Item]) -> None:
    change = item.change
    is_shown = change.after is not None and _is_for(ctx, change.after)
    file = change.after if is_shown else change.before
    assert file, "`_bears_on` found a side that the user may see"
    verb = item.alert or _VERBS[change.action]
    message = f"{_who(item)} {verb} {_quoted(file.title, 80)} ({file.id[:8]})"

    successors = _successors(change, items)
    replaced_in_sight = change.action != "supersede" or bool(successors)
    reason = change.reason or _reason_in(item.commit)
    if reason and replaced_in_sight and (is_shown or change.after is None):
        message += f". Why: {_quoted(reason, 120)}"
    titles = [side.title for side in [*change, *successors] if side]
    reports.save(ctx.repo, ctx.user, store, message, quotes=titles, event=item.hash)


def _successors(change: Changed, items: Mapping[str, _Item]) -> Sequence[RawFile]:
    """Return the replacements that the user may see. The reason for replacing may quote them."""
    found = []
    for link in change.latest.links("superseded_by"):
        for item in items.values():
            file = item.change.latest
            if file.id.startswith(link) or file.name == link:
                found.append(file)
    return found


def _save_forgotten(ctx: Context, store: str, item: _Item) -> None:
    """Name a forgotten memory by its id alone. Plain git has left its text in the history."""
    if item.alert:
        memory_id = item.change.latest.id[:8]
        message = f"{_who(item)} {item.alert} {memory_id} with `forget`"
        reports.save(ctx.repo, ctx.user, store, message)


def _reason_in(commit: log.Details) -> str | None:
    """Return the reason in a commit's message. That of a commit made by hand is its subject."""
    actions = [value for name, value in commit.trailers if name == "Action"]
    if len(actions) == 1:
        return dict(commit.trailers).get("Reason")
    return commit.subject


def _who(item: _Item) -> str:
    return memory_changes.excerpt(item.commit.author.partition(" <")[0], 40)


def _quoted(text: str, limit: int) -> str:
    """Return a teammate's words on one line, between quotation marks that they cannot close."""
    inner = memory_changes.excerpt(text, limit).replace('"', "'")
    return f'"{inner}"'
