"""Which project a checkout belongs to. Two repositories are one project only on proof.

A project's folder name is only a label. Its identity is the evidence in its `project.yaml`, so one
repository may have different labels in different stores.

An entry is `verified` if all its evidence is known to be of one project. Stores from early
releases have entries that are not, and that may mix several repositories.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from memtool.format import layout
from memtool.format.memory import PERSONAL
from memtool.git import urls
from memtool.store.checkouts import Checkout, Identities
from memtool.text import short_hash

Known = Mapping[str, Identities]  # a store's projects, by name

KINDS = ("remotes", "remote_hashes", "roots", "clones", "folders")  # of evidence


class Doubt(NamedTuple):
    """A message about a project that a checkout may or may not be."""

    cause: str
    fix: str


class _Remote(NamedTuple):
    """`place` is `host/path`, or the hash of that. `port` is empty if the URL names none."""

    place: str
    port: str


def of_checkout(checkout: Checkout, stores: Mapping[str, Known]) -> dict[str, list[str]]:
    """Return a checkout's projects in each store: the recorded ones, or the name it would get."""
    found = recorded_for(checkout, stores)
    if not found[PERSONAL]:
        if not checkout.name:  # a plain folder that was never linked
            return found
        found[PERSONAL] = [_new_personal_name(checkout, stores, found)]
    if not checkout.name:
        checkout = checkout._replace(name=found[PERSONAL][0])
    for store, known in stores.items():
        if not found[store]:
            found[store] = [new_name(checkout, known, taken=known)]
    return found


def _new_personal_name(
    checkout: Checkout, stores: Mapping[str, Known], recorded: Mapping[str, list[str]]
) -> str:
    """Choose so that a name does not mean one repository here and another in a team's store."""
    personal = stores[PERSONAL]
    for names in recorded.values():
        for name in names:
            if name not in personal:
                return name
    taken: set[str] = set()
    for known in stores.values():
        taken.update(name for name in known if is_identified(known[name]))
    return new_name(checkout, personal, taken)


def of_name(name: str, stores: Mapping[str, Known]) -> dict[str, list[str]]:
    """Return the projects that a typed name means in each store. A team may use another name."""
    own = chosen(name, stores[PERSONAL])
    if not own:
        return {store: [] for store in stores}
    evidence = _joint_evidence([stores[PERSONAL].get(own, {})])
    found = {}
    for store, known in stores.items():
        found[store] = _unique([*_proven(evidence, known), named(name, known)])
    found[PERSONAL] = [own]
    return found


def recorded_for(checkout: Checkout, stores: Mapping[str, Known]) -> dict[str, list[str]]:
    """Return a checkout's recorded projects in each store. A personal link also holds for teams."""
    found = {store: matches(checkout, known) for store, known in stores.items()}
    if len(stores) == 1:
        return found
    linked = _joint_evidence(stores[PERSONAL][name] for name in found[PERSONAL])
    for store, known in stores.items():
        if store != PERSONAL:
            found[store] = _unique([*found[store], *_proven(linked, known)])
    return found


def matches(checkout: Checkout, known: Known) -> list[str]:
    """Return a checkout's projects in one store. Two machines may each have given it a name."""
    if not checkout.is_repository:
        linked = _linked_around(checkout.root, known)
        if linked:
            return linked
    proven = []
    assumed = []
    for name in sorted(known):
        recorded = known[name]
        was_linked_as_folder = str(checkout.root) in recorded.get("folders", ())
        if was_linked_as_folder or is_same(checkout.identities, recorded):
            proven.append(name)
        elif _is_assumed(checkout, name, recorded):
            assumed.append(name)
    return proven or assumed


def is_same(ours: Identities, theirs: Identities) -> bool:
    """Return whether this evidence proves that two repositories are one."""
    our_remotes = _remotes(ours)
    their_remotes = _remotes(theirs)
    if not our_remotes or not their_remotes:
        return not _clone_hashes(ours).isdisjoint(_clone_hashes(theirs))

    both_have_roots = ours.get("roots") and theirs.get("roots")
    may_be_related = not both_have_roots or _share_a_root(ours, theirs)
    for our in our_remotes:
        for number, their in enumerate(their_remotes):
            if not _same_place(our.place, their.place):
                continue
            # An entry that is not verified lists a repository's other remotes after its own.
            is_their_own = number == 0 or theirs.get("verified")
            if is_their_own and our.port == their.port:
                return True
            # One server may have a port for SSH and none for HTTPS, but two ports are two servers.
            ports_agree = our.port == their.port or not our.port or not their.port
            if may_be_related and ports_agree:
                return True
    return False


def is_identified(recorded: Identities) -> bool:
    """Return whether a repository or folder has ever claimed the project."""
    return any(recorded.values())


def is_doubtful(recorded: Identities) -> bool:
    """Return whether the entry is not `verified`, and might stand for several repositories."""
    if recorded.get("verified"):
        return False
    remotes = len(_remotes(recorded))
    roots = len(recorded.get("roots", ()))
    return remotes > 1 or roots > 1 or roots > remotes


def doubts(checkout: Checkout, stores: Mapping[str, Known]) -> list[Doubt]:
    """Return a message about each project that a checkout resembles but is kept apart from."""
    if not checkout.name:
        return []
    found = []
    for store, names in recorded_for(checkout, stores).items():
        if names:
            continue
        for name, recorded in stores[store].items():
            if _share_a_root(checkout.identities, recorded):
                likeness = "shares its first commit with"
                command = f"memtool project link {name}"
            elif store != PERSONAL and name == checkout.name and not is_identified(recorded):
                likeness = "has only its name in common with"
                command = f"memtool project link {name} --store {store}"
            else:
                continue
            cause = f"this repository {likeness} the project {name}, so it is kept apart"
            found.append(Doubt(cause, f"if they are one project, run `{command}`"))
    return found


