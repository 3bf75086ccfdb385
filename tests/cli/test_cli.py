import os
import subprocess
import sys

import click
import pytest
from support import cli, cli_json, commit_files, git, memory_file, run, state_of, write
from support.systems import not_on_windows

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
@not_on_windows("Windows has no pseudo-terminals")
def test_colour_on_a_terminal_unless_declined(store, no_color):
    store.add("Text")
    ours, theirs = os.openpty()
    subprocess.run(["memtool", "list"], stdout=theirs, env={**os.environ, "NO_COLOR": no_color})
    shown = os.read(ours, 1000)
    assert b"Text" in shown
    assert (b"\x1b[" in shown) != bool(no_color)


@pytest.mark.parametrize("command", ["add", "add Text --tags", "search", "list --user"])
@not_on_windows("arguments on Windows are text, and not bytes")
def test_an_argument_that_is_not_text_is_refused(store, command):
    before = state_of(store.root)
    assert "not UTF-8" in cli(*command.split(), os.fsdecode(b"caf\xe9"), status=1).stderr
    assert state_of(store.root) == before


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_file_name_that_is_not_text_is_named(store):
    path = os.fsdecode(b"memories/global/active/caf\xe9.md")
    write(store.root, path, memory_file("Text"))
    assert "name is not UTF-8" in cli("validate", status=1).stderr
    commit_files(store.root, {})
    assert "name is not UTF-8" in cli("list").stderr
    git(store.root, "mv", path, "memories/global/active/cafe.md")
    git(store.root, "commit", "-qm", "Rename")
    assert store.show("cafe").text == "Text"


def test_search_takes_an_unquoted_exclusion(store):
    kept = store.add("Retry on the queue", tags="jobs")
    store.add("Retry on kafka", tags="jobs")
    found = cli_json("search", "retry", "-kafka", "tag:#jobs", "-k5")
    assert [hit["id"] for hit in found] == [kept.id]
    cli("search", "retry", "-json", status=2)


def test_a_damaged_journal_names_the_fix(store):
    journal = write(store.root, ".git/memtool/journal.json", "junk")
    assert str(journal) in cli("add", "Text", status=1).stderr
