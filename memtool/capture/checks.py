"""Checking what a model wrote. Nothing that it says is taken on trust."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from memtool.capture.findings import Finding, is_about_a_memory
from memtool.capture.turns import SAVED, USER, Turn, prose, safe
from memtool.git.repo import PATTERNS, Repo, nul_split
from memtool.text import fold, shorten

LONGEST_TEXT = 900
_MOST_CONCLUSIONS, _MOST_ITEMS, _SHORTEST_QUOTE = 25, 5, 6
# A memory that came up at each of these would come up all the time.
_EVERYDAY = re.compile(
    r"git|gh|cd|ls|cat|echo|grep|rg|find|sed|head|tail|sudo|env|bash|sh|git (?:status|diff|log)"
)


def conclusions(
    items: Sequence[Mapping[str, Any]], turns: Sequence[Turn], root: Path | None
) -> list[Finding]:
    """The conclusions that rest on words which were really said, by someone who may say them."""
    said = [(turn, _words(turn.text)) for turn in turns]
    everything = "\n".join(turn.text + turn.pasted for turn in turns)
    found = []
    for item in items[:_MOST_CONCLUSIONS]:
        quote, text = _words(item["quote"]), clean(item["text"])
        sources = [turn for turn, words in said if quote in words]
        if not sources or len(quote.encode()) < _SHORTEST_QUOTE:
            continue
        if not 0 < len(text) <= LONGEST_TEXT or is_about_a_memory(item["quote"], text):
            continue
        turn = next((turn for turn in sources if turn.role == USER), sources[0])
        found.append(_finding(item, text, turn, handles(item, everything, root)))
    return found


def _finding(item: Mapping[str, Any], text: str, turn: Turn, fields: dict[str, Any]) -> Finding:
    kind = "preference" if item.get("standing") else item["type"] or "fact"
    from_user = turn.role in (USER, SAVED)
    if kind == "preference" and not from_user:  # only the user can set a rule
        kind = "decision" if item["type"] == "decision" else "fact"
    tags = (re.sub(r"[\s_]+", "-", fold(clean(tag))) for tag in item["tags"])
    fields |= {
        "importance": item["importance"] or None,
        "tags": _kept(tags, lambda tag: re.fullmatch(r"[^\W\d][\w.+#-]{1,23}", tag))[:3],
        "project": "global" if from_user and item.get("scope") == "personal" else None,
        "source": turn.source or None,
    }
    return Finding(
        *(text, kind, turn.line, [f"{turn.role}: {shorten(clean(item['quote']), 600)}"]),
        time=turn.time,
        reason=shorten(clean(item["reason"]), 400),
        fields=fields,
        repeats=item["repeats"],
        replaces=item["replaces"],
    )


def handles(item: Mapping[str, Any], source: str, root: Path | None) -> dict[str, Any]:
    """The usable title, cues, commands and paths. `source` is the text that the model was given."""
    lists = {key: [clean(value) for value in item[key]] for key in ("cues", "commands", "paths")}
    return {
        "title": shorten(clean(item["title"]), 120) or None,
        "cues": _kept(lists["cues"], lambda cue: len(cue) <= 120 and "[secret]" not in cue),
        "commands": _kept((c.strip("`$ ") for c in lists["commands"]), _is_start_of_command),
        "paths": _kept((_path(path, source, root) for path in lists["paths"][:10]), bool),
    }


def clean(text: str) -> str:
    return safe(prose(text))


def _kept(values: Iterable[str], is_good: Callable[[str], object]) -> list[str]:
    found = dict.fromkeys(" ".join(value.split()) for value in values)
    return [value for value in found if value and is_good(value)][:_MOST_ITEMS]


def _is_start_of_command(text: str) -> bool:
    shaped = re.fullmatch(r"[\w./@+-]+(?: [\w./@:=+-]+){0,6}", text, re.ASCII)
    return bool(shaped) and not _EVERYDAY.fullmatch(text)


def _path(given: str, source: str, root: Path | None) -> str:
    """The path within the project, if it is there or was at least named. Otherwise nothing."""
    path = PurePosixPath(given.strip("` "))
    if root and path.is_relative_to(root.as_posix()):
        path = path.relative_to(root.as_posix())
    name = str(path)
    if (
        path.is_absolute()
        or ".." in path.parts
        or not re.fullmatch(r"(?=.*\w)[^\s~:,][^\n,]*", name)
    ):
        return ""
    if root and _files(root, name):
        return name
    if root and len(found := _files(root, f"**/{name}")) == 1:  # people leave out the folders
        return found[0]
    return name if name.partition("*")[0].rstrip("/") in source and name[0] != "*" else ""


def _files(root: Path, glob: str) -> list[str]:
    pattern = f":(glob){glob}"
    return nul_split(Repo(root).query("ls-files", "-z", "--", pattern, check=False, env=PATTERNS))


def _words(text: str) -> str:
    """A text without the marks that a model drops or changes when it copies."""
    return " ".join(re.sub(r"[*`_\"'“”‘’…]", "", fold(text)).split()).strip(" .。")
