"""Checking what a model wrote. Nothing that it says is taken on trust."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from memtool.capture.findings import Finding, is_about_a_memory
from memtool.capture.turns import SAVED, USER, Turn, prose, safe
from memtool.git.repo import Repo
from memtool.text import fold, shorten

Item = Mapping[str, Any]  # one object of the model's answer, in the shape of the question's schema

_LONGEST_TEXT = 900  # characters
_LONGEST_LABEL = 120  # characters of a title or a cue
_SHORTEST_QUOTE = 6  # bytes, so that two Chinese characters are enough
_MOST_CONCLUSIONS = 25  # in one answer
_MOST_IN_A_LIST = 5
_MOST_TAGS = 3
_TAG = r"[^\W\d][\w.+#-]{1,23}"
_START_OF_COMMAND = r"[\w./@+-]+(?: [\w./@:=+-]+){0,6}"  # a few words, with no shell syntax
_RELATIVE_PATH = r"(?=.*\w)[^\s~:,][^\n,]*"
# A memory that came up at each of these would come up all the time.
_EVERYDAY = re.compile(
    r"git|gh|cd|ls|cat|echo|grep|rg|find|sed|head|tail|sudo|env|bash|sh|git (?:status|diff|log)"
)


def conclusions(items: Sequence[Item], turns: Sequence[Turn], root: Path | None) -> list[Finding]:
    """Return the conclusions whose quote was really said in one of these turns."""
    said = [(turn, _plain_words(turn.text)) for turn in turns]
    everything = "\n".join(turn.text + turn.pasted for turn in turns)
    found = []
    for item in items[:_MOST_CONCLUSIONS]:
        text = clean(item["text"])
        if not text or len(text) > _LONGEST_TEXT:
            continue
        if is_about_a_memory(item["quote"]) or is_about_a_memory(text):
            continue
        turn = _turn_with(_plain_words(item["quote"]), said)
        if turn is not None:
            found.append(_finding(item, text, turn, labels(item, everything, root)))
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


def _turn_with(quote: str, said: Sequence[tuple[Turn, str]]) -> Turn | None:
    """Return the turn that has this quote. If several do, the user's is preferred."""
    if len(quote.encode()) < _SHORTEST_QUOTE:
        return None
    sources = [turn for turn, words in said if quote in words]
    for turn in sources:
        if turn.role == USER:
            return turn
    return next(iter(sources), None)


def _finding(item: Item, text: str, turn: Turn, fields: dict[str, Any]) -> Finding:
    from_user = turn.role in (USER, SAVED)
    fields["importance"] = item["importance"] or None
    fields["tags"] = _tags(item["tags"])
    fields["source"] = turn.source or None
    if from_user and item.get("scope") == "personal":
        fields["project"] = "global"
    return Finding(
        claim=text,
        type=_type(item, from_user),
        line=turn.line,
        quotes=[f"{turn.role}: {shorten(clean(item['quote']), 600)}"],
        time=turn.time,
        reason=shorten(clean(item["reason"]), 400),
        fields=fields,
        repeats=item["repeats"],
        replaces=item["replaces"],
    )


def _type(item: Item, from_user: bool) -> str:
    is_rule = item.get("standing") or item["type"] == "preference"
    if is_rule and from_user:  # only the user can set a rule
        return "preference"
    if item["type"] == "decision":
        return "decision"
    return "fact"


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


def _plain_words(text: str) -> str:
    """Return a text without the marks that a model drops or changes when it copies."""
    unmarked = re.sub(r"[*`_\"'“”‘’…]", "", fold(text))
    return " ".join(unmarked.split()).strip(" .。")
