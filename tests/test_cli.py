import os
import pty
import subprocess

import click
import pytest
from support import cli, run

from memtool.cli.app import app


def commands(group=app):
    for name in group.list_commands(None):
        yield (command := group.get_command(None, name))
        if isinstance(command, click.Group):
            yield from commands(command)


@pytest.mark.parametrize("command", [app, *commands()], ids=lambda command: command.name)
def test_every_help_has_an_example(command):
    assert "memtool " in command.help.partition("Example")[2]


def test_usage_errors_exit_2(store):
    assert "No such command" in cli("remember", status=2).stderr
    assert "--importance" in cli("add", "x", "--importance", "urgent", status=2).stderr


def test_completion():
    words = {"_MEMTOOL_COMPLETE": "bash_complete", "COMP_WORDS": "memtool sup", "COMP_CWORD": "1"}
    assert run(["memtool"], env=words).stdout.split() == ["plain,supersede"]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal_unless_declined(store, no_color):
    store.add("Text")
    ours, theirs = pty.openpty()
    subprocess.run(["memtool", "list"], stdout=theirs, env={**os.environ, "NO_COLOR": no_color})
    shown = os.read(ours, 1000)
    assert b"Text" in shown
    assert (b"\x1b[" in shown) != bool(no_color)
