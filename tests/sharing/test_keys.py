import os
import subprocess

import pytest
from support import git

pty = pytest.importorskip("pty")


def test_share_takes_one_key_for_each_memory(work, home):
    for text in ("Alpha is one.", "Beta is two.", "Gamma is three."):
        work.add(text)
    offered = [offer.memory for offer in work.share_offers(store="team")]
    terminal, other_end = pty.openpty()
    command = ["memtool", "share", "--store", "team"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    with subprocess.Popen(command, cwd=work.cwd, **streams) as process:
        os.close(other_end)
        for key in "nuynly":  # a slip, taken back; share, keep, later; and the confirmation
            press(terminal, key)
        read_until(terminal, b"Sent 1 memory to team")
        assert process.wait() == 0
    os.close(terminal)

    assert offered[0].text in git(home / "team.git", "log", "-p")
    assert [offer.memory.id for offer in work.share_offers()] == [offered[2].id]


def read_until(terminal, text):
    shown = b""
    while text not in shown:
        shown += os.read(terminal, 4096)


def press(terminal, key):
    """Wait until the program reads single keys, as it discards whatever was typed before."""
    import termios
    import time

    read_until(terminal, b"[y]")
    deadline = time.monotonic() + 60
    while termios.tcgetattr(terminal)[3] & termios.ICANON and time.monotonic() < deadline:
        time.sleep(0.01)
    os.write(terminal, key.encode())
