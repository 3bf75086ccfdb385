import json
import signal
import subprocess
import sys

import pytest
from support import cli, run, write
from support.systems import NEEDS_SIGNALS, not_on_windows

RULE = "Payment callbacks retry three times"
QUESTION = "payment callbacks retry?"
REPORT = (
    "import json, os, sys; print(json.dumps([sys.argv[1:], sys.stdin.read(), dict(os.environ)]))"
)


@pytest.fixture
def tool(store, home):
    """Runs a program that reports its arguments, its stdin and its environment."""
    store.add(RULE)
    store.add("Answer briefly", pinned=True)
    script = write(home, "tool.py", REPORT)

    def run(*args, flags=(), **options):
        command = ("run", *flags, "--", sys.executable, script, *args)
        return json.loads(cli(*command, **options).stdout)

    return run


def has_block_before(text, prompt):
    before = text.removesuffix(f"\n\n{prompt}")
    return before != text and before.startswith("<memory-context>") and "briefly" in before


def test_the_prompt_is_the_last_argument(tool):
    args, stdin, _ = tool("--json", "-m", "big", QUESTION, stdin="a diff")
    assert (args[:3], stdin) == (["--json", "-m", "big"], "a diff")
    assert has_block_before(args[3], QUESTION)
    assert RULE in args[3]
    assert has_block_before(tool("hello")[0][0], "hello")


def test_the_prompt_is_on_stdin(tool):
    args, stdin, _ = tool("-m", "big", stdin=QUESTION)
    assert args == ["-m", "big"]
    assert has_block_before(stdin, QUESTION)
    args, stdin, _ = tool("-s", "be kind", stdin=QUESTION, flags=["--prompt-in", "stdin"])
    assert (args, RULE in stdin) == (["-s", "be kind"], True)


def test_with_no_prompt_nothing_is_touched(tool):
    assert tool()[:2] == [[], ""]
    assert tool("--version")[0] == ["--version"]
    done = cli("run", "sh", "-c", "echo out; echo err >&2; exit 7", status=7)
    assert (done.stdout, done.stderr) == ("out\n", "err\n")
    assert "cannot run" in cli("run", "no-such-program", status=127).stderr


def test_the_environment_is_the_users(tool, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    assert "OPENBLAS_NUM_THREADS" not in tool(QUESTION)[2]
    assert tool(QUESTION, env={"OPENBLAS_NUM_THREADS": "3"})[2]["OPENBLAS_NUM_THREADS"] == "3"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGPIPE"])
@NEEDS_SIGNALS
def test_signals_reach_the_tool(store, name):
    number = signal.Signals[name]
    command = ["memtool", "run", "--", "sh", "-c", "echo ready; exec sleep 60"]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        # A shell's background job, as the tests may be, starts with SIGINT ignored.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == -number


def test_the_tool_runs_although_there_is_no_store():
    done = cli("run", "--", "cat", stdin=QUESTION)
    assert (done.stdout, "without memories" in done.stderr) == (QUESTION, True)


@pytest.mark.parametrize("command", [["run", "cat"], ["inject", "--with-prompt"]])
@pytest.mark.parametrize("copies", [1, 50_000])
def test_the_prompt_passes_byte_for_byte(store, command, copies):
    store.add(RULE)
    prompt = QUESTION.encode() + b"\r\n\xff"
    done = subprocess.run(["memtool", *command], input=prompt * copies, capture_output=True)
    assert done.stdout.endswith(b"\n\n" + prompt * copies)
    assert RULE.encode() in done.stdout


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("run -- head -c 3000000", 0, "y\n" * 1_000_000),
        ("import /dev/stdin", 1, "at most 100,000 lines"),
        ("eval /dev/stdin", 1, "at most 32 MiB"),
    ],
    ids=["run", "import", "eval"],
)
@pytest.mark.slow
@not_on_windows("Windows has no /dev/stdin")
def test_an_endless_pipe_is_streamed_or_refused(store, command, status, expected):
    done = run(["sh", "-c", f"yes | memtool {command}"], status=status)
    assert expected in done.stdout + done.stderr
