import json

import pytest
from support import cli, cli_json, git, make_repo, texts, write
from support.hooks import read

from memtool import MemtoolError, Store
from memtool.capture.backlog import Backlog, Job

SECRET = "Remember that the ledger is always closed on Fridays."
OPEN = "Remember that the shop always deploys on Tuesdays."


def conversation(path, cwd, *steps):
    """Each step is a prompt, or the path of a file that the assistant reads."""
    lines = []
    for step in steps:
        role, content = "user", step
        if not isinstance(step, str):
            call = {"type": "tool_use", "name": "Read", "input": {"file_path": str(step)}}
            role, content = "assistant", [{"type": "text", "text": f"Reading {step.name}."}, call]
        message = {"role": role, "content": content}
        lines.append({"type": role, "sessionId": "s", "cwd": str(cwd), "message": message})
    return write(path.parent, path.name, "".join(f"{json.dumps(line)}\n" for line in lines))


@pytest.fixture
def bank(store, home):
    bank = make_repo(home / "work/bank")
    assert Store.open(cwd=bank).project_off() == bank
    return bank


def test_off_and_on_are_reported(store, home):
    bank = make_repo(home / "bank")
    assert cli_json("project", "off", cwd=bank) == {"repository": str(bank), "off": True}
    assert "project on" in cli("status", cwd=bank).stdout
    here = Store.open(cwd=bank)
    assert any("is off in" in found.detail for found in here.doctor())
    assert git(bank, "status", "--porcelain") == ""
    cli("project", "on", cwd=bank)
    assert not here.status()["off"]
    with pytest.raises(MemtoolError, match="git repository"):
        store.project_off()


def test_no_capture_runs_there(bank, store, home):
    talk, here = conversation(home / "a.jsonl", bank, SECRET), Store.open(cwd=bank)
    for capture in (lambda: here.capture(talk), here.capture_past, here.capture_commits):
        with pytest.raises(MemtoolError, match="project on"):
            capture()
    assert here.capture(talk, background=True) == here.survey() == store.review() == []


def test_its_conversations_are_not_captured_from_elsewhere_or_from_the_backlog(bank, store, home):
    plain = write(home, "plain.txt", f"User: {SECRET}\n")
    backlog = Backlog(store.repo, None)
    backlog.add(Job(str(plain), str(bank), None, None, 0))
    exported = write(bank, ".specstory/history/a.md", f"User: {SECRET}\n")
    for talk in (conversation(home / "a.jsonl", bank, SECRET), exported):
        assert store.capture(talk) == []
    assert backlog.jobs() == []
    assert len(store.capture(plain)) == 1


def test_work_in_it_from_a_parent_folder_is_left_out(bank, store, home):
    shop = make_repo(home / "work/shop")
    steps = (OPEN, shop / "a.py", SECRET, bank / "b.py", SECRET.replace("ledger", "vault"))
    (kept,) = texts(store.capture(conversation(home / "a.jsonl", bank.parent, *steps)))
    assert "Tuesdays" in kept


def test_its_file_memories_are_not_given_in_a_parent_folder(bank):
    here = Store.open(cwd=bank)
    here.add("The readme is generated.", paths="README.md")
    assert read(bank / "README.md", cwd=str(bank.parent)).context == ""
    here.project_on()
    assert "generated" in read(bank / "README.md", cwd=str(bank.parent)).context


def test_a_submodule_is_off_with_its_parent(bank, home):
    library = make_repo(home / "library")
    git(bank, "-c", "protocol.file.allow=always", "submodule", "add", library, "inner")
    inner = Store.open(cwd=bank / "inner")
    assert inner.status()["off"]
    with pytest.raises(MemtoolError, match="submodule of"):
        inner.project_on()
