"""Sign rewritten commits again, as a remote may accept no others.

Two clones sign one commit differently. So that they still share their history, a rewritten commit
that the store already has, under any signature, is used in place of a new one.
"""

import hashlib
import re
from collections.abc import Mapping

from memtool.forget.traces import Traces
from memtool.git import log, objects
from memtool.git.log import Commit
from memtool.git.repo import Repo


def signed(repo: Repo, traces: Traces, moved: Mapping[str, str]) -> dict[str, str]:
    """`moved`, with each new commit replaced by its signed form."""
    kept = {s.commit: s for s in traces.past.steps if s.commit not in traces.tainted}
    signing = repo.signs()
    raw = dict(zip(kept, repo.contents(kept), strict=True))
    if not (signing or any(b"\ngpgsig" in (data or b"") for data in raw.values())):
        return dict(moved)
    made = [step for step in log.walk(repo, moved.values()) if step.commit not in kept]
    commits = [step.commit for step in made]
    raw |= zip(commits, repo.contents(commits), strict=True)
    prints: dict[str, bytes] = {}
    for step in [*kept.values(), *made]:
        header, _, message = (raw[step.commit] or b"").partition(b"\n\n")
        parents = dict.fromkeys(prints.get(parent, b"") for parent in step.parents)
        said = [*re.findall(rb"(?m)^(?:tree|author) .*", header), *parents, message]
        prints[step.commit] = hashlib.sha256(b"\n".join(said)).digest()
    twins = {prints[commit]: commit for commit in kept}
    final: dict[str, str] = {}
    for step in made:
        moved_step = step._replace(parents=[final.get(p, p) for p in step.parents])
        if twin := twins.get(prints[step.commit]):
            final[step.commit] = twin
        elif signing or moved_step.parents != step.parents:
            final[step.commit] = _remake(repo, moved_step, raw[step.commit] or b"", signing)
    return {old: final.get(new, new) for old, new in moved.items()}


def _remake(repo: Repo, step: Commit, raw: bytes, signing: bool) -> str:
    """Whoever signs becomes the committer, since hosts check the key against that name."""
    header, _, message = raw.decode(errors="replace").partition("\n\n")
    env = repo.identity()
    for role, name, email, date in re.findall(r"(?m)^(author|committer) (.*)<(.*)> (.*)", header):
        prefix = f"GIT_{role.upper()}"
        env[f"{prefix}_DATE"] = f"@{date}"
        if role == "author" or not signing:
            env |= {f"{prefix}_NAME": name, f"{prefix}_EMAIL": email}
    return objects.commit(repo, step.commit, step.parents, message, env)
