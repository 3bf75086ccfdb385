"""Merging and retiring captured memories as a project grows."""

from support.stand_in import Model

from memtool.capture import proposals
from memtool.capture.findings import Finding
from memtool.enrich import selection
from memtool.store import reports

RULES = [
    "Retry callbacks 3 times.",
    "Never retry refund callbacks.",
    "Make the button blue.",
    "Cache prices for 60 seconds.",
    "Cache stock for 5 seconds.",
    "Logs are JSON.",
]


def merge(text, *memories):
    return {"ids": [m.short_id for m in memories], "title": "", "text": text, "reason": "one rule"}


def test_only_sound_changes_to_captured_memories_are_made_and_undo_keeps_them_out(shop, home):
    model = Model(shop, home)
    shop.config("capture.accept", "stated")
    texts = RULES + [f"Service {number} has a queue of its own." for number in range(26)]
    findings = [Finding(text, "fact", 1, [text], basis="stated") for text in texts]
    with shop.operation() as ctx:
        found = proposals.store(ctx, findings, {"source": "a.jsonl", "session": "a"})
    retry, refund, button, prices, stock, edited = (c.memory for c in found[: len(RULES)])
    shop.update(edited.id, tags="logs")
    written = shop.add("Deploy on Mondays.")
    before = sorted(memory.text for memory in shop.list())

    together = "Retry callbacks 3 times, but never retry refund callbacks."
    loses_a_value = "Cache prices and stock for 60 seconds."
    merged = [merge(together, retry, refund), merge(loses_a_value, prices, stock)]
    retired = [{"id": m.short_id, "kind": "one_task"} for m in (button, edited, written)]
    model.says({"merged": merged, "retired": retired})
    shop.enrich(background=True)

    after = {memory.text for memory in shop.list()}
    assert (set(before) - after, after - set(before)) == (set(RULES[:3]), {together})
    assert written.text not in model.prompts[0] and edited.text not in model.prompts[0]
    told = reports.claim(reports.unseen(shop.repo, None))
    assert "merged 2 captured memories into 1 and retired 1" in told[-1].message

    assert shop.undo()["action"] == "tidy"
    selection.record_seen(shop, shop.list())
    shop.enrich()
    assert (sorted(memory.text for memory in shop.list()), len(model.prompts)) == (before, 1)
