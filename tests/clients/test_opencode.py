"""OpenCode's conversations are read from its database, and no copy is kept."""

import shutil

import pytest
from support import cli, write
from support.conversations import OpenCodeDatabase, claims, everything_in
from support.hooks import eventually, send

SAID = "We decided to host the wiki at Thornbury Hall."


@pytest.fixture
def database(shop, home):
    database = OpenCodeDatabase(home)
    database.start("one", shop.cwd)
    database.say("one", "user", SAID)
    return database


def test_capture_goes_on_from_where_it_stopped_and_changes_nothing(shop, home, database):
    database.start("elsewhere", home)
    database.say("elsewhere", "user", "We decided to use Memcached.")
    before = everything_in(database.file.parent)
    assert claims(shop.capture_past()) == [SAID]
    assert everything_in(database.file.parent) == before
    assert "conversations" not in [source.kind for source in shop.survey()]

    database.say("one", "user", "We decided to use Fortran.", synthetic=True)
    database.say("one", "user", "We decided to use Redis for sessions.")
    assert claims(shop.capture_past()) == ["We decided to use Redis for sessions."]


def test_the_end_of_a_conversation_starts_its_capture(shop, database):
    send("SessionEnd", "--client", "opencode")
    assert claims(eventually(shop.review, 60)) == [SAID]


def test_a_forgotten_sentence_is_nowhere_once_opencodes_own_record_is_gone(shop, home, database):
    [candidate] = shop.capture_past()
    shop.accept(candidate.memory.id)
    shutil.rmtree(database.file.parent)
    write(home, ".cache/memtool/opencode/one.jsonl", SAID)  # as earlier versions left it
    cli("forget", candidate.memory.short_id, "--yes")
    assert b"Thornbury" not in everything_in(home)


def test_capture_deletes_the_copies_of_earlier_versions_and_nothing_else(shop, home):
    copy = write(home, ".cache/memtool/opencode/one.jsonl", SAID)
    other = write(home, ".cache/memtool/opencode/models.json", "{}")
    shop.capture_past()
    assert not copy.exists()
    assert other.exists()


def test_a_damaged_database_is_named_and_the_prompt_goes_on(shop, database):
    database.file.write_bytes(b"not a database" * 100)
    shop.add("Payment callbacks retry three times")
    answer = send("UserPromptSubmit", "--client", "opencode", prompt="payment callbacks retry?")
    assert "three times" in answer.context
    assert "opencode export" in cli("capture", f"{database.file}#one", status=1).stderr
