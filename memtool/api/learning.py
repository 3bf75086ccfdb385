"""capture."""

from __future__ import annotations

from typing import Any

from memtool.api.reviewing import Reviewing


class Learning(Reviewing):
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
            "last_success": records.load(self._repo, "success"),
            "waiting": inbox.waiting(self._repo, self._reader),
            "inbox_writable": problem is None,
            "inbox_problem": problem,
        }
