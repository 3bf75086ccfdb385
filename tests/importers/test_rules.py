import pytest
from support import cli, cli_json, git, make_repo, state_of, texts, write

from memtool import MemtoolError, Store
from memtool.clients import rule_files

CLAUDE = """# CLAUDE.md

This file provides guidance to Claude Code (claude.ai/code) when working here.

## Testing

- Run `pytest -q` before every commit
- Never mock the database
  - use the container instead

### 端到端

只在发布前运行。

## Release

Never do these:

- push straight to the main branch
- edit the changelog by hand

Cut a release with:

```sh
# bump first
make release
```

## Set-up

1. Install the tools
2. Copy the settings

## Stack

- Vue
- Vite
- Pinia
"""
TOKEN = "ghp_" + "a1B2" * 9


def imported(store, path, **options):
    return {memory.text: memory for memory in store.import_path(path, **options).added}


@pytest.mark.parametrize(
    "saved",
    [CLAUDE, "\ufeff" + CLAUDE.replace("\n", "\r\n"), "\n\n" + CLAUDE.replace("- ", "*\xa0")],
)
def test_each_conclusion_keeps_its_headings(store, home, saved):
    found = imported(store, write(home, "app/CLAUDE.md", saved))
    assert [text.replace("* ", "- ") for text in found] == [
        "Testing:\n\n- Run `pytest -q` before every commit\n- Never mock the database\n"
        "  - use the container instead",
        "Testing / 端到端: 只在发布前运行。",
        "Release:\n\nNever do these:\n\n- push straight to the main branch\n"
        "- edit the changelog by hand\n\n"
        "Cut a release with:\n\n```sh\n# bump first\nmake release\n```",
        "Set-up:\n\n1. Install the tools\n2. Copy the settings",
        "Stack:\n\n- Vue\n- Vite\n- Pinia",
    ]


def test_a_repository_gives_its_rules_and_records_only(store, home):
    repo = make_repo(home / "shop")
    for path, text in {
        ".gitignore": "build/\n.claude/\n",
        "AGENTS.md": "Use pnpm with @types/node and the @cached decorator.\n\n@docs/style.md\n",
        "CLAUDE.md": "@AGENTS.md\n",
        "docs/style.md": "Indent with tabs. See @../README.md\n",
        "docs/guide.md": "A guide.",
        "docs/01-intro.md": "# Intro\n\nWelcome.",
        "docs/adr/0001-queue.md": "# Use a queue\n\nJobs go through a queue.",
        "web/CLAUDE.md": "@../AGENTS.md\n\nComponents are functions.",
        "web/.cursor/rules/css.mdc": "---\nglobs: *.css\n---\nNo inline styles.",
        ".claude/rules/api.md": '---\npaths:\n  - "api/**/*.{py,pyi}"\n---\nValidate input.',
        ".claude/commands/ship.md": "Ship it.",
        ".github/copilot-instructions.md": "Write short commits.",
        "node_modules/x/CLAUDE.md": "Not ours.",
        "build/CLAUDE.md": "A copy.",
        "main.py": "",
    }.items():
        write(repo, path, text)
    (repo / "GEMINI.md").symlink_to("AGENTS.md")
    before, commits = state_of(repo), git(store.root, "rev-list", "--count", "HEAD")
    report = cli_json("import", repo)
    assert {m["text"]: m["paths"] for m in report["added"]} == {
        "Use pnpm with @types/node and the @cached decorator.": [],
        "Indent with tabs. See @../README.md": [],
        "Jobs go through a queue.": [],
        "Components are functions.": ["web/**"],
        "No inline styles.": ["web/*.css"],
        "Validate input.": ["api/**/*.{py,pyi}"],
        "Write short commits.": [],
    }
    assert {m["project"] for m in report["added"]} == {"shop"}
    assert {remark["path"] for remark in report["skipped"]} == {
        *("AGENTS.md", "web/CLAUDE.md"),  # their lines that include another file
        *("CLAUDE.md", "GEMINI.md", "README.md", "docs/guide.md", "docs/01-intro.md"),
        *(".claude/commands/", "node_modules/", "build/", "2 other files"),
    }
    assert state_of(repo) == before
    assert int(git(store.root, "rev-list", "--count", "HEAD")) == int(commits) + 1
    assert len(cli_json("list", cwd=repo)) == 7
    assert cli_json("import", "web/CLAUDE.md", cwd=repo)["added"] == []


