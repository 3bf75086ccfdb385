"""The `validate` command: check a store's work tree, or a commit that is being made."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from memtool import files, state
from memtool.context import Context, PathLike
from memtool.errors import MemtoolError
from memtool.format import document, layout, refs
from memtool.format.memory import PERSONAL
from memtool.git.repo import OWN_IGNORES, Repo, nul_split
from memtool.index import disputes
from memtool.index.library import Library
from memtool.index.scope import Scope
from memtool.store import validation

_WHOLE_STORE = Scope(all_projects=True, any_session=True, any_user=True, live=False)


def validate(
    ctx: Context, paths: Iterable[PathLike] = (), *, staged: bool = False
) -> list[MemtoolError]:
    """Return what is wrong in the work tree, in these files, or in what is staged for commit."""
    if staged:
        return _staged(ctx.repo, _paths_by_id(ctx))
    chosen = []
    for path in paths:
        if (ctx.cwd / path).exists():
            chosen.append(ctx.cwd / path)
        else:
            chosen.append(ctx.root / path)
    errors = _work_tree(ctx.repo, chosen)
    if not chosen:
        with suppress(MemtoolError):  # the files' own errors say why there is no index
            errors += ctx.read(_replaced_but_live)
    return errors


def _replaced_but_live(library: Library) -> list[MemtoolError]:
    """Find the committed memories that name a live one in `supersedes`."""
    errors = []
    for replaced, rivals in disputes.find(library.only(PERSONAL)):
        links = refs.Links(rivals)
        is_live = any(rival.id == replaced for rival in rivals)
        for rival in rivals:
            if is_live and replaced in links.all(rival.supersedes, rival):
                cause = f"it supersedes {replaced[:8]}, which is still live"
                fix = f"run `memtool supersede {replaced[:8]} --by {rival.short_id}`"
                errors.append(MemtoolError(cause, fix, rival.path))
    return errors


def _paths_by_id(ctx: Context) -> dict[str, str]:
    """Return the path of each memory in HEAD, or nothing if the index cannot be opened."""
    with suppress(MemtoolError):
        index = ctx.index_of(PERSONAL, ctx.repo)
        with closing(index.open()) as snapshot:
            return dict(snapshot.columns(_WHOLE_STORE, "id", "path"))
    return {}


def _work_tree(repo: Repo, chosen: Sequence[Path]) -> list[MemtoolError]:
    """Check the chosen files and folders, or with none every file that git could commit."""
    args = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listed = set(nul_split(repo.query(*OWN_IGNORES, *args)))
    known = sorted(path for path in listed if validation.is_checked(path))

    errors = []
    paths = []
    if not chosen:
        paths = known
    for file in chosen:
        resolved = file.resolve()
        inside = [path for path in known if (repo.root / path).is_relative_to(resolved)]
        if inside:
            paths += inside
        else:
            errors += _as_draft(file)

    present = {path for path in known if os.path.lexists(repo.root / path)}
    errors += validation.clashes([path for path in paths if path in present], present - set(paths))
    errors += validation.problems(working_files(repo, paths), {})
    return errors


def working_files(repo: Repo, paths: Iterable[str]) -> Iterator[tuple[str, validation.Content]]:
    """Yield the path and content of each of these files that is in the work tree."""
    for path in paths:
        content = validation.read_working(repo, path)
        if content is not None:
            yield path, content


def _as_draft(file: Path) -> list[MemtoolError]:
    """Check a file from outside the store as a memory, without the rules about its folder."""
    try:
        document.check_size(file.name, file.stat().st_size)
        document.parse(f"{layout.INBOX}/{file.name}", file.read_bytes())
    except MemtoolError as error:
        return [error.at(str(file))]
    except OSError as error:
        return [MemtoolError(error.strerror or "it cannot be read", "name a file", str(file))]
    return []


def _staged(repo: Repo, ids: Mapping[str, str]) -> list[MemtoolError]:
    """Check staged content, which may differ from the work tree. `ids` are HEAD's, with paths."""
    if files.read(state.JOURNAL.of(repo)) is not None:
        fix = "run `memtool status`, which undoes it, then stage your files again"
        return [MemtoolError("a memtool change is unfinished, and may be half staged", fix)]
    changes = repo.staged()
    entries = [entry for path, entry in changes.items() if entry and validation.is_checked(path)]
    others = {memory_id: path for memory_id, path in ids.items() if path not in changes}
    errors = validation.problems(validation.read_entries(repo, entries), others)
    return errors + validation.new_clashes(repo, changes)
