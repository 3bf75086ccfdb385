"""A memory's entry in the exported block of rules, and which entries a client reads by itself."""

import re
from pathlib import Path

from memtool import files
from memtool.clients import known, rule_files
from memtool.format import rules_block
from memtool.format.memory import Memory
from memtool.inject.escaping import as_text

_USUAL_FILE = "AGENTS.md"  # a client that does not look for it may still include it
# The `@` of an include such as `@docs/style.md`. The group passes over code spans.
_INCLUDE = r"((?<![\\`])(`+)[^`\n]+\2(?!`))|(?<![A-Za-z0-9])@(?=\S)"


def entry(memory: Memory) -> str:
    """Return the memory's whole text as one item of a Markdown list."""
    text = memory.full_text
    if memory.paths:
        text += f"\n(`{', '.join(memory.paths)}`)"
    first, *others = _inert(text).splitlines() or [""]
    lines = [f"- {first}"]
    for line in others:
        lines.append(f"  {line}")
    return "\n".join(line.rstrip() for line in lines)


def _inert(text: str) -> str:
    """Return text that cannot end the block, hide what follows it, or make a client read a file."""
    text = as_text(text).replace("<!--", "&lt;!--")
    return re.sub(_INCLUDE, lambda found: found[1] or "&#64;", text)


def loaded_blocks(client_name: str, root: Path) -> str:
    """Return the exported blocks in the files that this client reads by itself at `root`."""
    names = {_USUAL_FILE}
    for glob in known.get(client_name).project_rules:
        names.add(glob.removeprefix("**/"))

    blocks = []
    for name in names:
        if "*" in name or not (root / name).is_file():
            continue
        text = (files.read(root / name) or b"").decode(errors="replace").replace("\r\n", "\n")
        spans = rules_block.spans(text)
        if spans and rule_files.loads_itself(client_name, name, root):
            blocks += [text[start:end] for start, end in spans]
    return "\n".join(blocks)


def has_entry(blocks: str, memory: Memory) -> bool:
    """Return whether the blocks have the memory as it is now. One that changed since is not."""
    if not blocks:
        return False
    item = entry(memory)
    return f"\n{item}\n- " in blocks or f"\n{item}\n{rules_block.END}" in blocks
