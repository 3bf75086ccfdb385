"""Keep the user's own lines when a forget from another clone erases the memory that holds them.

Whoever forgot the memory never saw those lines, so they are not part of what was forgotten. They
are saved in the store's state folder, which is never synced.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from memtool import files, state
from memtool.forget import worktree
from memtool.forget.lookalikes import Lookalikes
from memtool.forget.traces import Traces
from memtool.forget.versions import written_entries
from memtool.format.unchecked import BLANK, RawFile
from memtool.git import references, revisions
from memtool.git.repo import Entry, Repo, line_joined
from memtool.store import forgotten
from memtool.store.unsent import SENT
from memtool.text import split_sentences

_RECORD_VERSION = 1
_RECENT_FETCHES = 50
_RUN_LENGTH = 4  # this many words in a row are a piece of the forgotten text, and no coincidence
_WORD = re.compile(r"[\u3040-\ud7af]|[^\W\u3040-\ud7af]+")  # each CJK character is a word


def record_sent_commits(repo: Repo) -> None:
    """Record what the remote has now. After a rewrite and a fetch, nothing else would show it."""
    recorded = _recorded_tips(repo)
    tips = repo.text("for-each-ref", "--format=%(objectname)", "refs/remotes").split()
    if set(tips) <= set(recorded):
        return
    # The reflog knows what the remote had before a plain `git fetch`.
    reflog = ("rev-list", "--walk-reflogs", f"--max-count={_RECENT_FETCHES}", "--remotes")
    known = list({*recorded, *tips, *repo.text(*reflog, check=False).split()})
    present = [commit for commit, size in zip(known, repo.sizes(known), strict=True) if size]
    newest = revisions.independent(repo, present)
    files.write_json(state.SENT_COMMITS.of(repo), _RECORD_VERSION, sorted({*newest, *tips}))


def keep_aside(repo: Repo, traces: Traces) -> None:
    """Save the lines that only this machine has in the memories that are about to be erased."""
    if not traces.erased:
        return
    # The other clone must have had a memory's first version, whatever the record says.
    unsent = unsent_versions(repo, traces) - _first_versions(traces)
    shared = [version for entry, version in traces.erased.items() if entry not in unsent]

    own_texts: list[tuple[str, str]] = []  # a memory's id, and a text that may have own lines
    if unsent:
        # Only the latest versions count. The user has deleted whatever else the earlier ones had.
        for tip in references.Refs(repo).tips:
            for entry in sorted(unsent.intersection(repo.tree(tip))):
                own_texts.append((traces.erased[entry].id, traces.erased[entry].body))
    for memory_id, file in _uncommitted_versions(repo, traces):
        own_texts.append((memory_id, f"{_typed_header_lines(file, traces)}\n{file.body}"))
    for reason in _uncommitted_reasons(repo, traces):
        own_texts.append((min(traces.ids), f"reason: {reason}"))
    if not own_texts:
        return

    redactor = _Redactor({version.body for version in shared}, forgotten.Forgotten(repo))
    for memory_id, text in own_texts:
        _append(file_for(repo, memory_id), redactor.own_lines(text))


def unsent_versions(repo: Repo, traces: Traces) -> set[Entry]:
    """Return the erased versions that were committed here and never reached the remote."""
    arguments = ("rev-list", "--ignore-missing", *SENT, "--stdin")
    sent = set(repo.query(*arguments, stdin=line_joined(_recorded_tips(repo))).decode().split())
    unsent = set(traces.erased)
    for commit in traces.past.commits:
        if commit.commit in sent:
            unsent.difference_update(written_entries(commit))
    return unsent


def file_for(repo: Repo, memory_id: str) -> Path:
    """Return where the own lines of this memory are kept, if it had any."""
    return state.KEPT_ASIDE.of(repo) / f"{memory_id[:8]}.md"


def kept_files(repo: Repo, ids: Iterable[str]) -> list[Path]:
    """Return the files that hold own lines of these memories."""
    possible = {file_for(repo, memory_id) for memory_id in ids}
    return sorted(file for file in possible if file.exists())


def drafts(repo: Repo, memory_id: str) -> list[Path]:
    """Return the files of unfinished edits of a memory with this id."""
    return sorted(state.DRAFTS.of(repo).glob(f"{memory_id}-*.md"))


def _recorded_tips(repo: Repo) -> list[str]:
    return files.read_json(state.SENT_COMMITS.of(repo), _RECORD_VERSION) or []


def _first_versions(traces: Traces) -> set[Entry]:
    """Return the erased versions that were not made from another by an edit, rename or conflict."""
    first = set()
    seen_ids = set()
    for commit in traces.affected.values():
        replaces_one = any(change.before in traces.erased for change in commit.changes)
        for entry in written_entries(commit):
            version = traces.erased.get(entry)
            if version is None or version.id in seen_ids:
                continue
            seen_ids.add(version.id)
            if not replaces_one and not version.links("copy_of"):
                first.add(entry)
    return first


def _uncommitted_versions(repo: Repo, traces: Traces) -> Iterator[tuple[str, RawFile]]:
    """Yield the edited and staged files and the editor's drafts that go, each with its id."""
    changed = worktree.uncommitted_markdown(repo)
    for entry, data in repo.read(repo.staged().values()).items():
        changed.append(RawFile(entry.path, data))
    ids = traces.ids
    for file in changed:
        if traces.cleaned(file.path, file.data, ids) is None:
            yield file.id, file

    for path, version in traces.at_head.items():
        for draft in drafts(repo, version.id):
            yield version.id, RawFile(path, files.read(draft) or b"")


