"""A command in the place of the model that writes memories."""

import json
import sys

from support import write


def conclusion(text, quote, **fields):
    """A conclusion as the model gives it, with every field of the schema."""
    empty = {
        key: [] for key in ("cues", "commands", "paths", "tags", "replaces", "again", "forbid")
    }
    empty |= dict.fromkeys(("reason", "title", "repeats", "agreed"), "")
    empty["block"] = False
    usual = {"type": "fact", "basis": "stated", "scope": "project", "importance": "normal"}
    return {"quote": quote, "text": text, **empty, **usual, **fields}


def answer(*conclusions, summary=""):
    return {"conclusions": list(conclusions), "summary": summary}


class Model:
    """It keeps its prompts, and prints what it is told to. It does not follow writes."""

    def __init__(self, store, home):
        self.home = home
        self.script = write(home, "model.py", "")
        self.says(answer())
        store.config("capture.command", f'"{sys.executable}" "{self.script}"')
        store.config("capture.model", "command")
        store.config("capture.enrich", False)

    def says(self, reply, first=""):
        """`first` is code to run before that. It can read `prompt`, and change `reply`."""
        log = f"open({str(self.home / 'prompts')!r}, 'a')"
        lines = [
            "import json, os, sys, time",
            f"prompt, reply = sys.stdin.read(), {reply!r}",
            f"print(json.dumps(prompt), file={log}, flush=True)",
            first,
            "print(reply if isinstance(reply, str) else json.dumps(reply))",
        ]
        self.script.write_text("\n".join(lines))

    @property
    def prompts(self):
        file = self.home / "prompts"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    @property
    def material(self):
        """What the last prompt held, after the instructions."""
        return json.loads(self.prompts[-1].rpartition("\n")[2])
