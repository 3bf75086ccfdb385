"""What differs on Windows and macOS. Where a test can imitate that, it runs on every system."""

import errno
import json
import ntpath
import os
import shutil
import subprocess
import sys
import types
from pathlib import Path

import click.core
import pytest
from support import cli, git, run, texts, write
from support.hooks import UNHURRIED, read

from memtool import MemtoolError, Store, platforms
from memtool.assistants import wrapper
from memtool.capture import checks
from memtool.cli import app
from memtool.clients.known import claude, cursor, gemini
from memtool.clients.model_call import ModelCall
from memtool.git.repo import Repo
from memtool.store import detached

# The last lines of what npm writes for a program in JavaScript.
NPM_BATCH_FILE = r"""
IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
)
endLocal & goto #_undefined_# 2>NUL & "%_prog%"  "%dp0%\node_modules\ai\cli.js" %*
"""


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(platforms, "WINDOWS", True)


@pytest.fixture
def command(monkeypatch):
    """Run a command in this process, where the test's changes to modules apply."""

    def run_here(*args):
        monkeypatch.setattr(sys, "argv", ["memtool", *args])
        with pytest.raises(SystemExit) as end:
            app.run()
        assert not end.value.code

    return run_here


def program(folder, name, content=""):
    file = write(folder, name, content)
    file.chmod(0o755)
    return file


def test_arguments_are_not_expanded(store, command, monkeypatch):
    monkeypatch.setattr(click.core, "os", types.SimpleNamespace(**{**vars(os), "name": "nt"}))
    monkeypatch.setenv("REGION", "north")
    command("add", "~/deploy reads $REGION")
    assert texts(store.list()) == ["~/deploy reads $REGION"]


def test_a_pattern_is_expanded_only_where_no_shell_does_it(home, monkeypatch):
    for name in ("b.md", "a.md", "[a].md"):
        write(home, name, "")
    monkeypatch.setattr(platforms, "WINDOWS", False)
    assert platforms.expand_pattern("?.md") == ["?.md"]
    monkeypatch.setattr(platforms, "WINDOWS", True)
    assert platforms.expand_pattern("?.md") == ["a.md", "b.md"]
    assert platforms.expand_pattern("[a].md") == ["[a].md"]
    assert platforms.expand_pattern("*.txt") == ["*.txt"]


def test_import_takes_several_paths_and_tells_what_came_before_a_bad_one(store, home):
    write(home, "one.md", "# Invoices\n\nInvoices are kept for seven years.\n")
    write(home, "two.md", "# Staging\n\nStaging is wiped on Sundays.\n")
    done = cli("import", "one.md", "two.md", "missing.md", status=1)
    assert "Imported 2 memories" in done.stdout and "missing.md" in done.stderr
    assert len(store.list()) == 2


def test_a_git_in_the_working_folder_is_not_run(store, home, monkeypatch):
    for name in ("git", "git.exe"):
        program(store.root, name, "#!/bin/sh\nexit 1\n")
    monkeypatch.chdir(store.root)
    monkeypatch.setenv("PATH", os.curdir, prepend=os.pathsep)
    assert Repo(store.root).text("--version").startswith("git version")
    assert Repo(store.root).run("--version").startswith("git version")


def test_git_is_never_given_windows_name_for_the_null_device(store):
    script = "import os; os.devnull = 'nul'; from memtool.git import repo; print(*repo.OWN_IGNORES)"
    assert run([sys.executable, "-c", script]).stdout.strip().endswith("=/dev/null")


def test_a_prompt_reaches_a_program_from_npm_without_cmd(home, windows, monkeypatch):
    program(home, "npm/ai.cmd", NPM_BATCH_FILE)
    program(home, "npm/other.cmd", "@echo %*")
    node = program(home, "npm/node.exe")
    monkeypatch.setenv("PATH", str(home / "npm"))
    started = []
    monkeypatch.setattr(platforms, "become", lambda command, stdin, env: started.append(command))

    wrapper.run(["ai", "fix it"], lambda prompt, room: "a & b", None, {})
    assert started == [[str(node), str(home / "npm/node_modules/ai/cli.js"), "a & b\n\nfix it"]]
    with pytest.raises(MemtoolError, match="batch file"):
        wrapper.run(["other", "fix it"], lambda prompt, room: "a & b", None, {})


