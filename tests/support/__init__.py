"""Running memtool and git as a user does."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
DATA = CHECKOUT / "tests" / "data"
MODEL = "ibm-granite/granite-embedding-107m-multilingual"
IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")


def run(command, *, stdin="", cwd=None, env=None, status=0):
    """Run a program and check its exit status, unless `status` is None."""
    command = [str(part) for part in command]
    if command[0] == "bash":  # Windows would start WSL's, ahead of Git's on PATH
        command[0] = shutil.which("bash")
    done = subprocess.run(
        command,
        input=stdin,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done


def cli(*args, **options):
    return run(["memtool", *args], **options)


def cli_json(*args, **options):
    return json.loads(cli(*args, "--json", **options).stdout)


def git(folder, *args, **options):
    done = run(["git", *IDENTITY, "-c", "core.quotePath=false", "-C", folder, *args], **options)
    return (done.stdout + done.stderr if done.returncode else done.stdout).rstrip()


def memory_file(text, **fields):
    """A memory as someone would type it."""
    header = {"status": "active", "created": "2026-03-02", **fields}
    return "---\n" + "".join(f"{k}: {v}\n" for k, v in header.items()) + f"---\n{text}\n"


def write(root, path, content):
    file = Path(root) / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def commit_files(root, files, **options):
    """Commit files by hand, past the hook."""
    for path, content in files.items():
        write(root, path, content)
    git(root, "add", "-A")
    git(root, "commit", "--no-verify", "-qm", "By hand", **options)


def make_repo(folder, remote=None):
    """A project's repository, with a root commit of its own."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    commit_files(folder, {"README.md": str(folder)})
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def state_of(root):
    """HEAD, the staging area and every file: equal before and after a refused change."""
    files = (p for p in Path(root).rglob("*") if p.is_file() and ".git" not in p.parts)
    listing = git(root, "ls-files", "--stage")
    return git(root, "rev-parse", "HEAD"), listing, {p: p.read_bytes() for p in files}


def texts(results):
    return [getattr(result, "memory", result).text for result in results]


def editor(home, old, new):
    """The environment for an editor that replaces `old` with `new`."""
    script = "import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n"
    script += f"file.write_bytes(file.read_text('utf-8').replace({old!r}, {new!r}).encode())"
    return {"EDITOR": python_line(write(home, "editor.py", script))}


def python_line(script):
    """A command line that runs a Python script, and reads alike in sh and in cmd.exe."""
    return f'"{Path(sys.executable).as_posix()}" "{Path(script).as_posix()}"'
