"""Relay memtool's prompts to a model that has no API here, through a folder of files.

    capture.command:  python benchmarks/relay.py ask FOLDER
    the model:        python benchmarks/relay.py next FOLDER

`ask` saves its prompt as NAME.prompt and prints NAME.answer. If there is no answer, it waits for
one; with `--no-wait` it fails, so that one pass collects all the prompts that do not depend on each
other. `next` names the prompts that have no answer. Answers stay, so a run can be repeated.
"""

import hashlib
import json
import sys
import time
from pathlib import Path

POLL_SECONDS = 0.5
NEXT_SECONDS = 120


def ask(folder, wait):
    prompt = sys.stdin.buffer.read()
    name = hashlib.sha256(prompt).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.prompt").write_bytes(prompt)
    answer = folder / f"{name}.answer"
    while not is_whole(answer):
        if not wait:
            raise SystemExit(f"{answer} has yet to be written")
        time.sleep(POLL_SECONDS)
    sys.stdout.buffer.write(answer.read_bytes())


def is_whole(answer):
    """Whether the answer is there, and is not still being written."""
    try:
        json.loads(answer.read_bytes())
    except (OSError, ValueError):
        return False
    return True


def unanswered(folder):
    prompts = sorted(folder.glob("*.prompt"), key=lambda file: file.stat().st_mtime)
    return [prompt for prompt in prompts if not is_whole(prompt.with_suffix(".answer"))]


def name_next(folder):
    """Print the unanswered prompts. The benchmark makes the file `finished` when it has no more."""
    deadline = time.monotonic() + NEXT_SECONDS
    while not unanswered(folder) and time.monotonic() < deadline:
        if (folder / "finished").exists():
            print("finished")
            return
        time.sleep(POLL_SECONDS)
    print("\n".join(map(str, unanswered(folder))) or "nothing yet")


def command(folder, *, wait=True):
    """The value for the setting `capture.command`."""
    line = f'"{sys.executable}" "{Path(__file__).resolve()}" ask "{folder}"'
    return line if wait else f"{line} --no-wait"


if __name__ == "__main__":
    action, folder, *options = sys.argv[1:]
    if action == "ask":
        ask(Path(folder), wait="--no-wait" not in options)
    else:
        name_next(Path(folder))
