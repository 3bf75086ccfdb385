"""Two people, three clones, a team store and repositories of one name, in random order.

Three rules hold throughout. No text reaches a project, person or remote that the user did not send
it to. No forgotten text stays anywhere, once each user has run the `forget` commands that a sync
told them to. No other text is lost.
"""

import os
import random
import re
import subprocess
from dataclasses import dataclass

import pytest
from support import cli, git, make_repo, memory_file, write
from support.clones import bare, clone, holders
from support.conversations import talk
from support.stand_in import Model

from memtool import MemtoolError, Store
from memtool.store import reports

SEQUENCES = int(os.environ.get("SEQUENCES", 3))
STEPS = 40
OWNERS = {"laptop": "ann", "desktop": "ann", "other": "bob"}
# The stand-in for the model copies each memory's text into its cues.
LABEL_WITH_THE_TEXT = """
sent = json.loads(prompt.rpartition("\\n")[2])["memories"]
empty = {"title": "", "commands": [], "paths": []}
reply["memories"] = [{"id": m["id"], "cues": [m["text"][:30]], **empty} for m in sent]
"""


@dataclass
class Text:
    """Who wrote a word, for which repository, and where it may be.

    `shared`: it is in the team's store, or was when that was sent. `personal`: likewise for its
    writer's own store. `is_listed` is off once its `add` is undone.
    """

    person: str
    repository: str
    shared: bool
    personal: bool
    is_listed: bool = True


