"""basic-memory's MCP server, in an environment and a HOME of its own.

It needs a Python 3.12 whose SQLite loads extensions; $PEER_PYTHON names one.
"""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import peer
from harness import CACHE, Machine

VERSION = "0.24.1"
# It runs the same model files as memsearch does.
_START = f"""
{peer.FETCH}
import sys, fastembed
from basic_memory.cli.main import app
original = fastembed.TextEmbedding.__init__
fastembed.TextEmbedding.__init__ = lambda self, **options: original(
    self, **options, specific_model_path=str(root)
)
app(sys.argv[1:])
"""
_NO_PYTHON = (
    "basic-memory needs Python 3.12 or later, with a SQLite that loads extensions.\n"
    "Install one (`uv python install 3.12`, or conda-forge's `python=3.12`), and name it in "
    "$PEER_PYTHON if it is not on PATH."
)
COMMAND = ("python", "-c", _START)


def install():
    venv = CACHE / "basic-memory"
    if not venv.exists():
        python = os.environ.get("PEER_PYTHON", "3.12")
        if subprocess.run(["uv", "venv", "-q", "-p", python, venv]).returncode:
            raise SystemExit(_NO_PYTHON)
    options = ["-q", "--no-config", "--prerelease=allow", "--compile-bytecode", "-p", venv]
    subprocess.run(["uv", "pip", "install", *options, f"basic-memory=={VERSION}"], check=True)
    return venv / "bin"


@contextmanager
def machine(notes):
    """A HOME with these notes, indexed for hybrid search."""
    with tempfile.TemporaryDirectory() as home:
        made = Machine(Path(home), install())
        made.env |= {
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": "sentence-transformers/all-MiniLM-L6-v2",
            "BASIC_MEMORY_AUTO_UPDATE": "false",
            "BASIC_MEMORY_NO_PROMOS": "1",
        }
        (made.home / "basic-memory").mkdir()
        for name, text in notes.items():
            (made.home / "basic-memory" / f"{name}.md").write_text(f"{text}\n", encoding="utf-8")
        made.run(*COMMAND, "reindex")
        yield made
