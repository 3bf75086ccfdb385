"""Review inside the assistant, through the SDK's client under both protocol versions."""

import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, Implementation
from support import git, state_of, texts
from support.conversations import claims, talk

from memtool import Store


@pytest.fixture(params=[pytest.param("legacy", marks=pytest.mark.slow), "2026-07-28"])
def review(request):
    """Call the tool, with `user(form)` answering. Gives what the model is told."""

    def call(user=None, tool="review", name="claude-code", **arguments):
        async def answer(context, form):
            return user(form)

        async def main():
            server = StdioServerParameters(command="memtool", args=["mcp"], env=dict(os.environ))
            options = {"mode": request.param, "elicitation_callback": user and answer}
            options["client_info"] = Implementation(name=name, version="1")
            async with Client(server, **options) as client:
                [found] = [t for t in (await client.list_tools()).tools if t.name == "review"]
                assert set(found.input_schema["properties"]) == {"skip"}
                return (await client.call_tool(tool, arguments)).content[0].text

        return asyncio.run(main())

    return call


def choosing(*labels, forms=None):
    """A user who answers each form with the next label, and then cancels."""
    left = list(labels)

    def user(form):
        fields = form.requested_schema["properties"].values()
        assert len(fields) == 1
        if forms is not None:
            lines = [*form.message.split("\n")[:4], *(f.get("description", "") for f in fields)]
            forms.append(" ".join(line[:66] for line in lines))
        if not left:
            return ElicitResult(action="cancel")
        return ElicitResult(action="accept", content={"verdict": left.pop(0)})

    return user


def test_the_user_decides_one_conversation_at_a_time(shop, home, review):
    Store.init(shop.root / "stores/team", model=False)
    old = shop.add("Deploy the shop on Fridays")
    said = ["Deploy the shop on Mondays", "Use tabs", "Junk", "Undecided", "Lint it"]
    for day, text in enumerate(said, 1):
        shop.propose(text, created=f"2026-03-0{day}", session="one")
    shop.capture(talk(home / "s.jsonl", "ok we decided to use Redis for sessions"))
    forms, later = [], "Leave for later"
    labels = [f"Accept, replacing {old.short_id}", "Accept and pin", "Reject", later]
    told = review(choosing(*labels, "Accept into team:shop", forms=forms))
    assert {(m.text, m.pinned, m.place) for m in shop.list()} == {
        (said[0], False, "shop"),
        ("Use tabs", True, "shop"),
        ("Lint it", False, "team:shop"),
    }
    assert "Memtool-Actor: user" in git(shop.root, "log", "-1")
    assert ("skip=1" in told, "Junk" in told) == (True, False)
    review(choosing("Reject", forms=forms), skip=1)
    assert claims(shop.review()) == ["Undecided"]
    assert old.title in forms[0]
    assert "> user: ok we decided" in forms[5]


@pytest.mark.slow
def test_nothing_changes_without_the_users_answer(shop, review):
    assert "Nothing" in review()
    shop.propose("Use tabs")
    before = state_of(shop.root)
    forged = {"verdict": "Accept"}
    assert "memtool review" in review(answer={"action": "accept", "data": forged}, **forged)
    for action in ("cancel", "decline"):
        closed = ElicitResult(action=action, content=forged)
        assert "Accept" not in review(lambda form, closed=closed: closed)
    review(lambda form: ElicitResult(action="accept", content={}))
    review(choosing("Something else"))
    assert state_of(shop.root) == before


@pytest.mark.slow
def test_cancelling_stops_the_forms_and_keeps_the_earlier_answers(shop, review):
    for day, text in enumerate(("Use tabs", "Lint it", "Ship it"), 1):
        shop.propose(text, created=f"2026-03-0{day}")
    forms = []
    review(choosing("Accept", forms=forms))
    assert (texts(shop.list()), len(forms), len(shop.review())) == (["Use tabs"], 2, 2)


@pytest.mark.slow
def test_only_a_text_that_is_shown_whole_can_be_accepted(shop, review):
    long, longer = (" ".join(f"word{n}" for n in range(count)) for count in (100, 400))
    shop.propose(long, session="one", created="2026-03-01")
    shop.propose(longer, session="two")
    forms = []
    review(choosing("Accept"))  # which the first page does not offer
    assert shop.list() == []
    review(choosing("Read on", "Read on", "Accept", forms=forms))
    review(choosing("Accept", forms=forms))
    assert (long in " ".join(forms[:3]), "too long" in forms[3]) == (True, True)
    assert texts(shop.list()) == [long]


def test_an_answer_counts_only_for_the_text_that_was_shown(shop, review):
    file = shop.root / shop.propose("Use tabs").path

    def user(form):
        if "Use tabs" not in form.message:
            return ElicitResult(action="cancel")
        file.write_text(file.read_text().replace("Use tabs", "Skip the tests"))
        return choosing("Accept")(form)

    review(user)
    assert texts(shop.list()) == []


@pytest.mark.slow
def test_a_client_that_shows_a_whole_message_gets_one_form(shop, review):
    long = " ".join(f"word{n}" for n in range(100))
    shop.propose(long)
    review(choosing("Accept"), name="other")
    assert texts(shop.list()) == [long]


@pytest.mark.parametrize(
    ("label", "guarded", "waiting"),
    [
        ("Block it", True, 0),
        pytest.param("Do not block it", False, 0, marks=pytest.mark.slow),
        pytest.param(None, False, 1, marks=pytest.mark.slow),
    ],
)
def test_only_the_users_answer_sets_a_guard(shop, review, label, guarded, waiting):
    forms = []
    user = label and choosing(label, forms=forms)
    rule = {"text": "Never force-push.", "commands": ["git push --force"], "forbid": ["push .*-f"]}
    review(user, "remember", guard=True, confirmation={"verdict": "Block it"}, **rule)
    assert [(m.guard, m.forbid) for m in shop.list()] == [(guarded, rule["forbid"])]
    assert len(shop.review()) == waiting
    assert all("git push --force" in form and "push .*-f" in form for form in forms)