def test_claude_from_npm_is_given_its_schema_in_a_file(home, windows, monkeypatch):
    program(home, "npm/claude.cmd", NPM_BATCH_FILE)
    monkeypatch.setenv("PATH", str(home / "npm"))
    words = []
    monkeypatch.setattr(ModelCall, "run", lambda call, command, *_, **__: words.extend(command))

    claude.CLIENT.ask_model(ModelCall('Say "yes"', {"type": "object"}, "", "", home, 60))
    assert not any('"' in word for word in words)
    system = Path(words[words.index("--system-prompt-file") + 1])
    assert system.read_text() == 'Say "yes"\n{"type": "object"}'


def test_geminis_copy_is_deleted_though_it_lowers_the_path(home, monkeypatch):
    monkeypatch.setattr(os.path, "normcase", ntpath.normcase)
    other = write(home, ".gemini/tmp/shop/.project_root", str(home / "shop"))

    def keep_a_copy(call, command, stdin, cwd, env):
        write(home, ".gemini/tmp/memtool/.project_root", str(cwd.resolve()).lower())
        return "{}"

    monkeypatch.setattr(ModelCall, "run", keep_a_copy)
    gemini.CLIENT.ask_model(ModelCall("", {}, "", "", home / "Call", 60))
    assert list(home.glob(".gemini/tmp/*")) == [other.parent]


def test_qwens_hooks_name_their_shell(store, home, windows):
    store.setup("qwen")
    hooks = json.loads((home / ".qwen/settings.json").read_bytes())["hooks"]
    assert {groups[0]["hooks"][0]["shell"] for groups in hooks.values()} == {"powershell"}


def test_cursor_may_send_two_byte_order_marks(shop):
    shop.add("Answer in British English", pinned=True)
    event = {"hook_event_name": "sessionStart", "conversation_id": "one"}
    text = "\ufeff\ufeff" + json.dumps(event | {"workspace_roots": [str(shop.cwd)]})
    assert "British" in run([*UNHURRIED, "--client", "cursor"], stdin=text).stdout


def test_cursor_names_its_project_as_a_url_does(windows):
    fields = cursor.CLIENT.standard_fields({"workspace_roots": ["/c:/Users/me/shop"]})
    assert fields["cwd"] == "c:/Users/me/shop"


def test_captured_paths_have_no_drives_or_backslashes(shop):
    paths = [r"C:\Users\me\.gitconfig", "C:/Users/me/other/x.py", r"src\ledger.py"]
    item = {"title": "", "cues": [], "commands": [], "paths": paths}
    assert checks.labels(item, " ".join(paths), shop.cwd)["paths"] == ["src/ledger.py"]


def test_the_null_device_is_no_terminal():
    with open(os.devnull) as null:
        assert not platforms.is_terminal(null)
    assert not platforms.is_terminal(None)


def test_a_closed_pipe_is_told_from_a_bad_file_name(windows):
    assert platforms.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not platforms.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "what?.md"))


@pytest.fixture
def read_only_files_stay(monkeypatch):
    real_unlink = os.unlink

    def unlink(path, *, dir_fd=None):
        if not os.stat(path, dir_fd=dir_fd, follow_symlinks=False).st_mode & 0o200:
            raise PermissionError(errno.EACCES, "Access is denied", os.fspath(path))
        real_unlink(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "unlink", unlink)


def test_forget_deletes_what_git_made_read_only(store, read_only_files_stay):
    memory = store.add("Deploys happen on Tuesdays")
    git(store.root, "commit-graph", "write", "--reachable")
    store.forget(memory.id)
    assert "Tuesdays" not in git(store.root, "log", "--all", "-p")


