"""The copy of a memory that an editor works on. It is kept until it has been committed."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.format.unchecked import RawFile
from memtool.git.repo import Repo
from memtool.progress import Notify
from memtool.store import validation


@contextmanager
def kept(repo: Repo, path: str, notify: Notify) -> Iterator[tuple[Path, bytes]]:
    """A draft of this file, and the file's content. Only a draft of that content is resumed."""
    original = validation.read_working(repo, path)
    if original is None:
        raise MemtoolError("this memory's file is gone", "`memtool restore` brings it back", path)
    if isinstance(original, MemtoolError):
        raise original
    memory_id = RawFile(path, original).id
    draft = state.DRAFTS.of(repo) / f"{memory_id}-{zlib.crc32(original):08x}.md"
    for earlier in draft.parent.glob(f"{memory_id}-*.md"):
        if earlier == draft:
            notify(f"resuming your unfinished edit; to start afresh, delete {draft}")
        else:
            notify(f"an unfinished edit of an earlier version is in {earlier}")
    if not draft.exists():
        files.write(draft, original)
    try:
        yield draft, original
    except BaseException:
        if files.read(draft) not in (original, None):
            notify(f"your text is kept in {draft}")
        else:
            draft.unlink(missing_ok=True)
        raise
    draft.unlink(missing_ok=True)
