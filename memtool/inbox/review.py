"""Listing, editing and rejecting candidates."""

from memtool import dates, files
from memtool.context import Context
from memtool.format import document, rejection
from memtool.format.memory import Memory
from memtool.inbox import candidates, waiting
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library
from memtool.search import lookup
from memtool.store import lifecycle
from memtool.write import commits

# Below this relevance, a memory on the same subject is seldom the one that a candidate changes.
_LIKELY_REPLACED = 0.95
_MAX_SIMILAR = 3
_EDITED = " (edited)"


def review(ctx: Context, *, similar: bool = True) -> list[Candidate]:
    """Return the waiting candidates of every project, oldest first and hand-offs last.

    With `similar`, each comes with the live memories that it might replace.
    """
    found = []
    for candidate in waiting.everything(ctx):
        if waiting.already_committed(ctx, candidate):  # finish an accept that was interrupted
            waiting.remove(ctx, candidate)
            continue
        if candidate.is_handoff and dates.has_passed(candidate.memory.expires):
            continue
        if similar:
            candidate = compare(ctx, candidate)
        found.append(candidate)
    return sorted(found, key=_order)


def compare(ctx: Context, candidate: Candidate) -> Candidate:
    """Return the candidate with the live memories that it might replace, as they are now."""
    if candidate.is_handoff:
        return candidate
    origin_ctx = waiting.seen_from_origin(ctx, candidate)
    similar = origin_ctx.read(lambda library: _might_replace(library, candidate.memory))
    return candidate._replace(similar=similar)


def _might_replace(library: Library, memory: Memory) -> list[Memory]:
    found = library.within(all_projects=True).with_ids(memory.supersedes)
    for hit in lookup.rank(library, memory.full_text, 5):
        if hit.relevance >= _LIKELY_REPLACED:
            found.append(hit.memory)
    distinct = {other.id: other for other in found}
    return list(distinct.values())[:_MAX_SIMILAR]


def reject(ctx: Context, ref: str) -> Memory:
    """Drop a candidate for good, and return it. A committed one is archived as rejected."""
    candidate = waiting.find(ctx, ref)
    memory = candidate.memory
    if candidate.committed:
        with commits.writing(ctx, memory.store) as tx:
            memory = lifecycle.amend(tx, memory, rejection.MARK)
            tx.commit(commits.message(ctx, "reject", memory))
    waiting.remove(ctx, candidate)
    return memory


def candidate_file(ctx: Context, ref: str) -> str:
    """Return a candidate's whole file, for `revise`."""
    path = waiting.file_of(ctx, waiting.find(ctx, ref))
    return files.decode(path.read_bytes(), path.name)


def revise(ctx: Context, ref: str, content: str) -> Candidate:
    """Replace a candidate's whole file. It stays a candidate."""
    old = waiting.find(ctx, ref)
    path = old.memory.path
    data = content.encode(errors="replace")
    if not old.committed:
        document.parse(path, data)  # refuses secrets, which `candidates.parse` lets pass
        new = candidates.parse(path, data, old.memory.importance)
        ctx.repo_of(new.memory.store)  # refuses an unknown store
        if new.memory.text != old.memory.text and new.memory.source and old.quotes:
            # The words are now the user's own, which capture never replaces unasked.
            source = new.memory.source.removesuffix(_EDITED) + _EDITED
            data = document.amend(path, data, {"source": source})
            new = candidates.parse(path, data, old.memory.importance)
        candidates.write(ctx.repo, path, data)
        Reviewed(ctx.repo).add(old.memory)  # so that the old wording is not proposed again
        return new
    with commits.writing(ctx, old.memory.store, typed=True) as tx:
        data = document.amend(path, data, {"status": "candidate"})
        if data != tx.read(path):
            tx.write(path, data)
            tx.commit(commits.message(ctx, "edit", document.parse(path, data)))
    return waiting.find(ctx, path)


def _order(candidate: Candidate) -> tuple[bool, float, int, str]:
    """Candidates from the same second are sorted by their line in the transcript."""
    memory = candidate.memory
    source = memory.source or ""
    # Comparing the length first puts `log:9` before `log:10`.
    return candidate.is_handoff, dates.timestamp(memory.created), len(source), source
