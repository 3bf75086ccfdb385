"""`status --line`: one line for an assistant's status bar, which asks for it very often."""

from memtool.context import Context
from memtool.inbox import summaries
from memtool.store import checkouts, injection_log

_ENGLISH = {
    "off": "off here",
    "one live": "1 memory",
    "live": "{} memories",
    "given": "{} given",
    "waiting": "{} to review",
}
_CHINESE = {
    "off": "已关闭",
    "one live": "1 条记忆",
    "live": "{} 条记忆",
    "given": "已给出 {} 条",
    "waiting": "{} 条待审",
}


def status_line(ctx: Context) -> str:
    """Say how many memories apply here, how many the session was given, and what awaits review."""
    phrases = _CHINESE if ctx.settings["language"] == "zh" else _ENGLISH
    if checkouts.is_off(ctx.cwd):
        return f"memtool: {phrases['off']}"

    live = ctx.read(lambda library: library.count())
    if live == 1:
        parts = [phrases["one live"]]
    else:
        parts = [phrases["live"].format(live)]
    if ctx.session:
        entries = injection_log.newest(ctx.repo, session=ctx.session)
        in_full = {entry.id for entry in entries if entry.how == "full"}
        if in_full:
            parts.append(phrases["given"].format(len(in_full)))
    waiting = summaries.count_waiting(ctx.repo, ctx.reader)
    if waiting:
        parts.append(phrases["waiting"].format(waiting))
    return "memtool: " + " · ".join(parts)