@pytest.mark.parametrize(
    ("header", "paths", "pinned"),
    [
        ("description: Style\nglobs: **/*\nalwaysApply: false", ["**/*"], False),
        ("globs: *.ts, src/**/*.{js,jsx}", ["*.ts", "src/**/*.{js,jsx}"], False),
        ('globs: "*.ts", "*.js"', ["*.ts", "*.js"], False),
        ('globs: ["*.ts", "*.js"]', ["*.ts", "*.js"], False),
        ("globs: [**/*.ts, *.js]", ["**/*.ts", "*.js"], False),
        ("globs:\n  - **/*.ts\n  - '*.js'\nalwaysApply: true", ["**/*.ts", "*.js"], True),
        ("description: When: always\nglobs:\nalwaysApply: True", [], True),
        ("inclusion: fileMatch\nfileMatchPattern: 'web/**'", ["web/**"], False),
        ("inclusion: always", [], True),
        ("", [], False),
    ],
)
def test_cursor_headers(store, home, header, paths, pinned):
    rule = write(home, "rules/a.mdc", f"---\n{header}\n---\n# React\n\nAvoid class components.")
    (memory,) = store.import_path(rule).added
    assert memory.text.endswith("React: Avoid class components.")
    assert (list(memory.paths), memory.pinned) == (paths, pinned)


def test_other_tools_folders_are_found_and_an_unknown_scope_is_reported(store, home):
    repo = make_repo(home / "shop")
    write(repo, ".kiro/steering/web.md", "---\nonlyFor: web/**\n---\nIndent with two spaces.")
    write(repo, ".kiro/specs/plan.md", "A plan.")
    write(repo, ".serena/memories/style.md", "Prices are in cents.")
    for number in range(30):
        write(repo, f"docs/page-{number}.md", "A page.")
    done = cli("import", "shop", "--dry-run")
    assert "Would import 2 memories" in done.stdout
    assert len(done.stdout.splitlines()) == 4
    assert "`onlyfor` is not known" in done.stderr


def test_a_git_failure_is_reported(store, home):
    repo = make_repo(home / "shop")
    write(repo, "CLAUDE.md", "Prices are in cents.")
    write(repo, ".git/index", "damaged")
    with pytest.raises(MemtoolError, match="git ls-files failed"):
        store.import_path(repo)


def test_rule_names_repeat_in_subfolders(store, home):
    for name in ("go", "rust"):
        write(home, f"rules/{name}/style.mdc", f"---\nglobs: **/*.{name}\n---\nFormat on save.")
    added = store.import_path("rules").added
    assert [m.paths for m in added] == [["**/*.go"], ["**/*.rust"]]
    assert len(store.list()) == 2


def test_generated_blocks_and_comments_are_left_out(store, home):
    text = (
        "Keep this.\n\n<claude-mem-context>\n# Recent\n- noise\n</claude-mem-context>\n\n"
        "<!-- TOOL:START -->\nManaged.\n<!-- TOOL:END -->\n<!-- a\nremark -->\n"
        "<!-- MANUAL ADDITIONS START -->\nAnd this.\n<!-- MANUAL ADDITIONS END -->\n\n"
        "A `<claude-mem-context>` block is generated.\n"
    )
    report = store.import_path(write(home, "a/AGENTS.md", text))
    kept = ["Keep this.", "And this.", "A `<claude-mem-context>` block is generated."]
    assert texts(report.added) == ["\n\n".join(kept)]
    assert [(r.line, r.last_line) for r in report.skipped] == [
        *((3, 6), (8, 10), (11, 12), (13, 13), (15, 15))
    ]


