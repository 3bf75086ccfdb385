"""Any sequence of changes on two machines leaves what a simple model says it should."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support import git

from memtool import Store

WORDS = st.sampled_from(["cache redis", "重试三次", "queue_name", "cache 重试"])
PICK = st.integers(0, 99)


class TwoMachines(RuleBasedStateMachine):
    """The model is each memory's text and successor, by id. One machine works at a time."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=Path.home()))
        git(self.folder, "init", "-q", "--bare", "-b", "main", "remote")
        self.store = Store.init(self.folder / "one", model=False)
        self.store.sync(remote=str(self.folder / "remote"))
        self.other = Store.init(self.folder / "two", clone=str(self.folder / "remote"), model=False)
        self.model, self.before, self.count = {}, None, 0

    def teardown(self):
        shutil.rmtree(self.folder)

    def fresh(self, words):
        self.count += 1
        return f"{words} {self.count}"

    def pick(self, n, *, live):
        ids = [i for i, (_, successor) in self.model.items() if (successor is None) == live]
        return ids[n % len(ids)]

    def change(self, changes):
        self.before, self.model = self.model, self.model | changes

    @rule(words=WORDS)
    def add(self, words):
        memory = self.store.add(self.fresh(words))
        self.change({memory.id: (memory.text, None)})

    @precondition(lambda self: self.model)
    @rule(n=PICK, words=WORDS)
    def edit(self, n, words):
        memory = self.store.edit(self.pick(n, live=True), self.fresh(words))
        self.change({memory.id: (memory.text, None)})

    @precondition(lambda self: self.model)
    @rule(n=PICK, words=WORDS)
    def supersede(self, n, words):
        old = self.pick(n, live=True)
        new = self.store.supersede(old, self.fresh(words))
        self.change({old: (self.model[old][0], new.id), new.id: (new.text, None)})

    @precondition(lambda self: any(successor for _, successor in self.model.values()))
    @rule(n=PICK)
    def restore(self, n):
        current = old = self.pick(n, live=False)
        while self.model[current][1]:
            current = self.model[current][1]
        self.store.restore(old)
        self.change({old: (self.model[old][0], None), current: (self.model[current][0], old)})

    @precondition(lambda self: self.before is not None)
    @rule()
    def revert(self):
        git(self.store.root, "revert", "--no-edit", "HEAD")
        self.model, self.before = self.before, self.model

    @rule(words=WORDS)
    def sync_and_change_machine(self, words):
        far = self.other.add(self.fresh(words))
        for store in (self.store, self.other, self.store):
            store.sync()
        self.model, self.before = self.model | {far.id: (far.text, None)}, None
        self.store, self.other = self.other, self.store

    @invariant()
    def the_store_is_the_model(self):
        stored = self.store.list(all=True)
        assert {m.id: (m.text, next(iter(m.superseded_by), None)) for m in stored} == self.model
        assert {m.id for m in self.store.list()} == {i for i, m in self.model.items() if not m[1]}
        assert git(self.store.root, "status", "--porcelain") == ""

    @rule()
    def the_updated_index_is_a_rebuilt_one(self):
        copy = self.folder / "copy"
        git(self.folder, "clone", "-q", self.store.root, copy)
        results = [
            {hit.memory.id: hit.relevance for hit in store.search("cache queue 重试", 99, all=True)}
            for store in (self.store, Store.open(copy))
        ]
        shutil.rmtree(copy)
        assert results[0] == pytest.approx(results[1])


TestTwoMachines = pytest.mark.slow(TwoMachines.TestCase)
TestTwoMachines.settings = settings(
    max_examples=int(os.environ.get("SEQUENCES", "6")), stateful_step_count=20
)
