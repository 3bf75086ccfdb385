"""Read and write `project.yaml`, the evidence of which repositories belong to a project."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memtool import files, secrets
from memtool.errors import MemtoolError
from memtool.format import document, layout, schema, yamltext
from memtool.git import urls
from memtool.store import projects
from memtool.store.checkouts import Checkout, Identities
from memtool.store.projects import KINDS

if TYPE_CHECKING:
    from memtool.store.transaction import Transaction


def parse(path: str, data: bytes) -> dict[str, list[str]]:
    text = files.decode(data, path)
    secrets.refuse(text, path, "remove the credentials")
    parsed = yamltext.Parsed(text, path)
    found = {}
    for written, value in parsed.values.items():
        kind, line = schema.canonical(written), parsed.line_of((written,))
        if kind in KINDS:
            if isinstance(value, dict) or not all(isinstance(item, str) for item in value):
                raise MemtoolError(f"`{kind}` must be a list", "write [a, b]", path, line)
            found[kind] = schema.split_list(kind, value) if isinstance(value, str) else value
        elif kind == "verified":
            found[kind] = ["true"] if str(value).lower() == "true" else []
        elif guess := schema.near_miss(kind, ("remotes", "roots", "folders")):
            raise MemtoolError(f"unknown key `{written}`", f"did you mean `{guess}`?", path, line)
    found["remotes"] = [urls.address(url) or url.lower() for url in found.get("remotes", [])]
    return found


def record(tx: Transaction, project: str, evidence: Identities, *, verified: bool) -> None:
    """Add evidence to a project. `verified` says that all of it is known to be one project."""
    recorded = _read(tx, project)
    lists = {key: [*dict.fromkeys([*recorded.get(key, ()), *evidence[key]])] for key in evidence}
    _write(tx, project, lists | ({"verified": ["true"]} if verified else {}))


def record_writer(tx: Transaction, project: str, checkout: Checkout, recorded: Identities) -> None:
    """Update a project's evidence when one of its own checkouts writes to it."""
    if projects.is_doubtful(recorded):
        only_a_root = not recorded.get("remotes") and len(recorded["roots"]) == 1
        if not (only_a_root and projects.has_name(checkout, project)):
            return
    evidence = projects.to_record(checkout, shared=tx.repo.is_team)
    if recorded.get("remotes") and projects.is_same(checkout.identities, recorded):
        evidence.pop("remote_hashes", None)  # the URL itself is there already
    if not checkout.is_repository and projects.is_identified(recorded):
        return
    if recorded.get("verified") and all({*evidence[k]} <= {*recorded.get(k, ())} for k in evidence):
        return
    record(tx, project, evidence, verified=True)
    if checkout.is_repository:  # another repository may be made in this folder one day
        folders = [folder for folder in recorded.get("folders", ()) if folder != str(checkout.root)]
        _write(tx, project, {"folders": folders})


def release(tx: Transaction, project: str, checkout: Checkout) -> None:
    """Take out the evidence that makes a checkout this project."""
    recorded, ours = _read(tx, project), checkout.identities

    def is_ours(key: str, value: str) -> bool:
        if key == "roots":  # the last one may be all that another repository is known by
            return value in ours.get(key, ()) and len(recorded[key]) > 1
        if key == "folders":
            return value == str(checkout.root)
        if key == "clones":
            return projects.is_same({**ours, "remotes": ()}, {key: [value]})
        entry = {key: [value], "roots": recorded.get("roots", ())}
        return bool(ours.get("remotes")) and projects.is_same(ours, entry)

    kept = {k: [v for v in recorded.get(k, ()) if not is_ours(k, v)] for k in KINDS}
    _write(tx, project, kept | ({} if projects.is_doubtful(recorded) else {"verified": ["true"]}))


def _read(tx: Transaction, project: str) -> dict[str, list[str]]:
    path = layout.project_file(project)
    return parse(path, tx.read(path) or b"")


def _write(tx: Transaction, project: str, lists: Identities) -> None:
    path, recorded = layout.project_file(project), _read(tx, project)
    data = tx.read(path) or b""
    text = files.decode(data, path)
    for key, values in lists.items():
        if list(values) != recorded.get(key, []):
            value = True if key == "verified" else list(values) or None
            text = yamltext.assign(text, (key,), value, path)
    if document.like(data, text) != data:
        tx.write(path, document.like(data, text))
