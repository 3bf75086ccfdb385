"""Proposing what Claude Code has written in its own memory folder."""

from collections import Counter
from pathlib import Path

from memtool.capture import accounts, proposals, related
from memtool.capture.findings import Finding
from memtool.capture.turns import moment
from memtool.clients import folders
from memtool.context import Context
from memtool.format.memory import Memory
from memtool.importers.commands import import_path
from memtool.inbox.candidates import Candidate
from memtool.text import digest, shorten

_KEPT_FIELDS = ("title", "tags", "cues", "paths", "commands")


def learn(ctx: Context) -> list[Candidate]:
    """Propose this project's notes that are new or have changed, and are not stored already."""
    folder = folders.claude_memory(ctx.checkout().root)
    times = {file.name: file.stat().st_mtime for file in folder.glob("*.md") if file.is_file()}
    name = f"notes-{digest(f'{ctx.user} {folder}')}"
    seen = accounts.load(ctx.repo, name) or {}
    if not (changed := {file for file, time in times.items() if seen.get(digest(file)) != time}):
        return []
    report = import_path(ctx, folder, dry_run=True, project=ctx.project or "global")
    notes = [(_file_of(note), note) for note in [*report.added, *report.updated]]
    counts = Counter(file for file, _ in notes)
    earlier = [
        *ctx.read(lambda library: library.select()),
        *(candidate.memory for candidate in related.waiting_here(ctx)),
    ]
    findings = []
    for file, note in notes:
        if file in changed:
            # The index holds many notes. Any other file is one, which its new text replaces.
            is_one = counts[file] == 1 and file != "MEMORY.md"
            olds = [m for m in earlier if is_one and m.source == folders.CLAUDE_MEMORY + file]
            olds += [note] * (note in report.updated)
            findings.append(_finding(note, file, times[file], olds))
    added = proposals.store(ctx, findings, {"source": folder.name, "session": ctx.session})
    accounts.save(ctx.repo, name, {digest(file): time for file, time in times.items()})
    return added


def _file_of(note: Memory) -> str:
    name = Path((note.source or "").removeprefix(folders.CLAUDE_MEMORY)).name
    return "".join(name.rpartition(".md")[:2])


def _finding(note: Memory, file: str, time: float, olds: list[Memory]) -> Finding:
    fields = {key: getattr(note, key) for key in _KEPT_FIELDS}
    return Finding(
        *(note.text, note.type, 0, [f"saved: {shorten(note.text, 200)}"], moment(time)),
        fields=fields | {"source": folders.CLAUDE_MEMORY + file},
        replaces=[old.short_id for old in olds],
    )
