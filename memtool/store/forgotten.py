"""The one check that keeps forgotten text from being written again.

`forget` records hashes of each sentence that it erases. The transaction and the inbox's writer
check every file against them while they hold their locks, so the check also stops work that began
before the forget. Only the user can store such a text again, by typing it.

The hashes share a file with those of reviewed candidates. Each line is `KIND:HASH`:

    whole     a whole forgotten text
    claim     a sentence, whatever the order of its words
    NUMBER    a sentence as a run of that many words, to find it inside a longer one
    opening   the first words of such a run, which also identify a sentence that was cut short
    near      a sentence with one word left out

A line that starts with `-` cancels an earlier line, because the user has typed that text again.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from memtool import files, likeness, state
from memtool.errors import MemtoolError
from memtool.format.gist import gist, key
from memtool.format.unchecked import RawFile, is_derived
from memtool.git.repo import Repo
from memtool.text import digest, split_sentences

TOMBSTONE_FOLDER = "forgotten"

_OPENING_WORDS = 3
_MIN_RUN_BYTES = 12  # a shorter run of words turns up inside other sentences by chance
_NEAR_LENGTHS = range(5, 40)  # a sentence this long is still recognised with one word changed
_TEXT_FIELDS = ("title", "cues", "reason", "quotes")
_LINE_PREFIX = r"\s*(?:[-*] |Hand-off: |交接：)?"

Files = Mapping[str, bytes | None]  # by path; None stands for a file that is not there


class WasForgotten(MemtoolError):
    """A write would bring back a memory, or a sentence of one, that `forget` erased."""

    def __init__(
        self,
        cause: str = "this repeats text that was erased with `memtool forget`",
        fix: str = "leave it out; the user alone can store it again, by typing `memtool add`",
        path: str = "",
        line: int = 0,
    ) -> None:
        super().__init__(cause, fix, path, line)


class Fingerprints:
    """Hashes of forgotten sentences, and the search for those sentences in other texts."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._hashes: set[str] = set()
        # A cancelled opening stays here, since other forgotten sentences may begin the same way.
        self._openings: set[str] = set()
        self._run_lengths: set[int] = set()
        for line in lines:
            kind, separator, _ = line.partition(":")
            if not separator:  # the hash of a reviewed candidate
                continue
            if line.startswith("-"):
                self._hashes.discard(line[1:])
                continue
            self._hashes.add(line)
            if kind == "opening":
                self._openings.add(line)
            elif kind.isdecimal():
                self._run_lengths.add(int(kind))

    def is_empty(self) -> bool:
        return not self._hashes

    def found_in(self, file: RawFile) -> bool:
        """Return whether a file's body or header repeats forgotten text."""
        return bool(self._evidence_in(file))

    def removed_from(self, text: str) -> str:
        """Return the text without its forgotten sentences, and without lines that that empties."""
        if not self._hashes:
            return text
        kept_lines = []
        for line in text.split("\n"):
            content = re.sub(_LINE_PREFIX, "", line, count=1)
            kept = ""
            for sentence in split_sentences(content):
                if not self._exact_matches(sentence):
                    kept += sentence
            if kept == content:
                kept_lines.append(line)
            elif kept.strip():
                kept_lines.append(line.removesuffix(content) + kept.rstrip())
        return "\n".join(kept_lines)

    def _evidence_in(self, file: RawFile) -> set[str]:
        evidence: set[str] = set()
        if self._hashes:
            for text in _texts_of(file):
                evidence |= self._evidence(text)
        return evidence

    def _evidence(self, text: str) -> set[str]:
        """Return the hashes which show that a text repeats a forgotten one.

        One distinctive sentence is enough. Short or reworded sentences also match by chance, so
        they count only if they make up most of the text.
        """
        strong = self._run_matches(gist(text))  # a sentence may be wrapped over several lines
        weak: set[str] = set()
        matching_length = 0
        for sentence in split_sentences(text):
            words = gist(sentence)
            exact = self._exact_matches(sentence)
            if _is_distinctive(words) or _hash("whole", words) in self._hashes:
                strong |= exact
            matches = exact | (_near_hashes(sentence) & self._hashes)
            if matches:
                weak |= matches
                matching_length += len(sentence)
        if matching_length > len(text) / 2:
            return strong | weak
        return strong

    def _all_matches(self, changed: Files) -> set[str]:
        """Return every hash that these files match, however weakly."""
        matches: set[str] = set()
        for file in _markdown(changed):
            for text in _texts_of(file):
                matches |= self._run_matches(gist(text))
                for sentence in split_sentences(text):
                    matches |= self._exact_matches(sentence)
                    own_hashes = _exact_hashes(sentence) | _near_hashes(sentence)
                    matches |= own_hashes & self._hashes
        return matches

    def _exact_matches(self, sentence: str) -> set[str]:
        """Return the hashes of the forgotten sentences that this one is, holds or cuts short."""
        words = gist(sentence)
        matches = self._run_matches(words)
        claim = _hash("claim", [key(sentence)])
        if claim in self._hashes:
            matches.add(claim)
        if "…" in sentence:
            for start in range(len(words)):
                opening = _hash("opening", words[start : start + _OPENING_WORDS])
                if opening in self._hashes:
                    matches.add(opening)
        return matches

    def _run_matches(self, words: tuple[str, ...]) -> set[str]:
        """Return the hashes of the forgotten sentences that appear somewhere among these words."""
        matches = set()
        for start in range(len(words)):
            if _hash("opening", words[start : start + _OPENING_WORDS]) not in self._openings:
                continue
            for length in self._run_lengths:
                run = _hash(str(length), words[start : start + length])
                if run in self._hashes:
                    matches.add(run)
        return matches


