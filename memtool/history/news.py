"""Tell the user, once, what teammates have changed in the memories that serve this folder.

It compares commits, so it does not matter whether memtool or plain git brought the changes in.
"""

from memtool.context import Context
from memtool.format import layout
from memtool.git import remote
from memtool.index.library import Library, View
from memtool.store import told


def report(ctx: Context, library: Library) -> None:
    """Leave the news of each store as reports. Only the library's scopes are used."""
    for view in library.views:
        if not view.scope.withheld and remote.is_configured(view.snapshot.repo):
            _report_store(ctx, view)


def _report_store(ctx: Context, view: View) -> None:
    repo = view.snapshot.repo
    head = repo.head()
    folders = [layout.scope_folder(project) for project in (None, *view.scope.projects)]
    known = told.commits(repo, folders)
    if not known:
        told.begin(repo)
    behind = {folder: commit for folder, commit in known.items() if commit != head}
    if not head or not behind:
        return
    from memtool.history import headlines  # slow to import, and most starts have no news

    headlines.save(ctx, view.snapshot.store, behind, head)
    told.advance(repo, behind, head)
