"""Hooks that the MCP server answers, timed from the client's side, beside the peers.

uv run python benchmarks/warm.py [events] [conversations] [large]

`large` gives basic-memory 10,000 notes too, which it takes a quarter of an hour to index.
"""

import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import assistants
import basic_memory_peer
import harness
import in_process
import peer

from memtool.clients import known

PROMPTS = [
    case["prompt"]
    for case in harness.read_lines(harness.CASES / "media" / "prompts.jsonl")
    if 15 < len(case["prompt"]) < 200
]
ROUNDS, EVENTS = 40, 5000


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


def measure(ours, project, server, memsearch, basic_memory):
    """Conversations of eight prompts. The tools take turns, so that all meet the same machine."""

    def hook(name, number, **fields):
        event = {"hook_event_name": name, "session_id": f"s{number // 8}", "cwd": str(project)}
        return server.call("hook", **event, **fields, client="claude")

    def prompt(number):
        if number % 8 == 0:
            hook("SessionStart", number)
        return timed(hook, "UserPromptSubmit", number, prompt=PROMPTS[number % len(PROMPTS)])

    def tool(number):
        read = {"tool_name": "Read", "tool_input": {"file_path": f"docs/page-{number}.md"}}
        return timed(hook, "PostToolUse", number, **read)

    jobs = {
        "prompt": prompt,
        "tool": tool,
        "python": lambda n: ours.once("python", "-c", "pass").ms,
        "memsearch": lambda n: memsearch.once(*peer.search_command(PROMPTS[n])).ms,
        "basic-memory": lambda n: timed(basic_memory.call, "search_notes", query=PROMPTS[n]),
    }
    rounds = [[job(number) for job in jobs.values()] for number in range(ROUNDS + 1)]
    found = dict(zip(jobs, map(statistics.median, zip(*rounds[1:], strict=True)), strict=True))
    sizes = []
    for number in range(ROUNDS + 1, ROUNDS + 1 + EVENTS // 5):
        prompt(number)
        for _ in range(4):
            tool(number)
        sizes.append(server.mib())
    return found, sizes


def events(programs, basic_memory_holds=1000, sizes=(1000, 10_000)):
    notes = {f"note-{n}": text for n, (text, _) in enumerate(harness.notes(basic_memory_holds))}
    with (
        peer.machine(peer.install(), dict([*notes.items()][:1000])) as memsearch,
        basic_memory_peer.machine(notes) as other,
        serving(other.env, other.home, *basic_memory_peer.COMMAND, "mcp") as basic_memory,
    ):
        memsearch.run("memsearch", "index", "notes")
        assert "note-" in basic_memory.call("search_notes", query=PROMPTS[0], search_type="hybrid")
        for size in sizes:
            with harness.machine(programs) as ours:
                project = assistants.prepare(ours, size)
                with serving(ours.env, project, "memtool", "mcp") as server:
                    ms, mib = measure(ours, project, server, memsearch, basic_memory)
                assert not (ours.store / ".git/memtool/failures.jsonl").exists()
            print(f"{size:,} memories:", ", ".join(f"{k} {v:.1f} ms" for k, v in ms.items()))
            print(
                f"  A prompt is 1/{ms['memsearch'] / ms['prompt']:.0f} of memsearch and "
                f"1/{ms['basic-memory'] / ms['prompt']:.1f} of basic-memory. A tool event is "
                f"{ms['tool'] / ms['python']:.2f} of Python's start. The server holds "
                f"{mib[len(mib) // 5]:.0f} MiB after {EVENTS // 5:,} events and "
                f"{mib[-1]:.0f} MiB after {EVENTS:,}.",
                flush=True,
            )


def conversations(programs, repository="chkit"):
    """All the hooks that `setup` gives Claude Code, in one repository's real conversations."""
    spent, server = {"command": 0.0, "server": 0.0}, None

    class Machine(in_process.driver().Machine):
        def run(self, *argv, stdin=""):
            self.env = harness.Machine(self.root, programs).env | {
                "MEMTOOL_HOME": str(self.root / "store")
            }
            if argv[1] != "inject":
                return super().run(*argv, stdin=stdin)
            event, argv = json.loads(stdin), assistants.HOOK
            tools = known.get("claude").events[event["hook_event_name"]]
            if tools and not re.fullmatch(tools, event["tool_name"]):
                return ""
            if server and event["hook_event_name"] != "SessionStart":
                spent["server"] += timed(server.call, "hook", **event)
            else:
                spent["server" if server else "command"] += timed(super().run, *argv, stdin=stdin)
            return ""

    talks = [talk for talk, _ in in_process.conversations_of(repository)]
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root).resolve(), in_process.memories_of(repository, "full"), False)
        for talk in talks:
            machine.play(talk)
            with serving(machine.env, machine.repo, "memtool", "mcp") as server:
                machine.play(talk | {"id": f"{talk['id']}-again"})
            server = None
    each = {way: ms / len(talks) for way, ms in spent.items()}
    print(
        f"A conversation's hooks take {each['command']:.0f} ms as commands and {each['server']:.0f}"
        f" ms through the server: 1/{each['command'] / each['server']:.1f}."
    )


if __name__ == "__main__":
    installed = harness.install()
    for part in sys.argv[1:] or ("events", "conversations"):
        large = partial(events, basic_memory_holds=10_000, sizes=[10_000])
        {"events": events, "conversations": conversations, "large": large}[part](installed)
