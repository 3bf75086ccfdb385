"""Read and write `project.yaml`, the evidence of which repositories belong to a project."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memtool import files, secrets
from memtool.errors import MemtoolError
from memtool.format import document, field_rules, layout, schema, yamltext
from memtool.git import urls
from memtool.store import projects
from memtool.store.checkouts import Checkout, Identities
from memtool.store.projects import KINDS

if TYPE_CHECKING:
    from memtool.store.transaction import Transaction


def parse(path: str, data: bytes) -> dict[str, list[str]]:
    """Return a file's evidence. `verified` is a list too: `["true"]`, or empty."""
    text = files.decode(data, path)
    secrets.refuse(text, path, "remove the credentials")
    parsed = yamltext.Parsed(text, path)
    found: dict[str, list[str]] = {}
    for written, value in parsed.values.items():
        kind = schema.canonical(written)
        line = parsed.line_of((written,))
        if kind in KINDS:
            if isinstance(value, str):
                found[kind] = field_rules.split_list(kind, value)
            elif isinstance(value, list) and all(isinstance(item, str) for item in value):
                found[kind] = value
            else:
                raise MemtoolError(f"`{kind}` must be a list", "write [a, b]", path, line)
        elif kind == "verified":
            found[kind] = []
            if str(value).lower() == "true":
                found[kind] = ["true"]
        else:  # other tools' keys are left alone, unless one looks like a slip
            guess = schema.near_miss(kind, ("remotes", "roots", "folders"))
            if guess:
                fix = f"did you mean `{guess}`?"
                raise MemtoolError(f"unknown key `{written}`", fix, path, line)
    found["remotes"] = [urls.address(url) or url.lower() for url in found.get("remotes", [])]
    return found


def record(tx: Transaction, project: str, evidence: Identities, *, verified: bool) -> None:
    """Add evidence to a project. `verified` says that all of it is known to be one project."""
    recorded = _read(tx, project)
    lists = {}
    for kind, values in evidence.items():
        lists[kind] = field_rules.union(recorded.get(kind, ()), values)
    if verified:
        lists["verified"] = ["true"]
    _write(tx, project, lists)


def record_writer(tx: Transaction, project: str, checkout: Checkout, recorded: Identities) -> None:
    """Update a project's evidence when one of its own checkouts writes to it."""
    if projects.is_doubtful(recorded):
        # Such an entry is claimed only if it has one repository's first commit, and its name.
        only_a_root = not recorded.get("remotes") and len(recorded["roots"]) == 1
        if not only_a_root or not projects.has_name(checkout, project):
            return
    if not checkout.is_repository and projects.is_identified(recorded):
        return
    evidence = projects.to_record(checkout, shared=tx.repo.is_team)
    if recorded.get("remotes") and projects.is_same(checkout.identities, recorded):
        evidence.pop("remote_hashes", None)  # the URL itself is there already
    if recorded.get("verified") and _is_recorded(evidence, recorded):
        return
    record(tx, project, evidence, verified=True)
    if checkout.is_repository:
        # Its folder is no longer evidence, as another repository may be made there one day.
        folders = [folder for folder in recorded.get("folders", ()) if folder != str(checkout.root)]
        _write(tx, project, {"folders": folders})


def release(tx: Transaction, project: str, checkout: Checkout) -> None:
    """Take out the evidence that makes a checkout this project."""
    recorded = _read(tx, project)
    kept: dict[str, list[str]] = {}
    for kind in KINDS:
        kept[kind] = []
        for value in recorded.get(kind, ()):
            if not _stands_for(checkout, kind, value, recorded):
                kept[kind].append(value)
    if not projects.is_doubtful(recorded):
        kept["verified"] = ["true"]
    _write(tx, project, kept)


def _is_recorded(evidence: Identities, recorded: Identities) -> bool:
    return all(set(evidence[kind]).issubset(recorded.get(kind, ())) for kind in evidence)


def _stands_for(checkout: Checkout, kind: str, value: str, recorded: Identities) -> bool:
    """Return whether one value of a project's evidence is there for this checkout."""
    ours = checkout.identities
    if kind == "roots":  # the last one may be all that another repository is known by
        return value in ours.get(kind, ()) and len(recorded[kind]) > 1
    if kind == "folders":
        return value == str(checkout.root)
    if kind == "clones":
        return projects.is_same({**ours, "remotes": ()}, {kind: [value]})
    if not ours.get("remotes"):
        return False
    return projects.is_same(ours, {kind: [value], "roots": recorded.get("roots", ())})


def _read(tx: Transaction, project: str) -> dict[str, list[str]]:
    path = layout.project_file(project)
    return parse(path, tx.read(path) or b"")


def _write(tx: Transaction, project: str, lists: Identities) -> None:
    """Set the keys whose values differ, and leave the rest of the file as it is."""
    path = layout.project_file(project)
    old_data = tx.read(path) or b""
    recorded = parse(path, old_data)
    text = files.decode(old_data, path)
    for key, values in lists.items():
        if list(values) == recorded.get(key, []):
            continue
        if key == "verified":
            text = yamltext.assign(text, (key,), True, path)
        else:  # None removes the key
            text = yamltext.assign(text, (key,), list(values) or None, path)
    new_data = document.encode_like(old_data, text)
    if new_data != old_data:
        tx.write(path, new_data)
