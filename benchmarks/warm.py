"""Hooks as `setup` gives them to Claude Code, timed from the client's side, beside the peers.

uv run python benchmarks/warm.py [events] [conversations] [basic-memory] [large]

The first two are the default. `basic-memory` adds that peer to `events`, and needs Python 3.12.
`large` gives it 10,000 notes too, which it takes a quarter of an hour to index.
"""

import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import assistants
import basic_memory_peer
import harness
import in_process
import peer

from memtool.clients import known
from memtool.inject.block import count_tokens

PROMPTS = [
    case["prompt"]
    for case in harness.read_lines(harness.CASES / "media" / "prompts.jsonl")
    if 15 < len(case["prompt"]) < 200
]
ROUNDS, EVENTS, PATTERNS = 40, 5000, 100
FAILURES = ".git/memtool/failures.jsonl"


class Server:
    """An MCP server over its pipes, with no client library between it and the clock."""

    def __init__(self, process):
        self.process, self._ids = process, itertools.count()
        about = {"name": "benchmark", "version": "1"}
        self._ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=about)
        self._send(method="notifications/initialized")

    def call(self, name, **arguments):
        result = self._ask("tools/call", name=name, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) / 1024

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def _ask(self, method, **params):
        self._send(id=(number := next(self._ids)), method=method, params=params)
        while (answer := json.loads(self.process.stdout.readline())).get("id") != number:
            pass
        return answer["result"]


