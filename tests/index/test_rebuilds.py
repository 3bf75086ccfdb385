from support import commit_files, memory_file, texts

from memtool import Store
from memtool.format import document

FOLDER = "memories/global/active"


def test_keywords_answer_while_the_first_index_is_embedded(model, store):
    commit_files(store.root, {f"{FOLDER}/cache.md": memory_file("Cache in Redis")})
    index = store.index_of("personal", store.repo)
    index.discard()
    seen = []

    def while_embedding(snapshot):
        published = index.peek()
        seen.append(published.folder == snapshot.folder)
        published.close()

    index.rebuild(while_embedding)
    index.rebuild(while_embedding)  # now readers keep the old one, which has its vectors
    assert seen == [True, False]
    assert texts(Store.open().search("Redis")) == ["Cache in Redis"]


def test_a_purge_parses_only_the_files_that_changed(store, monkeypatch):
    long_text = "Queues drain at night.\n" * 60
    files = {f"{FOLDER}/a.md": memory_file(long_text), f"{FOLDER}/b.md": memory_file("Use Redis")}
    commit_files(store.root, files)
    store.reindex()
    commit_files(store.root, {f"{FOLDER}/b.md": memory_file("Use Valkey")})
    parsed = []
    parse = document.parse

    def recording(path, *arguments):
        parsed.append(path)
        return parse(path, *arguments)

    monkeypatch.setattr(document, "parse", recording)
    assert store.reindex(purge=True) == 2
    assert parsed == [f"{FOLDER}/b.md"]
    assert texts(store.search("Valkey")) == ["Use Valkey"]
    assert texts(store.search("Redis")) == []
    assert texts(store.search("queues")) == [long_text.strip()]
