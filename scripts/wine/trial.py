"""Use memtool as on Windows, in a throwaway home. `run` starts this under Wine.

With arguments, only the steps of those names follow the first one.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from mcp import Client, StdioServerParameters

from memtool import platforms
from memtool.store import detached

CHECKOUT = Path(__file__).parents[2]
HOME = Path(tempfile.mkdtemp(prefix="memtool 试用 "))
PROJECT = HOME / "shop"
GIT = shutil.which("git")


def run(*command, stdin=b"", status=0, **variables):
    done = subprocess.run(
        command, input=stdin, capture_output=True, cwd=PROJECT, env=os.environ | variables
    )
    output = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == status, f"{command} gave {done.returncode}:\n{output}"
    return output


def memtool(*args, **options):
    return run("memtool", *args, **options)


def hook(name, session, **fields):
    event = {"hook_event_name": name, "session_id": session, "cwd": str(PROJECT), **fields}
    return send(json.dumps(event, ensure_ascii=False))


def send(event, *flags):
    # Wine starts programs slowly, so the hook gets more time than it has on Windows.
    unhurried = (
        "from memtool import cli; from memtool.assistants import hook;"
        "hook.WORK_SECONDS, hook.REPORT_SECONDS = 120, 30; cli.main()"
    )
    output = run(sys.executable, "-Pc", unhurried, "inject", "--hook", *flags, stdin=event.encode())
    return json.dumps(json.loads(output or "{}"), ensure_ascii=False)


def expect(wanted, output):
    assert wanted in output, f"{wanted!r} is not in:\n{output}"


def start():
    (PROJECT / "src").mkdir(parents=True)
    (PROJECT / "src" / "ledger.py").write_text("def post_entry(): ...\n")
    run(GIT, "config", "--global", "user.name", "Tester")
    run(GIT, "config", "--global", "user.email", "tester@example.com")
    run(GIT, "init", "-q")
    run(GIT, "add", ".")
    run(GIT, "commit", "-qm", "Start")
    # Windows would run this in place of git, and it is another program.
    shutil.copy(Path(os.environ["WINDIR"], "system32", "hostname.exe"), PROJECT / "git.exe")
    memtool("init")
    memtool("add", "Amounts are whole cents", "--title", "Cents", "--paths", "src/**")
    memtool("add", "接口鉴权统一走新网关，旧网关只保留灰度流量", "--title", "网关")


def quickstart():
    output = run(sys.executable, CHECKOUT / "examples" / "quickstart.py")
    assert output.count("\n<mem ") == 2, output


def arguments():
    text = "~/.ssh/config and %USERPROFILE% differ for each $USERNAME"
    expect(text, memtool("add", text, "--json"))
    expect("UTF-16", memtool("add", stdin="Deploy on Fridays".encode("utf-16"), status=1))
    (PROJECT / "one.md").write_text("# Invoices\n\nInvoices are kept for seven years.\n")
    (PROJECT / "two.md").write_text("# Staging\n\nStaging is wiped on Sundays.\n")
    expect("Imported 2 memories", memtool("import", "*.md"))


def hooks():
    memtool("add", "Answer in British English", "--pinned")
    memtool("add", "Never force a push", "--commands", "git push --force", "--guard")
    memtool("add", "Log, and never print", "--forbid", r"\bprint\(", "--guard")
    expect("British", hook("SessionStart", "start", source="startup"))
    expect("新网关", hook("UserPromptSubmit", "prompt", prompt="新模块接入认证应该走哪里"))

    file = PROJECT / "src" / "ledger.py"
    in_git_bash = "/c" + file.as_posix().removeprefix("C:")
    read = {"file_path": in_git_bash}
    expect("whole cents", hook("PostToolUse", "read", tool_name="Read", tool_input=read))
    cat = {"command": r"Get-Content src\ledger.py"}
    expect("whole cents", hook("PostToolUse", "type", tool_name="PowerShell", tool_input=cat))
    push = {"command": "cd src && git push -f"}
    expect('"deny"', hook("PreToolUse", "push", tool_name="Bash", tool_input=push))
    write = {"file_path": str(file), "content": "print(total)\n"}
    expect('"deny"', hook("PreToolUse", "write", tool_name="Write", tool_input=write))


def cursor():
    memtool("add", "Shop's prices include tax", "--pinned")
    event = {"hook_event_name": "sessionStart", "conversation_id": "cursor"}
    event["workspace_roots"] = ["/c:" + PROJECT.as_posix().removeprefix("C:")]
    expect("include tax", send("\ufeff\ufeff" + json.dumps(event), "--client", "cursor"))


def capture():
    message = {"role": "user", "content": "Remember that the books close on the third day."}
    record = {"type": "user", "parentUuid": None, "cwd": str(PROJECT), "message": message}
    transcript = HOME / "talk.jsonl"
    transcript.write_text(json.dumps(record) + "\n")
    hook("SessionEnd", "ended", transcript_path=str(transcript))
    # The hook has left the work to a process of its own.
    deadline = time.monotonic() + 120
    while "books close" not in memtool("review"):
        assert time.monotonic() < deadline, memtool("status")


def wrapper():
    echo = "import sys; print(ascii(sys.argv[1:]), ascii(sys.stdin.buffer.read())); sys.exit(3)"
    (HOME / "echo.py").write_text(echo)
    command = ["run", "--", sys.executable, HOME / "echo.py"]
    question = "are amounts in cents?"
    expect("whole cents", memtool(*command, stdin=question.encode(), status=3))
    expect(
        "whole cents", memtool("run", "--prompt-in", "argument", *command[1:], question, status=3)
    )


def server():
    async def converse():
        command = StdioServerParameters(
            command="memtool", args=["mcp"], env=dict(os.environ), cwd=PROJECT
        )
        async with Client(command) as client:
            recalled = await client.call_tool("recall", {"query": "新模块接入认证应该走哪里"})
            expect("新网关", recalled.content[0].text)
            saved = await client.call_tool("remember", {"text": "Refunds need a second approver"})
            assert not saved.is_error, saved
            event = {"hook_event_name": "UserPromptSubmit", "session_id": "served"}
            event |= {"client": "claude", "cwd": str(PROJECT), "prompt": "are amounts in cents?"}
            answered = await client.call_tool("hook", event)
            expect("whole cents", answered.content[0].text)

    asyncio.run(converse())


def forget_and_sync():
    remote = HOME / "remote.git"
    other = {"MEMTOOL_HOME": str(HOME / "other")}
    run(GIT, "init", "-q", "--bare", remote)
    memtool("add", "The office door opens with a whistle", "--title", "Door")
    memtool("add", "The backup tapes are in the attic", "--title", "Tapes")
    memtool("sync", "--remote", remote, "--yes")
    memtool("init", "--clone", remote, **other)
    expect("whistle", memtool("show", "door", **other))

    memtool("forget", "door", "--yes")
    memtool("forget", "tapes", "--yes")  # this one meets the read-only files of the first
    memtool("sync", "--yes")
    memtool("sync", "--yes", **other)
    for store in (HOME / "store", HOME / "other"):
        history = run(GIT, "-C", store, "log", "--all", "-p")
        assert "whistle" not in history and "attic" not in history, store


def team():
    remote = HOME / "team.git"
    run(GIT, "init", "-q", "--bare", remote)
    memtool("store", "add", "team", remote)
    memtool("add", "Releases are cut on Mondays", "--title", "Releases")
    memtool("share", "releases", "--yes")
    memtool("sync", "--store", "team", "--yes")
    expect("Mondays", run(GIT, "-C", remote, "log", "--all", "-p"))


def check_and_stale():
    memtool("add", "Entries go through `post_entry` in src/ledger.py", "--title", "Entries")
    memtool("add", "Never use eval", "--forbid", r"\beval\(")
    (PROJECT / "src" / "ledger.py").write_text("def book(): eval('1')\n")
    expect("src/ledger.py", memtool("check", status=1))
    run(GIT, "commit", "-qam", "Rename")
    expect("post_entry", memtool("stale"))


def upkeep():
    # With NUL for its input, setup must not take itself to be in a terminal, and ask.
    nul = subprocess.DEVNULL
    subprocess.run(["memtool", "setup", "gemini"], stdin=nul, stdout=nul, cwd=PROJECT, check=True)
    expect("memtool.exe", (HOME / ".gemini" / "settings.json").read_text("utf-8"))
    memtool("status")
    memtool("site", "build")
    memtool("backup", HOME / "saved.zip")
    memtool("backup", HOME / "saved.zip", "--restore", MEMTOOL_HOME=str(HOME / "restored"))


def time_limit():
    try:
        with detached.time_limit(1):
            run(sys.executable, "-c", "import time; time.sleep(600)")
    except detached.TimeUp:
        return
    raise AssertionError("the time limit did not interrupt the wait")


def main():
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    os.environ.update(USERPROFILE=str(HOME), MEMTOOL_HOME=str(HOME / "store"))
    steps = [quickstart, arguments, hooks, cursor, capture, wrapper, server, forget_and_sync]
    steps += [team, check_and_stale, upkeep, time_limit]
    if sys.argv[1:]:
        steps = [step for step in steps if step.__name__ in sys.argv[1:]]

    status = 0
    for step in [start, *steps]:
        began = time.monotonic()
        try:
            step()
            print(f"ok      {step.__name__} ({time.monotonic() - began:.0f} s)")
        except Exception:
            print(f"FAILED  {step.__name__}\n{traceback.format_exc()}")
            status = 1
    platforms.remove(HOME, ignore_errors=True)
    sys.exit(status)


if __name__ == "__main__":
    main()
