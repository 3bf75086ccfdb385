"""`Store`, the one way in. Each method is a function of a feature, loaded at its first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from memtool.context import Context, PathLike
from memtool.progress import Notify, Progress
from memtool.store import settings


class _Lazy:
    """Stands for a function by its dotted name, and imports it when it is first needed.

    Importing every feature would slow down each command. Type checkers see the real functions.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> _Lazy:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Lazy(f"{self._name}.{name}")

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._attribute = owner, name

    def __get__(self, store: Context | None, owner: type) -> Any:
        method = self._load()
        setattr(self._owner, self._attribute, method)  # later calls skip this placeholder
        return method.__get__(store, owner)

    def __call__(self, store: Context, *args: Any, **options: Any) -> Any:
        return self._load()(store, *args, **options)

    def _load(self) -> Callable[..., Any]:
        """Import the function, and wrap it so that each call is one operation on the store."""
        module, _, name = self._name.rpartition(".")
        function = getattr(__import__(module, fromlist=[name]), name)

        @wraps(function)
        def method(store: Context, /, *args: Any, **options: Any) -> Any:
            with store.operation() as ctx:
                return function(ctx, *args, **options)

        return method


if TYPE_CHECKING:
    import memtool.capture.accounts
    import memtool.capture.commands
    import memtool.capture.sources
    import memtool.check.commands
    import memtool.clients.commands
    import memtool.configure.commands
    import memtool.configure.project
    import memtool.corrections.move
    import memtool.corrections.undo
    import memtool.enrich.commands
    import memtool.feedback.commands
    import memtool.feedback.evaluation
    import memtool.forget.commands
    import memtool.history.commands
    import memtool.history.restore
    import memtool.importers.commands
    import memtool.inbox.accept
    import memtool.inbox.learned
    import memtool.inbox.propose
    import memtool.inbox.review
    import memtool.inbox.waiting
    import memtool.inject.commands
    import memtool.inject.follow
    import memtool.inject.verify
    import memtool.search.commands
    import memtool.sharing.commands
    import memtool.sharing.offers
    import memtool.site.commands
    import memtool.sync.commands
    import memtool.sync.settle
    import memtool.sync.stores
    import memtool.upkeep.backup
    import memtool.upkeep.doctor
    import memtool.upkeep.export
    import memtool.upkeep.prune
    import memtool.upkeep.resolve.commands
    import memtool.upkeep.stats
    import memtool.upkeep.status
    import memtool.upkeep.status_line
    import memtool.upkeep.validate
    import memtool.write.add
    import memtool.write.edit
    import memtool.write.indexing
    import memtool.write.update
else:
    memtool = _Lazy("memtool")


class Options(TypedDict, total=False):
    """The keywords of `Store.open`."""

    session: str | None
    cwd: PathLike | None
    actor: str | None
    patient: bool
    notify: Notify
    progress: Progress


