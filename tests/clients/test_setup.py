import json
import shutil
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, cli_json, make_repo, write
from support.systems import RUNS_A_SCRIPT

from memtool import MemtoolError, Store
from memtool.clients import health, jsontext, wiring
from memtool.clients.known import CLIENTS

THEIRS = '{"type": "command", "command": "other-tool --memtool"}'
HOOKS = f'"hooks": {{"Stop": [], "SessionStart": [{{"hooks": [{THEIRS}]}}]}}'
SERVERS = '"mcpServers": {"other": {"command": "x", "env": {"KEY": "hidden"}}}'
SETTINGS = {
    ".claude/settings.json": f'\ufeff{{\r\n\t"n": 1.10, "é": "\\u00e9",\r\n\t{HOOKS}\r\n}}',
    ".claude.json": '{\n    "mcpServers": {},\n    "projects": {}\n}\n',
    ".codex/hooks.json": "{}\n",
    ".codex/config.toml": '[mcp_servers.other]\ncommand = "x"  # mine\n\n# next\n[tui]\nx = 1',
    ".gemini/settings.json": f'// mine\n{{\n  {HOOKS}, /* "a": */\n  {SERVERS} // last\n}}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"sessionEnd": [{"command": "theirs"}]}}',
    ".qwen/settings.json": f"// mine\n{{{HOOKS}}}",
    ".copilot/mcp-config.json": f"{{{SERVERS}}}",
    ".config/opencode/opencode.json": '{\n  "mcp": {} // none yet\n}\n',
    ".cursor/mcp.json": f"{{{SERVERS}}}",
}

# The quick run has one client for each layout of hooks and each format of settings.
SAMPLE = ["claude", "codex", "copilot", "opencode"]
EVERY_CLIENT = [
    *SAMPLE,
    *(pytest.param(name, marks=pytest.mark.slow) for name in CLIENTS if name not in SAMPLE),
]


