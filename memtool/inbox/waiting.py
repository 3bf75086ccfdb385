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
    """The store as seen from where a candidate was said, unless its project was changed."""
    origin, project = checkouts.from_description(candidate.origin), candidate.memory.project
    if not origin.name or origin.identities.get("project") != [project or "global"]:
        return ctx.using(named_project=project or "global", origin=origin)
    present = checkouts.inspect(origin.root, ctx.repo)
    same = present.root == origin.root and projects.is_same(present.identities, origin.identities)
    return ctx.using(named_project="", origin=present if same else origin)


def is_from_here(ctx: Context, candidate: Candidate) -> bool:
    """Whether a candidate came from this repository, and not another of the same name."""
    origin, here = checkouts.from_description(candidate.origin), ctx.checkout()
    unnamed = origin.name and here.name and "project" in origin.identities
    return not unnamed or projects.is_same(here.identities, origin.identities)


def placed(ctx: Context, candidate: Candidate, library: Library) -> Candidate:
    """The candidate with the name that its project has now, which a sync may have changed."""
    memory, there = candidate.memory, seen_from_origin(ctx, candidate)
    if there.named_project or memory.store not in library.projects:
        return candidate
    project = there.scoped(library).view(memory.store).scope.project
    if project == memory.project:
        return candidate
    origin = [line for line in candidate.origin if not line.startswith("project ")]
    return candidate._replace(
        memory=memory._replace(project=project), origin=[*origin, f"project {project}"]
    )


def in_inbox(ctx: Context) -> list[Candidate]:
    """The reader's candidates in inbox/, of every project."""
    found = []
    for item in candidates.read(ctx.repo, ctx.settings["importance_default"]):
        if isinstance(item, MemtoolError):
            ctx.notify(f"skipped {item}")
        elif item.memory.visible_to(ctx.reader, ctx.session or item.memory.session):
            found.append(item)
    return found and ctx.read(lambda lib: [placed(ctx, item, lib) for item in found])


def everything(ctx: Context) -> list[Candidate]:
    """The reader's candidates in inbox/, and the committed files whose status is `candidate`."""

    def committed(library: Library) -> list[Memory]:
        library = library.everything().within(any_session=not ctx.session)
        return library.within(statuses=["candidate"]).select()

    return [*in_inbox(ctx), *map(Candidate, ctx.read(committed))]


def find(ctx: Context, ref: str) -> Candidate:
    """The candidate with this id, id prefix, name or path."""
    wanted, waiting = refs.Ref(ref, ctx.cwd), everything(ctx)
    places = ctx.library().places
    targets = {
        refs.Target(c.memory.id, c.memory.path, c.memory.project, c.memory.store): c
        for c in waiting
    }
    # A candidate for a team still waits in the personal store's inbox.
    places = {t.store: places.get(t.store, places[PERSONAL]) for t in targets}
    in_inbox = [t for t in targets if t.path == wanted.path_in(ctx.root)]
    if not (matches := in_inbox or refs.choose(wanted, targets, places)):
        fix = "`memtool review --list` shows them"
        raise refs.NotFound(f"no candidate matches {ref[:80]!r}", fix)
    return targets[refs.only(wanted, matches)]


def stored(ctx: Context, memory_id: str) -> Memory | None:
    return next(iter(ctx.read(lambda library: library.by_id([memory_id]))), None)


def landed(ctx: Context, candidate: Candidate) -> Memory | None:
    """The memory that this candidate became, if accepting it was cut short after the commit."""
    found = None if candidate.committed else stored(ctx, candidate.memory.id)
    return found if found and found.text == candidate.memory.text else None


def remove(ctx: Context, candidate: Candidate) -> None:
    Reviewed(ctx.repo).add(candidate.memory)
    if not candidate.committed:
        file_of(ctx, candidate).unlink(missing_ok=True)


def file_of(ctx: Context, candidate: Candidate) -> Path:
    root = ctx.repo_of(candidate.memory.store).root if candidate.committed else ctx.root
    return root / candidate.memory.path
