"""What there is to learn from in this repository, and what it would cost."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memtool.capture import commits, model_reading, past, transcript
from memtool.capture.backlog import Backlog, Job
from memtool.capture.cursor import MOST_FOR_MODEL, Cursor
from memtool.capture.language_model import LanguageModel
from memtool.clients import known
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.importers.commands import import_path
from memtool.store import checkouts

# How much is read to estimate the cost of all the conversations.
_SAMPLE_FILES = 10
_SAMPLE_BYTES = 30 * 2**20


class Source(NamedTuple):
    kind: str  # conversations, notes, records, docs or commits
    count: int  # type: ignore[assignment]  # hides tuple.count
    tokens: int = 0  # about what it takes to send them, if a model is on
    path: str | None = None  # what to import

    def to_json(self) -> dict[str, Any]:
        return self._asdict()


def survey(ctx: Context) -> list[Source]:
    """List what has not been learned from yet in this repository. It sends and changes nothing."""
    if checkouts.is_off(ctx.cwd):
        return []
    language_model = LanguageModel(ctx)
    is_repository = ctx.checkout().is_repository
    found = []
    if is_repository:
        found += _importable(ctx)
    try:
        conversations = unread(ctx, language_model)
        found.append(
            Source("conversations", len(conversations), _estimate(language_model, conversations))
        )
        if is_repository:
            found.append(_unread_commits(ctx))
    except MemtoolError as error:  # git refuses this repository, and `setup` must still finish
        ctx.notify(str(error))
    return [source for source in found if source.count]


def unread(ctx: Context, language_model: LanguageModel) -> list[Path]:
    """Return the past conversations that are still to be read, by the model if one is on."""
    backlog = Backlog(ctx.repo, ctx.user)
    found = []
    for path in past.conversations(ctx):
        job = Job(str(path), "", ctx.named_project, None, 0)
        cursor = Cursor(*backlog.cursor(job))
        needs_model = language_model.is_on and not cursor.with_model
        if needs_model or not _is_read_up_to(path, cursor.judged):
            found.append(path)
    return found


def _is_read_up_to(path: Path, offset: int) -> bool:
    try:
        return transcript.size_of(path) == offset
    except (MemtoolError, OSError):  # the attempt to read it will say why
        return False


def _unread_commits(ctx: Context) -> Source:
    """Only a model reads them. They are listed without one too, so that the user can decide."""
    found = commits.unread(ctx)
    return Source("commits", len(found), commits.estimate(found))


def _importable(ctx: Context) -> list[Source]:
    """Return the places that `import` would take memories from. No text is counted twice."""
    root = ctx.checkout().root
    places = []
    for client in known.each():
        folder = client.notes_folder(root)
        if folder:
            places.append(("notes", folder))
    places += [("records", root), ("docs", root / "docs")]

    sources = []
    counted: set[str] = set()
    for kind, path in places:
        try:
            report = import_path(ctx, path, dry_run=True)
        except MemtoolError:  # there is nothing of this kind
            continue
        texts = {memory.text for memory in report.added}
        sources.append(Source(kind, len(texts - counted), path=str(path)))
        counted |= texts
    return sources


def _estimate(language_model: LanguageModel, paths: Sequence[Path]) -> int:
    """Return the tokens for these conversations, judged by an even sample of them."""
    step = len(paths) // _SAMPLE_FILES + 1
    costs: list[int] = []
    size = 0
    for path in paths[::step]:
        with suppress(MemtoolError), transcript.opened(path) as opened:
            if costs:  # the first is read however large it is
                size += opened.size
            if size <= _SAMPLE_BYTES:
                excerpt = model_reading.Excerpt(opened.read().turns[-MOST_FOR_MODEL:])
                costs.append(model_reading.cost(language_model, excerpt))
    if not costs:
        return 0
    turn_tokens = sum(costs) * len(paths) // len(costs)
    return model_reading.estimate(language_model, turn_tokens, len(paths))
