"""Candidates that nobody decides on."""

import os
import time

from support import cli
from support.conversations import claims

from memtool.store import reports


def test_an_old_candidate_is_set_aside_with_a_word_and_can_be_brought_back(shop):
    old = shop.propose("Use tabs.")
    shop.propose("Said long ago, but found today.", created="2020-01-01")
    long_ago = time.time() - 31 * 86400
    os.utime(shop.root / old.path, (long_ago, long_ago))
    shop.propose("Lint it.")
    assert "Use tabs." not in claims(shop.review())
    assert shop.capture_status()["waiting"] == 2
    assert "review --expired" in reports.unseen(shop.repo, None)[0].message

    assert "Use tabs." in cli("review", "--expired").stdout
    shop.propose("Ship it.")
    assert shop.accept(old.id).text == "Use tabs."