@contextmanager
def serving(env, folder, *command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=env, cwd=folder, text=True, **pipes) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def timed(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def real_prompts(count):
    """An even sample of what the users of the replay's conversations typed."""
    prompts = []
    for repository in in_process.REPOSITORIES:
        for talk, _ in in_process.conversations_of(repository):
            prompts += [event["text"] for event in talk["events"] if event["kind"] == "prompt"]
    return [prompts[n * len(prompts) // count] for n in range(count)]


def kept_store(programs, size):
    """A machine with an indexed store, in which 100 of the memories forbid a pattern each."""

    def prepare(machine):
        machine.run("memtool", "init")
        rules = {}
        for n in range(PATTERNS):
            fields = {"forbid": [rf"\blegacy_call_{n}\s*\("]}
            rule = harness.memory_file(f"The helper number {n} is being retired.", fields)
            rules[f"memories/projects/bench/active/rule-{n}.md"] = rule
        machine.commit(rules)
        assistants.prepare(machine, size - PATTERNS)

    machine = harness.kept_machine(f"store-{size}", programs, prepare)
    machine.env["MEMTOOL_PROJECT"] = "bench"
    machine.run("memtool", "search", PROMPTS[0])  # a newer memtool may have to rebuild the index
    (machine.store / FAILURES).unlink(missing_ok=True)
    return machine


class Hooks:
    """Sends events in conversations of eight prompts. Each method returns milliseconds."""

    def __init__(self, machine, server):
        self._machine, self._server = machine, server
        self._run = uuid.uuid4().hex  # a kept store remembers the conversations of earlier runs

    def prompt(self, number, text, series="short"):
        if number % 8 == 0:
            self._served("SessionStart", number, series)
        return self._served("UserPromptSubmit", number, series, prompt=text)

    def after_reading(self, number):
        call = {"tool_name": "Read", "tool_input": {"file_path": f"docs/page-{number}.md"}}
        return self._served("PostToolUse", number, "short", **call)

    def before_command(self, number):
        return self._before("Bash", number, command=f"pytest -q -k case_{number}")

    def before_edit(self, number):
        change = {"old_string": "retries = 3", "new_string": f"retries = {number}"}
        return self._before("Edit", number, file_path="app/settings.py", **change)

    def _before(self, tool, number, **arguments):
        """PreToolUse is a command of its own, so that it can hold a call without the server."""
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"{tool}-{number}"}
        event = self._event("PreToolUse", number, "short") | call
        return self._machine.once(*assistants.HOOK, stdin=json.dumps(event)).ms

    def _served(self, name, number, series, **fields):
        event = self._event(name, number, series) | fields
        return timed(self._server.call, "hook", **event, client="claude")

    def _event(self, name, number, series):
        session = f"{self._run}-{series}-{number // 8}"
        project = str(self._machine.home / "project")
        return {"hook_event_name": name, "session_id": session, "cwd": project}


def hook_jobs(machine, hooks, memsearch, rounds):
    """The jobs for `harness.in_turns`: each kind of event, and what they are compared with."""
    real = real_prompts(rounds + 1)
    return {
        "prompt": lambda n: hooks.prompt(n, PROMPTS[n]),
        "real prompt": lambda n: hooks.prompt(n, real[n], "real"),
        "after a read": hooks.after_reading,
        "before a command": hooks.before_command,
        "before an edit": hooks.before_edit,
        "python": lambda n: machine.once("python", "-c", "pass").ms,
        "memsearch": lambda n: memsearch.once(*peer.search_command(PROMPTS[n])).ms,
    }


def require_no_failure(machine):
    """A hook that fails is quick, and still exits with 0."""
    failures = machine.store / FAILURES
    if failures.exists():
        raise SystemExit(f"A hook failed:\n{failures.read_text()}")


def _server_sizes(hooks, server):
    """The server's memory after every fifth event."""
    sizes = []
    for number in range(ROUNDS + 1, ROUNDS + 1 + EVENTS // 5):
        hooks.prompt(number, PROMPTS[number % len(PROMPTS)])
        for _ in range(4):
            hooks.after_reading(number)
        sizes.append(server.mib())
    return sizes


def events(programs, basic_memory=None, sizes=(1000, 10_000)):
    memsearch = peer.indexed_machine()
    for size in sizes:
        ours = kept_store(programs, size)
        with serving(ours.env, ours.home / "project", "memtool", "mcp") as server:
            hooks = Hooks(ours, server)
            jobs = hook_jobs(ours, hooks, memsearch, ROUNDS)
            if basic_memory:
                search = partial(basic_memory.call, "search_notes")
                jobs["basic-memory"] = lambda n, search=search: timed(search, query=PROMPTS[n])
            ms = harness.in_turns(jobs, ROUNDS)
            mib = _server_sizes(hooks, server)
        require_no_failure(ours)
        print(f"{size:,} memories:", ", ".join(f"{k} {v:.1f} ms" for k, v in ms.items()))
        for name in sorted(ms.keys() & {"memsearch", "basic-memory"}):
            short, real = ms[name] / ms["prompt"], ms[name] / ms["real prompt"]
            print(f"  A prompt is 1/{short:.1f} of {name}, and a real one 1/{real:.1f}.")
        print(
            f"  The server holds {mib[len(mib) // 5]:.0f} MiB after {EVENTS // 5:,} events and "
            f"{mib[-1]:.0f} MiB after {EVENTS:,}.",
            flush=True,
        )


def events_beside_basic_memory(programs, its_size=1000, sizes=(1000, 10_000)):
    with (
        basic_memory_peer.machine(peer.named_notes(its_size)) as other,
        serving(other.env, other.home, *basic_memory_peer.COMMAND, "mcp") as basic_memory,
    ):
        assert "note-" in basic_memory.call("search_notes", query=PROMPTS[0], search_type="hybrid")
        events(programs, basic_memory, sizes)


def _tokens_in(reply):
    """memtool's own estimate of the tokens that a hook's reply puts before the model."""
    output = json.loads(reply or "{}").get("hookSpecificOutput", {})
    texts = [output.get("additionalContext", ""), output.get("permissionDecisionReason", "")]
    return count_tokens("".join(texts))


def conversations(programs, repository="chkit"):
    """All the hooks that `setup` gives Claude Code, in one repository's real conversations."""
    claude, spent, server = known.get("claude"), Counter(), None

    class Machine(in_process.driver().Machine):
        def run(self, *argv, stdin=""):
            self.env = harness.Machine(self.root, programs).env | {
                "MEMTOOL_HOME": str(self.root / "store")
            }
            if argv[1] != "inject":
                return super().run(*argv, stdin=stdin)
            event = json.loads(stdin)
            name = event["hook_event_name"]
            if claude.events[name] and not re.fullmatch(claude.events[name], event["tool_name"]):
                return ""
            start = time.perf_counter()
            if name in claude.served_events:
                way, reply = "through the server", server.call("hook", **event, client="claude")
            else:
                way, reply = "as commands", super().run(*assistants.HOOK, stdin=stdin)
            spent[way, "ms"] += 1000 * (time.perf_counter() - start)
            spent[way, "events"] += 1
            spent[way, "tokens"] += _tokens_in(reply)
            return ""

    talks = [talk for talk, _ in in_process.conversations_of(repository)]
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root).resolve(), in_process.memories_of(repository, "full"), False)
        for talk in talks:
            with serving(machine.env, machine.repo, "memtool", "mcp") as server:
                machine.play(talk)
    print(f"The mean of {len(talks)} conversations:")
    for way in ("through the server", "as commands"):
        count, ms, tokens = (spent[way, unit] / len(talks) for unit in ("events", "ms", "tokens"))
        print(f"  {count:.0f} events {way} take {ms:,.0f} ms and give {tokens:,.0f} tokens.")


if __name__ == "__main__":
    installed = harness.install()
    parts = {
        "events": events,
        "conversations": conversations,
        "basic-memory": events_beside_basic_memory,
        "large": partial(events_beside_basic_memory, its_size=10_000, sizes=[10_000]),
    }
    for part in sys.argv[1:] or ("events", "conversations"):
        parts[part](installed)
