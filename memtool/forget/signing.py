"""Sign rewritten commits again, since a remote may accept only signed commits.

Two clones sign one commit differently. So that they still share their history, a rewritten commit
that the store already has, under any signature, is used in place of a new one.
"""

import re
from collections.abc import Mapping

from memtool.forget.traces import Traces
from memtool.git import log, objects
from memtool.git.log import Commit
from memtool.git.repo import Repo
from memtool.text import short_hash


def signed(repo: Repo, traces: Traces, moved: Mapping[str, str]) -> dict[str, str]:
    """`moved`, with each new commit replaced by its signed form."""
    kept = {s.commit: s for s in traces.past.steps if s.commit not in traces.affected}
    signing = repo.signs()
    raw = log.read(repo, kept)
    if not (signing or any("\ngpgsig" in header for header, _ in raw.values())):
        return dict(moved)
    made = [step for step in log.walk(repo, moved.values()) if step.commit not in kept]
    raw |= log.read(repo, [step.commit for step in made])
    hashes: dict[str, str] = {}  # for each commit, a hash of all but its committer and signature
    for step in [*kept.values(), *made]:
        header, message = raw[step.commit]
        parents = dict.fromkeys(hashes.get(parent, "") for parent in step.parents)
        said = [*re.findall(r"(?m)^(?:tree|author) .*", header), *parents, message]
        hashes[step.commit] = short_hash("\n".join(said), 64)
    twins = {hashes[commit]: commit for commit in kept}
    final: dict[str, str] = {}
    for step in made:
        moved_step = step._replace(parents=[final.get(p, p) for p in step.parents])
        if twin := twins.get(hashes[step.commit]):
            final[step.commit] = twin
        elif signing or moved_step.parents != step.parents:
            final[step.commit] = _remake(repo, moved_step, *raw[step.commit], signing)
    return {old: final.get(new, new) for old, new in moved.items()}


def _remake(repo: Repo, step: Commit, header: str, message: str, signing: bool) -> str:
    """Whoever signs becomes the committer, since hosts check the key against that name."""
    env = repo.identity()
    for role, name, email, date in re.findall(r"(?m)^(author|committer) (.*)<(.*)> (.*)", header):
        prefix = f"GIT_{role.upper()}"
        env[f"{prefix}_DATE"] = f"@{date}"
        if role == "author" or not signing:
            env |= {f"{prefix}_NAME": name, f"{prefix}_EMAIL": email}
    return objects.commit(repo, step.commit, step.parents, message, env)
