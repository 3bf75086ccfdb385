"""`inject --hook`: one event in, one answer out, exit status 0, within two seconds.

Most events need no answer, and this runs for each of them: import only what the event needs.
"""

import _thread
import gc
import json
import os
import sys
from collections.abc import Callable

from memtool.assistants.events import HookEvent

WORK_SECONDS = 1.6
REPORT_SECONDS = 0.15
_GAVE_UP = f"the hook gave up after {WORK_SECONDS} s"


def main(argv: list[str]) -> int:
    """The caller must end the process at once, as work may be left running in a thread."""
    gc.disable()
    handle(event := HookEvent(), argv)
    if text := reply_text(event):
        _attempt(lambda: _send(text), REPORT_SECONDS)
    if event.is_late:
        _stop_children()
    return 0


def handle(event: HookEvent, argv: list[str], fields: dict[str, object] | None = None) -> None:
    """Put the answer in the event, in time. Its `fields` come from a server, or else from stdin."""
    if os.environ.get("MEMTOOL_NESTED"):
        return

    def work() -> None:
        event.read(argv, fields)
        if event.kind and (fields is None or event.can_reply):  # a server starts no capture
            from memtool.assistants import answers

            if fields is None:
                _lead_group()
            answers.answer(event)

    def report() -> None:
        from memtool.assistants import alerts

        alerts.report(event)

    if failure := _attempt(work, WORK_SECONDS):
        event.failures.append(failure)
    event.is_late = failure is _GAVE_UP
    if event.failures or event.kind in ("start", "prompt"):
        _attempt(report, REPORT_SECONDS if failure else 2 * REPORT_SECONDS)


def reply_text(event: HookEvent) -> str:
    reply = event.reply()
    return json.dumps(reply, ensure_ascii=False).encode(errors="replace").decode() if reply else ""


def waiting_event(seconds: float) -> HookEvent:
    """The event that a client has put on stdin, or an empty one if none comes in time."""
    event = HookEvent()
    _attempt(lambda: event.read([]), seconds)
    return event


def _attempt(action: Callable[[], None], seconds: float) -> str:
    """What went wrong, if anything. A thread can be left behind wherever it is stuck."""
    done, outcome = _thread.allocate_lock(), [_GAVE_UP]

    def run() -> None:
        try:
            action()
            outcome[0] = ""
        except BaseException as error:
            expected = type(error).__module__.startswith("memtool") or isinstance(error, OSError)
            outcome[0] = str(error) if expected else f"{type(error).__name__}: {error}"
        done.release()

    done.acquire()
    _thread.start_new_thread(run, ())
    done.acquire(timeout=seconds)
    return outcome[0]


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
