"""Turning one transcript into candidates."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memtool.api.reviewing import Reviewing
from memtool.api.writing import pinned_if_global
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library

if TYPE_CHECKING:
    from memtool.capture.findings import Finding
    from memtool.capture.judge import Judge
    from memtool.capture.lessons import Cursor, Lesson
    from memtool.capture.transcript import Transcript
    from memtool.store.inbox import Candidate

MOST_CANDIDATES = 100  # from one reading
_NO_MODEL = {"embedding.model": "none"}


class Absorbing(Reviewing):
    def _absorb(
        self,
        transcript: Transcript,
        judge: Judge,
        cursor: Cursor,
        advance: Callable[[Cursor], None],
    ) -> builtins.list[Candidate]:
        """Store what is new in a transcript. The cursor advances only past what is stored."""
        from memtool.capture import lessons, records

        if problem := records.inbox_problem(self._repo):
            raise MemtoolError(problem, "repair it; the next capture makes up for this one")
        added: dict[str, Candidate] = {}
        skipped: dict[int, str] = {}
        turns = self.settings["capture.summary_turns"]
        for lesson in lessons.lessons(transcript, cursor, judge, turns):
            store = self._where(lesson.batch.cwd)
            session = self.session or lesson.batch.session
            fields = store._addressed({"session": session, "source": Path(transcript.name).name})
            stored = store._store_findings(lesson.findings, fields)
            stored += store._store_handoff(lesson, transcript, fields)
            added |= {candidate.memory.path: candidate for candidate in stored}
            skipped |= lesson.batch.skipped
            advance(lesson.cursor)
            self.progress("Reading", lesson.batch.end // 2**20, transcript.size // 2**20)
        for line, cause in [*skipped.items()][:3]:
            self.notify(f"skipped {transcript.name}:{line}: {cause}")
        if len(skipped) > 3:
            self.notify(f"skipped {len(skipped) - 3} more lines")
        return [*added.values()]

    def _where(self, cwd: str | None) -> Self:
        """The store as seen from the repository that a conversation was held in, if it is known."""
        import os

        there = self._replace(cwd=Path(cwd)) if cwd and os.path.isdir(cwd) else self
        return there if there._checkout().name else self

    def _store_findings(
        self, findings: Sequence[Finding], common: dict[str, Any]
    ) -> builtins.list[Candidate]:
        from memtool.capture import repeats
        from memtool.capture.findings import tags_for
        from memtool.store import inbox, lifecycle

        if not findings:
            return []
        findings = repeats.distinct(findings, MOST_CANDIDATES)
        if len(findings) > MOST_CANDIDATES:
            self.notify(f"only the last {MOST_CANDIDATES} conclusions of a reading are proposed")
        project, settled = common["project"], repeats.Settled(self._repo)
        waiting = [c.memory for c in self._inbox() if not c.is_handoff]
        known = [memory.text for memory in waiting if memory.project in (None, project)]
        fresh = [
            finding
            for finding in findings[-MOST_CANDIDATES:]
            if not settled.has(finding.claim, project, self.user)
            and not any(repeats.says(text, finding.claim) for text in known)
        ]

        def unstored(library: Library) -> builtins.list[Finding]:
            # A repeat has the words of what it repeats, so the model would only cost time.
            by_words = Library(library.views, library.settings | _NO_MODEL, library.notify)
            library = by_words.within(project=project, live=False)
            return [finding for finding in fresh if not _is_stored(library, finding)]

        stored = []
        for finding in self._read(unstored):
            labels = {
                "type": finding.type,
                "importance": finding.importance,
                "tags": finding.tags or tags_for(finding),
                "source": f"{common['source']}:{finding.line}",
            }
            fields = pinned_if_global(common | lifecycle.tidy(labels) | {"quotes": finding.quotes})
            try:
                lifecycle.draft(finding.text, fields)
            except MemtoolError as error:  # one bad candidate must not hold up those after it
                self.notify(f"skipped {labels['source']}: {error.cause}")
                continue
            memory = inbox.put(self._repo, finding.text, fields)
            stored.append(inbox.Candidate(memory, finding.quotes))
        return stored

    def _store_handoff(
        self, lesson: Lesson, transcript: Transcript, common: dict[str, Any]
    ) -> builtins.list[Candidate]:
        from memtool.capture.repeats import Settled
        from memtool.store import handoff, inbox, secrets

        ended = datetime.fromtimestamp(transcript.modified).astimezone()
        until = ended + timedelta(days=self.settings["capture.summary_days"])
        created, expires = (moment.isoformat(timespec="seconds") for moment in (ended, until))
        text = secrets.mask(lesson.handoff)
        if not text or inbox.expired(expires):
            return []
        if Settled(self._repo).has(text, common["project"], self.user):
            return []
        fields = common | {"created": created, "expires": expires, "importance": "low"}
        conversation = f"{self.user} {common['session'] or transcript.name}"
        return [inbox.Candidate(handoff.put(self._repo, conversation, text, fields))]


def _is_stored(library: Library, finding: Finding) -> bool:
    from memtool.capture import repeats

    alike = [hit.memory for hit in library.rank(finding.claim, 8)]
    memories = [*library.with_text(finding.text), *alike]
    return any(repeats.says(memory.full_text, finding.claim) for memory in memories)
