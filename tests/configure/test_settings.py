import pytest
from support import cli, cli_json, commit_files, git, state_of, write

from memtool import MemtoolError


def test_setting_changes_one_line_and_commits(store):
    before = "\ufeff# mine\r\nformat: 1\r\nRetrieval:\r\n    Top-K: 5  # few\r\nlanguage: en\r\n"
    commit_files(store.root, {"config.yaml": before})
    cli("config", "retrieval.top_k", "3")
    cli("config", "set", "retrieval.threshold", "0.7")
    after = before.replace("5  # few\r\n", "3  # few\r\n    threshold: 0.7\r\n")
    assert (store.root / "config.yaml").read_bytes().decode() == after
    assert git(store.root, "status", "--porcelain") == ""
    assert cli_json("config", "get", "retrieval.top_k") == 3
    cli("config", "--unset", "retrieval.top_k")
    assert cli_json("config")["retrieval.top_k"] == 5


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("top_k", "3", "retrieval.top_k"),
        ("retrieval.top_k", "many", "not a number"),
        ("retrieval.top_k", "0", "minimum"),
        ("inject_budget_ratio", "0,12", "point for decimals"),
        ("language", "fr", "en, zh"),
        ("format", "2", "cannot be set"),
    ],
)
def test_bad_values_change_nothing(store, name, value, said):
    before = state_of(store.root)
    assert said in cli("config", name, value, status=1).stderr
    assert state_of(store.root) == before


def test_what_sends_text_is_read_only_from_local_settings(store):
    commit_files(store.root, {"config.yaml": "format: 1\nembedding:\n  endpoint: http://x\n"})
    assert store.config("embedding.endpoint") == ""
    head = git(store.root, "rev-parse", "HEAD")
    assert store.config("capture.command", "judge --json") == "judge --json"
    assert git(store.root, "rev-parse", "HEAD") == head
    assert git(store.root, "status", "--porcelain") == ""
    git(store.root, "add", "-f", "config.local.yaml")
    commit_files(store.root, {})
    with pytest.raises(MemtoolError, match="tracked"):
        store.list()


def test_a_hand_edit_applies_at_once_and_a_slip_is_named(store):
    write(store.root, "config.yaml", "Language: ZH\ncontext_window: 128,000\n")
    assert (store.config("language"), store.config("context_window")) == ("zh", 128000)
    write(store.root, "config.yaml", "format: 1\nlangauge: zh\n")
    assert "config.yaml:2: unknown key" in cli("list", status=1).stderr


def test_importance_default_reaches_files_that_name_none(store):
    note = "---\nstatus: active\ncreated: 2026-03-02\n---\nText\n"
    commit_files(store.root, {"memories/global/active/a.md": note})
    store.list()
    store.config("importance_default", "low")
    assert [memory.importance for memory in store.list(importance="low")] == ["low"]


def test_a_pasted_no_break_space_is_a_space(store):
    (store.root / "config.local.yaml").write_bytes("retrieval:\n  top_k:\xa07\n".encode())
    assert store.config("retrieval.top_k") == 7
