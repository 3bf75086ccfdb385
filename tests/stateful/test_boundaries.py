"""Two people, three clones, a team store and repositories of one name, in random order.

Two rules hold throughout: no text reaches a project, person or remote that it was not written
for, and no text disappears unless somebody forgot it.
"""

import os
import random
import re
import subprocess
from typing import NamedTuple

import pytest
from support import git, make_repo, memory_file, write
from support.clones import bare, clone
from support.conversations import talk

from memtool import Store

SEQUENCES = int(os.environ.get("SEQUENCES", 3))
STEPS = 30
OWNERS = {"laptop": "ann", "desktop": "ann", "other": "bob"}


class Text(NamedTuple):
    person: str
    repository: str
    shared: bool


class World:
    def __init__(self, home, seed):
        self.home, self.random = home, random.Random(seed)
        self.texts, self.retired, self.forgotten = {}, set(), set()
        self.remotes = {name: bare(home / f"{name}.git") for name in ("ann", "bob", "team")}
        work = make_repo(home / "work/api", "git@example.com:acme/api.git")
        git(home, "clone", "-q", work, "template/api")
        git(home / "template/api", "remote", "remove", "origin")
        self.repositories = {
            "work": work,
            "hobby": make_repo(home / "hobby/api", "git@example.com:me/api.git"),
            "template": home / "template/api",
        }
        for machine, person in OWNERS.items():
            clone(self.remotes[person], home / machine).store_add("team", self.remotes["team"])
            self.open(machine, "work").config("project_stores.api", "team")
            self.open(machine, "work").sync()

    def open(self, machine, repository):
        return Store.open(self.home / machine, cwd=self.repositories[repository], notify=str)

    def word(self, machine, repository, shared):
        word = f"ZQ{len(self.texts):03}X"
        self.texts[word] = Text(OWNERS[machine], repository, shared)
        return word

    def add(self, store, machine, repository):
        store.add(f"The code is {self.word(machine, repository, repository == 'work')}.", title="A")

    def prefer(self, store, machine, repository):
        store.add(f"Answer me as {self.word(machine, repository, False)}.", type="preference")

    def capture(self, store, machine, repository):
        word = self.word(machine, repository, repository == "work")
        said = f"We decided to use {word} for events."
        (found,) = store.capture(talk(self.home / f"{word}.jsonl", said, cwd=str(store.cwd)))
        if self.random.random() < 0.5:
            store.sync()
        self.open(machine, self.random.choice([*self.repositories])).accept(found.memory.id)

    def write_by_hand(self, store, machine, repository):
        """Beside a memory of the project, under a name that others choose too."""
        if memory := self.some_memory(store):
            root = store.root / ("" if memory.store == "personal" else "stores/team")
            if not (file := (root / memory.path).with_name("deploy.md")).exists():
                word = self.word(machine, repository, memory.store == "team")
                write(root, file, memory_file(f"Deploy with {word}."))
                store.commit()

    def edit_by_hand(self, store, machine, repository):
        if memory := self.some_memory(store):
            root = store.root / ("" if memory.store == "personal" else "stores/team")
            file = root / memory.path
            file.write_text(f"{file.read_text()}\nAlso see note {self.random.random()}.\n")
            store.commit()

    def supersede(self, store, machine, repository):
        if memory := self.some_memory(store):
            word = self.word(machine, repository, memory.store == "team")
            store.supersede(memory.id, f"The code is now {word}.")
            self.retired |= words_in(memory.text)

    def forget(self, store, machine, repository):
        if memory := self.some_memory(store):
            store.forget(memory.id)
            self.forgotten |= words_in(memory.text)

    def sync(self, store, machine, repository):
        store.sync(rewrite_remote=self.random.random() < 0.5)

    def some_memory(self, store):
        memories = sorted(store.list(), key=lambda memory: memory.text)
        return self.random.choice(memories) if memories else None

    def step(self):
        actions = [self.add, self.prefer, self.capture, self.write_by_hand, self.edit_by_hand]
        actions += [self.supersede, self.forget, self.add, self.sync, self.sync]
        machine, repository = (self.random.choice([*c]) for c in (OWNERS, self.repositories))
        self.random.choice(actions)(self.open(machine, repository), machine, repository)
        self.check_reads(machine)

    def meant_for(self, person, repository=None):
        return {
            word
            for word, text in self.texts.items()
            if (text.shared or text.person == person) and repository in (None, text.repository)
        }

    def check_reads(self, machine):
        for repository in self.repositories:
            seen = words_in(str(self.open(machine, repository).list(all=True)))
            assert seen <= self.meant_for(OWNERS[machine], repository)

    def check_remotes(self):
        assert words_in(history_of(self.remotes["team"])) <= self.meant_for(None)
        for person in ("ann", "bob"):
            own = self.meant_for(person) - self.meant_for(None)
            assert words_in(history_of(self.remotes[person])) <= own

    def check_the_end(self):
        for machine in [*OWNERS, *OWNERS]:
            self.open(machine, "work").sync(rewrite_remote=True)
        self.check_remotes()
        for machine, person in OWNERS.items():
            for repository in self.repositories:
                store = self.open(machine, repository)
                kept = self.meant_for(person, repository) - self.forgotten
                assert words_in(str(store.list(all=True))) == kept
                assert words_in(str(store.list())) == kept - self.retired
            for root in (store.root, store.root / "stores/team"):
                assert not words_in(history_of(root / ".git")) & self.forgotten


def words_in(text):
    return {word.upper() for word in re.findall(r"(?i)zq\d{3}x", text)}


def history_of(git_dir):
    command = ["git", "--git-dir", git_dir, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_nothing_leaks_and_nothing_is_lost(home, seed):
    world = World(home, seed)
    for _ in range(STEPS):
        world.step()
    world.check_remotes()
    world.check_the_end()