def _uncommitted_reasons(repo: Repo, traces: Traces) -> Iterator[str]:
    """Yield each uncommitted `reason` that another memory loses along with its link."""
    committed = {traces.past.markdown[entry].field("reason") for entry in traces.unlinked}
    for file in worktree.uncommitted_markdown(repo):
        reason = file.field("reason")
        if not reason or reason in committed or worktree.is_in_inbox(file):
            continue
        cleaned = traces.cleaned(file.path, file.data, traces.ids)
        if cleaned is not None and not RawFile(file.path, cleaned).field("reason"):
            yield reason


def _typed_header_lines(file: RawFile, traces: Traces) -> str:
    """Return the lines of an uncommitted file's header that no committed version has."""
    committed = set()
    for version in traces.erased.values():
        committed.update(version.header.splitlines())
    return "\n".join(line for line in file.header.splitlines() if line not in committed)


def _append(file: Path, lines: Iterable[str]) -> None:
    """Add the lines that the file lacks, so that repeating an interrupted sync adds none twice."""
    present = (files.read(file) or b"").decode(errors="replace").splitlines()
    new = [line for line in lines if line not in present]
    if new:
        files.write(file, line_joined(present + new), durable=True)


class _Redactor:
    """Takes the words of the forgotten texts out of a text that the user has worked on."""

    def __init__(self, texts: Collection[str], earlier: forgotten.Fingerprints) -> None:
        self._earlier = earlier
        self._sentences = forgotten.Fingerprints(forgotten.exact_hashes(texts))
        self._lookalikes = Lookalikes(texts)
        self._lines: set[str] = set()
        self._words: set[str] = set()
        self._runs: set[tuple[str, ...]] = set()
        for text in texts:
            self._lines.update(line.strip() for line in text.splitlines())
            words = _words(text)
            self._words.update(words)
            for start in range(len(words) - _RUN_LENGTH + 1):
                self._runs.add(words[start : start + _RUN_LENGTH])

    def own_lines(self, text: str) -> list[str]:
        """Return the lines that have words of the user's, with a placeholder for the others."""
        new_lines = [line for line in text.splitlines() if line.strip() not in self._lines]
        redacted = self._earlier.removed_from(self._redacted("\n".join(new_lines)))
        own = []
        for line in redacted.splitlines():
            if BLANK not in line or _words(line.replace(BLANK, "")):
                own.append(line.rstrip())
        return [line for line in own if line]

    def _redacted(self, text: str) -> str:
        hidden = self._in_forgotten_runs(text) | self._in_reworded_sentences(text)

        def hide(word: re.Match[str]) -> str:
            return BLANK if word.start() in hidden else word[0]

        blank = re.escape(BLANK)
        return re.sub(rf"{blank}(?:[^\w\n]*?{blank})+", BLANK, _WORD.sub(hide, text))

    def _in_forgotten_runs(self, text: str) -> set[int]:
        """Return the positions of the words that follow each other as in a forgotten text."""
        words = _words(text)
        positions = [word.start() for word in _WORD.finditer(text)]
        found = set()
        for start in range(len(words)):
            if words[start : start + _RUN_LENGTH] in self._runs:
                found.update(positions[start : start + _RUN_LENGTH])
        return found

    def _in_reworded_sentences(self, text: str) -> set[int]:
        """Return the positions of the words that an edited sentence has kept from the original."""
        found = set()
        offset = 0
        for sentence in split_sentences(text):
            is_repeat = self._sentences.removed_from(sentence) != sentence
            if is_repeat or self._lookalikes.found_in(sentence):
                for word in _WORD.finditer(sentence):
                    if word[0].casefold() in self._words:
                        found.add(offset + word.start())
            offset += len(sentence)
        return found


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text))
