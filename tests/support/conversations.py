"""Transcripts as the clients write them."""

import json
import uuid


def claude_records(*messages, parent=None, **extra):
    """A chain of Claude Code records. Texts alternate between user and assistant."""
    records = []
    for number, content in enumerate(messages):
        role = ("user", "assistant")[number % 2]
        message = {"role": role, "content": content}
        records.append({"parentUuid": parent, "type": role, "message": message, **extra})
        records[-1]["uuid"] = parent = str(uuid.uuid4())
    return records


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def talk(path, *messages, **extra):
    return append(path, claude_records(*messages, **extra))


def claims(candidates):
    return [candidate.memory.text.partition("\n")[0] for candidate in candidates]


def everything_in(root):
    """Every byte of a store, its local records included."""
    return b"\n".join(file.read_bytes() for file in root.rglob("*") if file.is_file())