@pytest.mark.slow
def test_a_secret_is_masked_and_the_rest_stays(store, home):
    key = "-----BEGIN PRIVATE KEY-----\nProc-Type: 4\n\nMIIEowIBAAKC\n-----END PRIVATE KEY-----"
    write(home, "a/CLAUDE.md", f"- Deploy with {TOKEN}\n- Deploy on Mondays\n\n{key}\n")
    write(home, f"a/{TOKEN}.mdc", f"---\ndescription: {TOKEN}\n---\nA rule.")
    outputs = [cli("import", "a", *flags) for flags in (["--dry-run"], [], ["--json"])]
    assert "CLAUDE.md:1" in outputs[1].stdout
    assert texts(store.list()) == ["- Deploy with [secret]\n- Deploy on Mondays\n\n[secret]"]
    seen = git(store.root, "log", "-p") + "".join(done.stdout + done.stderr for done in outputs)
    assert TOKEN not in seen
    assert "MIIEow" not in seen


def test_links_and_includes_stay_inside(store, home):
    write(home, "private.md", "Not for the store.")
    write(home, "a/CLAUDE.md", "@../private.md\n@~/private.md\n@CLAUDE.md\n\nA rule.")
    (home / "a/AGENTS.md").symlink_to("../private.md")
    report = store.import_path("a")
    assert texts(report.added) == ["A rule."]
    assert all("outside" in remark.reason for remark in report.skipped if not remark.line)


@pytest.mark.slow
def test_the_project_that_rules_go_to(store, home):
    shop, blog = make_repo(home / "shop"), make_repo(home / "blog")
    write(shop, "CLAUDE.md", "Prices are in cents.")
    write(home, ".claude/CLAUDE.md", "Answer in Chinese.")

    def project(*args, cwd):
        return cli_json("import", *args, "--dry-run", cwd=cwd)["added"][0]["project"]

    assert project("shop/CLAUDE.md", cwd=home) == "shop"
    assert project(shop, cwd=blog) == "shop"
    assert project(shop / "CLAUDE.md", cwd=blog) == "blog"
    assert project(shop, "--project", "other", cwd=blog) == "other"
    assert project(shop, "--global", cwd=blog) is None
    assert project("~/.claude/CLAUDE.md", cwd=blog) is None


@pytest.mark.slow
def test_only_the_files_that_fit_the_brief_are_pinned(store, home):
    def always(name, count):
        rules = "".join(f"- The {name} tool takes the option --o{n}.\n" for n in range(count))
        write(home, f"app/.cursor/rules/{name}.mdc", f"---\nalwaysApply: true\n---\n{rules}")

    always("huge", 300)
    always("small", 20)
    done = cli("import", "app")
    assert "1 pinned" in done.stdout
    assert "huge.mdc: 1 rule not pinned" in done.stderr
    always("later", 50)
    assert "not pinned" in cli("import", "app/.cursor/rules/later.mdc").stderr
    assert {m.text.split()[2] for m in store.list() if m.pinned} == {"small"}
    assert store.inject("what is the capital of France").block.count("--o") == 20


def test_a_source_tells_whether_a_client_loads_it_here(store, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    shop, blog = make_repo(home / "shop"), make_repo(home / "blog")
    here = Store.open(cwd=blog)

    def loaded_in(file, **options):
        (memory,) = here.import_path(write(file.parent, file.name, str(file)), **options).added
        return [
            root for root in (shop, blog) if rule_files.loads_itself("codex", memory.source, root)
        ]

    assert loaded_in(blog / "AGENTS.md") == [blog]
    assert loaded_in(shop / "AGENTS.md") == [shop]
    assert loaded_in(shop / "AGENTS.md", project="global") == [shop]
    assert loaded_in(home / "moved/AGENTS.md") == [shop, blog]
    assert len(store.list()) == 2


@pytest.mark.parametrize("name", ["a.mdc", "note.md"])
def test_globs_in_curly_quotes_are_read_without_them(store, home, name):
    file = write(home, name, "---\nglobs: “src/**”, ‘web/*.ts’\n---\nIndent with tabs.")
    (memory,) = store.import_path(file, dry_run=True).added
    assert memory.paths == ["src/**", "web/*.ts"]


def test_rules_in_a_moved_user_folder_apply_to_all_files(store, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "moved"))
    write(home, "moved/rules/style.md", "- Indent with tabs\n- Wrap at one hundred")
    report = store.import_path(home / "moved", dry_run=True)
    assert [list(memory.paths) for memory in report.added] == [[]]
