"""setup."""

from __future__ import annotations

from typing import Any

from memtool.api.sharing import Sharing
from memtool.store import layout


class Connecting(Sharing):
    def setup(
        self, client: str, *, scope: str = "user", remove: bool = False, dry_run: bool = False
    ) -> dict[str, Any]:
        """Install hooks and the MCP server in a client, for the `user` or for this `project`.

        Gives the `changes`, and the `steps` left to the user. A missing store is made first.
        """
        from memtool import clients

        def apply(dry_run: bool) -> dict[str, Any]:
            root = self._checkout().root
            return clients.setup(self._repo, client, scope, root, remove=remove, dry_run=dry_run)

        if not (remove or dry_run or (self.root / layout.CONFIG).exists()):
            apply(dry_run=True)  # refuse before downloading anything
            self.notify(f"making the store at {self.root}, and fetching the model")
            self.init(self.root, notify=self.notify, progress=self.progress)
        return apply(dry_run)
