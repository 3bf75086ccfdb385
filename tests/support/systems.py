"""Marks for the tests that some systems cannot run. Each gives its reason."""

import sys

import pytest


def not_on_windows(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


def linux_only(reason):
    return pytest.mark.skipif(sys.platform != "linux", reason=reason)


NEEDS_SIGNALS = not_on_windows("Windows has no POSIX signals")
RUNS_A_SCRIPT = not_on_windows("Windows cannot run a shell script as a program")
