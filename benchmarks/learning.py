"""What the benchmarks of learning share: the store after `setup --learn`, and a grader."""

import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import relay

from memtool import Store
from memtool.capture import backends
from memtool.clients.known import claude

_LONG_AGO = 1_600_000_000
_THROUGH_SHELL = {"shell": True, "capture_output": True, "encoding": "utf-8"}


def git(folder, *args):
    subprocess.run(["git", "-C", folder, *args], check=True, capture_output=True)


def move_into(home):
    """Make this new folder the HOME of the process, with the embedding model that is installed."""
    home.mkdir(parents=True)
    (home / ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n")
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    for name in ("MEMTOOL_HOME", "MEMTOOL_PROJECT", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        os.environ.pop(name, None)
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        os.environ.pop(name, None)
    os.environ["HOME"] = str(home)


def save_conversation(repository, name, records):
    """Put a transcript where Claude Code keeps this repository's, as old as its last record."""
    file = claude.CLIENT.project_folder(repository) / f"{name}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    ended = datetime.fromisoformat(records[-1]["timestamp"]).timestamp()
    os.utime(file, (ended, ended))


def use_model(store, command):
    """Have this command stand for an assistant that writes memories."""
    backends.TIMEOUT = 86400  # the relay's answers take as long as they take
    store.config("capture.command", command)
    store.config("capture.model", "command")
    store.config("capture.context_tokens", 64_000)  # as for the assistants
    store.config("capture.daily_tokens", 10_000_000)  # the days are counted, not waited for
    store.config("capture.enrich", False)


def learn_past(repository, command):
    """Read the repository's conversations as `setup --learn` does, and return the store."""
    os.utime(repository / ".git/description", (_LONG_AGO, _LONG_AGO))  # it is older than they are
    store = Store.init(Path.home() / ".memtool", cwd=repository)
    store.notify = lambda message: print(message, file=sys.stderr, flush=True)
    use_model(store, command)
    store.config("capture.accept", "stated")
    store.capture_past()
    if any(source.kind == "conversations" for source in store.survey()):
        raise SystemExit("some conversations were not read")
    return store


def cost(store):
    status = store.capture_status()
    return f"{status['tokens_today']:,} tokens in {status['calls_today']} calls"


def graded(folder, prompts):
    """Have a grader answer these prompts through the relay, and return its answers."""
    for prompt in prompts:  # all are saved first, so that they can be answered side by side
        subprocess.run(relay.command(folder, wait=False), input=prompt, **_THROUGH_SHELL)
    (folder / "finished").touch()
    answers = []
    for prompt in prompts:
        done = subprocess.run(relay.command(folder), input=prompt, check=True, **_THROUGH_SHELL)
        answers.append(json.loads(done.stdout))
    return answers
