"""Turning one transcript into candidates."""

from __future__ import annotations

import builtins
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtool.api.reviewing import Reviewing
from memtool.api.writing import pinned_if_global
from memtool.errors import MemtoolError
from memtool.retrieval.library import Library
from memtool.store import checkouts, projects
from memtool.store.memory import PERSONAL

if TYPE_CHECKING:
    from memtool.capture.findings import Finding
    from memtool.capture.judge import Judge
    from memtool.capture.lessons import Cursor, Lesson
    from memtool.capture.transcript import Batch, Transcript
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
            session = self.session or lesson.batch.session
            fields = {"session": session, "source": Path(transcript.name).name}
            said_in: dict[Path | None, builtins.list[Finding]] = {}
            for finding in lesson.findings:
                said_in.setdefault(self._folder_at(lesson.batch, finding.line), []).append(finding)
            stored = []
            for folder, findings in said_in.items():
                stored += self._replace(cwd=folder)._store_findings(findings, fields)
            stored += self._store_handoff(lesson, transcript, fields)
            added |= {candidate.memory.path: candidate for candidate in stored}
            skipped |= lesson.batch.skipped
            advance(lesson.cursor)
            self.progress("Reading", lesson.batch.end // 2**20, transcript.size // 2**20)
        for line, cause in [*skipped.items()][:3]:
            self.notify(f"skipped {transcript.name}:{line}: {cause}")
        if len(skipped) > 3:
            self.notify(f"skipped {len(skipped) - 3} more lines")
        return [*added.values()]

    def _folder_at(self, batch: Batch, line: int) -> Path | None:
        """The project folder that a conversation was working in at this line, if that is known."""
        earlier = [place for place in batch.places if place.line <= line] or batch.places[:1]
        if not earlier:
            return None
        start, cwd = Path(batch.places[0].cwd), Path(earlier[-1].cwd)
        root = checkouts.root_of(start)
        if root and cwd.is_relative_to(root):  # a `cd` within the repository changes nothing
            cwd = start
        if not checkouts.root_of(cwd):
            cwd = next(iter(checkouts.repositories_below(cwd, [earlier[-1].file])), cwd)
        there = self._replace(cwd=cwd, _named_project="")
        recorded = there._read(
            lambda lib: projects.matches(there._checkout(), lib.projects[PERSONAL])
        )
        return cwd if there._checkout().name or recorded else None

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
        project, settled = self.project, repeats.Settled(self._repo)
        projects_here = self._read(lambda lib: {p for v in lib.views for p in v.scope.projects})
        waiting = [c.memory for c in self._inbox() if not c.is_handoff and self._is_from_here(c)]
        known = [memory.text for memory in waiting if memory.project in (None, *projects_here)]
        fresh = [
            finding
            for finding in findings[-MOST_CANDIDATES:]
            if not any(settled.has(finding.claim, p, self.user) for p in {project, *projects_here})
            and not any(repeats.says(text, finding.claim) for text in known)
        ]

        def unstored(library: Library) -> builtins.list[Finding]:
            # A repeat has the words of what it repeats, so the model would only cost time.
            by_words = Library(library.views, library.settings | _NO_MODEL, library.notify)
            library = by_words.within(live=False)
            return [finding for finding in fresh if not _is_stored(library, finding)]

        stored = []
        for finding in self._read(unstored):
            labels = {
                "type": finding.type,
                "importance": finding.importance,
                "tags": finding.tags or tags_for(finding),
                "source": f"{common['source']}:{finding.line}",
            }
            fields = common | lifecycle.tidy(labels) | {"quotes": finding.quotes}
            try:
                fields = pinned_if_global(self._addressed(finding.text, fields))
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

        ended = datetime.fromtimestamp(min(transcript.modified, time.time())).astimezone()
        until = ended + timedelta(days=self.settings["capture.summary_days"])
        created, expires = (moment.isoformat(timespec="seconds") for moment in (ended, until))
        text = Settled(self._repo).without_forgotten(secrets.mask(lesson.handoff))
        if not text or inbox.expired(expires):
            return []
        places, branch = lesson.batch.places, lesson.batch.branch
        there = self._replace(cwd=Path(places[0].cwd) if places else None)
        fields = there._addressed(text, common, PERSONAL)
        if Settled(self._repo).has(text, fields["project"], self.user):
            return []
        if branch := there._checkout().branch if branch in (None, "HEAD") else branch:
            fields["checkout"] += [f"branch {branch}"]
        fields |= {"created": created, "expires": expires, "importance": "low"}
        conversation = f"{self.user} {common['session'] or transcript.name}"
        return [inbox.Candidate(handoff.put(self._repo, conversation, text, fields))]


def _is_stored(library: Library, finding: Finding) -> bool:
    from memtool.capture import repeats

    alike = [hit.memory for hit in library.rank(finding.claim, 8)]
    memories = [*library.with_text(finding.text), *alike]
    return any(repeats.says(memory.full_text, finding.claim) for memory in memories)
