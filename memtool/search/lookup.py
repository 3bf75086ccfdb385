"""Finding the best matches for a text. Every feature reaches the ranking through this module."""

from memtool.index.library import Library
from memtool.search.hit import Hit

SIMILAR = 0.9  # the relevance at which a memory seems to be on the same subject


def rank(library: Library, text: str, limit: int, *, explain: bool = False) -> list[Hit]:
    """Return the best matches, best first. `explain` adds each hit's best cue to its signals."""
    if not any(view.snapshot.meta.passages for view in library.views):
        return []
    from memtool.search import ranking  # it loads NumPy and Whoosh, which most hook events skip

    return ranking.rank(library, text, limit, explain=explain)


def similar(library: Library, text: str, limit: int = 3) -> list[Hit]:
    """Return the memories that seem to be on the same subject as this would-be memory."""
    hits = rank(library, text, limit + 2)
    return [hit for hit in hits if hit.relevance >= SIMILAR][:limit]
