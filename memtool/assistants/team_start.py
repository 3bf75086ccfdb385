"""What a conversation's start does about teams. `alerts.py` then shows the reports that it left."""

from memtool.context import Context
from memtool.index.library import Library
from memtool.sync import joining, schedule


def run(ctx: Context, library: Library) -> None:
    """Offer the store that the repository names, and start a sync. It never opens the index."""
    joining.report_offer(ctx)
    schedule.start_if_due(ctx)
