import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, cli_json, git, make_repo, memory_file, state_of, texts, write

from memtool import MemtoolError, Store
from memtool.clients import rule_files
from memtool.clients.known import claude
from memtool.importers import notes, records, rules
from memtool.importers.report import Report
from memtool.importers.source import SourceFile


def test_claude_codes_memory_folder(store, home):
    repo = make_repo(home / "my_shop.v2")
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo)) / "memory"
    long = "See [[nowhere]]. " + "A long account of the outage. " * 900
    for name, text in {
        "MEMORY.md": "# Memory index\n\n- [Mocks](a.md) — no mocks\n\nThe staging box is slow.",
        "a.md": "---\nname: no-mocks\ndescription: See #12 too\ntype: feedback\n---\nNo mocks.",
        "b.md": "---\nname: Role\ndescription: a: b\nmetadata:\n  type: user\n---\nWrites Go.",
        "c.md": "---\nname: Board\nmetadata:\n  type: reference\n---\nBugs are on the board.",
        "outage notes.md": long,
    }.items():
        write(folder, name, text)
    report = store.import_path(folder)
    assert {m.title: (m.type, m.text) for m in report.added} == {
        "The staging box is slow": ("fact", "The staging box is slow."),
        "no-mocks": ("preference", "See #12 too\n\nNo mocks."),
        "Role": ("preference", "a: b\n\nWrites Go."),
        "Board": ("fact", "Bugs are on the board."),
        "outage notes": ("fact", long.strip()),
    }
    assert [remark.place for remark in report.skipped] == [f"memory/MEMORY.md:{n}" for n in (1, 3)]
    assert all(rule_files.loads_itself("claude", m.source, repo) for m in report.added)
    assert len(cli_json("list", cwd=repo)) == 5
    assert cli_json("list") == []


def test_folders_that_share_claudes_name_are_not_guessed_between(store, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "moved"))
    repos = [make_repo(home / name) for name in ("新闻", "仓库")]
    folder = write(claude.CLIENT.notes_folder(repos[0]), "a.md", "Headlines are short.").parent
    for repo in repos:
        (memory,) = Store.open(cwd=repo).import_path(folder, dry_run=True).added
        assert (memory.project, memory.source) == (repo.name, "claude-memory:a.md")
    with pytest.raises(MemtoolError, match="--project"):
        store.import_path(folder)


def test_embeds_and_templates_are_no_notes(store, home):
    for name, text in {
        "Books.md": "---\ntags: [index]\n---\n\n![[Books.base]]\n",
        "Films.md": "## All films\n\n```dataview\nLIST\n```\n![poster](a.png)",
        "Daily Template.md": "# {{date}}\n\nToday I will",
        "90 Templates/Person.md": "Met at",
        "Trip.md": "<!-- draft -->\n# The trip\n\n![[map.png]] We go by train.",
    }.items():
        write(home, f"vault/{name}", text)
    report = store.import_path("vault")
    assert ([m.title for m in report.added], len(report.skipped)) == (["The trip"], 4)


def test_a_fact_stays_with_the_lead_in_that_negates_it(store, home):
    text = "Never do these:\n\n- [git] push to main\n- [db] drop a table"
    assert texts(store.import_path(write(home, "n/a.md", text)).added) == [text]


def test_a_note_brings_commands_but_no_guard_and_an_odd_status_is_named(store, home):
    header = "commands: [make deploy]\nguard: true\nstatus: evergreen"
    report = store.import_path(write(home, "n/a.md", f"---\n{header}\n---\nDeploy by day."))
    assert [(m.commands, m.guard) for m in report.added] == [(["make deploy"], False)]
    assert "evergreen" in report.warnings[0].reason


def test_several_projects_memory_is_not_mixed(store, home):
    for name in ("-a", "-b"):
        write(home, f".claude/projects/{name}/memory/x.md", f"About {name}.")
    with pytest.raises(MemtoolError, match="several projects"):
        store.import_path(".claude/projects")


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", ["- Host {} is up", "Service {} has an owner.", "port {} is open", "服务{}已上线。"]
)
def test_every_line_of_a_long_memory_file_is_read(store, home, line):
    lines = [line.format(f"n{n}") for n in range(250)]
    store.import_path(write(home, "memory/MEMORY.md", "\n".join(lines)))
    assert texts(store.list()) == ["\n".join(lines)]
    block = store.recall("n200").block
    assert lines[200] in block
    assert lines[100] not in block


