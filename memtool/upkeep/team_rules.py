"""A team's rules as a marked block, for a file that assistants read without memtool."""

from pathlib import Path

from memtool import files, secrets
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.format import rules_block
from memtool.format.memory import IMPORTANCES, PERSONAL, Memory
from memtool.index import disputes
from memtool.index.library import Library
from memtool.inject import exported
from memtool.text import count, is_chinese

MAX_BYTES = 8000  # every conversation pays for the block

_TYPE_ORDER = ("preference", "decision", "fact")
# By whether the rules are in Chinese. A local setting would make teammates' blocks differ.
_HEADINGS = {
    False: "## The team's rules and decisions\n\n"
    "Written by `memtool export --format rules`, which overwrites edits in this block.\n",
    True: "## 团队的规则和决定\n\n"
    "由 `memtool export --format rules` 生成，此区块内的手动修改会被覆盖。\n",
}


def render(ctx: Context, store: str | None) -> str:
    """Return the block for this project from a team's store, with a line end after it."""
    name = _team_store(ctx, store)
    ctx.read(ctx.mention_doubts)
    memories = ctx.read(lambda library: _exportable(library, name))
    memories.sort(key=_priority)

    # The longer heading is counted, as the language depends on what fits.
    frame = _block("", max(_HEADINGS.values(), key=lambda heading: len(heading.encode())))
    room = MAX_BYTES - len(frame.encode())
    entries = []
    for memory in memories:
        entry = exported.entry(memory) + "\n"
        size = len(entry.encode())
        if size <= room:  # a text is never cut, as half a rule may say something else
            entries.append(entry)
            room -= size
    left_out = len(memories) - len(entries)
    if left_out:
        how_many = count(left_out, "memory", "memories")
        ctx.notify(f"{how_many} did not fit in {MAX_BYTES:,} bytes; pinned ones come first")

    listed = "".join(entries)
    return _block(listed, _HEADINGS[is_chinese(listed)])


def keep_in(file: Path, block: str) -> bool:
    """Put the block in a file, in place of the one that it has. Return whether the file changed."""
    old = files.read(file) or b""
    files.decode(old, str(file))  # it refuses other encodings, which must not be mixed with ours
    text = old.decode()
    line_end = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    block = block.removesuffix("\n").replace("\n", line_end)

    spans = rules_block.spans(text)
    if len(spans) > 1 or _has_stray_marker(text):
        fix = f"leave one block, from {rules_block.START} to {rules_block.END}, or none"
        raise MemtoolError("the markers of the block are damaged", fix, str(file))
    if spans:
        start, end = spans[0]
        text = text[:start] + block + text[end:]
    else:
        text += _separator(text, line_end) + block + line_end

    if text.encode() == old:
        return False
    files.write(file.resolve(), text.encode(), durable=True)  # a link stays a link
    return True


def _team_store(ctx: Context, store: str | None) -> str:
    """Return the name of the team store to export. It may be left out if there is only one."""
    if store == PERSONAL:
        raise MemtoolError("personal memories are never exported as rules", "name a team's store")
    if store:
        ctx.repo_of(store)
        return store
    teams = [name for name in ctx.repos() if name != PERSONAL]
    if len(teams) != 1:
        fix = "name one with --store; `memtool store list` shows them"
        raise MemtoolError(f"rules come from one team store, and there are {len(teams)}", fix)
    return teams[0]


def _exportable(library: Library, store: str) -> list[Memory]:
    """Return the store's live memories that hold for everyone, and will go on holding."""
    library = library.only(store)
    if library.views[0].scope.withheld:
        fix = "run it in a repository whose .memtool.yaml names that store"
        raise MemtoolError(f"the store {store!r} does not serve this folder", fix)
    library.warn_about([])
    memories = library.within(types=_TYPE_ORDER).select()
    disputed = disputes.rivals(library, memories)

    exportable = []
    for memory in memories:
        if memory.is_private or memory.expires or memory.id in disputed:
            continue
        has_secret = secrets.mask(memory.full_text) != memory.full_text
        if not memory.allow_secret and not has_secret:
            exportable.append(memory)
    return exportable


def _priority(memory: Memory) -> tuple[bool, bool, int, int, str, str]:
    """Sort standing rules first. Nothing in the key changes with the time or with use."""
    is_enforced = memory.guard or bool(memory.forbid)
    kind = _TYPE_ORDER.index(memory.type)
    importance = IMPORTANCES.index(memory.importance)
    return not memory.pinned, not is_enforced, kind, importance, memory.created, memory.id


def _block(entries: str, heading: str) -> str:
    return f"{rules_block.START}\n{heading}\n{entries}{rules_block.END}\n"


def _has_stray_marker(text: str) -> bool:
    lines = rules_block.blanked(text).removeprefix("\ufeff").splitlines()
    return any(line.strip() in (rules_block.START, rules_block.END) for line in lines)


def _separator(text: str, line_end: str) -> str:
    """Return what it takes to have one empty line between the text and what is added to it."""
    if not text.removeprefix("\ufeff") or text.endswith(2 * line_end):
        return ""
    if text.endswith("\n"):
        return line_end
    return 2 * line_end
