"""Checking what a model wrote. Nothing that it says is taken on trust."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from memtool.capture.findings import Finding, is_about_a_memory
from memtool.capture.forbid import PatternTests
from memtool.capture.quotes import Quotable, Said
from memtool.capture.turns import SAVED, USER, Turn, prose, safe
from memtool.git.repo import Repo
from memtool.text import fold, shorten

Item = Mapping[str, Any]  # one object of the model's answer, in the shape of the question's schema

LONGEST_TEXT = 1500  # characters
_LONGEST_LABEL = 120  # characters of a title or a cue
_MOST_CONCLUSIONS = 80  # in one answer
_MOST_IN_A_LIST = 5
_MOST_TAGS = 3
_TAG = r"[^\W\d][\w.+#-]{1,23}"
_START_OF_COMMAND = r"[\w./@+-]+(?: [\w./@:=+-]+){0,6}"  # a few words, with no shell syntax
_RELATIVE_PATH = r"(?=.*\w)[^\s~:,][^\n,]*"
# A memory that came up at each of these would come up all the time.
_EVERYDAY = re.compile(
    r"git|gh|cd|ls|cat|echo|grep|rg|find|sed|head|tail|sudo|env|bash|sh|git (?:status|diff|log)"
)


def conclusions(
    items: Sequence[Item], conversations: Sequence[Sequence[Turn]], root: Path | None
) -> list[list[Finding]]:
    """Return for each conversation the conclusions whose quote was really said in it."""
    quotable = Quotable(conversations)
    turns = list(chain.from_iterable(conversations))
    everything = "\n".join(turn.text + turn.pasted for turn in turns)
    pattern_tests = PatternTests(turns, root)

    found: list[list[Finding]] = [[] for _ in conversations]
    for item in items[:_MOST_CONCLUSIONS]:
        text = clean(item["text"])
        if not text or len(text) > LONGEST_TEXT:
            continue
        if is_about_a_memory(item["quote"]) or is_about_a_memory(text):
            continue
        source = quotable.find(item["quote"])
        if source is None:
            continue
        fields = labels(item, everything, root)
        fields["forbid"] = pattern_tests.passing(item["forbid"], fields["paths"])
        found[source.conversation].append(_finding(item, text, source, quotable, fields))
    return found


def labels(item: Item, source: str, root: Path | None) -> dict[str, Any]:
    """Return the usable title, cues, commands and paths. `source` is what the model was given."""
    cues = []
    for cue in _tidied(map(clean, item["cues"])):
        if len(cue) <= _LONGEST_LABEL and "[secret]" not in cue:
            cues.append(cue)

    commands = []
    for command in _tidied(clean(given).strip("`$ ") for given in item["commands"]):
        if re.fullmatch(_START_OF_COMMAND, command, re.ASCII) and not _EVERYDAY.fullmatch(command):
            commands.append(command)

    paths = []
    for given in item["paths"][: 2 * _MOST_IN_A_LIST]:  # each one costs a call to git
        paths.append(_path(clean(given), source, root))

    return {
        "title": shorten(clean(item["title"]), _LONGEST_LABEL) or None,
        "cues": cues[:_MOST_IN_A_LIST],
        "commands": commands[:_MOST_IN_A_LIST],
        "paths": _tidied(paths)[:_MOST_IN_A_LIST],
    }


def clean(text: str) -> str:
    """Return a model's text without secrets, code blocks and injected text."""
    return safe(prose(text))


def _finding(
    item: Item, text: str, source: Said, quotable: Quotable, fields: dict[str, Any]
) -> Finding:
    # What is asked about commits has no `basis`, `agreed`, `again`, `block` or `scope`.
    agreed = item.get("agreed", "")
    acceptance = quotable.acceptance(source, agreed)
    quotes = [f"{source.speaker}: {shorten(clean(item['quote']), 600)}"]
    if acceptance is not None:
        quotes.append(f"{USER}: {shorten(clean(agreed), 600)}")

    fields["importance"] = item["importance"] or None
    fields["tags"] = _tags(item["tags"])
    fields["source"] = source.turn.source or None
    finding = Finding(
        claim=text,
        type="decision" if item["type"] == "decision" else "fact",
        line=source.turn.line,
        quotes=quotes,
        time=source.turn.time,
        reason=shorten(clean(item["reason"]), 400),
        fields=fields,
        repeats=item["repeats"],
        replaces=item["replaces"],
        basis=quotable.basis(item.get("basis", ""), text, source, acceptance),
    )

    # Only the user can set a rule, or speak for all their projects.
    if finding.is_the_users or source.turn.role == SAVED:
        if item["type"] == "preference":
            finding = finding._replace(type="preference")
        if item["scope"] == "personal":
            finding = finding._replace(fields=fields | {"project": "global"})
    if finding.is_the_users:
        times_said = max(1, quotable.times_typed([item["quote"], *item["again"]]))
        names_a_command = bool(fields["commands"] or fields["forbid"])
        asks_to_block = item["block"] and names_a_command
        finding = finding._replace(times_said=times_said, asks_to_block=asks_to_block)
    return finding


def _tags(given: Iterable[str]) -> list[str]:
    hyphenated = [re.sub(r"[\s_]+", "-", fold(clean(tag))) for tag in given]
    tags = [tag for tag in _tidied(hyphenated) if re.fullmatch(_TAG, tag)]
    return tags[:_MOST_TAGS]


def _tidied(values: Iterable[str]) -> list[str]:
    """Return the values with single spaces, and without empty ones and repeats."""
    spaced = dict.fromkeys(" ".join(value.split()) for value in values)
    return [value for value in spaced if value]


def _path(given: str, source: str, root: Path | None) -> str:
    """Return the path within the project, if it is there or was at least named; else nothing."""
    name = _relative(given.strip("` "), root)
    if not name:
        return ""
    if root is not None:
        if _tracked(root, name):
            return name
        in_any_folder = _tracked(root, f"**/{name}")  # people leave out the folders
        if len(in_any_folder) == 1:
            return in_any_folder[0]
    before_wildcard = name.partition("*")[0].rstrip("/")
    if before_wildcard and before_wildcard in source.replace("\\", "/"):
        return name
    return ""


def _relative(given: str, root: Path | None) -> str:
    """Return a path as git spells it from the root, or nothing if it leads out of the project."""
    path = PurePosixPath(given.replace("\\", "/"))
    if root is not None and Path(path).is_relative_to(root):
        path = PurePosixPath(Path(path).relative_to(root).as_posix())
    if path.is_absolute() or PureWindowsPath(path).drive or ".." in path.parts:
        return ""
    if not re.fullmatch(_RELATIVE_PATH, str(path)):
        return ""
    return str(path)


def _tracked(root: Path, glob: str) -> list[str]:
    # `related.root_of` has seen git read this repository, so a failure means a bad pattern.
    return Repo(root).tracked(f":(glob){glob}", check=False)
