import pytest
from support import write
from support.clones import bare, clone


@pytest.fixture(autouse=True)
def one_identity(home):
    """memtool and the commits by hand have one author, so sync does not ask about sharing."""
    write(home, ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")


@pytest.fixture
def url(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def team(store, url):
    """The folder of a team's store, mounted in `store` as "team"."""
    store.store_add("team", url)
    return store.root / "stores" / "team"


@pytest.fixture
def other(store, url, tmp_path, notices):
    """A second machine with the same personal store. What it says goes to `notices`."""
    store.sync(remote=url)
    return clone(url, tmp_path / "other", notify=notices.append)
