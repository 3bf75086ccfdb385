"""Finding the candidates that wait for one user, and where each belongs."""

from pathlib import Path

from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import refs
from memtool.format.memory import PERSONAL, Memory
from memtool.inbox import candidates
from memtool.inbox.candidates import Candidate
from memtool.inbox.reviewed import Reviewed
from memtool.index.library import Library
from memtool.store import checkouts, projects


def seen_from_origin(ctx: Context, candidate: Candidate) -> Context:
    """Return the context of the place where a candidate was said.

    If its project was named, or was changed by an edit, the context names that project instead.
    """
    origin = checkouts.from_description(candidate.origin)
    project = candidate.memory.project or "global"
    if not origin.name or origin.identities.get("project") != [project]:
        return ctx.using(named_project=project, origin=origin)

    # If the same repository is still there, its present state is better: it may have a new remote.
    try:
        present = checkouts.inspect(origin.root, ctx.repo)
    except checkouts.BrokenRepository:  # one broken repository must not stop all review
        present = origin
    if present.root == origin.root and projects.is_same(present.identities, origin.identities):
        origin = present
    return ctx.using(named_project="", origin=origin)


def is_from_here(ctx: Context, candidate: Candidate) -> bool:
    """Return whether a candidate came from this repository, and not another of the same name."""
    origin = checkouts.from_description(candidate.origin)
    here = ctx.checkout()
    if not origin.name or not here.name or "project" not in origin.identities:
        return True  # the project was named, so the repository does not matter
    return projects.is_same(here.identities, origin.identities)


def placed(ctx: Context, candidate: Candidate, library: Library) -> Candidate:
    """Return the candidate with its project's present name, which a sync may have changed."""
    memory = candidate.memory
    origin_ctx = seen_from_origin(ctx, candidate)
    if origin_ctx.named_project or memory.store not in library.projects:
        return candidate
    project = origin_ctx.scoped(library).view(memory.store).scope.project
    if project == memory.project:
        return candidate
    origin = [line for line in candidate.origin if not line.startswith("project ")]
    origin.append(f"project {project}")
    return candidate._replace(memory=memory._replace(project=project), origin=origin)


def in_inbox(ctx: Context) -> list[Candidate]:
    """Return the reader's candidates in inbox/, of every project."""
    found = []
    for item in candidates.read(ctx.repo, ctx.settings["importance_default"]):
        if isinstance(item, MemtoolError):
            ctx.notify(f"skipped {item}")
        elif item.memory.visible_to(ctx.reader, ctx.session or item.memory.session):
            found.append(item)
    if not found:
        return []  # without opening the index
    return ctx.read(lambda library: [placed(ctx, candidate, library) for candidate in found])


def everything(ctx: Context) -> list[Candidate]:
    """Return the reader's candidates in inbox/, and the committed ones."""

    def committed(library: Library) -> list[Memory]:
        library = library.everything().within(any_session=not ctx.session)
        return library.within(statuses=["candidate"]).select()

    return in_inbox(ctx) + [Candidate(memory) for memory in ctx.read(committed)]


def find(ctx: Context, ref: str) -> Candidate:
    """Return the candidate with this id, id prefix, name or path."""
    wanted = refs.Ref(ref, ctx.cwd)
    places = dict(ctx.library().places)
    by_target = {}
    for candidate in everything(ctx):
        memory = candidate.memory
        by_target[refs.Target(memory.id, memory.path, memory.project, memory.store)] = candidate
        places.setdefault(memory.store, places[PERSONAL])  # its store may have been removed

    # A candidate for a team waits in the personal store's inbox, so try that store's paths first.
    path = wanted.path_in(ctx.root)
    matches = [target for target in by_target if target.path == path]
    if not matches:
        matches = refs.choose(wanted, by_target, places)
    if not matches:
        fix = "`memtool review --list` shows them"
        raise refs.NotFound(f"no candidate matches {ref[:80]!r}", fix)
    return by_target[refs.only(wanted, matches)]


def stored(ctx: Context, memory_id: str) -> Memory | None:
    """Return the committed memory with this id, if there is one."""
    found = ctx.read(lambda library: library.by_id([memory_id]))
    return found[0] if found else None


def already_committed(ctx: Context, candidate: Candidate) -> Memory | None:
    """Return the memory that a candidate became, if accepting was interrupted after the commit."""
    if candidate.committed:
        return None
    memory = stored(ctx, candidate.memory.id)
    if memory and memory.text == candidate.memory.text:
        return memory
    return None


def remove(ctx: Context, candidate: Candidate) -> None:
    """Record a candidate as reviewed, and delete its file from the inbox."""
    Reviewed(ctx.repo).add(candidate.memory)
    if not candidate.committed:
        file_of(ctx, candidate).unlink(missing_ok=True)


def file_of(ctx: Context, candidate: Candidate) -> Path:
    root = ctx.repo_of(candidate.memory.store).root if candidate.committed else ctx.root
    return root / candidate.memory.path
