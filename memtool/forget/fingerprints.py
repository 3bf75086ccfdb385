"""Choose the hashes by which forgotten text is recognised if something tries to write it again."""

from typing import NamedTuple

from memtool.forget import worktree
from memtool.forget.lookalikes import Lookalikes
from memtool.forget.traces import Traces
from memtool.git.repo import Repo
from memtool.store import forgotten
from memtool.text import split_sentences

_BOILERPLATE_FILES = 3  # a sentence that this many other memories have comes from a template


class Hashes(NamedTuple):
    """`exact` matches the forgotten sentences, and `near` matches them with one word changed."""

    exact: set[str]
    near: set[str]


def of(home: Repo, traces: Traces) -> Hashes:
    """Return the hashes for these traces, except those that would block unrelated memories."""
    lookalikes = Lookalikes(traces.texts)
    ids = traces.ids
    similar = []
    stored = []
    for file in worktree.every_file(home):
        if not file.stated and "memories/" not in file.path:
            continue
        if file.id in ids:
            continue
        if not worktree.is_in_inbox(file):
            stored.append(file.body)
        if lookalikes.found_in(file.body):
            similar.append(file.body)

    texts = [_without_boilerplate(text, stored) for text in traces.texts]
    exact = forgotten.exact_hashes(texts)
    # A memory that differs by one word, such as a corrected number, must stay free to be moved.
    sentences = forgotten.Fingerprints(exact)
    in_use = forgotten.near_hashes(sentences.removed_from(text) for text in similar)
    return Hashes(exact, forgotten.near_hashes(texts) - in_use)


def _without_boilerplate(text: str, others: list[str]) -> str:
    """Return the text without sentences that many memories share, unless it has no others."""
    own = ""
    for sentence in split_sentences(text):
        holders = [other for other in others if sentence.strip() in other]
        if len(holders) < _BOILERPLATE_FILES:
            own += sentence
        else:
            own += "\n"
    return own if own.strip() else text
