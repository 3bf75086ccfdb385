import random

import pytest
from support import git
from support.clones import assert_sound, bare, clone, edit, holders, sync_all


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_clones_agree_and_lose_only_what_was_forgotten(tmp_path, seed):
    """Every change writes a word of its own, which must reach every clone or be erased from all."""
    chance, url = random.Random(seed), bare(tmp_path / "remote.git")
    stores = [clone(url, tmp_path / f"clone-{n}") for n in range(3)]
    owners, forgotten = {}, set()
    for step in range(36):
        store, word = chance.choice(stores), f"word{step}x"
        memory = chance.choice(sorted(store.list(), key=lambda m: m.text) or [None])
        action = chance.choice(["add", "edit", "edit", "supersede", "forget", *["sync"] * 4])
        if action == "sync":
            store.sync(rewrite_remote=chance.random() < 0.3)
        elif action == "add" or memory is None:
            owners[word] = store.add(f"Note. {word} end").id
        elif action == "edit":
            edit(store, memory, " end", f" {word} end")
            owners[word] = memory.id
        elif action == "supersede":
            owners[word] = store.supersede(memory.id, f"Note. {word} end").id
        else:
            forgotten.update(store.forget(memory.id)["forgotten"])
    sync_all(*stores)
    stores[0].sync(rewrite_remote=True)
    sync_all(*stores)
    git(url, "gc", "--quiet", "--prune=now")

    assert len({git(store.root, "rev-parse", "HEAD") for store in stores}) == 1
    tombstones = {file.name for file in stores[0].root.glob("forgotten/*")}
    assert forgotten <= tombstones
    erased = [word for word, owner in owners.items() if owner in tombstones]
    assert holders(tmp_path, *erased) == []
    said = " ".join(memory.text for memory in stores[0].list(all=True))
    assert [word for word in owners if word not in said] == erased
    for store in stores:
        assert_sound(store)