class Store(Context):
    """A memory store, as seen from one project by one user. Get one with `Store.open()`."""

    @classmethod
    def open(
        cls,
        path: PathLike | None = None,
        project: str | None = None,
        user: str | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Open the store at `path`, else $MEMTOOL_HOME, else ~/.memtool.

        The project is `project`, else $MEMTOOL_PROJECT, else the repository around `cwd`. `user`
        stamps every write and filters every read. `session` is the conversation, and `actor` who
        commits. With `patient` off, long index work is left to a background process. Remarks go
        to `notify`, which by default logs them.
        """
        store = cls(path, project, user, **options)
        settings.load(store.repo)
        return store

    @classmethod
    def init(
        cls,
        path: PathLike | None = None,
        *,
        clone: str | None = None,
        model: bool = True,
        **options: Any,
    ) -> Self:
        """Make, finish or `clone` a store, and fetch the model. `options` are those of `open`."""
        store = cls(path, **options)
        memtool.sync.stores.init(store, clone=clone, model=model)
        return store

    @classmethod
    def restore_backup(cls, file: PathLike, path: PathLike | None = None, **options: Any) -> Self:
        """Make a store from a backup, in a new or empty folder. `options` are those of `open`."""
        store = cls(path, **options)
        memtool.upkeep.backup.restore_backup(store, file)
        return store

    add = memtool.write.add.add
    supersede = memtool.write.add.supersede
    edit = memtool.write.edit.edit
    commit = memtool.write.edit.commit
    update = memtool.write.update.update
    archive = memtool.write.update.archive
    reindex = memtool.write.indexing.reindex
    catch_up = memtool.write.indexing.catch_up

    search = memtool.search.commands.search
    list = memtool.search.commands.list_memories
    show = memtool.search.commands.show
    similar = memtool.search.commands.similar

    inject = memtool.inject.commands.inject
    inject_files = memtool.inject.follow.inject_files
    inject_messages = memtool.inject.commands.inject_messages
    follow = memtool.inject.follow.follow
    hold = memtool.inject.follow.hold
    recall = memtool.inject.commands.recall
    compacted = memtool.inject.commands.compacted
    stale = memtool.inject.verify.stale
    verify = memtool.inject.verify.verify
    verify_all = memtool.inject.verify.verify_all
    resolve_stale = memtool.upkeep.resolve.commands.resolve_stale

    check = memtool.check.commands.check

    log = memtool.feedback.commands.log
    feedback = memtool.feedback.commands.feedback
    eval = memtool.feedback.evaluation.evaluate

    history = memtool.history.commands.history
    replacements = memtool.history.commands.replacements
    restore = memtool.history.restore.restore
    undo = memtool.corrections.undo.undo
    move = memtool.corrections.move.move

    capture = memtool.capture.commands.capture
    capture_past = memtool.capture.commands.capture_past
    survey = memtool.capture.sources.survey
    capture_commits = memtool.capture.commands.capture_commits
    enrich = memtool.enrich.commands.enrich
    capture_status = memtool.capture.accounts.capture_status
    import_path = memtool.importers.commands.import_path
    propose = memtool.inbox.propose.propose
    candidate = memtool.inbox.waiting.find
    review = memtool.inbox.review.review
    compare = memtool.inbox.review.compare
    candidate_file = memtool.inbox.review.candidate_file
    revise = memtool.inbox.review.revise
    reject = memtool.inbox.review.reject
    accept = memtool.inbox.accept.accept
    learned = memtool.inbox.learned.recent
    take_back = memtool.inbox.learned.take_back

    share = memtool.sharing.commands.share
    share_offers = memtool.sharing.offers.share_offers
    share_decline = memtool.sharing.offers.share_decline
    sync = memtool.sync.commands.sync
    trust = memtool.sync.commands.approve_changes
    forks = memtool.sync.settle.forks
    settle = memtool.sync.settle.settle
    store_add = memtool.sync.stores.store_add
    store_list = memtool.sync.stores.store_list
    store_remove = memtool.sync.stores.store_remove
    forget = memtool.forget.commands.forget

    config = memtool.configure.commands.config
    config_unset = memtool.configure.commands.config_unset
    project_list = memtool.configure.project.project_list
    project_link = memtool.configure.project.project_link
    project_split = memtool.configure.project.project_split
    project_off = memtool.configure.project.project_off
    project_on = memtool.configure.project.project_on
    setup = memtool.clients.commands.setup

    status = memtool.upkeep.status.status
    status_line = memtool.upkeep.status_line.status_line
    validate = memtool.upkeep.validate.validate
    doctor = memtool.upkeep.doctor.doctor
    prune = memtool.upkeep.prune.prune
    stats = memtool.upkeep.stats.stats
    export = memtool.upkeep.export.export
    backup = memtool.upkeep.backup.backup
    site_build = memtool.site.commands.site_build
    site_serve = memtool.site.commands.site_serve
