"""`inject --hook`: one event in, one answer out, exit status 0, within two seconds.

Most events need no answer, and this runs for each of them: import only what the event needs.
"""

import _thread
import gc
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from memtool.assistants.events import HookEvent

WORK_SECONDS = 1.6
REPORT_SECONDS = 0.15


class Call:
    """One call of the hook. Without `fields`, the event is read from stdin."""

    def __init__(self, argv: list[str], fields: dict[str, object] | None = None) -> None:
        self.event = HookEvent()
        self._argv = argv
        self._fields = fields

    def start(self, when_ended: Callable[[], object]) -> None:
        start(lambda: work(self.event, self._argv, self._fields), when_ended)

    def give_up(self) -> None:
        give_up(self.event)

    def reply_text(self) -> str:
        return reply_text(self.event)


def main(argv: list[str]) -> int:
    """The caller must end the process at once, as work may be left running in a thread."""
    gc.disable()
    event = HookEvent()
    if not _ends_in(WORK_SECONDS, lambda: work(event, argv)):
        give_up(event)
    if text := reply_text(event):
        _ends_in(REPORT_SECONDS, lambda: _send(text))
    if event.is_late:
        _stop_children()
    return 0


def work(event: HookEvent, argv: list[str], fields: dict[str, object] | None = None) -> None:
    """Put the answer in the event, or else what went wrong. Without `fields`, stdin has them.

    The caller runs this through `start`, and calls `give_up` if it outlasts `WORK_SECONDS`.
    """
    if os.environ.get("MEMTOOL_NESTED"):
        return
    try:
        event.read(argv, fields)
        if event.kind and (fields is None or event.can_reply):  # a server starts no capture
            from memtool.assistants import answers

            if fields is None:
                _lead_group()
            answers.answer(event)
    except BaseException as error:
        expected = type(error).__module__.startswith("memtool") or isinstance(error, OSError)
        event.failures.append(str(error) if expected else f"{type(error).__name__}: {error}")
    if not event.is_late and (event.failures or event.kind in ("start", "prompt")):
        _report(event)


def give_up(event: HookEvent) -> None:
    event.is_late = True
    event.failures.append(f"the hook gave up after {WORK_SECONDS} s")
    _ends_in(REPORT_SECONDS, lambda: _report(event))


def start(action: Callable[[], None], when_ended: Callable[[], object]) -> None:
    """Run the action in a thread that can be left behind wherever it is stuck."""

    def run() -> None:
        for step in (action, when_ended):
            with suppress(BaseException):
                step()

    _thread.start_new_thread(run, ())


def reply_text(event: HookEvent) -> str:
    reply = event.reply()
    return json.dumps(reply, ensure_ascii=False).encode(errors="replace").decode() if reply else ""


def waiting_event(seconds: float) -> HookEvent:
    """The event that a client has put on stdin, or an empty one if none comes in time."""
    event = HookEvent()
    _ends_in(seconds, lambda: event.read([]))
    return event


def _report(event: HookEvent) -> None:
    with suppress(Exception):  # there is nowhere left to report this
        from memtool.assistants import alerts

        alerts.report(event)


def _ends_in(seconds: float, action: Callable[[], None]) -> bool:
    """Whether the action ended in time, in any way."""
    done = _thread.allocate_lock()
    done.acquire()
    start(action, done.release)
    return done.acquire(timeout=seconds)


def _send(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()


def _lead_group() -> None:
    """Put the programs that are started from here in a process group apart from the client's."""
    if sys.platform != "win32" and os.getpgrp() != os.getpid():
        os.setpgid(0, 0)


def _stop_children() -> None:
    """End a git that hangs. Background work is in a session of its own, and goes on."""
    if "subprocess" not in sys.modules:
        return
    import signal
    import subprocess

    if sys.platform == "win32":
        for child in gc.get_objects():
            if isinstance(child, subprocess.Popen) and child.stdout:
                child.kill()
    elif os.getpgrp() == os.getpid():
        signal.signal(signal.SIGTERM, lambda number, frame: None)
        os.killpg(0, signal.SIGTERM)
