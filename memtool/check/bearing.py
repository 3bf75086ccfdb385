"""Find the memories that bear on a diff: by the names in it, by their `paths`, and by its text."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from memtool.check.excerpts import Excerpt
from memtool.check.findings import RELEVANT, Finding
from memtool.check.patch import ADDED, REMOVED, FilePatch
from memtool.format.memory import Memory
from memtool.index.library import Library
from memtool.inject import globs
from memtool.search import lookup
from memtool.search.hit import Hit
from memtool.symbols import definitions, mentions

_MAX_SEARCHES = 4  # a larger diff is searched for in this many parts
_HITS_PER_SEARCH = 3
_MIN_RELEVANCE = 0.9  # more than for a prompt, as any code shares some words with a memory
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def by_names(memories: Sequence[Memory], excerpts: Sequence[Excerpt]) -> list[Finding]:
    """Return a finding for each memory and excerpt in which the memory names something.

    That is a definition which the excerpt changes, or a name such as `merge_tags` which it uses.
    """
    words_by_excerpt = [set(_WORD.findall(excerpt.code)) for excerpt in excerpts]
    naming = _memories_by_name(memories, set().union(*words_by_excerpt))

    findings = []
    for excerpt, words in zip(excerpts, words_by_excerpt, strict=True):
        named = words.intersection(naming)
        defined = definitions.in_content(excerpt.file.path, excerpt.code.encode(), named)
        used = sorted(name for name in named.difference(defined) if mentions.is_compound(name))
        for name in defined + used:
            line = _line_with(name, excerpt)
            for memory in naming[name]:
                why = f"it names `{name}`"
                findings.append(Finding(memory, excerpt.file.path, line, RELEVANT, why))
    return findings


def _memories_by_name(memories: Sequence[Memory], words: set[str]) -> dict[str, list[Memory]]:
    """Return, for each of these words that a memory mentions as code, the memories that do."""
    compounds = {word for word in words if mentions.is_compound(word)}
    naming = defaultdict(list)
    for memory in memories:
        text = f"{memory.title}\n{memory.text}"
        # Finding the mentions is slow, and a plain word is one only in backticks or as a call.
        may_be_marked = "`" in text or re.search(r"\w\(", text)
        if not may_be_marked and compounds.isdisjoint(_WORD.findall(text)):
            continue
        for name in words.intersection(mentions.in_text(text).identifiers):
            naming[name].append(memory)
    return naming


def _line_with(name: str, excerpt: Excerpt) -> int:
    """Return the first added line that has the name, or else the first changed line."""
    changed = excerpt.changed
    for line in changed:
        if line.kind == ADDED and name in _WORD.findall(line.text):
            return line.number
    return changed[0].number


def by_paths(memories: Sequence[Memory], files: Sequence[FilePatch], root: str) -> list[Finding]:
    """Return a finding for each memory and changed file that its `paths` cover."""
    files_by_key = defaultdict(list)
    for position, file in enumerate(files):
        for key in globs.keys_of([file.path, file.old_path]):
            files_by_key[key].append(position)
    first_lines = [_first_change(file) for file in files]

    findings = []
    for memory in memories:
        candidates: set[int] = set()
        for key in globs.keys(memory.paths, root):
            candidates.update(files_by_key.get(key, ()))
        for position in sorted(candidates):
            file = files[position]
            glob = globs.narrowest_match(memory.paths, {file.path, file.old_path}, root)
            if glob:
                why = f"its paths have `{glob}`"
                findings.append(Finding(memory, file.path, first_lines[position], RELEVANT, why))
    return findings


def _first_change(file: FilePatch) -> int | None:
    changed = file.changed(ADDED, REMOVED)
    if not changed:
        return None
    return changed[0].number


def by_text(library: Library, excerpts: Sequence[Excerpt]) -> list[Finding]:
    """Return a finding for each memory that shares enough rare words with a part of the diff."""
    findings = []
    for part in _parts(excerpts):
        for hit in _search(library.without_model(), part):
            if hit.dropped or hit.relevance < _MIN_RELEVANCE:
                continue
            excerpt = _closest(part, hit)
            line = excerpt.changed[0].number
            why = "its text is close to the change"
            findings.append(Finding(hit.memory, excerpt.file.path, line, RELEVANT, why))
    return findings


def nearest(library: Library, excerpts: Sequence[Excerpt]) -> list[Memory]:
    """Return the memories that are closest in words and meaning, however far off they are."""
    memories = []
    for part in _parts(excerpts):
        memories += [hit.memory for hit in _search(library, part)]
    return memories


def _parts(excerpts: Sequence[Excerpt]) -> list[Sequence[Excerpt]]:
    size = max(1, math.ceil(len(excerpts) / _MAX_SEARCHES))
    return [excerpts[start : start + size] for start in range(0, len(excerpts), size)]


def _search(library: Library, excerpts: Sequence[Excerpt]) -> list[Hit]:
    query = "\n".join(f"{excerpt.file.path}\n{excerpt.code}" for excerpt in excerpts)
    return lookup.rank(library, query, _HITS_PER_SEARCH)


def _closest(excerpts: Sequence[Excerpt], hit: Hit) -> Excerpt:
    """Return the excerpt that has most of the terms by which the memory was found."""

    def shared_terms(excerpt: Excerpt) -> int:
        code = excerpt.code.lower()
        return sum(term in code for term in hit.signals["terms"])

    return max(excerpts, key=shared_terms)
