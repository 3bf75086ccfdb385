"""Word the news of a store: who changed which memory, and why."""

from collections.abc import Iterator, Mapping, Sequence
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
    items: list[_Item] = []
    for start in set(since.values()):
        folders = tuple(f"{folder}/" for folder in since if since[folder] == start)
        for item in _Span(repo, start, head).items():
            if _bears_on(ctx, item.change, folders):
                items.append(item)

    forgotten_ids = set()
    for entry in repo.tree(head, TOMBSTONE_FOLDER):
        forgotten_ids.add(entry.path.rpartition("/")[2])
    others = []
    for item in items:
        if item.change.latest.id in forgotten_ids and item.change.after is None:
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


class _Step(NamedTuple):
    """What one commit did to one memory."""

    commit: str
    change: Changed


class _Span:
    """The commits between two, and what each did to which memory."""

    def __init__(self, repo: Repo, start: str, head: str) -> None:
        self._repo = repo
        commits = log.walk(repo, [head, f"^{start}"])
        self._details = log.details(repo, [commit.commit for commit in commits])
        self._merges = [commit.commit for commit in commits if len(commit.parents) > 1]
        commits = [commit for commit in commits if len(commit.parents) < 2]
        self._steps: dict[str, list[_Step]] = {}
        changes_by_commit = memory_changes.paired(repo, [commit.changes for commit in commits])
        for commit, changes in zip(commits, changes_by_commit, strict=True):
            for change in changes:
                self._steps.setdefault(change.latest.id, []).append(_Step(commit.commit, change))
        self._net = {}
        for change in memory_changes.between(repo, start, head):
            self._net[change.latest.id] = change

    def items(self) -> Iterator[_Item]:
        """Yield the alerts for each memory that someone else changed, or else one plain item."""
        for memory_id in self._steps | self._net:
            steps = self._steps.get(memory_id, [])
            if not steps and self._merges:  # only a merge changed it
                steps = [_Step(self._merges[-1], self._net[memory_id])]
            yield from self._items_for(memory_id, steps)

    def _items_for(self, memory_id: str, steps: Sequence[_Step]) -> list[_Item]:
        theirs = [step for step in steps if step.commit not in self._made_here]
        if not theirs:
            return []
        now = self._net.get(memory_id, steps[-1].change).after

        # The user may have made a guard since they were last told, so any step may be its loss.
        # One that was later taken back is none, so the alert must also hold against HEAD.
        alerts = []
        for step in theirs:
            if not _alert(step.change) or not (step.change.before or now):
                continue
            change = Changed(step.change.before, now)
            alert = _alert(change)
            if alert:
                alerts.append(_Item(change, alert, self._details[step.commit], step.commit))
        if alerts:
            latest_by_alert = {item.alert: item for item in alerts}
            return list(latest_by_alert.values())

        # Anyone can put the user's name on a commit, so that alone never hides an alert.
        theirs = [
            step for step in theirs if self._details[step.commit].author != self._own_identity
        ]
        if not theirs or not (theirs[0].change.before or now):
            return []
        change = Changed(theirs[0].change.before, now)
        commit = theirs[0].commit if change.action == "add" else theirs[-1].commit
        return [_Item(change, None, self._details[commit], commit)]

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
    verbs = _gains(before, after) if after else []
    if before and (before.guard or before.forbid):
        loss = _loss(change, before, after)
        if loss:
            verbs.append(f"{loss} the {'guard' if before.guard else 'enforced rule'}")
    return ", and ".join(verbs) or None


def _gains(before: Memory | None, after: Memory) -> list[str]:
    """Return the words for a new pin, a new guard and new patterns."""
    gains = []
    new_patterns = [
        pattern for pattern in after.forbid if not before or pattern not in before.forbid
    ]
    if after.pinned and not (before and before.pinned):
        gains.append("pinned")
    if after.guard and not (before and before.guard):
        gains.append("added the guard")
    if new_patterns:
        gains.append(f"forbade {_quoted(', '.join(new_patterns), 60)} with")
    return gains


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


def _save_item(ctx: Context, store: str, item: _Item, items: Sequence[_Item]) -> None:
    change = item.change
    is_shown = change.after is not None and _is_for(ctx, change.after)
    file = change.after if is_shown else change.before
    assert file, "`_bears_on` found a side that the user may see"
    verb = item.alert or _VERBS[change.action]
    message = f"{_who(item)} {verb} {_quoted(file.title, 80)} ({file.id[:8]})"

    successors = _successors(change, items)
    replaced_in_sight = change.action != "supersede" or bool(successors)
    # After a merge the file may hold two people's reasons, and the commit has its author's alone.
    stated = dict(item.commit.trailers).get("Reason")
    reason = stated or change.reason or _reason_in(item.commit)
    if reason and replaced_in_sight and (is_shown or change.after is None):
        message += f". Why: {_quoted(reason, 120)}"
    titles = [side.title for side in [*change, *successors] if side]
    reports.save(ctx.repo, ctx.user, store, message, quotes=titles, event=item.hash)


def _successors(change: Changed, items: Sequence[_Item]) -> Sequence[RawFile]:
    """Return the replacements that the user may see. The reason for replacing may quote them."""
    found = []
    for link in change.latest.links("superseded_by"):
        for item in items:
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