def contents(folder):
    paths = (path for path in folder.rglob("*") if not {".memtool", ".git"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("client", EVERY_CLIENT)
@pytest.mark.parametrize("existing", [SETTINGS, {}], ids=["existing", "fresh"])
@pytest.mark.slow
def test_it_is_safe_to_repeat_and_removal_gives_back_the_same_bytes(store, home, client, existing):
    for path, text in existing.items():
        write(home, path, text)
    before = contents(home)
    planned = cli_json("setup", client, "--dry-run")
    assert contents(home) == before
    assert store.setup(client) == planned
    assert planned["changes"]
    assert "hidden" not in str(planned)
    installed = contents(home)
    assert "Already set up" in cli("setup", client).stdout
    assert contents(home) == installed != before
    assert {(row["client"], row["problem"]) for row in health.status()} == {(client, None)}
    store.setup(client, remove=True)
    assert contents(home) == before
    assert health.status() == []


def test_other_hooks_stay_and_memtool_appears_once(store, home):
    by_hand = '{"type": "command", "command": "memtool inject --hook"}'
    groups = f'[{{"hooks": [{THEIRS}, {by_hand}]}}, {{"hooks": [{by_hand}]}}]'
    file = write(home, ".claude/settings.json", f'{{"hooks": {{"UserPromptSubmit": {groups}}}}}')
    store.setup("claude")
    theirs, ours = json.loads(file.read_text())["hooks"]["UserPromptSubmit"]
    assert theirs == {"hooks": [json.loads(THEIRS)]}
    assert "--client claude" in ours["hooks"][0]["command"]


def kinds(file):
    hooks = json.loads(file.read_text())["hooks"]
    return {event: group["hooks"][0]["type"] for event, (group,) in hooks.items()}


def problems():
    return [row["problem"] for row in health.status() if row["problem"]]


def test_hooks_and_a_server_written_by_hand_are_completed(store, home):
    old = [{"hooks": [{"type": "command", "command": "memtool inject --hook || true"}]}]
    hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse"), old)
    file = write(home, ".codex/hooks.json", json.dumps({"hooks": hooks}))
    server = '[mcp_servers.memtool]\ncommand = "memtool"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'
    config = write(home, ".codex/config.toml", server)
    no_hook, hidden_tools = problems()
    assert no_hook.startswith("there is no hook for SubagentStart, PreToolUse")
    assert hidden_tools == "the model is not shown memtool's tools"
    store.setup("codex", hooks="server")
    served = {event for event, kind in kinds(file).items() if kind == "mcp_tool"}
    assert (served, problems()) == ({"UserPromptSubmit", "PostToolUse"}, [])
    assert "MINE" in config.read_text()
    store.setup(remove=True)
    assert not file.exists()


def test_a_choice_of_command_hooks_lasts(store, home):
    cli("setup", "claude", "--hooks", "command")
    assert store.setup("claude")["changes"] == []
    assert set(kinds(home / ".claude/settings.json").values()) == {"command"}
    assert len(store.setup("claude", hooks="server")["changes"]) == 3


def test_doctor_fails_when_the_hooks_server_is_missing_or_off(store, home):
    store.setup("claude")
    store.setup("codex")
    (home / ".claude.json").unlink()
    with (home / ".codex/config.toml").open("a") as config:
        config.write("enabled = false\n")
    assert cli("doctor", status=1).stdout.count("missing or switched off") == 2
    store.setup("claude")
    store.setup("codex")
    assert (problems(), set(kinds(home / ".codex/hooks.json").values())) == ([], {"command"})


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_the_server_is_given_an_endpoints_key(store, client):
    store.setup(client)
    store.config("embedding.api_key_env", "MY_KEY")
    assert problems() == ["the MCP server is not given the key in MY_KEY"]
    store.setup(client)
    assert problems() == []


def test_with_no_name_it_finds_the_clients(store, home, monkeypatch):
    git_path = shutil.which("git")
    monkeypatch.setattr("memtool.platforms.find_program", {"git": git_path}.get)
    with pytest.raises(MemtoolError, match="no assistant"):
        store.setup()
    monkeypatch.setattr(
        "memtool.platforms.find_program", {"git": git_path, "qwen": "/bin/qwen"}.get
    )
    broken = write(home, ".cursor/mcp.json", "[]")
    with pytest.raises(MemtoolError, match="object"):
        store.setup()
    assert not (home / ".qwen").exists()
    broken.unlink()
    assert store.setup()["clients"] == store.setup(remove=True)["clients"] == ["qwen", "cursor"]
    assert health.status() == []


@pytest.mark.parametrize("client", CLIENTS)
def test_on_windows_each_hook_suits_its_shell(store, home, client, monkeypatch):
    monkeypatch.setattr("memtool.platforms.WINDOWS", True)
    before = contents(home)
    for program, quoted in (("C:/bin/memtool.exe", False), ("C:/A B/memtool.exe", True)):
        monkeypatch.setattr(wiring, "installed_program", lambda program=program: [program])
        command = store.setup(client, hooks="command")["changes"][0]["command"]
        powershell = client in ("gemini", "copilot", "qwen") or (
            quoted and client not in ("claude", "opencode")
        )
        assert command.startswith(f"try {{ & '{program}'") == powershell
        assert "||" not in command
    store.setup(client, remove=True)
    assert contents(home) == before


def test_codex_settings_may_be_toml_1_1(store, home):
    text = "tui = {\n  x = 1, # mine\n}\n"
    file = write(home, ".codex/config.toml", text)
    store.setup("codex")
    assert file.read_text().startswith(f"{text}\n[mcp_servers.memtool]")
    store.setup("codex", remove=True)
    assert file.read_text() == text


def test_what_the_user_added_afterwards_survives(store, home):
    store.setup("codex")
    file = home / ".codex/config.toml"
    later = "\n# mine\n[tui]\nx = 1\n"
    file.write_text(file.read_text().replace("bin/", "moved/") + "tool_timeout_sec = 9\n" + later)
    assert any("is gone" in (row["problem"] or "") for row in health.status())
    assert [change["action"] for change in store.setup("codex")["changes"]] == ["update"]
    assert tomllib.loads(file.read_text())["mcp_servers"]["memtool"]["tool_timeout_sec"] == 9
    store.setup("codex", remove=True)
    assert file.read_text() == later


def test_servers_in_an_inline_table(store, home):
    text = 'mcp_servers = {other = {command = "x"}}\n'
    file = write(home, ".codex/config.toml", text)
    store.setup("codex")
    assert set(tomllib.loads(file.read_text())["mcp_servers"]) == {"other", "memtool"}
    store.setup("codex", remove=True)
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("client", "path", "text"),
    [
        ("claude", ".claude.json", '{\n"a": 1,\n}'),
        ("claude", ".claude.json", '{"mcpServers": {"memtool": {"command": "another"}}}'),
        ("claude", ".claude/settings.json", "// Claude Code takes no comments\n{}"),
        ("claude", ".claude/settings.json", '{"hooks": {}, "hooks": {}}'),
        ("claude", ".claude/settings.json", '{"hooks": {"SessionStart": {}}}'),
        ("gemini", ".gemini/settings.json", '{"hooks": []}'),
        ("cursor", ".cursor/mcp.json", "[]"),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", "[a]\nb = 1\nb = 2"),
        ("opencode", ".config/opencode/plugins/memtool.js", "// somebody else's"),
    ],
)
@pytest.mark.slow
def test_settings_that_cannot_be_read_are_refused(store, home, client, path, text):
    write(home, path, text)
    before = contents(home)
    assert path in cli("setup", client, status=1).stderr
    assert contents(home) == before


def test_a_file_that_cannot_be_written_undoes_the_other(store, home):
    (home / ".claude.json").symlink_to(write(home, "a-file", "") / "beneath")
    with pytest.raises(OSError):
        store.setup("claude")
    assert not (home / ".claude").exists()


def test_a_linked_file_stays_linked(store, home):
    target = write(home, "dotfiles/claude.json", "{}")
    (home / ".claude.json").symlink_to(target)
    store.setup("claude")
    assert "memtool" in target.read_text()


@pytest.mark.parametrize("client", EVERY_CLIENT)
@pytest.mark.slow
def test_one_project_only(store, home, client):
    project = make_repo(home / "shop")
    git_hook = write(project, ".git/hooks/pre-commit", "theirs")
    (project / "src").mkdir()
    before = contents(home)
    assert (
        "keep them out of commits" in cli("setup", client, "--project", cwd=project / "src").stdout
    )
    assert {p.relative_to(project).parts[0][0] for p in contents(home).keys() - before} == {"."}
    assert {row["scope"] for row in health.status(project)} == {"project"}
    cli("setup", client, "--scope", "project", "--remove", cwd=project)
    assert (contents(home), git_hook.read_text()) == (before, "theirs")


@RUNS_A_SCRIPT
def test_the_commands_work_from_a_folder_with_a_space(home, monkeypatch):
    folder = home / "Test User's"
    store = Store.init(folder / "my store", model=False)
    store.add("Answer briefly", pinned=True)
    program = write(folder, "bin/memtool", '#!/bin/sh\nexec memtool "$@"\n')
    program.chmod(0o755)
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(program.parent))
    command = store.setup("claude")["changes"][0]["command"]

    def through_a_shell():
        event = '{"hook_event_name": "SessionStart"}'
        done = subprocess.run(command, shell=True, input=event, text=True, capture_output=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert "Answer briefly" in through_a_shell()
    program.unlink()
    assert through_a_shell() == ""
    assert all("is gone" in row["problem"] for row in health.status())


def test_the_judging_model_is_offered_but_never_assumed(store):
    shown = cli("setup", "codex").stdout
    assert "100,000 tokens a day" in shown
    assert "/hooks" in shown
    assert store.config("capture.model") == "none"
    cli("setup", "codex", "--capture-model", "codex", "--dry-run")
    assert store.config("capture.model") == "none"
    cli("setup", "codex", "--capture-model", "codex")
    assert store.config("capture.model") == "codex"


def test_it_makes_a_missing_store(home, model):
    cli("setup", "claude", "--dry-run")
    with pytest.raises(MemtoolError, match="no store"):
        Store.open()
    cli("setup", "claude")
    assert Store.open().status()["model"]["state"] == "ready"


WORDS = st.text('ab/*"\\,]}: 中\n', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_a_revised_text_means_the_new_value(old, new, indent):
    text = f"/* ] */ {json.dumps({'kept': old, 'changed': old}, indent=indent)} // }}\n"
    wanted = {"kept": old, "changed": new, "added": new}
    revised = jsontext.revise(text, wanted)
    assert jsontext.parse(revised, comments=True) == wanted
    assert revised.startswith(text[: text.index('"changed"')])


@pytest.mark.parametrize(
    ("link", "target"),
    [(".mcp.json", "../other.json"), (".claude", ".."), (".mcp.json", ".git/new.json")],
)
def test_a_projects_links_do_not_choose_what_is_written(shop, home, link, target):
    other = write(home, "other.json", "{}")
    (home / "shop" / link).symlink_to(target)
    assert "a link leads" in cli("setup", "claude", "--scope=project", "--yes", status=1).stderr
    assert other.read_text() == "{}" and not list(home.rglob("settings.local.json"))
