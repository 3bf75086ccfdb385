"""The commits and files that bear on a memory."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from memtool.format.memory import Memory
from memtool.index import terms
from memtool.inject import globs
from memtool.inject.ageing import signs
from memtool.inject.ageing.code import Code, files_called
from memtool.symbols.definitions import is_prose

_MOST_COMMITS = 3000
_MESSAGE_CHARACTERS = 1000  # that are searched
_SHARED_TERMS = 2  # between a memory and a commit's subject, to make it worth a look
_REMOVAL_WEIGHT = 3
_FREQUENCY_POWER = 0.7
_BEST_COMMITS = 3  # whose files are searched too


class Commit(NamedTuple):
    id: str
    message: str
    paths: frozenset[str]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


@lru_cache(maxsize=50_000)
def terms_of(text: str) -> frozenset[str]:
    """Return the words of a text, as the keyword index knows them."""
    return frozenset(terms.of_prompt(text))


def term_weights(memory: Memory, texts: Collection[str]) -> dict[str, float]:
    """Weigh a memory's terms by how often it uses them, and by how rare they are in the texts."""
    frequencies: dict[str, float] = {}
    for word in terms.words(f"{memory.title} {memory.full_text}"):
        # A compound has a term for each part, and must not count as several words.
        for term in terms_of(word):
            frequencies[term] = frequencies.get(term, 0) + 1 / len(terms_of(word))
    wanted = terms_of(memory.full_text) & frequencies.keys()
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(wanted & terms_of(text))
    weights = {}
    for term, count in counts.items():
        weights[term] = frequencies[term] ** _FREQUENCY_POWER * math.log(1 + len(texts) / count)
    return weights


def overlap(text: str, weights: Mapping[str, float]) -> float:
    """Return the sum of the weights of a text's terms. It is exact, so that ties stay ties."""
    return math.fsum(weights[term] for term in terms_of(text) & weights.keys())


class History:
    """Reads the commits since each base once."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self._commits: dict[str, list[Commit]] = {}

    def commits(self, base: str) -> list[Commit]:
        """Return the commits since `base`, newest first."""
        if base not in self._commits:
            form = ["-z", "--no-show-signature", "--format=%x00%x00%H %B", "--name-only"]
            choice = ["--no-merges", "--no-renames", f"--max-count={_MOST_COMMITS}"]
            output = self.code.repo.query("log", *form, *choice, f"{base}..{self.code.head}", "--")
            commits = []
            for record in output.decode(errors="replace").split("\0\0")[1:]:
                header, *paths = record.strip("\0").split("\0")
                commit, _, message = header.partition(" ")
                message = message.strip()[:_MESSAGE_CHARACTERS]
                commits.append(Commit(commit, message, frozenset(p.strip("\n") for p in paths)))
            self._commits[base] = commits
        return self._commits[base]

    def bears_on(self, memory: Memory, since: str) -> bool:
        """Return whether anything since that commit may matter to the memory."""
        if not self.code.changes(since) or not self.commits(since):
            return False
        if self.own_files(memory, since):
            return True
        if not memory.project:
            return False
        said = terms_of(memory.full_text)
        subjects = [commit.subject for commit in self.commits(since)]
        return any(len(said & terms_of(subject)) >= _SHARED_TERMS for subject in subjects)

    def own_files(self, memory: Memory, base: str) -> dict[str, float]:
        """Return the changed files that the memory covers or names, or whose lines have its names.

        Each has a weight, which is lower the more files share its glob or name.
        """
        changes = self.code.changes(base)
        names = signs.names_in(memory.full_text)
        root = self.code.repo.root.as_posix()
        covered = globs.matching(memory.paths, changes, root)
        groups: list[Collection[str]] = []
        groups += [globs.matching([glob], covered, root) for glob in memory.paths]
        groups += [files_called(name, changes) for name in names.files]
        for name in names.identifiers:
            use = self.code.use(base, name)
            groups.append({line.path for line in use.before + use.after})

        weights: dict[str, float] = {}
        for group in groups:
            for path in group:
                weights[path] = weights.get(path, 0) + 1 / math.sqrt(len(group))
        return weights

    def by_message(self, memory: Memory, base: str) -> dict[Commit, float]:
        """Return each commit with the share of the best match that its message has."""
        commits = self.commits(base)
        weights = term_weights(memory, [commit.message for commit in commits])
        removed = {path for path, change in self.code.changes(base).items() if not change.after}
        scores = {}
        for commit in commits:
            # A long message shares words by chance, so the subject counts for more.
            whole = overlap(commit.message, weights)
            scores[commit] = 2 * overlap(commit.subject, weights) + whole
            # A commit that deletes the files of its subject has done away with that subject.
            for term in sorted(terms_of(commit.subject) & weights.keys()):
                if any(term in terms_of(path) for path in commit.paths & removed):
                    scores[commit] += _REMOVAL_WEIGHT * weights[term]
        best = max(scores.values(), default=0) or 1
        return {commit: score / best for commit, score in scores.items()}

    def likely_files(self, memory: Memory, base: str) -> dict[str, float]:
        """Return `own_files`, and the changed files whose path or commit sounds like the memory."""
        changes = self.code.changes(base)
        weights = self.own_files(memory, base)
        scores = self.by_message(memory, base)
        for commit in sorted(scores, key=scores.__getitem__, reverse=True)[:_BEST_COMMITS]:
            for path in commit.paths & changes.keys():
                weights[path] = weights.get(path, 0) + scores[commit] / len(commit.paths)

        path_weights = term_weights(memory, changes)
        by_path = {path: overlap(path, path_weights) for path in changes if not is_prose(path)}
        best = max(by_path.values(), default=0) or 1
        for path, score in by_path.items():
            weights[path] = weights.get(path, 0) + 0.7 * score / best
        return {path: weight for path, weight in weights.items() if weight}
