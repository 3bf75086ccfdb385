import time

from support import commit_files


def test_pinned_and_current_imported_rules_are_never_pruned(shop, monkeypatch):
    commit_files(
        shop.cwd, {".cursor/rules/api.mdc": "---\nglobs: api/**\n---\nVersion every route.\n"}
    )
    shop.import_path(shop.cwd)
    (rule,) = shop.list()
    assert not rule.pinned
    shop.show(shop.add("Orders are kept for a year").id)
    shop.add("Answer briefly", pinned=True)
    later = time.time() + 100 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert [proposal.memory.text for proposal in shop.prune()] == ["Orders are kept for a year"]
