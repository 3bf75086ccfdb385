"""memsearch, in an environment and a HOME of its own, for side-by-side figures."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import CACHE, Machine, kept_machine, notes

VERSION = "0.4.23"
MODEL = "Xenova/all-MiniLM-L6-v2"
FETCH = f"""
import pathlib, huggingface_hub
patterns = ["*.json", "*.txt", "onnx/model.onnx"]
root = pathlib.Path(huggingface_hub.snapshot_download("{MODEL}", allow_patterns=patterns))
if not (root / "model.onnx").exists():
    (root / "model.onnx").symlink_to(root / "onnx/model.onnx")
"""


def install():
    venv = CACHE / "memsearch"
    subprocess.run(["uv", "venv", "-q", "--allow-existing", "-p", sys.executable, venv], check=True)
    packages = [f"memsearch[onnx]=={VERSION}", "tokenizers<1"]  # it crashes on tokenizers 1.0
    options = ["-q", "--no-config", "--compile-bytecode", "-p", venv]
    subprocess.run(["uv", "pip", "install", *options, *packages], check=True)
    return venv / "bin"


@contextmanager
def machine(programs, texts):
    """A HOME with these notes, by name, in `notes/`. They are not indexed yet."""
    with tempfile.TemporaryDirectory() as home:
        made = Machine(Path(home), programs)
        _set_up(made, texts)
        yield made


def indexed_machine():
    """A kept HOME in which 1,000 notes are indexed."""

    def prepare(made):
        _set_up(made, named_notes(1000))
        made.run("memsearch", "index", "notes")

    made = kept_machine(f"memsearch-{VERSION}", install(), prepare)
    made.env["HF_HUB_OFFLINE"] = "1"
    return made


def named_notes(count):
    return {f"note-{n}": text for n, (text, _) in enumerate(notes(count))}


def _set_up(made, texts):
    made.run("python", "-c", FETCH)
    made.env["HF_HUB_OFFLINE"] = "1"
    made.run("memsearch", "config", "set", "embedding.provider", "onnx")
    made.run("memsearch", "config", "set", "embedding.model", MODEL)
    (made.home / "notes").mkdir()
    for name, text in texts.items():
        (made.home / "notes" / f"{name}.md").write_text(f"{text}\n", encoding="utf-8")


def search_command(query):
    return ["memsearch", "search", "-k", "5", "--json-output", "--", query]


_SEARCH_ALL = """
import asyncio, json, pathlib, sys
from memsearch import MemSearch

async def main():
    queries, k = json.load(sys.stdin)
    searcher = MemSearch(["notes"], embedding_provider="onnx", embedding_model=sys.argv[1])
    await searcher.index()
    found = [await searcher.search(query, top_k=k) for query in queries]
    print(json.dumps([[pathlib.Path(hit["source"]).stem for hit in hits] for hits in found]))

asyncio.run(main())
"""


def search_all(made, queries, k):
    """Index, then give the names of the notes found for each query, from one process."""
    output = made.run("python", "-c", _SEARCH_ALL, MODEL, stdin=json.dumps([queries, k]))
    return json.loads(output.splitlines()[-1])
