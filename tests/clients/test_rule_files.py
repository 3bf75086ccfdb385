import pytest
from support import git, make_repo, write

from memtool.clients import known, rule_files
from memtool.clients.known import claude


def loaders(source, root):
    return {client for client in known.CLIENTS if rule_files.loads_itself(client, source, root)}


@pytest.mark.parametrize(
    ("source", "clients"),
    [
        ("CLAUDE.md", "claude cursor copilot opencode"),
        ("AGENTS.md", "claude codex cursor qwen copilot opencode"),
        ("GEMINI.md", "gemini copilot"),
        ("web/CLAUDE.md", "claude"),
        (".claude/rules/api/errors.md", "claude copilot"),
        (".cursor/rules/style.mdc", "cursor"),
        (".github/instructions/go.instructions.md", "copilot"),
        (".windsurf/rules/style.md", ""),
        ("docs/adr/0001-queue.md", ""),
        ("~/.claude/CLAUDE.md", "claude"),
        ("~/.codex/AGENTS.md", "codex"),
        ("~/blog/CLAUDE.md", ""),
    ],
)
def test_who_loads_a_file_while_it_exists(home, source, clients):
    root = home / "shop"
    assert loaders(source, root) == set()
    write(home if source[0] == "~" else root, source.removeprefix("~/"), "A rule.")
    assert loaders(source, root) == set(clients.split())


def test_claude_loads_agents_md_beside_claude_md_only_through_it(home):
    write(home, "shop/AGENTS.md", "See @docs/style.md, but not `@docs/old.md`.")
    for name in ("style", "old"):
        write(home, f"shop/docs/{name}.md", "A rule.")
    root, own = home / "shop", write(home, "shop/CLAUDE.md", "A rule.")
    assert "claude" not in loaders("AGENTS.md", root)
    own.write_text("@AGENTS.md")
    assert "claude" in loaders("AGENTS.md", root)
    assert loaders("docs/style.md", root) == {"claude", "qwen", "copilot"}
    assert loaders("docs/old.md", root) == set()
    own.unlink()
    own.symlink_to("AGENTS.md")
    assert "claude" in loaders("AGENTS.md", root)


def test_claudes_notes_are_loaded_in_every_worktree(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "moved"))
    root = make_repo(home / "shop")
    git(root, "worktree", "add", "-q", "../side")
    write(claude.CLIENT.project_folder(root), "memory/mocks.md", "No mocks.")
    write(claude.CLIENT.project_folder(root), "memory/MEMORY.md", "A line.\n" * 300)
    assert loaders("claude-memory:mocks.md", root) == {"claude"}
    assert loaders("claude-memory:mocks.md", home / "side") == {"claude"}
    assert loaders("claude-memory:gone.md", root) == set()
    assert loaders("claude-memory:MEMORY.md", root) == set()


@pytest.mark.parametrize("client", known.CLIENTS)
def test_every_file_that_a_client_loads_is_recognised_as_rules(home, client):
    for glob in known.get(client).project_rules:
        file = home / "shop" / glob.replace("**/", "").replace("*", "style")
        assert rule_files.is_rule_file(file.name) or rule_files.is_in_rule_folder(file), glob


def test_other_documents_are_not_rules(home):
    for name in ("README.md", ".github/CONTRIBUTING.md", "docs/rules/chess.md"):
        file = home / "shop" / name
        assert not rule_files.is_rule_file(file.name)
        assert not rule_files.is_in_rule_folder(file)
