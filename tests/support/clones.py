"""Several clones of one store, and searching a repository for a text."""

import subprocess
from pathlib import Path

from memtool import Store
from support import git


def bare(folder):
    git(folder.parent, "init", "--quiet", "--bare", "-b", "main", folder)
    return str(folder)


def clone(url, folder, **options):
    return Store.init(folder, clone=url, model=False, **options)


def sync_all(*stores):
    """Afterwards every clone has everything."""
    for store in [*stores, *stores[:-1]]:
        store.sync()


def live(store):
    return sorted(memory.text for memory in store.list(all_projects=True))


def holders(root, *words):
    """The files, file names and git objects (reachable or not) that hold any of these words."""
    places = {}
    for path in Path(root).rglob("*"):
        places[f"name {path}"] = bytes(path.relative_to(root))
        if path.is_file():
            places[str(path)] = path.read_bytes()
        if path.name == "objects" and (path.parent / "HEAD").exists():
            command = [
                "git",
                "--git-dir",
                path.parent,
                "cat-file",
                "--batch-all-objects",
                "--batch",
            ]
            places[str(path)] = subprocess.run(command, capture_output=True, check=True).stdout
    wanted = [word.lower().encode() for word in words]
    return [place for place, data in places.items() if any(w in data.lower() for w in wanted)]


def assert_sound(store):
    assert git(store.root, "fsck", "--strict", "--no-dangling") == ""
    assert git(store.root, "status", "--porcelain") == ""
    assert store.validate() == []


def edit(store, memory, old, new):
    """Change a file in an editor, and commit it."""
    file = store.root / store.show(memory.id).path
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    git(store.root, "commit", "--no-verify", "-qam", "Edit by hand")
