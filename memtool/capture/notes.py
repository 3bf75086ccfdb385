"""Proposing what an assistant has written in its client's built-in memory."""

from collections import Counter
from pathlib import Path

from memtool.capture import accounts, proposals, related
from memtool.capture.findings import Finding
from memtool.capture.turns import moment
from memtool.clients import known
from memtool.context import Context
from memtool.format import field_rules
from memtool.format.memory import Memory
from memtool.importers.commands import import_path
from memtool.inbox.candidates import Candidate
from memtool.store import off
from memtool.text import digest, shorten

_INDEX = "MEMORY.md"


def learn(ctx: Context) -> list[Candidate]:
    """Propose this project's notes that are new or have changed, and are not stored already."""
    added = []
    for client in known.each():
        folder = client.notes_folder(ctx.checkout().root)
        if folder:
            added += _learn_from(ctx, folder, client.notes_source)
    return added


def _learn_from(ctx: Context, folder: Path, source_prefix: str) -> list[Candidate]:
    record = f"notes-{digest(f'{ctx.user} {folder}')}"
    times = {file.name: file.stat().st_mtime for file in folder.glob("*.md") if file.is_file()}
    times_before = accounts.load(ctx.repo, record) or {}
    changed = set()
    for file, time in times.items():
        if times_before.get(digest(file)) != time and not off.was_off(ctx.repo, ctx.cwd, time):
            changed.add(file)
    if not changed:
        return []

    report = import_path(ctx, folder, dry_run=True, project=ctx.project or "global")
    notes = [*report.added, *report.updated]
    notes_in_file = Counter(_file_of(note, source_prefix) for note in notes)
    earlier = list(ctx.read(lambda library: library.select()))
    earlier += [candidate.memory for candidate in related.waiting_here(ctx)]

    findings = []
    for note in notes:
        file = _file_of(note, source_prefix)
        if file not in changed:
            continue
        source = source_prefix + file
        replaced = []
        # The index holds many notes. Any other file is one, which its new text replaces.
        if file != _INDEX and notes_in_file[file] == 1:
            replaced = [memory for memory in earlier if memory.source == source]
        if note in report.updated:
            replaced.append(note)
        findings.append(_finding(note, source, times[file], replaced))

    added = proposals.store(ctx, findings, {"source": folder.name, "session": ctx.session})
    accounts.save(ctx.repo, record, {digest(file): time for file, time in times.items()})
    return added


def _file_of(note: Memory, source_prefix: str) -> str:
    """Return the name of a note's file, without any section that its source names after that."""
    name = Path((note.source or "").removeprefix(source_prefix)).name
    stem, suffix, _ = name.rpartition(".md")
    return stem + suffix


def _finding(note: Memory, source: str, time: float, replaced: list[Memory]) -> Finding:
    fields = {key: getattr(note, key) for key in ("title", *field_rules.label_lists())}
    fields["source"] = source
    return Finding(
        note.text,
        note.type,
        0,  # it is on no line of a transcript
        [f"saved: {shorten(note.text, 200)}"],
        moment(time),
        fields=fields,
        replaces=[memory.short_id for memory in replaced],
    )
