import pytest
from support import make_repo
from support.clones import bare

from memtool import Store


@pytest.fixture
def team(store, home):
    """The folder of a team store, whose remote is `team.git` in the home."""
    store.store_add("team", bare(home / "team.git"))
    return store.root / "stores/team"


@pytest.fixture
def work(team, home, notices):
    folder = make_repo(home / "work/api", "git@example.com:acme/api.git")
    return Store.open(cwd=folder, notify=notices.append)


@pytest.fixture
def hobby(team, home):
    """Another repository of the same name."""
    return Store.open(cwd=make_repo(home / "hobby/api", "git@example.com:me/api.git"))
