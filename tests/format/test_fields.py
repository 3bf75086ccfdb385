"""Everything that knows a memory's fields is held to the schema.

The tests of lists run for each list that the schema has, so a new one needs no test of its own to
show that it is not dropped.
"""

import json
import re
import sys
import typing

import pytest
from support import CHECKOUT, DATA, cli, cli_json, run, write
from support.clones import bare, clone, sync_all

from memtool import Store
from memtool.cli.commands.write import add_command, supersede_command, update_command
from memtool.format import document, field_rules, schema
from memtool.format.memory import Fields, Memory

RULES = field_rules.rules()
ENTRIES = schema.definition("memory")["properties"]
LISTS = field_rules.label_lists()
MANUAL = (CHECKOUT / "docs/format.md").read_text(encoding="utf-8")

NOT_IN_THE_HEADER = {"path", "text", "store", "author"}
# The caller of `add` does not give these as fields: they have their own arguments, or are links.
NOT_GIVEN_TO_ADD = {"id", "user", "reason"} | {n for n in RULES if RULES[n].share == "links"}
# The fields of a store that the first release wrote.
FIRST_RELEASE = set(json.loads((DATA / "format-1.json").read_bytes())[0])
OTHER_ID = "11111111-1111-4111-8111-111111111111"
TEAM_ID = "22222222-2222-4222-8222-222222222222"


def each_list(item):
    return {name: [item] for name in LISTS}


def assert_each_list_is(memory, *items):
    for name in LISTS:
        assert sorted(getattr(memory, name)) == list(items), name


@pytest.mark.parametrize("name", RULES)
def test_each_rule_is_valid(name):
    rule = RULES[name]
    assert rule.merge in typing.get_args(field_rules.Merge)
    assert rule.sync in typing.get_args(field_rules.Sync)
    assert rule.share in typing.get_args(field_rules.Share)
    assert isinstance(rule.inherit, bool)
    assert "user" in rule.set_by
    assert set(rule.set_by) <= set(typing.get_args(field_rules.Actor))
    assert rule.locked_by in (None, *RULES)
    if rule.type == "array":
        assert rule.split in typing.get_args(field_rules.Split), "a list needs x-split"
    else:
        assert "union" not in (rule.merge, rule.sync)
    assert name in FIRST_RELEASE or ENTRIES[name].get("x-lenient"), "a new field needs x-lenient"
    for key in ENTRIES[name]:
        assert not key.startswith("x-") or f"\n{key} " in field_rules.__doc__, f"unknown {key}"


def test_memory_has_the_schemas_fields():
    assert set(Memory._fields) - NOT_IN_THE_HEADER == set(RULES)
    for name, default in Memory._field_defaults.items():
        if name in RULES and RULES[name].type == "array":
            assert default == ()
        elif "default" in ENTRIES.get(name, {}):
            assert default == ENTRIES[name]["default"]


def test_the_fields_type_has_the_schemas_fields():
    assert set(Fields.__annotations__) == set(RULES) - NOT_GIVEN_TO_ADD


@pytest.mark.parametrize("command", [add_command, supersede_command, update_command])
def test_each_field_has_a_flag(command):
    flags = {option.name for option in command.params}
    assert set(RULES) - NOT_GIVEN_TO_ADD - {"status"} <= flags, "give the field an x-flag"


def fields_in_row(label):
    """The fields that a row of the manual's table of rules names."""
    [row] = [line for line in MANUAL.splitlines() if line.startswith(f"| {label}")]
    return set(re.findall(r"`(\w+)`", row.split("|")[2]))


def test_the_manual_describes_each_field():
    table = MANUAL.partition("## Fields")[2].partition("###")[0]
    first_column = " ".join(re.findall(r"(?m)^\|(.*?)\|", table))
    assert set(re.findall(r"`(\w+)`", first_column)) == set(RULES)


@pytest.mark.parametrize(
    ("label", "applies"),
    [
        ("A repeat adds to", lambda rule: rule.merge == "union"),
        ("A repeat replaces", lambda rule: rule.merge == "replace"),
        ("A replacement inherits", lambda rule: rule.inherit),
        ("Sync merges", lambda rule: rule.sync != "clash"),
        ("Only you set", lambda rule: list(rule.set_by) == ["user"]),
        ("A team never gets", lambda rule: rule.share == "never"),
    ],
)
def test_the_manual_states_the_rules(label, applies):
    assert fields_in_row(label) == {rule.name for rule in RULES.values() if applies(rule)}


def test_the_index_holds_each_field(store):
    added = store.add("Retry three times.", pinned=True, guard=True, **each_list("one"))
    in_file = document.parse(added.path, (store.root / added.path).read_bytes())
    assert store.show(added.id).to_json() == in_file.to_json()


def test_an_index_from_before_a_new_field_is_not_used(store):
    """Its rows would lack the field, even for files that have it."""
    store.add("Retry three times.")
    one_more_field = (
        "from memtool.format.memory import Memory; Memory._fields += ('new',);"
        "from memtool import Store; store = Store.open();"
        "print(store.index_of('personal', store.repo).peek())"
    )
    assert run([sys.executable, "-c", one_more_field]).stdout == "None\n"


