"""Review in a pseudo-terminal."""

import os
import shutil
import signal
import subprocess

import pytest
from support import editor, git, texts
from support.conversations import claims

from memtool import Store
from memtool.inbox import candidates

termios = pytest.importorskip("termios")


def review(*keys, env=None, status=0):
    """Press each key when it is asked for, or send it if it is a signal. Gives the output."""
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env, screen = os.environ | {"NO_COLOR": "1"} | (env or {}), b""
    with subprocess.Popen(["memtool", "review"], env=env, **streams) as process:
        os.close(theirs)
        try:
            for key in keys:
                shown = b""
                while not shown.endswith((b"[q]uit\r\n", b"to finish\r\n", b"`git push`: ")):
                    shown += os.read(ours, 4096)
                screen += shown
                while shown.endswith(b"\n") and termios.tcgetattr(ours)[3] & termios.ICANON:
                    os.sched_yield()
                if isinstance(key, str):
                    os.write(ours, key.encode())
                else:
                    process.send_signal(key)
            assert process.wait(60) == status, screen
        finally:
            process.kill()
    os.close(ours)
    return screen.decode()


def propose(store, /, *said, **fields):
    for day, text in enumerate(said, 1):
        store.propose(text, created=f"2026-03-0{day}", **fields)


def test_single_keys(store, home):
    old = store.add("Deploy the shop on Fridays")
    said = ["Use tabs", "Junk", "Deploy the shop on Mondays", "Undecided", "Rest one", "Rest two"]
    propose(store, *said)
    review(*"earsnA\r", env=editor(home, "tabs", "spaces"))
    assert set(texts(store.list())) == {"Use spaces", said[2], *said[4:]}
    assert store.show(old.id).status == "superseded"
    assert claims(store.review()) == ["Undecided"]


@pytest.mark.slow
def test_the_queue_goes_by_conversation_and_has_no_hand_offs(store):
    propose(store, "First of one", "Second of one", session="one", commands="make", paths="src/*")
    store.propose("Only of two", session="two", created="2026-03-01T12:00:00Z")
    fields = {"expires": "2099-01-01", "session": "one"}
    candidates.put_handoff(store.repo, "one", "Where it stopped", fields)
    screen = review(*"nnn\r")
    parts = ["Conversation one", "1 of 3", "commands: make", "paths: src/*", "Second of one"]
    places = [screen.index(part) for part in [*parts, "Conversation two", "Only of two"]]
    assert places == sorted(places)
    assert "Where it stopped" not in screen


@pytest.mark.slow
def test_pinning_guarding_and_placing(shop):
    Store.init(shop.root / "stores/team", model=False)
    propose(shop, "Use tabs", "Squash first", "Ship on Tuesdays", "Lint it", "Keep it small")
    review(*"ia", "g", "gh pr create\n", "a", *"wa", *"wwa", *"wwwa", "\r")
    assert {m.text: (m.place, m.pinned, m.guard, *m.commands) for m in shop.list()} == {
        "Use tabs": ("shop", True, False),
        "Squash first": ("shop", False, True, "gh pr create"),
        "Ship on Tuesdays": ("team:shop", False, False),
        "Lint it": ("global", False, False),
        "Keep it small": ("shop", False, False),
    }


@pytest.mark.slow
def test_a_candidate_for_a_store_that_is_gone_can_go_elsewhere(shop):
    team = Store.init(shop.root / "stores/team", model=False)
    propose(shop, "Use tabs", "Lint it", store="team")
    shutil.rmtree(team.root)
    assert "was not saved" in review(*"awa\r", status=1)
    assert (texts(shop.list()), claims(shop.review())) == (["Lint it"], ["Use tabs"])


def test_accepting_the_rest_leaves_what_a_team_would_get_unseen(shop):
    Store.init(shop.root / "stores/team", model=False)
    shop.propose("Use tabs", created="2026-03-01")
    shop.propose("Ship on Tuesdays", created="2026-03-02", store="team")
    shop.propose("Lint it", created="2026-03-03")
    assert "would go to the team store team" in review(*"A\r")
    assert sorted(texts(shop.list())) == ["Lint it", "Use tabs"]
    assert claims(shop.review()) == ["Ship on Tuesdays"]


@pytest.mark.slow
def test_undo_leaves_no_trace(shop):
    team = Store.init(shop.root / "stores/team", model=False)
    propose(shop, "My own notes", "Use tabs", "Junk")
    review(*"wau", *"wwa", *"ru", *"Au", *"aauq")
    assert sorted(texts(shop.list())) == ["My own notes", "Use tabs"]
    assert claims(shop.review()) == ["Junk"]
    assert "My own notes" not in git(team.root, "log", "-p", "--all")


@pytest.mark.slow
@pytest.mark.parametrize(("end", "status"), [("\x03", 1), ("\x1b", 0), (signal.SIGHUP, 129)])
def test_the_last_decision_is_saved_however_the_review_ends(store, end, status):
    propose(store, "Use tabs", "Undecided")
    review("a", end, status=status)
    assert (texts(store.list()), claims(store.review())) == (["Use tabs"], ["Undecided"])


@pytest.mark.slow
def test_review_ends_by_itself_after_the_last_candidate(store):
    propose(store, "Use tabs")
    review("a")
    assert texts(store.list()) == ["Use tabs"]
