"""Doing what a page of the guide says, and comparing the results with what it shows.

A `console` block holds commands, each followed by some of the lines that it prints. A block with a
title is a file. A comment `<!-- test: ... -->` stands for what happens outside the terminal.
"""

import json
import os
import re
import shutil
import subprocess

from support import CHECKOUT, git, write
from support.clones import bare

STEP = r"(?ms)^<!-- test: (?P<event>.*?) -->$|^```(?P<kind>[^\n]+)\n(?P<body>.*?)^```"
PROMPT = r"(?m)^(\w*)\$ (.*)\n"
# Ids, commits, dates and times differ from run to run.
VARYING = r"\b[0-9a-f]{6,8}\b|\d{4}-\d\d-\d\d|\d\d:\d\d"
PROTECT_MAIN = "#!/bin/sh\n! grep -q ' refs/heads/main$'\n"


def assert_shows(printed, shown):
    """Assert that the lines shown were printed, in that order. `…` stands for any text."""
    lines = iter(re.sub(VARYING, "#", printed).splitlines())
    for line in re.sub(VARYING, "#", shown).splitlines():
        if line == "…":
            continue
        pattern = ".*".join(re.escape(part) for part in line.split("…"))
        assert any(re.fullmatch(pattern, found) for found in lines), f"{line}\nnot in:\n{printed}"


class Reader:
    """People with a home and a clone of `shop` each, and the remotes that they share."""

    def __init__(self, folder):
        self.folder = folder
        self.code = bare(folder / "shop.git")
        self.team = bare(folder / "team.git")
        self.remotes = {
            "git@example.com:team/memories.git": self.team,
            "git@example.com:me/memories.git": bare(folder / "personal.git"),
        }
        self.reply = None  # the hook's, until the next block is compared with it
        self.last_status = 0

        start = (CHECKOUT / "docs/index.md").read_text(encoding="utf-8")
        path, source = re.search(r'(?s)```python title="(.*?)"\n(.*?)```', start).groups()
        first = folder / "first"
        git(folder, "clone", "-q", self.code, first)
        write(first, path, source)
        git(first, "add", path)
        git(first, "commit", "-qm", "Round cents")
        git(first, "push", "-q", "origin", "HEAD:main")

    def follow(self, page):
        text = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
        for url, path in self.remotes.items():
            text = text.replace(url, path)
        for step in re.finditer(STEP, text):
            if step["event"]:
                self._happen(step["event"])
            elif step["kind"] == "console":
                self._type(step["body"])
            elif self.reply is not None:
                assert_shows(self.reply, step["body"])
                self.reply = None

    def _type(self, block):
        _, *parts = re.split(PROMPT, block)
        for start in range(0, len(parts), 3):
            person, command, shown = parts[start : start + 3]
            is_last = start + 3 == len(parts)
            status = self.last_status if is_last else 0
            assert_shows(self._run(person or "you", command, status=status), shown)
        self.last_status = 0

    def _happen(self, event):
        name, _, detail = event.partition(": ")
        match name.split():
            case ["the", "last", "command", "exits", status]:
                self.last_status = int(status)
            case [person, "has", "a", "store"]:
                self._run(person, "memtool init")
            case [person, "starts", "a", "conversation"]:
                self._run(person, "memtool config sync.auto off")  # it would race the next step
                self._hook(person, "SessionStart", source="startup")
            case ["you", "type"]:
                self._hook("you", "UserPromptSubmit", prompt=detail)
            case ["the", "assistant", "reads"]:
                file = str(self._checkout("you") / detail)
                self._hook("you", "PostToolUse", tool_name="Read", tool_input={"file_path": file})
            case ["the", "assistant", "adds"]:
                self._add_line(detail)
            case ["the", "assistant", "runs"]:
                self._hook("you", "PreToolUse", tool_name="Bash", tool_input={"command": detail})
                assert "deny" in self.reply.splitlines()
            case ["the", "host", "protects", "main"]:
                write(self.team, "hooks/pre-receive", PROTECT_MAIN).chmod(0o755)
            case ["the", "host", "merges", "the", "proposal"]:
                branch = self._proposal()
                git(self.team, "fetch", "-q", ".", f"{branch}:main")
                git(self.team, "branch", "-D", branch)
            case ["the", "host", "rejects", "the", "proposal"]:
                git(self.team, "branch", "-D", self._proposal())
            case _:
                raise AssertionError(f"unknown event: {event}")

    def _add_line(self, line):
        """Have the assistant add a line to the example's file, and then take it out again."""
        file = self._checkout("you") / "src/pay.py"
        old = file.read_text()
        new = f"{old}{line}\n"
        file.write_text(new)
        edit = {"file_path": str(file), "old_string": old, "new_string": new}
        self._hook("you", "PostToolUse", tool_name="Edit", tool_input=edit)
        file.write_text(old)

    def _proposal(self):
        (branch,) = git(self.team, "branch", "--list", "memtool/*").split()
        return branch

    def _hook(self, person, name, **fields):
        cwd = str(self._checkout(person))
        event = {"hook_event_name": name, "session_id": "first", "cwd": cwd, **fields}
        reply = json.loads(self._run(person, "memtool inject --hook", stdin=json.dumps(event)))
        texts = [reply.get("systemMessage", ""), *reply.get("hookSpecificOutput", {}).values()]
        self.reply = "\n".join(texts)

    def _checkout(self, person):
        home = self.folder / person
        if not home.exists():
            identity = f"[user]\nname = {person.title()}\nemail = {person}@example.com\n"
            write(home, ".gitconfig", identity)
            git(home, "clone", "-q", self.code, "shop")
        return home / "shop"

    def _run(self, person, command, *, stdin="", status=0):
        """Return what a command prints, with both streams in the order that a terminal has."""
        checkout = self._checkout(person)
        home = str(checkout.parent)
        done = subprocess.run(
            [shutil.which("bash"), "-c", command],
            input=stdin,
            cwd=checkout,
            env={**os.environ, "HOME": home, "USERPROFILE": home, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == status, f"{command}\n{done.stdout}"
        return done.stdout