def test_lists_survive_a_repeat_and_a_replacement(store):
    flags = [word for name in LISTS for word in (f"--{name.replace('_', '-')}", "one")]
    first = cli_json("add", "Retry three times.", *flags)
    assert_each_list_is(store.add("Retry three times.", **each_list("two")), "one", "two")
    assert_each_list_is(store.supersede(first["id"], "Retry five times."), "one", "two")


@pytest.mark.parametrize("how", ["repeat", "supersede", "append"])
def test_lists_survive_review(store, how):
    old = store.add("Retry three times.", **each_list("one"))
    text = old.text if how == "repeat" else "Wait a minute between tries."
    candidate = store.propose(text, **each_list("two"))
    options = {} if how == "repeat" else {how: old.id}
    assert_each_list_is(store.accept(candidate.id, **options), "one", "two")


def test_review_shows_each_list_that_a_team_would_get(store):
    Store.init(store.root / "stores/team", model=False)
    store.propose("Retry three times.", store="team", **{name: [f"in-{name}"] for name in LISTS})
    shown = cli("review").stdout
    assert [name for name in LISTS if f"in-{name}" not in shown] == []


def test_lists_survive_export_and_import(store, home):
    memory = store.add("Retry three times.", **each_list("one"))
    other = Store.init(home / "other", model=False)
    other.import_path(write(home, "export.jsonl", store.export()))
    assert_each_list_is(other.show(memory.id), "one")


def test_lists_survive_a_sync_merge(store, home):
    memory = store.add("Retry three times.", **{name: ["kept", "dropped"] for name in LISTS})
    url = bare(home / "remote.git")
    store.sync(remote=url)
    other = clone(url, home / "other")
    store.update(memory.id, **{name: ["kept", "ours"] for name in LISTS})
    other.update(memory.id, **{name: ["kept", "dropped", "theirs"] for name in LISTS})
    sync_all(store, other)
    [merged] = store.list()
    assert_each_list_is(merged, "kept", "ours", "theirs")


@pytest.mark.parametrize("how", ["supersede", "append"])
def test_accepting_does_not_widen_a_guard(store, notices, how):
    old = store.add("Never force-push.", guard=True, commands="git push -f")
    candidate = store.propose("Rebase before you push.", commands="git rebase")
    new = store.accept(candidate.id, **{how: old.id})
    assert (new.guard, new.commands) == (True, ["git push -f"])
    assert any("without git rebase" in notice for notice in notices)


def test_an_appended_guard_is_kept(store):
    old = store.add("Keep the history linear.")
    candidate = store.propose("Never force-push.", guard=True, commands="git push -f")
    new = store.accept(candidate.id, append=old.id)
    assert (new.guard, new.commands) == (True, ["git push -f"])


@pytest.mark.parametrize("actor", ["assistant", "model", "import"])
def test_only_the_user_sets_a_guard_or_changes_its_commands(actor):
    plain = Memory("id", "path", "title", "text", "active", "", "", commands=["make"])
    guarded = plain._replace(guard=True)
    fields = {"guard": True, "commands": ["rm"], "tags": ["a"]}
    assert field_rules.refused(actor, fields, plain) == ["guard"]
    assert field_rules.permitted(actor, fields, guarded) == {"tags": ["a"]}
    assert field_rules.protected(actor, guarded) == {"guard": True}
    assert field_rules.refused("user", fields, guarded) == []


def test_a_list_that_is_never_split_keeps_its_items_as_typed(monkeypatch):
    monkeypatch.setitem(RULES, "commands", RULES["commands"]._replace(split="never"))
    patterns = [r"a{1,3}", r"[,;] x ", r"\bprint\(#'\"", "第一、第二"]
    assert field_rules.split_list("commands", patterns[1]) == [patterns[1]]
    data = document.compose("Text", {"status": "active", "created": "2026-03-02"})
    data = document.amend("a.md", data, {"commands": patterns})
    assert document.parse("memories/global/active/a.md", data).commands == patterns


@pytest.mark.parametrize(
    ("source", "shared"), [("notes/health.md:3", None), ("https://example.com/pr/1",) * 2]
)
def test_a_teams_copy_has_no_private_history(source, shared):
    path = "memories/global/active/retry.md"
    header = f"""\
status: active
created: 2026-03-02
tags: [retry]  # a private remark
aliases: [private]
user: private
session: private
reason: private
source: {source}
supersedes: [{OTHER_ID}, {TEAM_ID}]
copy_of: {OTHER_ID}
"""
    memory = document.parse(path, f"---\n{header}---\nRetry three times.\n".encode())
    data = document.compose_for_team(memory, [TEAM_ID])
    copy = document.parse(path, data)
    assert b"private" not in data
    assert OTHER_ID.encode() not in data
    assert (copy.id, copy.text, copy.tags) == (memory.id, memory.text, ["retry"])
    assert (copy.source, copy.supersedes) == (shared, [TEAM_ID])
