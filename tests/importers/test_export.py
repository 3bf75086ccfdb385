import json

import pytest
from support import cli, cli_json, commit_files, memory_file, state_of, write

from memtool import Store

HEADER = "# mine\r\nStatus: Active\r\ncreated: 2026/3/2\r\naliases: [甲]\r\n"
TYPED = f"\ufeff---\r\n{HEADER}---\r\nA\u2028b\r\n"


@pytest.fixture
def original(home):
    store = Store.init(home / "original", model=False)
    old = store.add("Use Postgres", project="shop", tags="db, 1.10", paths="db/**", pinned=True)
    store.supersede(old.id, "Use SQLite", reason="one user")
    store.add("The key is sk-" + "a1" * 12, allow_secret=True, title="Sample key")
    commit_files(store.root, {"memories/global/active/手写 note.md": TYPED})
    return store


def everything(store):
    return sorted(store.list(all=True, all_projects=True))


def contents(store):
    """Each file, with the line ends that git stores."""
    return {m.path: (store.root / m.path).read_text("utf-8") for m in everything(store)}


def test_an_export_comes_back_as_it_was(store, original, home):
    write(home, "all.jsonl", "\ufeff" + original.export().replace("\n", "\r\n\r\n"))
    assert len(cli_json("import", "all.jsonl")["added"]) == 4
    assert everything(store) == everything(original)
    assert contents(store) == contents(original)
    Store.open(project="shop").archive("use-sqlite")
    before = state_of(store.root)
    assert store.import_path("all.jsonl").unchanged == 4
    assert state_of(store.root) == before


def test_the_json_form_of_an_export_comes_back_too(store, original, home):
    exported = [json.loads(line) for line in original.export().splitlines()]
    report = store.import_path(write(home, "all.json", json.dumps([*exported, "no memory"])))
    assert contents(store) == contents(original)
    assert [remark.reason for remark in report.skipped] == ["this line is not an exported memory"]


@pytest.mark.slow
def test_lines_without_the_file(store, original, home):
    lines = (json.dumps(memory.to_json()) for memory in everything(original))
    store.import_path(write(home, "all.jsonl", "\n".join(lines)))
    assert everything(store) == everything(original)


def test_another_stores_folder(store, original):
    write(original.root, "inbox/unreviewed.md", memory_file("Unreviewed", status="candidate"))
    store.import_path(original.root)
    assert contents(store) == contents(original)


def test_a_taken_path_gives_way_and_the_id_stays(store, original, home):
    mine = store.add("Use SQLite", project="shop", title="Use SQLite", tags="mine")
    store.import_path(write(home, "all.jsonl", original.export()))
    assert store.show(mine.id) == mine
    assert {m.id for m in everything(store)} == {mine.id, *(m.id for m in everything(original))}


def test_nothing_is_written_outside_memories(store, home):
    paths = [
        *("../out.md", str(home / "out.md"), "config.local.yaml", ".git/hooks/pre-commit"),
        *("inbox/a.md", "memories/../inbox/a.md", "memories/projects/../active/a.md"),
        *("memories/projects//active/a.md", "memories/global/active/..\\..\\..\\a.md"),
        *("memories/global/active/a.sh", "memories/global/active/a\n.md"),
        *(f"memories/global/active/{'a' * 300}.md", "memories/global/active/\ud800.md"),
        *("memories/projects/linked/active/a.md", "memories/global/active/good.md"),
    ]
    (store.root / "memories/projects/linked").symlink_to(home)
    records = [{"id": "", "path": path, "file": memory_file("Text")} for path in paths]
    write(home, "bad.jsonl", "\n".join([*map(json.dumps, records), "[1", "3", '{"id": "a"}']))
    before = set(state_of(store.root)[2])
    report = store.import_path("bad.jsonl")
    assert sorted(remark.line for remark in report.skipped) == [*range(1, 15), 16, 17, 18]
    assert set(state_of(store.root)[2]) - before == {store.root / paths[-1]}
    assert {path.name for path in home.iterdir()} == {".memtool", "bad.jsonl"}


def test_a_transcript_is_pointed_to_capture(store, home):
    write(home, "chat.jsonl", '{"type": "user", "message": {"content": "hello"}}\n')
    assert "memtool capture" in cli("import", "chat.jsonl", status=1).stderr


def test_commands_come_back_and_a_guard_only_from_an_export(store, original, home):
    file = memory_file("Ask first", commands='["gh pr merge", "git commit -m a,b"]', guard="true")
    commit_files(original.root, {"memories/global/active/ask.md": file})
    held = original.show("ask")
    exports = {"all.jsonl": original.export(), "bare.jsonl": json.dumps(held.to_json())}
    for n, path in enumerate([*(write(home, *one) for one in exports.items()), original.root]):
        other = Store.init(home / f"other{n}", model=False)
        other.import_path(path)
        found = other.show(held.id)
        assert (found.commands, found.guard) == (held.commands, path != original.root)
    assert (len(held.commands), held.guard) == (2, True)
