"""Have the language model say which memories a diff contradicts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from memtool import secrets
from memtool.capture import accounts, backlog, related
from memtool.capture.language_model import LanguageModel, tokens_of
from memtool.capture.privacy import Privacy
from memtool.check import bearing, question
from memtool.check.excerpts import Excerpt
from memtool.check.findings import BROKEN, Finding
from memtool.check.patch import FilePatch
from memtool.check.question import ShownChange
from memtool.context import Context
from memtool.errors import Busy
from memtool.format.memory import Memory
from memtool.text import count, shorten

T = TypeVar("T")

_DIFF_SHARE = 0.6  # of a call; the rest is for memories
_MAX_DIFF_TOKENS = 12_000  # in one call, as a model overlooks more in a longer text
_MAX_MEMORY_CHARACTERS = 4000
_STANDING_TOKENS = 2000  # for rules that hold everywhere, and so share no words with a diff
_LOCK_SECONDS = 60
_MAX_WHY_CHARACTERS = 500


class Review(NamedTuple):
    """What the model found, and why it did not finish, if it did not."""

    broken: list[Finding]
    unfinished: str = ""


class _Piece(NamedTuple):
    """A part of the diff that fits in one call. A note about a whole file has no excerpt."""

    file: FilePatch
    excerpt: Excerpt | None
    shown: ShownChange


class _Call(NamedTuple):
    pieces: list[_Piece]
    memories: list[Memory]


class Reviewer:
    """Splits a diff into calls, each with the memories that it may contradict, and makes them."""

    def __init__(self, ctx: Context, memories: Sequence[Memory], found: Sequence[Finding]) -> None:
        self._ctx = ctx
        self._memories = memories
        self._found = found
        self._model = LanguageModel(ctx)
        self._privacy = Privacy(ctx)
        self._withheld_ids: set[str] = set()
        self._room = self._model.room(question.about())
        self._diff_room = min(_MAX_DIFF_TOKENS, int(self._room * _DIFF_SHARE))

    def review(self, files: Sequence[FilePatch], excerpts: Sequence[Excerpt]) -> Review:
        calls = self._calls(_pieces(files, excerpts, self._diff_room))
        if self._withheld_ids:
            withheld = count(len(self._withheld_ids), "memory", "memories")
            self._ctx.notify(f"{withheld} may not be sent, so the model did not check against that")
        try:
            with (
                backlog.starting_waiting_jobs(self._ctx),
                accounts.locked(self._ctx.repo, _LOCK_SECONDS),
            ):
                return self._ask(calls)
        except Busy:
            return Review([], "the model is busy with other work of memtool's; try again")

    def _ask(self, calls: Sequence[_Call]) -> Review:
        broken: list[Finding] = []
        for done, call in enumerate(calls):
            if len(calls) > 1:
                self._model.show_progress(self._ctx, "Checking", done, len(calls))
            memories = [self._shown(memory) for memory in call.memories]
            diff = [piece.shown for piece in call.pieces]
            answer = self._model.ask(question.about(memories, diff))
            if answer is None:
                return Review(broken, self._why_stopped())
            for entry in answer["broken"]:
                finding = _finding(entry, call)
                if finding is None:
                    return Review(broken, "the model named a memory that it was not shown")
                broken.append(finding)
        return Review(broken)

    def _why_stopped(self) -> str:
        if self._model.problem:
            return str(self._model.problem)
        return "the model stopped, as too little of capture.daily_tokens is left today"

    def _calls(self, pieces: Sequence[_Piece]) -> list[_Call]:
        """Return the calls. A part of the diff is sent again if its memories do not fit in one."""
        calls = []
        for part in _packed(pieces, self._diff_room, lambda piece: tokens_of(piece.shown)):
            room = self._room - tokens_of([piece.shown for piece in part])
            for memories in _packed(self._memories_for(part), room, self._tokens_of):
                calls.append(_Call(part, memories))
        return calls

    def _memories_for(self, pieces: Sequence[_Piece]) -> list[Memory]:
        paths = {piece.file.path for piece in pieces}
        excerpts = [piece.excerpt for piece in pieces if piece.excerpt]
        candidates = [finding.memory for finding in self._found if finding.path in paths]
        candidates += self._ctx.read(lambda library: bearing.nearest(library, excerpts))
        candidates += self._standing()

        allowed = {}
        for memory in candidates:
            if memory.type == "summary":
                continue
            if self._privacy.allows(memory):
                allowed[memory.id] = memory
            else:
                self._withheld_ids.add(memory.id)
        return list(allowed.values())

    def _standing(self) -> list[Memory]:
        """Return the memories for every file: the pinned ones, and the newest preferences.

        If all the memories without `paths` take little room, return them all.
        """
        everywhere = [memory for memory in self._memories if not memory.paths]
        if self._fitting(everywhere) == everywhere:
            return everywhere
        pinned = [memory for memory in everywhere if memory.pinned]
        preferences = [memory for memory in everywhere if memory.type == "preference"]
        return pinned + self._fitting(preferences)

    def _fitting(self, memories: list[Memory]) -> list[Memory]:
        fitting = related.within(map(self._shown, memories), _STANDING_TOKENS)
        return memories[: len(fitting)]

    def _shown(self, memory: Memory) -> dict[str, object]:
        return question.shown_memory(memory, min(_MAX_MEMORY_CHARACTERS, self._room // 2))

    def _tokens_of(self, memory: Memory) -> int:
        return tokens_of(self._shown(memory))


def _pieces(files: Sequence[FilePatch], excerpts: Sequence[Excerpt], room: int) -> list[_Piece]:
    """Write the diff out for the model, with its secrets masked, in pieces of at most `room`."""
    pieces = []
    for file in files:
        note = question.file_note(file)
        if note:
            pieces.append(_Piece(file, None, ShownChange(path=secrets.mask(file.path), lines=note)))

    hunk = None
    masked: list[str] = []
    for excerpt in excerpts:
        if excerpt.hunk is not hunk:  # a secret may begin outside the excerpt
            hunk = excerpt.hunk
            text = "\n".join(line.text for line in hunk.lines)
            masked = secrets.mask(text, keep_lines=True).split("\n")
        for rows in _packed(question.shown_lines(excerpt, masked), room, tokens_of):
            shown = ShownChange(path=secrets.mask(excerpt.file.path), lines="\n".join(rows))
            pieces.append(_Piece(excerpt.file, excerpt, shown))
    return pieces


def _packed(items: Iterable[T], room: int, size_of: Callable[[T], int]) -> list[list[T]]:
    """Return the items in order, in groups that each fit the room or have only one item."""
    groups: list[list[T]] = []
    left = 0
    for item in items:
        size = size_of(item)
        if not groups or size > left:
            groups.append([])
            left = room
        groups[-1].append(item)
        left -= size
    return groups


def _finding(entry: dict[str, Any], call: _Call) -> Finding | None:
    """Return the finding for one entry of an answer, or None if it names no memory of the call."""
    for memory in call.memories:
        if entry["id"].strip().startswith(memory.short_id):
            path, line = _place(entry["place"], call.pieces)
            why = shorten(secrets.mask(entry["why"]), _MAX_WHY_CHARACTERS)
            return Finding(memory, path, line, BROKEN, why or "the change contradicts it")
    return None


def _place(place: str, pieces: Sequence[_Piece]) -> tuple[str, int | None]:
    """Return the path and the line that the model was shown which are nearest to those it gave."""
    path, _, digits = place.strip().rpartition(":")
    in_file = [piece for piece in pieces if piece.shown["path"] in (path, place)] or pieces[:1]
    numbers = []
    for piece in in_file:
        if piece.excerpt:
            numbers += [line.number for line in piece.excerpt.lines]
    wanted = int(digits[:9]) if digits.isdecimal() else 0
    line = min(numbers, key=lambda number: abs(number - wanted), default=None)
    return in_file[0].file.path, line
