"""site build and site serve."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtool.api.base import Base, PathLike
from memtool.store.memory import PERSONAL

if TYPE_CHECKING:
    from memtool.site.server import Server


class Publishing(Base):
    def site_build(
        self,
        out: PathLike | None = None,
        *,
        store: str | None = None,
        own: bool = False,
        sources: bool = False,
    ) -> dict[str, Any]:
        """Build one store's site into `out`, by default its `site/` folder.

        Only `own` adds the private memories of this store's `user`. With `sources`, `out` gets
        the MkDocs project in place of the finished pages.
        """
        from memtool.site import publisher

        name = store or PERSONAL
        repo = self._repo_of(name)

        def read() -> publisher.Contents:
            return self._read(lambda library: publisher.contents(library, name))

        folder = Path(out or repo.root / "site").expanduser().resolve()
        user = self.user if own else None
        built = publisher.publish(repo, read, folder, user, self.notify, sources=sources)
        if repo.uncommitted("memories"):
            self.notify("uncommitted edits reach the site only after `memtool commit`")
        return {"store": name, **built}

    def site_serve(self, *, store: str | None = None, own: bool = False, port: int = 0) -> Server:
        """A server for that site, on loopback. Port 0 is any free one.

        Use it in a `with` block: give out its `url`, then call `serve_forever()`.
        """
        from memtool.site.server import Server

        repo = self._repo_of(store or PERSONAL)
        return Server(repo, lambda out: self.site_build(out, store=store, own=own), port)
