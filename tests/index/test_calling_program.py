"""A program that uses the library is left as it was."""

import sys

import pytest
from support import run, write

# It has no `if __name__ == "__main__"`, so running it again would print a second "started".
PROGRAM = """
import os, sys

print("started", flush=True)
forks = []
sys.addaudithook(lambda event, args: event in ("os.fork", "os.forkpty") and forks.append(event))

import memtool
from memtool import workers

workers.MIN_BATCH = 2
os.cpu_count = lambda: 2
store = memtool.Store.open()
print(len(store.search("callbacks", 1)), len(store.inject("do callbacks retry?").memories))
store.supersede(store.add("Deploys wait").id, "Deploys go out at once")
print(len(store.import_path("vault").added), forks)

import git, numpy, urllib.request

print(git.Repo(store.root).head.is_valid(), bool(numpy.ndarray.sum.__doc__))
print(callable(urllib.request.urlretrieve))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fork")
def test_library_calls_neither_fork_nor_run_the_program_again_nor_trim_its_libraries(store, home):
    store.add("Callbacks retry")
    for n in range(6):
        write(home, f"vault/Note {n}.md", f"Queue q{n}x drains at night.\n")
    output = run([sys.executable, write(home, "program.py", PROGRAM)]).stdout
    assert output.splitlines() == ["started", "1 1", "6 []", "True True", "True"]
