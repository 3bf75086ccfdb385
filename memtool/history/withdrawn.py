"""Bring back a team's memory that was undone before it was sent, and so is in no history."""

from memtool.context import Context
from memtool.format import document, refs
from memtool.format.memory import Memory
from memtool.format.unchecked import RawFile
from memtool.store import lifecycle, unsent
from memtool.write import commits, destination


def restore(ctx: Context, ref: str) -> Memory | None:
    """Put the memory back in its store. Gives None if the REF means no such memory."""
    files = {}
    for store, repo in ctx.repos().items():
        for file in unsent.withdrawn(repo):
            if file.visible_to(ctx.reader):
                files[file.target._replace(store=store)] = file
    parsed_ref = refs.Ref(ref, ctx.cwd)
    matches = refs.choose(parsed_ref, files, ctx.library().places)
    if not matches:
        return None
    target = refs.only(parsed_ref, matches)
    memory = _add_again(ctx, target.store, files[target])
    destination.announce_if_shared(ctx, memory)
    return memory


def _add_again(ctx: Context, store: str, file: RawFile) -> Memory:
    memory = document.parse(file.path, file.data, stored=file.data)._replace(store=store)
    # Whatever it had replaced is live again since the undo.
    data = lifecycle.revised(memory, file.data, {"supersedes": None})
    with commits.writing(ctx, store) as tx:
        project = destination.project_for(ctx, tx, store, memory.project or "global")
        memory = lifecycle.refile(tx, memory._replace(project=project), data, present=False)
        tx.commit(commits.message(ctx, "restore", memory))
    return memory
