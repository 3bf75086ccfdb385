"""Every test has a HOME of its own, with no git identity and no model."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import MODEL, make_repo

from memtool import Store
from memtool.embedding import install

# Downloads are kept between runs, away from the developer's own caches.
DOWNLOADS = Path(__file__).parent.parent / ".cache"
os.environ["HF_HOME"] = str(DOWNLOADS / "huggingface")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    """The tests read and write their files as UTF-8, which Windows does only when told to."""
    if sys.platform != "win32" or sys.flags.utf8_mode:
        return
    if not config.getoption("numprocesses", None):
        raise pytest.UsageError("on Windows, pass `-n auto`, or set PYTHONUTF8=1")
    os.environ["PYTHONUTF8"] = "1"  # for the workers


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    for name in list(os.environ):
        ours = name.startswith(("MEMTOOL_", "XDG_", "CLAUDE", "CODEX", "GEMINI", "ANTHROPIC"))
        if ours or (name.startswith("GIT_") and "SSL" not in name):
            monkeypatch.delenv(name)
    for name in ("PYTHONDONTWRITEBYTECODE", "EMAIL", "EDITOR", "VISUAL", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("PYTHONUTF8", raising=False)  # memtool itself must do without it
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def notices():
    """What the `store` fixture has told the user."""
    return []


@pytest.fixture
def store(home, notices):
    """The default store. It uses keywords alone, unless the test also asks for `model`."""
    return Store.init(model=False, notify=notices.append)


@pytest.fixture
def shop(store, home, monkeypatch):
    """The store as seen from a project, which is the working folder."""
    monkeypatch.chdir(make_repo(home / "shop"))
    return Store.open()


@pytest.fixture
def model(home, monkeypatch):
    """Make the real default model available."""
    monkeypatch.setenv("MEMTOOL_CACHE", str(DOWNLOADS / "memtool"))
    install.install(MODEL)
