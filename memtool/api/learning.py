"""capture."""

from __future__ import annotations

import builtins
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from memtool import files
from memtool.api.absorbing import Absorbing
from memtool.api.base import PathLike
from memtool.errors import MemtoolError

if TYPE_CHECKING:
    from memtool.capture.backlog import Backlog, Job
    from memtool.capture.judge import Judge
    from memtool.store.inbox import Candidate

PATIENCE = 300.0  # seconds to wait for another capture, and for one to work in the background


class Learning(Absorbing):
    def capture(
        self, source: PathLike | BinaryIO, *, background: bool = False
    ) -> builtins.list[Candidate]:
        """Propose what is new in a transcript, a folder of them or a stream; give the candidates.

        Transcripts left over from earlier failures are read too. With `background`, failures are
        only logged, and if another capture is running the work is left to it.
        """
        from memtool.capture import backends, records
        from memtool.capture.judge import Judge

        if os.environ.get(backends.NESTED):
            return []
        judge, added = Judge(self._repo, self.settings), []
        try:
            if not isinstance(source, str | os.PathLike):
                added = self._capture_stream(source, judge)
            elif (path := self.cwd / Path(source).expanduser()).is_fifo() and not background:
                with path.open("rb") as stream:
                    added = self._capture_stream(stream, judge)
            else:
                added = self._capture_files(path, judge, background)
        except (MemtoolError, OSError) as error:
            if not background:
                raise
            records.note_failure(self._repo, _explained(error))
        if judge.problem:
            records.note_failure(self._repo, judge.problem)
            self.notify(str(judge.problem))
        elif judge.capped:
            self.notify("capture.daily_tokens is spent; only the rules are used until tomorrow")
        return added

    def capture_status(self) -> dict[str, Any]:
        """Today's spend on the judging model, the last success, and the state of the inbox."""
        from memtool.capture import records
        from memtool.store import inbox

        spend, problem = records.spend(self._repo), records.inbox_problem(self._repo)
        return {
            "model": self.settings["capture.model"],
            "calls_today": spend.calls,
            "tokens_today": spend.tokens,
            "daily_tokens": self.settings["capture.daily_tokens"],
            "last_success": records.last_success(self._repo),
            "waiting": inbox.waiting(self._repo, self._reader),
            "inbox_writable": problem is None,
            "inbox_problem": problem,
        }

    def _capture_stream(self, stream: BinaryIO, judge: Judge) -> builtins.list[Candidate]:
        from memtool.capture import records
        from memtool.capture.lessons import Cursor
        from memtool.capture.transcript import Transcript

        transcript = Transcript(stream, "stdin", time.time())
        with records.locked(self._repo, PATIENCE):
            added = self._absorb(transcript, judge, Cursor(), lambda cursor: None)
            if not judge.problem:
                records.note_success(self._repo)
        return added

    def _capture_files(
        self, path: Path, judge: Judge, background: bool
    ) -> builtins.list[Candidate]:
        from memtool.capture import records, transcript
        from memtool.capture.backlog import Backlog, Job
        from memtool.capture.formats import Unreadable
        from memtool.store import handoff

        backlog = Backlog(self._repo, self.user)
        where = str(self.cwd), self._named_project, self.session
        own = [Job(str(file.resolve()), *where, time.time()) for file in transcript.find(path)]
        for job in own:
            backlog.add(job)
        added: builtins.list[Candidate] = []
        failed: dict[Job, MemtoolError] = {}
        tried: set[Job] = set()
        deadline = time.monotonic() + (PATIENCE if background else float("inf"))
        # Looked at again after each release of the lock, for a job added just before that.
        while (
            jobs := [j for j in backlog.jobs() if j not in tried]
        ) and time.monotonic() < deadline:
            try:
                with records.locked(self._repo, 0 if background else PATIENCE):
                    tried.add(job := jobs[0])
                    added += self._capture_job(job, backlog, judge)
                    handoff.sweep(self._repo)
            except files.Busy:
                if background:
                    return added
                raise
            except (MemtoolError, OSError) as error:
                failed[job] = _explained(error)
        if not failed and not judge.problem:
            records.note_success(self._repo)
        for job, problem in failed.items():
            if background or job not in own or not isinstance(problem, Unreadable):
                records.note_failure(self._repo, problem)
        ours = [failed[job] for job in own if job in failed and not background]
        if len(ours) == len(own):
            raise ours[0]
        for problem in ours:
            self.notify(f"skipped {problem}")
        return added

    def _capture_job(self, job: Job, backlog: Backlog, judge: Judge) -> builtins.list[Candidate]:
        from memtool.capture import transcript
        from memtool.capture.formats import Unreadable
        from memtool.capture.lessons import Cursor

        store = self._replace(cwd=Path(job.cwd), _named_project=job.project or "")
        store.session = job.session
        backlog.expire(job)
        try:
            with transcript.opened(Path(job.path)) as opened:
                cursor = Cursor(*backlog.cursor(job))
                added = store._absorb(opened, judge, cursor, lambda c: backlog.advance(job, c))
        except Unreadable:
            backlog.remove(job)
            raise
        cursor = Cursor(*backlog.cursor(job))
        if cursor.judged == cursor.done:
            backlog.remove(job)
        return added


def _explained(error: MemtoolError | OSError) -> MemtoolError:
    if isinstance(error, MemtoolError):
        return error
    fix = "check the path, its permissions and the free space"
    return MemtoolError(error.strerror or str(error), fix, os.path.dirname(error.filename or ""))
