"""A long memory is given in part."""

import pytest
from support.hooks import prompt


@pytest.fixture
def long_memory(store):
    filler = "".join(
        f"\n\nParagraph {n} weighs some general considerations." * 6 for n in range(12)
    )
    text = f"We looked at several queues.{filler}\n\nKafka needs ZooKeeper to run.{filler}"
    return store.add(f"{text}\n\nConclusion: jobs go in Postgres.{filler}", title="The job queue")


def test_part_of_a_long_memory_has_its_title_and_conclusion_and_is_not_the_whole(long_memory):
    first = prompt("does Kafka need ZooKeeper?").full
    assert "The job queue\njobs go in Postgres." in first
    assert "ZooKeeper" in first
    assert len(first) < 1200
    assert prompt("does Kafka need ZooKeeper?").full == ""
    assert "Postgres" in prompt("do jobs go in Postgres?").full


def test_a_decision_record_is_given_as_its_title_and_decision(store):
    text = "Use Postgres for the job queue.\n\n## Rejected options\n\nRabbitMQ, as nobody runs it."
    memory = store.add(text, title="Queue storage", type="decision")
    block = store.inject("what stores the job queue?").block
    assert "Queue storage\nUse Postgres for the job queue." in block
    assert "RabbitMQ" not in block
    assert f"memtool show {memory.short_id}" in block
    assert "nobody runs it" in store.inject("why was RabbitMQ rejected?").block


def test_a_memory_too_long_gives_its_best_passage_and_a_pointer(store):
    filler = "Nothing of note happened in this part of the meeting.\n" * 200
    memory = store.add(f"{filler}The Zanzibar rollout waits for legal.\n{filler}")
    block = store.inject("when is the Zanzibar rollout?", budget=200).block
    assert "Zanzibar rollout waits" in block
    assert f"memtool show {memory.short_id}" in block
