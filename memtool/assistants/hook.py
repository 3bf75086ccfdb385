"""`inject --hook`: one event in, one answer out, exit status 0, within two seconds.

Most events need no answer, and this runs for each of them: import only what the event needs.
That is why it uses `_thread`, which is built in, and not `threading`.
"""

import _thread
import gc
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from memtool import platforms
from memtool.assistants.events import HookEvent

TYPE_CHECKING = False  # spares importing `typing`
if TYPE_CHECKING:
    from memtool.assistants.answers import Answer

WORK_SECONDS = 1.6
REPORT_SECONDS = 0.15


def main(argv: list[str]) -> int:
    """Answer the event on stdin. The caller must then exit at once, as a thread may be stuck."""
    gc.disable()
    call = Call(argv)
    is_in_time = _finishes_within(WORK_SECONDS, call.run)
    if not is_in_time:
        call.give_up()
    text = call.reply_text()
    if text:
        _finishes_within(REPORT_SECONDS, lambda: _send(text))
    if not is_in_time:
        platforms.stop_children()
    return 0


class Call:
    """One call of the hook. A server passes the event's `fields`; otherwise stdin has them.

    The answer is committed exactly once: when it has been decided, or at the deadline, whichever
    comes first. Whatever is decided after the deadline is neither sent nor recorded.
    """

    def __init__(self, argv: list[str], fields: dict[str, object] | None = None) -> None:
        self.event = HookEvent()
        self._argv = argv
        self._fields = fields
        self._answer: Answer | None = None
        self._commit_lock = _thread.allocate_lock()
        self._is_committed = False

    def run(self) -> None:
        """Put the answer in the event, or else what went wrong."""
        if os.environ.get("MEMTOOL_NESTED"):
            return
        self._recording_failure(self._decide)
        self._commit_once(is_late=False)

    def start(self, when_ended: Callable[[], object]) -> None:
        """Start `run` in a thread. The caller calls `give_up` if it outlasts `WORK_SECONDS`."""
        _start_thread(self.run, when_ended)

    def give_up(self) -> None:
        """Commit what has been decided by now, which is usually nothing."""
        _finishes_within(REPORT_SECONDS, lambda: self._commit_once(is_late=True))

    def reply_text(self) -> str:
        reply = self.event.reply()
        if not reply:
            return ""
        text = json.dumps(reply, ensure_ascii=False)
        return text.encode(errors="replace").decode()  # a lone surrogate cannot be sent

    def _decide(self) -> None:
        event = self.event
        event.read(self._argv, self._fields)
        in_server = self._fields is not None
        if not event.kind:
            return
        if in_server and not event.can_reply:  # a server starts no capture
            return
        from memtool.assistants import answers

        if not in_server:
            platforms.start_process_group()
        self._answer = answers.receive(event)
        if self._answer:
            self._answer.decide()

    def _commit_once(self, *, is_late: bool) -> None:
        """This is the one place where the work and the deadline meet."""
        with self._commit_lock:
            if self._is_committed:
                return
            self._is_committed = True
            if is_late:
                self.event.failures.append(f"the hook gave up after {WORK_SECONDS} s")
            if self._answer:
                self._recording_failure(self._answer.commit)
            if self.event.failures or self.event.kind in ("start", "prompt"):
                with suppress(Exception):  # there is nowhere left to report this
                    from memtool.assistants import alerts

                    alerts.tell_user(self.event)

    def _recording_failure(self, step: Callable[[], None]) -> None:
        """Run a step, and add whatever it raises to the event's failures."""
        try:
            step()
        except BaseException as error:
            if isinstance(error, OSError) or type(error).__module__.startswith("memtool"):
                self.event.failures.append(str(error))
            else:
                self.event.failures.append(f"{type(error).__name__}: {error}")


def waiting_event(seconds: float) -> HookEvent:
    """Return the event that a client has put on stdin, or an empty one if none comes in time."""
    event = HookEvent()
    _finishes_within(seconds, lambda: event.read([]))
    return event


def _start_thread(action: Callable[[], None], when_ended: Callable[[], object]) -> None:
    """Run the action in a thread that can be left behind wherever it is stuck."""

    def run() -> None:
        with suppress(BaseException):
            action()
        with suppress(BaseException):
            when_ended()

    _thread.start_new_thread(run, ())


def _finishes_within(seconds: float, action: Callable[[], None]) -> bool:
    """Run the action in a thread, and return whether it returned or raised in time."""
    done = _thread.allocate_lock()
    done.acquire()
    _start_thread(action, done.release)
    return done.acquire(timeout=seconds)


def _send(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()
