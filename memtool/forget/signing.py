"""Sign rewritten commits again, since a remote may accept only signed commits.

Two clones sign one commit differently. So that they still share their history, a rewritten commit
that the store already has, under any signature, is used in place of a new one.
"""

import re
from collections.abc import Iterable, Mapping

from memtool.forget.traces import Traces
from memtool.git import log, objects
from memtool.git.log import Commit
from memtool.git.repo import Repo
from memtool.text import short_hash

_RawCommits = dict[str, tuple[str, str]]  # each commit's header and message


def signed(repo: Repo, traces: Traces, rewritten: Mapping[str, str]) -> dict[str, str]:
    """Return `rewritten`, which maps old tips to new ones, with each new tip in its signed form."""
    kept = {c.commit: c for c in traces.past.commits if c.commit not in traces.affected}
    raw = log.read(repo, kept)
    should_sign = repo.signs()
    has_signatures = any("\ngpgsig" in header for header, _ in raw.values())
    if not should_sign and not has_signatures:
        return dict(rewritten)

    new_commits = [c for c in log.walk(repo, rewritten.values()) if c.commit not in kept]
    raw |= log.read(repo, [commit.commit for commit in new_commits])
    hashes = _hashes_without_signatures([*kept.values(), *new_commits], raw)
    kept_by_hash = {hashes[name]: name for name in kept}

    final: dict[str, str] = {}
    for commit in new_commits:
        name = commit.commit
        parents = [final.get(parent, parent) for parent in commit.parents]
        if hashes[name] in kept_by_hash:
            final[name] = kept_by_hash[hashes[name]]
        elif should_sign or parents != commit.parents:
            header, message = raw[name]
            people = _people(repo, header, should_sign)
            final[name] = objects.commit(repo, name, parents, message, people)
    return {old: final.get(new, new) for old, new in rewritten.items()}


def _hashes_without_signatures(commits: Iterable[Commit], raw: _RawCommits) -> dict[str, str]:
    """Hash all of each commit but its committer and signature. Parents must come first."""
    hashes: dict[str, str] = {}
    for commit in commits:
        header, message = raw[commit.commit]
        tree_and_author = re.findall(r"(?m)^(?:tree|author) .*", header)
        parents = dict.fromkeys(hashes.get(parent, "") for parent in commit.parents)
        hashes[commit.commit] = short_hash("\n".join([*tree_and_author, *parents, message]), 64)
    return hashes


def _people(repo: Repo, header: str, should_sign: bool) -> dict[str, str]:
    """Return the variables that give a new commit the people and dates of this header."""
    env = repo.identity()
    for role, name, email, date in re.findall(r"(?m)^(author|committer) (.*)<(.*)> (.*)", header):
        prefix = f"GIT_{role.upper()}"
        env[f"{prefix}_DATE"] = f"@{date}"
        if role == "committer" and should_sign:
            continue  # whoever signs must be the committer, as hosts check the key against them
        env[f"{prefix}_NAME"] = name
        env[f"{prefix}_EMAIL"] = email
    return env
