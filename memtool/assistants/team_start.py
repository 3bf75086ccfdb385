"""What a conversation's start does about teams. `alerts.py` then shows the reports that it left."""

from memtool.context import Context
from memtool.errors import MemtoolError, explained
from memtool.history import news
from memtool.index.library import Library
from memtool.store import failures
from memtool.sync import joining, schedule


def run(ctx: Context, library: Library) -> None:
    """Report teammates' changes, offer the store that the repository names, and start a sync.

    It never opens the index.
    """
    try:
        news.report(ctx, library)
        joining.report_offer(ctx)
    except (MemtoolError, OSError) as error:  # the conversation must start all the same
        failures.log(ctx.repo, "news", str(explained(error)))
    schedule.start_if_due(ctx)
