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
from memtool.git import revisions
from memtool.git.repo import PATTERNS, Repo

GUARDED = (layout.HOOK_CONFIG, layout.SITE_CONFIG)
# The keys by which an MkDocs configuration can load code.
_SITE_SCRIPTS = re.compile(
    rb"(?i)\b(hooks|inherit|custom_dir|extra_javascript|extra_templates|markdown_extensions"
    rb"|python|plugins(?!: \[\]))\b"
)
# Markdown, and the files that memtool itself adds to a store.
_NEVER_RUN = re.compile(
    r"(?s).*\.md|memories/projects/[^/]+/project\.yaml|forgotten/[0-9a-f-]{36}|\.memtool-team"
)


def untrusted(repo: Repo, configs: Sequence[str] = GUARDED) -> list[str]:
    """Return which of these configurations, and of the files that they may run, need approval."""
    names = list(configs)
    if any(_may_run_scripts(repo, config) for config in configs):
        names += _scripts(repo)
    found = []
    for name in names:
        is_trusted = _decide_trust(repo, name)
        if not is_trusted:
            found.append(name)
    return found


def require(repo: Repo, config: str) -> None:
    """Raise unless a configuration, and every file that it may run, is trusted."""
    names = untrusted(repo, [config])
    if names:
        how = "can run code" if names[0] == config else f"may be run by {config}"
        cause = f"this file {how}, and was changed on another machine"
        raise MemtoolError(cause, "run `memtool trust` to see the change and approve it", names[0])


def content(repo: Repo, name: str) -> bytes | None:
    """Return the content to approve, or None if there is no such file.

    For a link it is the link's target, followed by the content if that is inside the store.
    """
    file = repo.root / name
    data = None
    if file.is_file() and file.resolve().is_relative_to(repo.root.resolve()):
        data = file.read_bytes()
    if file.is_symlink():
        return b"a link to %b\n%b" % (bytes(file.readlink()), data or b"")
    return data


def approve(repo: Repo, name: str, data: bytes) -> None:
    """Trust this version of a file, and count the commits that led to it as reviewed."""
    folder = _folder(repo, name)
    files.write(folder / _digest(data), data)
    reviewed = _reviewed(repo, name) | _arrivals(repo, name)
    files.write(folder / "reviewed", "\n".join(reviewed).encode())
    (folder / "suspect").unlink(missing_ok=True)


def note_template(repo: Repo) -> None:
    """Trust this release's templates, so that they stay trusted after a later release."""
    for name in GUARDED:
        data = _template(name)
        file = _folder(repo, name) / _digest(data)
        if not file.exists():
            files.write(file, data)


def difference(repo: Repo, name: str, data: bytes) -> str:
    """Return a diff from the version that was approved last, with invisible characters shown."""
    import difflib

    versions = _folder(repo, name).glob("?" * 64)  # each is named by its SHA-256
    last = max(versions, key=lambda file: file.stat().st_mtime, default=None)
    trusted = last.read_bytes() if last else _template(name)
    old = trusted.decode(errors="replace").splitlines()
    new = data.decode(errors="replace").splitlines()
    lines = difflib.unified_diff(old, new, f"{name} (trusted)", name, lineterm="")
    return "\n".join(_escaped(line) for line in lines)


def _escaped(line: str) -> str:
    escaped = ""
    for character in line:
        if character.isprintable():
            escaped += character
        else:
            escaped += character.encode("unicode_escape").decode()
    return escaped


def _may_run_scripts(repo: Repo, config: str) -> bool:
    data = content(repo, config)
    if data is None or _digest(data) == _digest(_template(config)):
        return False
    return config == layout.HOOK_CONFIG or bool(_SITE_SCRIPTS.search(data))


def _scripts(repo: Repo) -> list[str]:
    """Return the tracked files that a configuration could run."""
    template = files.packaged("template-repo")
    names = []
    for name in repo.tracked():
        if not _NEVER_RUN.fullmatch(name) and not (template / name).is_file():
            names.append(name)
    return names


def _decide_trust(repo: Repo, name: str) -> bool:
    """Decide whether a file is trusted, record the decision, and return it.

    The template is trusted, as are content that the user approved and the user's own edits.
    """
    data = content(repo, name)
    if data is None or _approved(repo, name, data):
        return True
    suspect = _folder(repo, name) / "suspect"
    if not suspect.exists() and _is_own_edit(repo, name):
        approve(repo, name, data)
        return True
    with suppress(OSError):
        files.write(suspect, b"")
    return False


def _is_own_edit(repo: Repo, name: str) -> bool:
    """Return whether every version of the file that came from elsewhere is an approved one."""
    if (repo.root / name).is_symlink():
        return False
    blobs = []
    for commit in _arrivals(repo, name):
        entries = repo.tree(commit, name)
        if not entries:  # that commit deleted the file, or spells its name in another case
            return False
        blobs += [entry.blob for entry in entries]
    return all(_approved(repo, name, version or b"") for version in repo.contents(blobs))


def _arrivals(repo: Repo, name: str) -> set[str]:
    """Return the unreviewed commits that change the file and were not made on this machine.

    Only the reflog counts as proof that a commit was made here. That covers every way in: a pull
    from a bare URL, a squash, a cherry-pick, a fetched bundle.
    """
    tips = b""  # commits that were fetched or are being merged may be on no branch
    for head in ("FETCH_HEAD", "MERGE_HEAD"):
        for tip in re.findall(rb"(?m)^\w+", files.read(repo.git_dir / head) or b""):
            tips += tip + b"\n"
    options = ["--ignore-missing", "--all", "--reflog", "--full-history", "--stdin"]
    pathspec = f":(icase,literal){name}"
    listed = repo.query("rev-list", *options, "--", pathspec, stdin=tips, env=PATTERNS)

    commits = set(listed.decode().split()) - _reviewed(repo, name)
    for entry in revisions.reflog(repo):
        if entry.action.startswith(("commit:", "commit (initial):")):
            commits.discard(entry.commit)
    return commits


def _reviewed(repo: Repo, name: str) -> set[str]:
    recorded = files.read(_folder(repo, name) / "reviewed") or b""
    return set(recorded.decode().split())


def _approved(repo: Repo, name: str, data: bytes) -> bool:
    digest = _digest(data)
    return digest == _digest(_template(name)) or (_folder(repo, name) / digest).exists()


def _folder(repo: Repo, name: str) -> Path:
    if name not in GUARDED:  # a script's path may hold anything, so it is not used as a name
        name = _digest(os.fsencode(name))
    return state.TRUSTED.of(repo) / name


def _template(name: str) -> bytes:
    if name not in GUARDED:
        return b""
    return (files.packaged("template-repo") / name).read_bytes()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
