"""One check keeps forgotten text out, whichever way it comes. Only the user can type it again."""

import pytest
from support import commit_files, memory_file, texts, write
from support.clones import holders, live
from support.conversations import talk
from support.server import converse
from support.stand_in import Model, answer, conclusion

from memtool import MemtoolError, Store

SECRET = "The courier Ilse Varnhagen lives at 9 Okapi Lane."
TWO_FACTS = f"{SECRET} Parcels leave the depot at noon."


@pytest.fixture
def forgotten(shop):
    shop.forget(shop.add(TWO_FACTS).id)
    return shop


def refused():
    return pytest.raises(MemtoolError, match="erased with `memtool forget`")


def test_an_assistant_cannot_store_it_in_any_wording_or_field(forgotten):
    assistant = Store.open(actor="assistant")
    old = forgotten.add("Couriers are paid weekly.")
    wordings = [
        SECRET,
        f"Bills go by post. Note that {SECRET.lower()} Ring twice. The gate is green and sticks.",
        SECRET.replace(" lives", "\nlives") + " Bills go by post, on the first Monday of a month.",
        SECRET.replace("9", "11"),
    ]
    for text in wordings:
        for store_it in (assistant.add, assistant.propose):
            with refused():
                store_it(text)
        with refused():
            assistant.supersede(old.id, text)
    with refused():
        assistant.add("Ask at the door.", title=SECRET)
    with refused():
        assistant.supersede(old.id, "Couriers are paid monthly.", reason=SECRET)
    assert holders(forgotten.root, "okapi") == []
    assistant.add("The courier comes at noon.")
    assert live(forgotten) == ["Couriers are paid weekly.", "The courier comes at noon."]


@pytest.mark.slow
def test_the_mcp_tools_refuse_it(forgotten):
    old = forgotten.add("Couriers are paid weekly.")

    async def script(call, client):
        assert "forget" in await call("remember", fails=True, text=SECRET)
        said = await call("supersede", fails=True, ref=old.id, text=SECRET, reason="newer")
        assert "forget" in said

    converse(script)
    assert holders(forgotten.root, "okapi") == []


def test_what_the_user_types_again_is_an_ordinary_memory(forgotten, team):
    again = forgotten.add(SECRET)
    assert forgotten.move(again.id, store="team").text == SECRET
    with refused():  # the other sentence was not typed again
        forgotten.propose("Parcels leave the depot at noon.")
    forgotten.forget(again.id)
    with refused():
        forgotten.propose(SECRET)


def test_a_quotation_that_stays_cannot_spread_or_come_back(shop, team):
    quoting = shop.add(f"Ring twice. {SECRET}", title="Doorbell")
    corrected = shop.add(SECRET.replace("9", "11"), title="Address")
    shop.forget(shop.add(SECRET).id)
    with refused():
        shop.move(quoting.id, store="team")
    assert shop.move(corrected.id, store="team").store == "team"
    shop.archive(quoting.id)
    shop.restore(quoting.id)
    shop.update(quoting.id, text="Ring twice.")
    with pytest.raises(MemtoolError, match=r"forg[eo]t"):
        shop.undo()
    with refused():
        shop.restore(quoting.id, at="HEAD~1")
    assert shop.show(quoting.id).text == "Ring twice."


def test_import_skips_it_but_not_the_lines_of_a_template(store, home):
    template = "This record follows the architecture board's standard form."
    for number in range(3):
        commit_files(store.root, {f"memories/global/active/r{number}.md": memory_file(template)})
    store.forget(store.add(f"{template} {SECRET}").id)
    write(home, "notes/old.md", f"Bills go by post, on the first Monday of each month. {SECRET}")
    write(home, "notes/new.md", f"{template} Invoices are kept for ten years.")
    assert texts(store.import_path("notes").added) == [
        f"{template} Invoices are kept for ten years."
    ]


def test_a_candidate_with_one_of_its_sentences_goes_with_it(store):
    memory = store.add(TWO_FACTS)
    quoting = store.propose("Ring twice. Parcels leave the depot at noon.")
    store.propose("Parcels are weighed first.")
    assert store.forget(memory.id, dry_run=True)["candidates"] == [quoting.path]
    store.forget(memory.id)
    assert texts(store.review()) == ["Parcels are weighed first."]


def forget_meanwhile(memory):
    return f"import memtool\nmemtool.Store.open().forget({memory.id!r})"


def test_enrich_proposes_nothing_from_a_memory_forgotten_while_it_waits(shop, home):
    model = Model(shop, home)
    memory = shop.add(TWO_FACTS)
    parts = [{"text": "Ilse Varnhagen: Okapi Lane."}, {"text": "Parcels leave at noon."}]
    problem = {"kind": "several", "ids": [memory.short_id], "reason": "Two", "proposed": parts}
    model.says({"memories": [], "problems": [problem]}, forget_meanwhile(memory))
    assert shop.enrich().proposed == []
    assert holders(shop.root, "okapi") == []


def test_capture_stores_nothing_that_was_forgotten_while_it_waits(shop, home):
    model = Model(shop, home)
    memory = shop.add(SECRET, project="other")
    other = "We decided to weigh every parcel twice."
    reply = answer(
        conclusion("Ilse Varnhagen's home is in Okapi Lane.", SECRET),
        conclusion(other, other),
        summary=f"Set up the deliveries. {SECRET}",
    )
    model.says(reply, forget_meanwhile(memory))
    added = shop.capture(talk(home / "talk.jsonl", f"Remember this. {SECRET}", other))
    assert other in texts(added)
    assert holders(shop.root, "okapi") == []
