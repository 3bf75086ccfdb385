"""Keyword search, with vectors off so that they cannot hide a fault."""

import pytest
from support import cli, cli_json, commit_files, memory_file, texts

from memtool import MemtoolError, Store

STORED = {
    "zh": "我们决定用Redis做缓存，数据库连接池加锁",
    "stem": "Failed uploads are retried twice",
    "snake": "Set max_pool_size in the worker",
    "camel": "HTTPRetryPolicy wraps getUserById",
    "path": "The auth-service reads src/app.config.ts",
    "chat": "Say what's up in the standup",
}


@pytest.fixture
def filled(store):
    files = {f"memories/global/active/{k}.md": memory_file(text) for k, text in STORED.items()}
    commit_files(store.root, files)
    return store


def test_terms_match(filled):
    queries = {
        "zh": ["缓存", "Redis", "ＲＥＤＩＳ", "连接池", "锁"],
        "stem": ["uploading"],
        "snake": ["max_pool_size", "pool size", "maxPoolSize"],
        "camel": ["http policy", "get_user_by_id", "getuserbyid"],
        "path": ["auth-service", "app.config.ts", "src/app.config.ts", "config"],
        "chat": ["what's up?"],
    }
    for name, asked in queries.items():
        assert [filled.search(query)[0].memory.name for query in asked] == [name] * len(asked)


def test_a_prompt_is_never_query_syntax(filled):
    for prompt in ['-retried "uploads', "type:x AND (failed uploads* OR", "uploads NOT retried\0"]:
        assert texts(filled.inject(f"{prompt} twice").memories) == [STORED["stem"]]


def test_phrases_exclusions_and_filters(store):
    store.add("Retry the payment callback", tags="Pay", type="decision", created="2026-01-05")
    store.add("A callback follows payment in Go", importance="low", created="2026-02-05")
    store.add("Good payment practice", project="other")
    store.supersede(store.add("Old payment plan").id, "New plan")

    def found(query, **options):
        return sorted(text.split()[0] for text in texts(store.search(query, **options)))

    assert found('"Payment callback"') == found("payment tag:pay") == ["Retry"]
    assert found("payment -go", all_projects=True) == ["Good", "Retry"]
    assert found('payment -"the payment"') == found("payment importance:LOW") == ["A"]
    assert found("payment", type="decision") == found("payment until:2026/1/5") == ["Retry"]
    assert found("payment", since="2026-02-01") == ["A"]
    assert found("payment status:superseded") == found("status:superseded") == ["Old"]
    assert found("payment", all=True) == ["A", "Old", "Retry"]
    with pytest.raises(MemtoolError, match="decision, fact"):
        store.search("payment type:idea")


def test_a_long_memory_gives_its_best_passage_highlighted(store):
    filler = "Nothing of note happened in this part of the meeting.\n" * 40
    store.add(f"{filler}The 灰度 rollout waits for Zanzibar.\n{filler}")
    (hit,) = cli_json("search", "zanzibar 灰度")
    assert len(hit["passage"]) <= 600
    assert [hit["passage"][a:b] for a, b in hit["highlights"]] == ["灰度", "Zanzibar"]
    assert "terms=zanzibar" in cli("search", "zanzibar", "--explain").stdout


def test_only_live_memories_of_this_reader(store):
    store.add("Plan live")
    store.add("Plan expired", expires="2020-01-01")
    store.add("Plan candidate", status="candidate")
    store.add("Plan foreign", project="other")
    Store.open(user="ann").add("Plan of Ann")
    Store.open(session="s1").add("Plan for now", session_only=True)
    assert texts(store.search("plan")) == ["Plan live"]
    assert len(Store.open(user="Ann", session="s1").search("plan")) == 3


def test_terminal_control_characters_are_not_obeyed(store):
    store.add("Evil \x1b]0;title\x07 text")
    assert "\x1b" not in cli("search", "evil").stdout + cli("list").stdout


def test_keywords_are_named_as_the_flags_are(store):
    store.add("Retry once", tags=["x"])
    store.add("Retry twice")
    assert texts(store.list(tags="x")) == texts(store.list(tag="x")) == ["Retry once"]
    assert len(store.search("retry", limit=1)) == len(store.list(k=1)) == 1
    assert list(store.update("retry-once", add_tag="y", remove_tag="x")[0].tags) == ["y"]
    with pytest.raises(MemtoolError, match="no filter `colour`"):
        store.list(colour="red")


def test_an_option_of_a_command_is_text_and_a_models_query_has_no_syntax(store):
    memory = store.add("Never run rm -rf outside the build folder")
    legacy = store.add("The legacy build folder is read-only")
    assert store.search("rm -rf")[0].memory == memory
    assert legacy not in [hit.memory for hit in store.search("build folder -legacy")]
    assert memory in store.recall("is rm -rf ok here").memories
    assert (
        legacy in store.recall('Error: "EROFS: cannot write" in the legacy build folder').memories
    )


def test_keywords_match_without_their_accents(store):
    store.config("embedding.model", "none")
    store.add("La configuración vive en Vault")
    store.add("The resume is in the cafe")
    assert texts(store.search("configuracion")) == ["La configuración vive en Vault"]
    assert texts(store.search("café")) == ["The resume is in the cafe"]