class Forgotten(Fingerprints):
    """What has been forgotten on this machine. Make it after taking the lock for a write."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._file = _hash_file(repo)
        recorded = files.read(self._file) or b""
        super().__init__(recorded.decode(errors="replace").split())

    def refuse(self, path: str, data: bytes, replaced: Files | None = None) -> None:
        """Raise `WasForgotten` if writing this file would bring back something forgotten.

        What the `replaced` files hold already does not count, so a memory that quotes forgotten
        text can still be archived or given a tag.
        """
        if not path.lower().endswith(".md"):
            return
        if not self._hashes and not (self._repo.root / TOMBSTONE_FOLDER).is_dir():
            return
        replaced = replaced or {}
        file = RawFile(path, data)
        if self._has_tombstone(file):
            present_ids = {old.id for old in _markdown(replaced)}
            if file.id not in present_ids:
                raise WasForgotten(f"{file.id[:8]} was erased here with `memtool forget`")
        evidence = self._evidence_in(file)
        if evidence and evidence - self._all_matches(replaced):
            raise WasForgotten()

    def record(self, hashes: Iterable[str]) -> None:
        """Remember the `exact_hashes` and `near_hashes` of texts that are being forgotten."""
        self._append(set(hashes) - self._hashes)

    def allow_again(self, written: Files, replaced: Files) -> None:
        """Stop refusing the forgotten sentences that the user has just typed and stored again."""
        if not self._hashes:
            return
        typed = self._all_matches(written)
        if typed:
            typed -= self._all_matches(replaced)
        self._append({f"-{each}" for each in typed})

    def _has_tombstone(self, file: RawFile) -> bool:
        tombstone = files.read(self._repo.root / TOMBSTONE_FOLDER / file.id)
        if tombstone is None:
            return False
        if is_derived(file.id):  # any file of the same name has this id, so compare the content
            return file.mark.encode() in tombstone
        return True

    def _append(self, lines: set[str]) -> None:
        if lines:
            with self._file.open("a", newline="\n") as file:
                file.write("".join(f"\n{line}" for line in sorted(lines)))


def exact_hashes(texts: Iterable[str]) -> set[str]:
    """Return the hashes by which these texts and their sentences are recognised."""
    hashes = set()
    for text in texts:
        if gist(text):
            hashes.add(_hash("whole", gist(text)))
        for sentence in [*split_sentences(text), text]:
            hashes |= _exact_hashes(sentence)
    return hashes


def near_hashes(texts: Iterable[str]) -> set[str]:
    """Return the hashes by which their sentences are recognised with one word changed."""
    hashes = set()
    for text in texts:
        for sentence in [*split_sentences(text), text]:
            hashes |= _near_hashes(sentence)
    return hashes


def _exact_hashes(sentence: str) -> set[str]:
    words = gist(sentence)
    if not words:
        return set()
    hashes = {_hash("claim", [key(sentence)])}
    if _is_distinctive(words):
        hashes.add(_hash(str(len(words)), words))
        hashes.add(_hash("opening", words[:_OPENING_WORDS]))
    return hashes


def _near_hashes(sentence: str) -> set[str]:
    words = gist(sentence)
    if len(set(words)) not in _NEAR_LENGTHS:
        return set()
    return {_hash("near", variant) for variant in likeness.one_word_variants(words)}


def _is_distinctive(words: tuple[str, ...]) -> bool:
    return len(words) >= _OPENING_WORDS and len(" ".join(words).encode()) >= _MIN_RUN_BYTES


def _hash(kind: str, words: Iterable[str]) -> str:
    return f"{kind}:{digest(' '.join(words))}"


def _texts_of(file: RawFile) -> list[str]:
    """Return a file's body, and each piece of free text in its header."""
    texts = [file.body]
    for name in _TEXT_FIELDS:
        if not file.field(name):
            continue
        value = file.values.get(name, "")
        if isinstance(value, list):
            texts += [str(item) for item in value]
        else:
            texts.append(str(value))
    return texts


def _markdown(changed: Files) -> list[RawFile]:
    found = []
    for path, data in changed.items():
        if data is not None and path.lower().endswith(".md"):
            found.append(RawFile(path, data))
    return found


def _hash_file(repo: Repo) -> Path:
    """Return the personal store's file of hashes, which also guards the team stores inside it."""
    if repo.is_team:
        home = Repo(repo.root.parent.parent)
        if home.is_initialised:
            return state.REVIEWED.of(home)
    return state.REVIEWED.of(repo)