def test_basic_memory_facts_and_relations(store, home):
    write(home, "kb/old.md", "---\ntitle: Old Cache\n---\nIn files.\n\n- [tech] Uses tmpfs")
    new = (
        "---\nTitle: Cache\nType: Design Note\nTags: infra, 缓存\npermalink: cache\n---\n"
        "## Observations\n- [decision] Redis holds sessions #redis (since May)\n"
        "- [ ] measure it\n- [x] order a server\n- [docs](https://example.com) explain it\n\n"
        "```\n- [fake] in code\n```\n\n## Relations\n- supersedes [[Old Cache]]\n- uses [[X]]\n"
    )
    write(home, "kb/decisions/new.md", new)
    write(home, "kb/bare.md", "# Bare\n\n## Observations\n- [fact] Only this\n- uses [[Cache]]")
    store.import_path("kb")
    live = {m.text: m for m in store.list()}
    fact = live.pop("Cache: Redis holds sessions (since May)")
    assert fact.type == "decision"
    assert fact.tags == ["infra", "缓存", "design note", "decision", "redis"]
    assert live.pop("Bare: Only this")
    (note,) = live.values()
    assert all(kept in note.text for kept in ("- [ ] measure", "- [x] order", "[docs]", "[fake]"))
    old = store.list(all=True, status="superseded")
    assert [m.superseded_by for m in old] == [[note.id]] * 2
    assert set(note.supersedes) == {m.id for m in old}


def test_a_vault_accounts_for_every_file(store, home):
    vault = make_repo(home / "vault")
    for name, content in {
        ".obsidian/app.json": "{}",
        "Templates/day.md": "{{date}}",
        "部署 🚀.md": "---\ntags: ops prod\naliases: [上线]\n"
        "created: 2026年3月2日\n---\n周五不发布 #规则",
        "vague.md": "---\ndate: 03/04/2026\n---\nWhen?",
        "ruled.md": "---\nOnly a rule above.\n\n---\nMore.",
        "stacked.md": "---\na: b\n---\n---\nc: d\n---\nText.",
        "empty.md": "---\ntags: a\n---\n",
        "gbk.md": "中文".encode("gbk"),
        "huge.md": "word " * 300_000,
        "header.md": f"---\ntags: {'a,' * 20_000}\n---\nText.",
        "secret.md": "密码：hunter2x9",
        "photo.png": b"\x89PNG",
    }.items():
        write(vault, name, content)
    (vault / "broken.md").symlink_to("gone.md")
    report = store.import_path(vault)
    added = {m.title: m for m in report.added}
    assert set(added) == {"README", "部署 🚀", "vague", "ruled", "stacked"}
    note = added["部署 🚀"]
    assert (note.tags, note.cues, note.created) == (["ops", "prod", "规则"], ["上线"], "2026-03-02")
    assert "Only a rule above." in added["ruled"].text
    assert {remark.path for remark in report.skipped} == {
        *(".obsidian/", "Templates/", "empty.md", "gbk.md", "huge.md", "secret.md"),
        *("photo.png", "broken.md", "header.md"),
    }
    assert "day/month" in report.warnings[0].reason


def test_a_memory_file_keeps_its_audience(store, home):
    write(home, "n/a.md", memory_file("Ann's own note", user="ann"))
    write(home, "n/b.md", memory_file("Not reviewed", status="candidate"))
    assert len(store.import_path("n").added) == 2
    assert store.list() == []


def test_a_dry_run_changes_nothing(store, home):
    repo = make_repo(home / "shop")
    write(repo, "CLAUDE.md", "Prices are in cents.")
    before = state_of(store.root)
    shown = cli("import", ".", "--dry-run", cwd=repo).stdout
    assert "Prices are in cents" in shown
    assert "Would import 1 memory into shop" in shown
    assert state_of(store.root) == before


def test_a_refused_commit_leaves_nothing_behind(store, home):
    write(store.root, ".git/hooks/pre-commit.user", "#!/bin/sh\nexit 1\n").chmod(0o755)
    write(home, "n/a.md", "A note.")
    before = state_of(store.root)
    cli("import", "n", status=1)
    assert state_of(store.root) == before


def test_bad_paths_are_named(store, home):
    write(home, "gbk.md", "中文".encode("gbk"))
    assert "no such file" in cli("import", "missing", status=1).stderr
    assert "not UTF-8" in cli("import", "gbk.md", status=1).stderr
    assert git(store.root, "rev-list", "--count", "HEAD") == "1"


def test_the_kind_can_be_stated(store, home):
    write(home, "style.md", "## Go\nIndent with tabs\n## Docs\nWrap at one hundred")
    assert len(cli_json("import", "style.md", "--as", "rules")["added"]) == 2


FRAGMENTS = [
    *("---", "# A", "## Status", "## B:", "- ", "- item one", "  - nested", "1. step", "Lead:"),
    *("```", "    code", "> quote", "| a | b |", "|---|---|", "", "", "<!--", "-->", "<x>"),
    *("globs: **/*", "tags: [", "metadata:", "  type: x", "Superseded by", "- [cat] fact", "\t"),
    *("- supersedes [[", "@a.md", "<claude-mem-context>", "Status: x", "===", "规则。", "\u2028"),
]


@pytest.mark.slow
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("\n".join))
def test_any_text_is_read_without_a_crash(home, text):
    source = SourceFile(write(home, "MEMORY.md", text), "MEMORY.md", text, Report())
    assert source.body.count("\n") == text.count("\n")
    rules.read(source, [])
    notes.read(source)
    with suppress(MemtoolError):
        assert records.read(source).text.strip()
