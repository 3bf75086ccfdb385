"""What a REF, or a link that was typed by hand, means."""

import pytest
from support import commit_files, make_repo, memory_file, texts

from memtool import MemtoolError, Store

FOLDER = "memories/projects/shop/active"


@pytest.fixture
def blog(shop, home):
    shop.add("Shop callbacks retry three times.", title="Retries")
    return Store.open(cwd=make_repo(home / "blog"))


@pytest.mark.parametrize(
    "use",
    [
        lambda store: store.show("retries"),
        lambda store: store.history("retries"),
        lambda store: store.supersede("retries", "Never retry."),
        lambda store: store.update("retries", importance="high"),
        lambda store: store.archive("retries"),
        lambda store: store.restore("retries"),
        lambda store: store.forget("retries"),
    ],
)
def test_a_name_never_means_another_projects_memory(shop, blog, use):
    before = shop.list()
    with pytest.raises(MemtoolError, match="shop has one of that name"):
        use(blog)
    assert shop.list() == before


def test_a_deleted_memorys_name_is_its_projects_alone(shop, blog):
    (shop.root / shop.show("retries").path).unlink()
    shop.commit()
    with pytest.raises(MemtoolError, match="shop has one"):
        blog.restore("retries")
    assert shop.restore("retries").active


def test_an_id_a_path_or_the_projects_name_reaches_it(shop, blog):
    memory = shop.show("retries")
    assert blog.show(memory.short_id) == blog.show(memory.path) == memory
    assert Store.open(project="Shop", cwd=blog.cwd).show("RETRIES.md") == memory


def test_a_name_beats_the_start_of_an_id(shop):
    files = {
        f"{FOLDER}/cafe.md": memory_file("Named cafe"),
        f"{FOLDER}/other.md": memory_file("Other", id="cafe0000-0000-4000-8000-000000000000"),
    }
    commit_files(shop.root, files)
    assert (shop.show("cafe").text, shop.show("cafe0").text) == ("Named cafe", "Other")


def test_a_relative_path_is_a_ref_after_the_file_is_deleted(shop):
    memory = shop.add("Gone soon", title="Gone")
    (shop.root / memory.path).unlink()
    shop.commit()
    assert Store.open(cwd=shop.root / FOLDER).restore("./gone.md").id == memory.id


@pytest.mark.parametrize("spelling", ["{name}", "{short_id}", "'[[{name}]]'", "{id}"])
def test_links_mean_the_same_to_history_disputes_and_restore(shop, blog, spelling):
    blog.add("Blog pings never retry.", title="Retries")
    old = shop.archive("retries")[0]
    link = spelling.format(name=old.name, short_id=old.short_id, id=old.id)
    files = {f"{FOLDER}/{n}.md": memory_file(n, supersedes=f"[{link}]") for n in ("five", "nine")}
    commit_files(shop.root, files)
    assert {event.memory.name for event in shop.history(old.id)} == {"retries", "five", "nine"}
    assert {event.memory.name for event in blog.history("retries")} == {"retries"}
    assert [fork.replaced for fork in shop.forks()] == [old.id]
    shop.restore(old.id)
    assert texts(shop.list()) == [old.text]
