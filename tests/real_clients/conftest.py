"""A project, in a home with a space in its name, for the real clients to work in."""

import pytest
from support import commit_files, make_repo
from support.real_clients import RealClients


@pytest.fixture
def home(home, monkeypatch):
    spaced = home / "Test User"
    spaced.mkdir()
    monkeypatch.setenv("HOME", str(spaced))
    return spaced


@pytest.fixture
def project(home, store):
    folder = make_repo(home / "shop")
    commit_files(folder, {"src/ledger.py": "TOTAL = 1\n"})
    return folder


@pytest.fixture
def clients(home, project):
    clients = RealClients(home)
    with (home / ".codex/config.toml").open("a") as settings:
        settings.write(f'\n[projects."{project}"]\ntrust_level = "trusted"\n')
    return clients
