"""`status --line`: one line for an assistant's status bar, which asks for it very often."""

from memtool.context import Context
from memtool.inbox import summaries
from memtool.store import checkouts, given


def status_line(ctx: Context) -> str:
    """How many memories apply here, how many the session was given, and what awaits review."""
    chinese = ctx.settings["language"] == "zh"
    if checkouts.is_off(ctx.cwd):
        return "memtool: 已关闭" if chinese else "memtool: off here"
    entries = given.newest(ctx.repo, session=ctx.session) if ctx.session else []
    live = ctx.read(lambda library: library.count())
    full = len({entry.id for entry in entries if entry.how == "full"})
    waiting = summaries.count_waiting(ctx.repo, ctx.reader)
    if chinese:
        parts = {f"{live} 条记忆": True, f"已给出 {full} 条": full, f"{waiting} 条待审": waiting}
    else:
        stored = f"{live} {'memory' if live == 1 else 'memories'}"
        parts = {stored: True, f"{full} given": full, f"{waiting} to review": waiting}
    return "memtool: " + " · ".join(part for part, shown in parts.items() if shown)
