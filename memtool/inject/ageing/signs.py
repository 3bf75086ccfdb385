"""The signs that a memory is false by now. A file that merely changed is not one of them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from memtool.format.memory import Memory
from memtool.inject import globs
from memtool.inject.ageing.code import Code, Line, files_called, words_of
from memtool.inject.ageing.reasons import Reason
from memtool.symbols import mentions
from memtool.symbols.definitions import is_prose
from memtool.symbols.mentions import Mentions

_REWRITTEN_SHARE = 1 / 3  # of the lines with a name
_UNBUILT_SHARE = 1 / 3  # of the names in a plan


@lru_cache(maxsize=4096)
def names_in(text: str) -> Mentions:
    """Return the files that a text mentions, and those identifiers that only code would have."""
    found = mentions.in_text(text)
    identifiers = []
    for name in found.identifiers:
        # GitHub and TypeScript are spelled like classes, so such a name must be marked as code.
        is_like_a_brand = name[0].isupper() and "_" not in name
        is_marked = re.search(rf"`[^`\s]*{name}[^`]*`|{name}(?:\(|\.\w)", text)
        if is_marked or not is_like_a_brand:
            identifiers.append(name)
    return Mentions(identifiers, found.files)


def reasons(code: Code, base: str, memory: Memory) -> Iterator[Reason]:
    """Yield why the changes since `base` have probably made the memory false, surest first."""
    names = names_in(memory.full_text)
    planned = [glob for glob in memory.paths if _was_written_later(code, base, glob)]
    if planned:
        # Such a memory is a plan, and often names the very code that it means to replace.
        yield from _was_built_otherwise(code, base, memory, planned[0])
    else:
        for name in names.files:
            yield from _named_file_is_gone(code, base, name, names.files)
        for glob in memory.paths:
            yield from _covered_files_are_gone(code, base, glob)
        for name in names.identifiers:
            yield from _identifier_has_changed(code, base, name, memory)


def _named_file_is_gone(code: Code, base: str, name: str, named: Sequence[str]) -> Iterator[Reason]:
    changes = code.changes(base)
    removed = [path for path in files_called(name, changes) if not changes[path].after]
    if not removed:
        return
    if not _is_whole_path(name, removed) and files_called(name, code.files_now):
        return
    rename = code.surviving_rename(base, removed[0])
    if not rename:
        yield _gone(name, code.last_commit(base, removed[0]))
    elif not any(files_called(other, [rename.new]) for other in named):  # or it tells of the rename
        yield Reason("renamed", name, rename.new, rename.commit)


def _covered_files_are_gone(code: Code, base: str, glob: str) -> Iterator[Reason]:
    root = code.repo.root.as_posix()
    changes = code.changes(base)
    removed = [path for path in globs.matching([glob], changes, root) if not changes[path].after]
    if not removed or any(code.surviving_rename(base, path) for path in removed):
        return  # a memory follows its files
    if not _is_whole_path(glob, removed) and globs.matching([glob], code.files_now, root):
        return
    yield _gone(glob.lstrip("/"), code.last_commit(base, removed[0]))


def _is_whole_path(name: str, paths: Sequence[str]) -> bool:
    """Return whether a name can only mean one of these paths, so no others need to be listed."""
    return "/" in name and name.lstrip("/") in paths


def _gone(name: str, commit: str) -> Reason:
    """If no commit of this branch has removed it, the branch never had it."""
    if commit:
        return Reason("removed", name, commit=commit)
    return Reason("elsewhere", name)


def _identifier_has_changed(code: Code, base: str, name: str, memory: Memory) -> Iterator[Reason]:
    use = code.use(base, name)
    lost = _lost_lines(use.before, use.after)
    said = words_of(memory.full_text)
    # Searching the whole repository is slow, and could only make the share smaller.
    may_be_rewritten = len(lost) >= _REWRITTEN_SHARE * max(len(use.before), len(use.after))
    has_lost_number = any(word[0].isdigit() for word in said & _words_in(lost))
    if not lost or not (may_be_rewritten or has_lost_number):
        return
    now = code.lines_now(name)
    if not now:
        yield _gone(name, code.last_commit(base, lost[0].path, name))
        return

    if len(said & _words_in(use.after)) > len(said & _words_in(use.before)):
        return  # the code has come closer to the memory, as when a decision is carried out
    said_but_absent = said - _words_in(now)
    for line in lost:
        numbers = sorted(
            word for word in words_of(line.text) & said_but_absent if word[0].isdigit()
        )
        if numbers:
            yield Reason("value", name, numbers[0], code.last_commit(base, *line))
            return

    lines_before = len(now) - len(use.after) + len(use.before)
    if len(lost) >= _REWRITTEN_SHARE * max(lines_before, len(now)):
        commit = code.last_commit(base, *lost[0])
        if commit:
            yield Reason("rewritten", name, commit=commit)


def _lost_lines(before: Sequence[Line], after: Sequence[Line]) -> list[Line]:
    """Return the lines that are gone. One that was moved, reformatted or added to is not."""
    kept = {line.text for line in after}
    words_after = [words_of(text) for text in kept]
    lost = []
    for line in before:
        if line.text not in kept and not any(map(words_of(line.text).issubset, words_after)):
            lost.append(line)
    return lost


def _words_in(lines: Sequence[Line]) -> set[str]:
    return words_of("\n".join(line.text for line in lines))


def _was_written_later(code: Code, base: str, glob: str) -> bool:
    """Return whether a glob covered no file at `base`, and covers some code now."""
    root = code.repo.root.as_posix()
    changes = code.changes(base)
    touched = globs.matching([glob], changes, root)
    if all(map(is_prose, touched)) or any(changes[path].before for path in touched):
        return False
    return len(globs.matching([glob], code.files_now, root)) == len(touched)


def _was_built_otherwise(code: Code, base: str, memory: Memory, glob: str) -> Iterator[Reason]:
    """The code lacks a good part of the names that the plan for it marks as code."""
    files = names_in(memory.full_text).files
    spans = dict.fromkeys(re.findall(r"`([\w/-]{4,})`", memory.full_text, re.ASCII))
    names = [span for span in spans if span not in files and not span.endswith("/")]
    absent = [name for name in names if not code.lines_now(name)]
    if absent and len(absent) >= _UNBUILT_SHARE * len(names):
        written = globs.matching([glob], code.changes(base), code.repo.root.as_posix())
        added = code.commits(base, written, 1, "--diff-filter=A")
        yield Reason("unbuilt", absent[0], glob, added[0]["commit"] if added else "")


def only_on_other_branches(code: Code, memory: Memory) -> Iterator[Reason]:
    """Yield the memory's files that another branch has added, and this one has never had.

    Comparing commits misses those that were still uncommitted when the memory was written.
    """
    named = [name for name in names_in(memory.full_text).files if "/" in name]
    for name in [*memory.paths, *named]:
        path = name.lstrip("/")
        if not re.fullmatch(r"\w[\w./-]*", path) or ".." in path:
            continue
        if (code.repo.root / path).exists():
            continue
        others = ["--branches", "--remotes", f"^{code.head}"]
        if not code.repo.text("rev-list", "-1", *others, "--", path):
            continue
        if not code.repo.text("rev-list", "-1", code.head, "--", path):
            yield Reason("elsewhere", path)
