"""Each hook event against `python -c pass`, and warm MCP calls.

python benchmarks/assistants.py [MEMORIES]
"""

import asyncio
import itertools
import json
import statistics
import sys
import time

import harness
from mcp import Client, StdioServerParameters

RUNS = 15
HOOK = ("memtool", "inject", "--hook", "--client", "claude")
QUESTIONS = [
    case["prompt"] for case in harness.read_lines(harness.CASES / "media" / "prompts.jsonl")[:RUNS]
]


def prepare(machine, size):
    """A project with a pinned preference, and one memory in twenty tied to code."""
    machine.fill(size - size // 20)
    project = machine.home / "project"
    machine.run("git", "init", "-q", project)
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    machine.run("git", *identity, "-C", project, "commit", "-qm", "Begin", "--allow-empty")
    head = machine.run("git", "-C", project, "rev-parse", "HEAD").strip()
    machine.commit(
        {
            f"memories/projects/bench/active/code-{n}.md": harness.memory_file(
                f"Module {n} is generated.", {"paths": [f"src/m{n}/*.py"], "verified_at": head}
            )
            for n in range(size // 20)
        }
    )
    machine.run("memtool", "add", "Keep answers short.", "--global", "--type", "preference")
    (machine.home / "transcript.jsonl").touch()
    return project


def hook_rows(machine, programs, project):
    def reading(path):
        return {"hook_event_name": "PostToolUse", "tool_input": {"file_path": path}}

    def typed(prompt):
        return {"hook_event_name": "UserPromptSubmit", "prompt": prompt}

    ending = {"hook_event_name": "SessionEnd", "transcript_path": "../transcript.jsonl"}
    events = {  # each with whether every run is a new conversation
        "Trivial prompt": (typed("ok"), True),
        "File with no memory": (reading("docs/index.md"), True),
        "File whose memory was given": (reading("src/m0/a.py"), False),
        "File with a new memory": (reading("src/m0/a.py"), True),
        "Conversation start": ({"hook_event_name": "SessionStart"}, True),
        "Prompt": (typed(QUESTIONS[0]), True),
        "Conversation end": (ending, True),
    }
    sessions = itertools.count(1)
    for name, (event, fresh) in events.items():
        bare, hook = [], []
        for _ in range(RUNS + 1):
            fields = {"session_id": f"s{fresh * next(sessions)}", "cwd": str(project), **event}
            bare.append(machine.once(programs / "python", "-c", "pass"))
            hook.append(machine.once(*HOOK, stdin=json.dumps(fields)))
            if event is ending:
                time.sleep(1)  # for the capture that it started
        ms, base = harness.median(hook[1:]).ms, harness.median(bare[1:]).ms
        yield f"| {name} | {ms:.0f} | {ms / base:.1f} |"


async def mcp_rows(machine, programs, project):
    server = StdioServerParameters(
        command=str(programs / "memtool"), args=["mcp"], env=machine.env, cwd=project
    )
    refs = [f"note-{n}" for n in range(RUNS)]
    calls = {
        "recall": [{"query": question} for question in QUESTIONS],
        "show": [{"ref": ref} for ref in refs],
        "remember": [{"text": f"Still open: {question}"} for question in QUESTIONS],
        "supersede": [{"ref": r, "text": f"Rule {r} is void.", "reason": "test"} for r in refs],
        "history": [{"ref": ref} for ref in refs],
    }
    rows = []
    async with Client(server) as client:
        for name, arguments in calls.items():
            times = []
            for given in arguments:
                start = time.perf_counter()
                result = await client.call_tool(name, given)
                times.append(1000 * (time.perf_counter() - start))
                assert not result.is_error, result
            rows.append(f"| MCP {name}, warm | {statistics.median(times[1:]):.0f} | |")
    return rows


def main(size=1000):
    programs = harness.install()
    with harness.machine(programs) as machine:
        project = prepare(machine, size)
        print(f"| At {size:,} memories | Median ms | Times `python -c pass` |\n|---|---|---|")
        print(*hook_rows(machine, programs, project), sep="\n")
        failures = machine.store / ".git/memtool/failures.jsonl"
        assert not failures.exists(), failures.read_text()
        print(*asyncio.run(mcp_rows(machine, programs, project)), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
