"""Whether a new statement plainly contradicts an earlier one, judged by their words alone."""

import re

from memtool.inbox import claims
from memtool.text import sentences, without_context

# "Postgres instead of Redis", 不再用 Redis: the words that name what is given up.
_GIVEN_UP = re.compile(
    r"(?i)(?:\b(?:instead of|rather than|in place of|, not|no longer|stop using"
    r"|(?:switch|mov|migrat)\w+ (?:\w+ ){0,3}?from)\b|而不是|不再|不用|取代|替代|放弃)"
    r"\s*(.{1,40}?)(?=$|[,.;，。；]| to | for | because |改|换)"
)
_CHANGE = re.compile(
    r"(?i)\b(?:instead|actually|switch\w*|after all|no longer)\b|改用|改成|改为|换成|还是|不再"
)
_SMALL_WORDS = {"not", "in", "on", "at", "by", "with", "from", "在"}
_SAME_SUBJECT = 0.6  # the share of the shorter statement's words that the other has too


def contradicts(new: str, old: str) -> bool:
    """Both must be on one subject, and differ in the choice, a figure or a negation."""
    earlier = sentences(without_context(old))[:3]
    return any(
        _opposes(one, other) for one in sentences(without_context(new))[:3] for other in earlier
    )


def announces_change(text: str) -> bool:
    """Whether a statement says that it replaces something, but not what: "SQLite instead"."""
    return bool(_CHANGE.search(text)) and len(claims.gist(_CHANGE.sub(" ", text))) <= 2


def replaces(new: str, old: str) -> bool:
    """Whether the new statement contradicts the old one, and says that it is a change."""
    return bool(_CHANGE.search(new)) and contradicts(new, old)


def _opposes(new: str, old: str) -> bool:
    dropped = {word for text in _GIVEN_UP.findall(new) for word in claims.gist(text)}
    ours, theirs = (set(claims.gist(_GIVEN_UP.sub(" ", text))) for text in (new, old))
    shared = (ours & theirs) - _SMALL_WORDS
    if dropped and dropped <= theirs and "not" not in theirs and not dropped <= ours:
        return bool(shared) or theirs <= dropped
    shorter = min(len(words - _SMALL_WORDS) for words in (ours, theirs))
    if len(shared) < max(2, _SAME_SUBJECT * shorter):
        return False
    only_ours, only_theirs = ours - theirs, theirs - ours
    if only_ours | only_theirs == {"not"}:
        return True
    # The same sentence with another ending is another answer. Another beginning is another subject.
    same_start = claims.gist(new)[:2] == claims.gist(old)[:2]
    other_choice = bool(only_ours and only_theirs) and len(only_theirs) <= 2
    return other_choice and bool(_CHANGE.search(new) or (same_start and len(only_ours) <= 2))