class World:
    def __init__(self, home, seed):
        self.home, self.random = home, random.Random(seed)
        self.texts, self.retired, self.forgotten = {}, set(), set()
        self.told = {machine: [] for machine in OWNERS}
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
            store = self.open(machine, "work")
            store.config("project_stores.api", "team")
            Model(store, home).says({"problems": []}, LABEL_WITH_THE_TEXT)
            store.config("capture.model", "none")  # only the step `enrich` calls it
            store.sync()

    def open(self, machine, repository):
        cwd = self.repositories[repository]
        return Store.open(self.home / machine, cwd=cwd, notify=self.told[machine].append)

    def word(self, machine, repository, shared=False):
        word = f"ZQ{len(self.texts):03}X"
        self.texts[word] = Text(OWNERS[machine], repository, shared, personal=not shared)
        return word

    def add(self, store, machine, repository):
        return store.add(f"The code is {self.word(machine, repository)}.", title="A")

    def add_for_team(self, store, machine, repository):
        word = self.word(machine, "work", shared=True)
        return self.open(machine, "work").add(f"The code is {word}.", store="team")

    def capture(self, store, machine, repository):
        word = self.word(machine, repository)
        said = f"We decided to use {word} for events."
        (found,) = store.capture(talk(self.home / f"{word}.jsonl", said, cwd=str(store.cwd)))
        if self.random.random() < 0.5:
            store.sync()
        self.open(machine, self.random.choice([*self.repositories])).accept(found.memory.id)

    def write_by_hand(self, store, machine, repository):
        """Beside a memory of the project, under a name that others choose too."""
        if memory := self.some_memory(store):
            root = store.repo_of(memory.store).root
            if not (file := (root / memory.path).with_name("deploy.md")).exists():
                word = self.word(machine, repository, memory.store == "team")
                write(root, file, memory_file(f"Deploy with {word}."))
                store.commit()

    def edit_by_hand(self, store, machine, repository):
        if memory := self.some_memory(store):
            file = store.repo_of(memory.store).root / memory.path
            file.write_text(f"{file.read_text()}\nAlso see note {self.random.random()}.\n")
            store.commit()

    def supersede(self, store, machine, repository):
        if memory := self.some_memory(store):
            word = self.word(machine, repository, memory.store == "team")
            reason = None
            if memory.store == "personal":
                reason = f"REASON{len(self.texts)}"
            store.supersede(memory.id, f"The code is now {word}.", reason=reason)
            self.retired |= words_in(memory.text)

    def forget(self, store, machine, repository):
        if memory := self.some_memory(store):
            store.forget(memory.id)
            self.forgotten |= words_in(memory.text)

    def share(self, store, machine, repository):
        store = self.open(machine, "work")
        offers = sorted(store.share_offers(), key=lambda offer: offer.memory.text)
        self.random.shuffle(offers)
        store.share_decline(*offers[2:3])
        store.share(*offers[:2])
        for offer in offers[:2]:
            self.now_shared(offer.memory)

    def move(self, store, machine, repository):
        store = self.open(machine, "work")
        memory = self.some_memory(store, "personal")
        if memory:
            store.move(memory.id, store="team")
            self.now_shared(memory)

    def slip_and_undo(self, store, machine, repository):
        """Write to the team by mistake, perhaps receive news meanwhile, and take it back."""
        store = self.open(machine, "work")
        slip = self.random.choice(["add", "move", "supersede", "move out"])
        word = self.word(machine, "work")
        replaced = self.some_memory(store, "team")
        if slip == "move":
            store.move(store.add(f"The code is {word}.").id, store="team")
        elif slip == "supersede" and replaced:
            store.supersede(replaced.id, f"The code is now {word}.")
        else:
            memory = store.add(f"The code is {word}.", store="team")
        if slip != "supersede" and self.random.random() < 0.5:
            (synced,) = store.sync(store="team", push=False)["stores"]
            if synced["forgotten"]:  # nothing before a forget can be undone
                self.texts[word].shared = True
                return
        if slip == "move out":
            store.move(memory.id, store="personal")
            return
        store.undo()
        if slip != "move":
            self.texts[word].personal = self.texts[word].is_listed = False

    def enrich(self, store, machine, repository):
        store.config("capture.model", "command")
        store.enrich()
        store.config("capture.model", "none")

    def sync(self, store, machine, repository):
        store.sync(rewrite_remote=self.random.random() < 0.5)

    def sync_in_background(self, store, machine, repository):
        store.config("sync.auto", self.random.choice(["receive", "both"]))
        cli("sync", "--background", env={"MEMTOOL_HOME": str(store.root)})
        self.told[machine] += [report.message for report in reports.recent(store.repo, None)]

    def now_shared(self, memory):
        for word in words_in(memory.text):
            self.texts[word].shared = True

    def some_memory(self, store, only_in=None):
        memories = [memory for memory in store.list() if only_in in (None, memory.store)]
        # An id is in both stores until a move is received, or if two files have one name.
        ids = [memory.id for memory in store.list(all=True)]
        memories = [memory for memory in memories if ids.count(memory.id) == 1]
        memories.sort(key=lambda memory: memory.text)
        return self.random.choice(memories) if memories else None

    def step(self):
        actions = [self.add, self.add, self.add_for_team, self.capture, self.write_by_hand]
        actions += [self.edit_by_hand, self.supersede, self.forget, self.enrich]
        actions += [self.share, self.move, self.slip_and_undo, self.slip_and_undo]
        actions += [self.sync, self.sync, self.sync_in_background]
        machine = self.random.choice([*OWNERS])
        repository = self.random.choice([*self.repositories])
        action = self.random.choice(actions)
        print(action.__name__, machine, repository)
        action(self.open(machine, repository), machine, repository)
        self.check_reads(machine)

    def readable(self, person, repository):
        return {
            word
            for word, text in self.texts.items()
            if text.is_listed and text.repository == repository
            if text.shared or text.person == person
        }

    def check_reads(self, machine):
        for repository in self.repositories:
            seen = words_in(str(self.open(machine, repository).list(all=True)))
            assert seen <= self.readable(OWNERS[machine], repository)

    def check_remotes(self):
        team = history_of(self.remotes["team"])
        assert words_in(team) <= {word for word, text in self.texts.items() if text.shared}
        assert "REASON" not in team
        for person in ("ann", "bob"):
            own = {w for w, text in self.texts.items() if text.personal and text.person == person}
            assert words_in(history_of(self.remotes[person])) <= own

    def sync_everyone(self):
        for machine in [*OWNERS, *OWNERS]:
            self.open(machine, "work").sync(rewrite_remote=True)

    def follow_advice(self):
        """Erase the copies that a sync has named, and return whether there were any."""
        erased = False
        for machine, messages in self.told.items():
            refs = re.findall(r"To erase it there too: memtool forget (\S+)", "\n".join(messages))
            messages.clear()
            for ref in sorted(set(refs)):
                try:
                    self.open(machine, "work").forget(ref)
                    erased = True
                except MemtoolError as error:
                    if "already forgotten" not in error.cause:
                        raise
        return erased

    def check_the_end(self):
        self.sync_everyone()
        while self.follow_advice():
            self.sync_everyone()
        self.sync_everyone()
        self.check_remotes()
        for machine, person in OWNERS.items():
            for repository in self.repositories:
                store = self.open(machine, repository)
                kept = self.readable(person, repository) - self.forgotten
                assert words_in(str(store.list(all=True))) == kept
                assert words_in(str(store.list())) == kept - self.retired
        for url in self.remotes.values():
            git(url, "gc", "--quiet", "--prune=now")  # a rewrite leaves this to the remote's host
        for place in [*(self.home / machine for machine in OWNERS), *self.remotes.values()]:
            assert not holders(place, *self.forgotten)


def words_in(text):
    return {word.upper() for word in re.findall(r"(?i)zq\d{3}x", text)}


def history_of(git_dir):
    command = ["git", "--git-dir", git_dir, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_nothing_leaks_and_nothing_is_lost(home, seed):
    world = World(home, seed)
    for _ in range(STEPS):
        world.step()
    world.check_remotes()
    world.check_the_end()
