"""What `decide` returns, and `Conversation.commit` records."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memtool.index.library import Library
from memtool.inject.block import Injection
from memtool.inject.budget import Room
from memtool.inject.evidence import Evidence
from memtool.inject.stale import Staleness

if TYPE_CHECKING:
    from memtool.inject.watchlist import Hold


class Decision(NamedTuple):
    """A block for a conversation, and everything that changes if the block is delivered."""

    injection: Injection
    room: Room  # to write the block again, if a parallel hook has given part of it
    library: Library  # the stores that it was decided from
    staleness: Staleness  # has results that are worth caching
    remarks: Sequence[str] = ()  # for the user

    # The block is for the conversation itself, unless one of these two says otherwise.
    holds: Sequence["Hold"] = ()  # the call is held, and the block is the reason
    is_for_subagent: bool = False

    evidence: Evidence | None = None  # with this moment added
    visited: Sequence[Path] = ()  # the repositories whose files this moment touches
    corrected: Sequence[str] = ()  # the ids of the memories that the block says no longer hold
    all_corrected: bool = False  # nothing else that was given earlier is out of date
    store_version: str = ""
    opens_index: bool = False  # its lines belong to the opening of the index
    rule_tokens: int = 0  # what its standing rules use up of the index's budget
    opening_continues: bool = False  # the opening did not fit, so the next block has more of it

    # Only one of the hooks that run at once may do these.
    claims_brief: bool = False
    tool_call: str = ""  # identifies the call that this hook may hold or change