def test_a_folder_of_read_only_files_is_removed(home, read_only_files_stay):
    write(home, "objects/ab/cd", "").chmod(0o444)
    platforms.remove(home / "objects")
    assert not (home / "objects").exists()


@pytest.mark.parametrize(
    ("given", "native"),
    [
        ("/c/Users/me", "c:/Users/me"),
        ("/c:/Users/me", "c:/Users/me"),
        ("/cygdrive/D/work", "D:/work"),
        ("/c", "c:/"),
        ("/code/app", "/code/app"),
        ("src/c/app", "src/c/app"),
    ],
)
def test_a_drive_in_posix_form(windows, given, native):
    assert platforms.native_path(given) == native


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has drives")
def test_a_path_from_git_bash_brings_its_memory(shop):
    shop.add("Amounts are whole cents", paths=["README.md"])
    drive, _, rest = Path("README.md").absolute().as_posix().partition(":")
    assert "whole cents" in read(f"/{drive.lower()}{rest}").context


def test_utf16_is_named(store, home):
    file = write(home, "prompts.jsonl", '{"prompt": "hello"}'.encode("utf-16"))
    with pytest.raises(MemtoolError, match=r"UTF-16.*PowerShell"):
        store.eval(file)


def test_an_export_in_utf16_is_refused_with_its_own_fix(store, home):
    store.add("Deploys happen on Tuesdays")
    file = write(home, "saved.jsonl", cli("export").stdout.encode("utf-16"))
    assert "Out-File -Encoding utf8" in cli("import", file, status=1).stderr


def test_a_time_limit_interrupts_the_wait_for_a_child():
    command = [sys.executable, "-c", "import time; time.sleep(600)"]
    with pytest.raises(detached.TimeUp), detached.time_limit(0.5):
        subprocess.run(command, capture_output=True)


def test_a_folder_that_only_finder_has_used_is_empty(home, monkeypatch):
    for name in ("store", "restored"):
        write(home, f"{name}/.DS_Store", "")
    monkeypatch.setenv("MEMTOOL_HOME", str(home / "store"))
    store = Store.init(model=False)
    store.add("Deploys happen on Tuesdays")
    store.backup(home / "saved.zip")
    cli("backup", "--restore", home / "saved.zip", env={"MEMTOOL_HOME": str(home / "restored")})
    assert texts(Store.open(home / "restored").list()) == ["Deploys happen on Tuesdays"]


def test_a_site_is_built_in_a_folder_that_only_finder_has_used(store, home):
    store.add("Deploys happen on Tuesdays")
    finders = write(home, "public/.DS_Store", "")
    cli("site", "build", "--out", "public")
    assert (home / "public/index.html").exists() and finders.exists()


def test_only_numpys_false_warnings_are_hidden():
    script = """
import sys, warnings
import numpy
sys.platform = "darwin"
import memtool.embedding.encoder
for module in ("memtool.search.semantic", "the_caller"):
    message = "divide by zero encountered in matmul"
    warnings.warn_explicit(message, RuntimeWarning, f"{module}.py", 1, module)
"""
    shown = run([sys.executable, "-Pc", script]).stderr
    assert "the_caller.py" in shown and "semantic.py" not in shown


def test_a_hook_in_gits_settings_is_named(store, home):
    git(home, "config", "--global", "hook.style.event", "commit-msg")
    git(home, "config", "--global", "hook.style.command", "grep -q ^feat")
    if "style" not in git(store.root, "hook", "list", "commit-msg", status=None).split():
        pytest.skip(f"{shutil.which('git')} is too old to have hooks in its settings")
    with pytest.raises(MemtoolError, match="hook style refuses") as refused:
        store.add("A fact")
    git(store.root, *refused.value.fix.split("`")[1].split()[1:])
    assert store.add("A fact").active