def to_record(checkout: Checkout, *, shared: bool) -> dict[str, list[str]]:
    """Return what `project.yaml` gets. A `shared` store gets hashes in place of URLs and paths."""
    ours = checkout.identities
    found = {key: list(ours.get(key, ())) for key in ("remotes", "roots", "folders")}
    if shared:
        found["remotes"] = []
        found["folders"] = []
        found["remote_hashes"] = []
        for remote in _remotes(ours):
            found["remote_hashes"].append(f"{_hashed(remote.place)}:{remote.port}".rstrip(":"))
    if not ours.get("remotes") and (shared or checkout.is_repository):
        found["clones"] = sorted(_clone_hashes(ours))
    return found


def new_name(checkout: Checkout, known: Known, taken: Iterable[str]) -> str:
    """Return the checkout's own name if that is free, else the name with a hash of its evidence."""
    unavailable = {layout.slug(name) for name in taken}
    unavailable.add("global")
    name = named(checkout.name, known)
    while layout.slug(name) in unavailable:
        suffix = short_hash(_strongest_evidence(checkout.identities))[:6]
        name = named(f"{name}-{suffix}", known)
    return name


def named(name: str, known: Known) -> str:
    """Return the folder of the project that a user named, in whatever case."""
    if name in known:
        return name
    wanted = layout.project_slug(name)
    for project in known:
        if layout.slug(project) == wanted:
            return project
    return wanted


def chosen(name: str, known: Known) -> str | None:
    """Like `named`, but return None for `global`, which means no project."""
    if name.lower() == "global":
        return None
    return named(name, known)


def has_name(checkout: Checkout, project: str) -> bool:
    """Return whether the project is called after the checkout, with or without a hash."""
    without_hash = re.sub(r"-[0-9a-f]{6}$", "", project)
    return checkout.name in (layout.slug(project), without_hash)


def _is_assumed(checkout: Checkout, name: str, recorded: Identities) -> bool:
    """Return whether an entry that is not verified was probably written by this checkout."""
    ours = checkout.identities
    if recorded.get("verified") or not _share_a_root(ours, recorded):
        return False
    # In such an entry, the first commit is all that is known of a repository with no remote.
    if not _remotes(recorded):
        return True
    if ours.get("remotes"):
        return False
    remotes = recorded.get("remotes")
    if remotes and remotes[0] in ours.get("others", ()):  # it is this repository's upstream
        return True
    was_linked = len(recorded["roots"]) > 1
    return was_linked or has_name(checkout, name)


def _linked_around(folder: Path, known: Known) -> list[str]:
    """Return the projects of the nearest folder, from this one upwards, that was linked to any."""
    by_folder: dict[Path, list[str]] = {}
    for name in sorted(known):
        for linked in known[name].get("folders", ()):
            by_folder.setdefault(Path(linked), []).append(name)
    for around in (folder, *folder.parents):
        if around in by_folder:
            return _unique(by_folder[around])
    return []


def _proven(evidence: Identities, known: Known) -> list[str]:
    """Return the projects that match this evidence, which may be of several repositories."""
    # `is_same` goes by remotes if there are any, so the local evidence is also tried alone.
    local = {"clones": evidence["clones"], "folders": evidence["folders"]}
    found = []
    for name in sorted(known):
        if is_same(evidence, known[name]) or is_same(local, known[name]):
            found.append(name)
    return found


def _joint_evidence(entries: Iterable[Identities]) -> Identities:
    """Return the evidence of all these entries, except those that may be several repositories."""
    joint: dict[str, list[str]] = {kind: [] for kind in KINDS}
    for entry in entries:
        if not is_doubtful(entry):
            for kind in KINDS:
                joint[kind] += entry.get(kind, ())
    return joint


def _strongest_evidence(identities: Identities) -> str:
    for kind in ("remotes", "remote_hashes", "clones", "folders", "roots"):
        if identities.get(kind):
            return identities[kind][0]
    return ""


def _remotes(identities: Identities) -> list[_Remote]:
    """Return the remotes that are recorded in full, then those that are recorded as hashes."""
    remotes = []
    for url in identities.get("remotes", ()):
        parts = None
        if "://" in url:  # an address is written as a URL only when it has a port
            parts = urls.split_remote(url)
        if parts:
            remotes.append(_Remote(*parts))
        else:
            remotes.append(_Remote(url, ""))
    for item in identities.get("remote_hashes", ()):
        hashed, _, port = item.partition(":")
        remotes.append(_Remote(hashed, port))
    return remotes


def _same_place(one: str, other: str) -> bool:
    if _is_hash(one) == _is_hash(other):
        return one == other
    return _hashed(one) == _hashed(other)


def _is_hash(place: str) -> bool:
    return "/" not in place


def _hashed(place: str) -> str:
    if _is_hash(place):
        return place
    return short_hash(place)


def _clone_hashes(identities: Identities) -> set[str]:
    """Return the hashes that stand for a clone or a linked folder on one machine."""
    hashes = set(identities.get("clones", ()))
    hashes.update(short_hash(folder) for folder in identities.get("folders", ()))
    return hashes


def _share_a_root(ours: Identities, theirs: Identities) -> bool:
    return not set(ours.get("roots", ())).isdisjoint(theirs.get("roots", ()))


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
