"""Codex's records."""

from memtool.capture.formats.log import Log, Record, part, word
from memtool.capture.turns import USER

# `response_item` records repeat the events, and add prompts that nobody typed.
_TYPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")


def read(log: Log, record: Record) -> bool:
    kind, payload = record.get("type"), part(record, "payload")
    if kind not in _TYPES:
        return False
    if kind == "session_meta":
        source = part(payload, "source")
        log.is_subagent |= payload.get("thread_source") == "subagent" or "subagent" in source
        log.session = log.session or word(payload, "session_id") or word(payload, "id")
        log.branch = word(part(payload, "git"), "branch") or log.branch
    if kind == "event_msg":
        _event(log, payload)
    else:
        log.move(word(payload, "cwd"))
    return True


def _event(log: Log, payload: Record) -> None:
    if isinstance(count := payload.get("num_turns"), int) and count > 0:
        prompts = [turn.line for turn in log.turns if turn.role == USER][-count:]
        log.rewind(prompts[0] - 1 if prompts else log.here.line)
    item = part(payload, "item") or payload
    if isinstance(command := item.get("command"), list) and command and "exit_code" in item:
        output = word(item, "aggregated_output")
        log.ran(str(command[-1]), failed=bool(item["exit_code"]), output=output)
    else:
        log.message(item)
