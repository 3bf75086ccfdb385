"""Real conversations through the hook, against memories that have `forbid` patterns.

    uv run python benchmarks/forbid.py MEMORIES.jsonl

Each line of the file has a memory's `title` and `text`, and may have `forbid` and `paths`, as
`memtool export` writes them. The conversations are league-analyzer's later ones. Its
broken-rules.md (model-labelled) lists the events at which each rule was broken.

An alarm is a memory that the hook reports as broken at an event. The script prints every alarm,
and for each rule the memories that raised one at its events. Read both: an alarm at a listed event
may be about another rule, and one at an unlisted event may be right.
"""

import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import harness
import in_process

from memtool import Store
from memtool.assistants.hook import Call

FOLDER = in_process.REPLAY / "league-analyzer"
NOTE = r"This call breaks memory (\w{8}) .*\n +(.*)"


class Alarm(NamedTuple):
    event: tuple[str, int]  # the conversation, and the event's number in it
    title: str
    place: str


def catchable_rules():
    """Return the events at which each rule was broken, for the rules that a pattern can catch."""
    rules = {}
    for row in (FOLDER / "broken-rules.md").read_text(encoding="utf-8").splitlines():
        cells = [cell.strip() for cell in row.split("|")]
        if len(cells) > 4 and cells[4] == "Yes":
            rules[cells[1]] = events_in(cells[2])
    return rules


def events_in(cell):
    """Read a list such as `c01 64-102, 145; c06 20`."""
    events = set()
    for part in re.sub(r"\(.*?\)", "", cell).split(";"):
        talk, _, numbers = part.strip().partition(" ")
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", numbers):
            events.update((talk, number) for number in range(int(first), int(last or first) + 1))
    return events


def alarms_in(talk, project, titles):
    """Send the hook each tool call of a conversation, before it runs."""
    alarms = []
    events = json.loads(json.dumps(talk["events"]).replace("/repo", project.as_posix()))
    for number, event in enumerate(events):
        if event["kind"] != "tool":
            continue
        fields = {
            "hook_event_name": "PreToolUse",
            "session_id": talk["id"],
            "cwd": str(project),
            "tool_name": event["name"],
            "tool_input": event["input"],
            "tool_use_id": f"t{number}",
        }
        call = Call([], fields)
        call.run()
        if call.event.failures:
            sys.exit(f"the hook failed: {call.event.failures}")
        for short_id, place in re.findall(NOTE, call.event.context):
            place = place.replace(project.as_posix(), "/repo")
            alarms.append(Alarm((talk["id"], number), titles[short_id], place))
    return alarms


def replay(memories, talks):
    """Return the alarms that these memories raise in the conversations."""
    with harness.machine(in_process.PROGRAMS) as machine:
        os.environ.update(machine.env)
        project = machine.home.resolve() / "project"
        project.mkdir()
        store = Store.open(machine.store, cwd=project)
        store.config("embedding.model", "none")
        titles = {}
        for memory in memories:
            fields = {name: memory.get(name) for name in ("title", "forbid", "paths")}
            added = store.add(memory["text"], project="global", **fields)
            titles[added.short_id] = added.title
        alarms = []
        for talk in talks:
            alarms += alarms_in(talk, project, titles)
        return alarms


def nearest_rule(raised_at, rules):
    """Return the rule whose events are most like those of one memory's alarms, or None.

    One command may break several rules, and a memory counts for only one of them.
    """

    def overlap(rule):
        return len(rules[rule] & raised_at) / len(rules[rule] | raised_at)

    nearest = max(rules, key=overlap)
    return nearest if overlap(nearest) else None


def main(file):
    memories = [memory for memory in harness.read_lines(Path(file)) if memory.get("forbid")]
    talks = harness.read_lines(FOLDER / "conversations.jsonl")
    rules = catchable_rules()
    listed = set().union(*rules.values())
    alarms = replay(memories, talks)

    for alarm in alarms:
        talk, number = alarm.event
        label = "listed  " if alarm.event in listed else "UNLISTED"
        print(f"{label} {talk} {number:>3}  {alarm.title[:50]}  |  {alarm.place}")

    titles_by_rule = defaultdict(list)
    for title in dict.fromkeys(alarm.title for alarm in alarms):
        raised_at = {alarm.event for alarm in alarms if alarm.title == title}
        titles_by_rule[nearest_rule(raised_at, rules)].append(title)
    for rule in rules:
        print(f"\n{rule}\n  {'; '.join(titles_by_rule[rule]) or 'missed'}")

    caught = sum(bool(titles_by_rule[rule]) for rule in rules)
    unlisted = sum(alarm.event not in listed for alarm in alarms)
    print(f"\n{len(memories)} memories with patterns raised {len(alarms)} alarms.")
    print(f"{caught} of {len(rules)} rules are caught.")
    print(f"{unlisted} alarms are at other events: {unlisted / len(talks):.2f} a conversation.")


if __name__ == "__main__":
    main(sys.argv[1])
