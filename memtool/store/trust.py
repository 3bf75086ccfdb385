"""Keep configuration that came from another machine from running code until it is approved.

A configuration that may name a script brings the store's other files under the same rule, since
a script can load any of them.

Under `trusted/NAME/` are the approved versions, each named by its digest, `reviewed` (the
commits that an approval covered) and `suspect` (present from a refusal until an approval).
"""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from memtool import files, state
from memtool.errors import MemtoolError
from memtool.format import layout
from memtool.git.repo import PATTERNS, Repo

GUARDED = (layout.HOOK_CONFIG, layout.SITE_CONFIG)
_SITE_SCRIPTS = re.compile(
    rb"(?i)\b(hooks|inherit|custom_dir|extra_javascript|extra_templates|markdown_extensions"
    rb"|python|plugins(?!: \[\]))\b"
)
_NEVER_RUN = re.compile(
    r"(?s).*\.md|memories/projects/[^/]+/project\.yaml|forgotten/[0-9a-f-]{36}|\.memtool-team"
)


def untrusted(repo: Repo, configs: Sequence[str] = GUARDED) -> list[str]:
    """The files that need approval: these configurations, and the files that they may run."""
    scripts = _scripts(repo) if any(_may_run_scripts(repo, name) for name in configs) else []
    return [name for name in [*configs, *scripts] if not _is_trusted(repo, name)]


def require(repo: Repo, config: str) -> None:
    for name in untrusted(repo, [config]):
        how = "can run code" if name == config else f"may be run by {config}"
        cause = f"this file {how}, and was changed on another machine"
        raise MemtoolError(cause, "run `memtool trust` to see the change and approve it", name)


def content(repo: Repo, name: str) -> bytes | None:
    """The content to approve. For a link, its target, and the content if that is in the store."""
    file = repo.root / name
    readable = file.is_file() and file.resolve().is_relative_to(repo.root.resolve())
    data = file.read_bytes() if readable else None
    if file.is_symlink():
        return b"a link to %b\n%b" % (bytes(file.readlink()), data or b"")
    return data


def approve(repo: Repo, name: str, data: bytes) -> None:
    folder = _folder(repo, name)
    files.write(folder / _digest(data), data)
    reviewed = _reviewed(repo, name) | _arrivals(repo, name)
    files.write(folder / "reviewed", "\n".join(reviewed).encode())
    (folder / "suspect").unlink(missing_ok=True)


def note_template(repo: Repo) -> None:
    """Trust this release's templates, so that they stay trusted after a later release."""
    for name in GUARDED:
        data = _template(name)
        if not (file := _folder(repo, name) / _digest(data)).exists():
            files.write(file, data)


def difference(repo: Repo, name: str, data: bytes) -> str:
    """A diff from the version that was approved last, with anything invisible spelled out."""
    import difflib

    versions = _folder(repo, name).glob("?" * 64)
    last = max(versions, key=lambda file: file.stat().st_mtime, default=None)
    trusted = last.read_bytes() if last else _template(name)
    old, new = (side.decode(errors="replace").splitlines() for side in (trusted, data))
    lines = difflib.unified_diff(old, new, f"{name} (trusted)", name, lineterm="")
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in x) for x in lines)


def _may_run_scripts(repo: Repo, config: str) -> bool:
    data = content(repo, config)
    if data is None or _digest(data) == _digest(_template(config)):
        return False
    return config == layout.HOOK_CONFIG or bool(_SITE_SCRIPTS.search(data))


def _scripts(repo: Repo) -> list[str]:
    """The tracked files, except Markdown and the files that memtool itself adds."""
    names = dict.fromkeys(map(os.fsdecode, repo.query("ls-files", "-z").split(b"\0")[:-1]))
    template = files.packaged("template-repo")
    return [n for n in names if not (_NEVER_RUN.fullmatch(n) or (template / n).is_file())]


def _is_trusted(repo: Repo, name: str) -> bool:
    """True for the template, for content that the user approved, and for their own edits."""
    data = content(repo, name)
    if data is None or _approved(repo, name, data):
        return True
    suspect = _folder(repo, name) / "suspect"
    if not suspect.exists() and not (repo.root / name).is_symlink():
        arrived = [repo.tree(commit, name) for commit in _arrivals(repo, name)]
        versions = repo.contents(entry.blob for entries in arrived for entry in entries)
        if all(arrived) and all(_approved(repo, name, version or b"") for version in versions):
            approve(repo, name, data)
            return True
    with suppress(OSError):
        files.write(suspect, b"")
    return False


def _arrivals(repo: Repo, name: str) -> set[str]:
    """Unreviewed commits that change the file and that the reflog does not show being made here.

    That covers every way in: a pull from a bare URL, a squash, a cherry-pick, a fetched bundle.
    """
    fetched = (files.read(repo.git_dir / head) or b"" for head in ("FETCH_HEAD", "MERGE_HEAD"))
    commits = repo.query(
        *("rev-list", "--ignore-missing", "--all", "--reflog", "--full-history", "--stdin"),
        *("--", f":(icase,literal){name}"),
        stdin=b"".join(tip + b"\n" for tip in re.findall(rb"(?m)^\w+", b"\n".join(fetched))),
        env=PATTERNS,
    )
    log = repo.text("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--", check=False)
    own = re.findall(r"(?m)^(\w+) commit(?: \(initial\))?:", log)
    return set(commits.decode().split()) - set(own) - _reviewed(repo, name)


def _reviewed(repo: Repo, name: str) -> set[str]:
    return set((files.read(_folder(repo, name) / "reviewed") or b"").decode().split())


def _approved(repo: Repo, name: str, data: bytes) -> bool:
    digest = _digest(data)
    return digest == _digest(_template(name)) or (_folder(repo, name) / digest).exists()


def _folder(repo: Repo, name: str) -> Path:
    return state.TRUSTED.of(repo) / (name if name in GUARDED else _digest(os.fsencode(name)))


def _template(name: str) -> bytes:
    return (files.packaged("template-repo") / name).read_bytes() if name in GUARDED else b""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
