"""The Store API: the one way in, for every front."""

from typing import Any

from memtool.api.administering import Administering
from memtool.api.importing import Importing
from memtool.api.injecting import Injecting
from memtool.api.learning import Learning
from memtool.api.measuring import Measuring
from memtool.api.placing import Placing
from memtool.api.publishing import Publishing
from memtool.api.recovering import Recovering
from memtool.api.sharing import Sharing
from memtool.api.upkeep import Upkeep


class Store(
    Learning,
    Importing,
    Recovering,
    Upkeep,
    Placing,
    Publishing,
    Measuring,
    Injecting,
    Sharing,
    Administering,
):
    """A memory store, as seen from one project by one user. Get one with `Store.open()`."""

    def status(self) -> dict[str, Any]:
        """Where the store is, what it holds, and what needs the user."""
        return {**super().status(), "capture": self.capture_status(), "disputes": len(self.forks())}
