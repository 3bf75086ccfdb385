"""Which stored memories may be sent to the language model without the user naming them."""

from memtool import dates
from memtool.context import Context
from memtool.format.memory import PERSONAL, Memory
from memtool.store import off
from memtool.write import followup


class Privacy:
    """Make one for each run, as it looks at every repository in which memtool was ever off."""

    def __init__(self, ctx: Context) -> None:
        self._off_periods = off.periods_by_project(ctx.repo, ctx.library().projects[PERSONAL])
        self._written_while_off = followup.written_while_off(ctx)

    def allows(self, memory: Memory) -> bool:
        """Return False for a memory with a secret, or from a time when memtool was off."""
        if memory.allow_secret or memory.id in self._written_while_off:
            return False
        periods = self._off_periods.get(memory.project or "", [])
        for date in (memory.created, memory.updated):
            if off.covers(periods, dates.timestamp(date)):
                return False
        return True
