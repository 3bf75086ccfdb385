"""Forgotten text does not come back, and what must stay is named."""

import pytest

from memtool import MemtoolError
from memtool.capture.repeats import Settled
from memtool.store.git import Repo


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("- Kim is on leave for OKAPI treatment. Update the rota.", "- Update the rota."),
        ("Asked:\n- note that kim is on leave for okapi treatment today\n- Go", "Asked:\n- Go"),
        ("Hand-off: Fix the rota. Kim is on leave for OKAPI…", "Hand-off: Fix the rota."),
        ("- 小金正在休假接受治疗。请更新排班。", "- 请更新排班。"),
        ("- Kim is back from leave.\n\n- Go", "- Kim is back from leave.\n\n- Go"),
    ],
)
def test_forgotten_sentences_are_taken_out_of_a_text(store, said, left):
    text = "Kim is on leave for OKAPI treatment. 小金正在休假接受治疗。"
    store.forget(store.add(text, project="hr").id)
    assert Settled(Repo(store.root)).without_forgotten(said) == left


def test_forgotten_text_is_not_proposed_in_another_project(store):
    store.forget(store.add("Kim is on leave for OKAPI treatment.", project="hr").id)
    with pytest.raises(MemtoolError):
        store.propose("Remember that Kim is on leave for OKAPI treatment.", project="shop")
