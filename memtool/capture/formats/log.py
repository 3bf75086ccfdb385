"""A conversation as it is put together from JSON records. Each client's reader calls this."""

from typing import Any

from memtool.capture.formats.base import ROLES, Format, Whereabouts
from memtool.capture.turns import (
    ASSISTANT,
    FAILED,
    SAVED,
    USER,
    WORKED,
    Turn,
    abridged,
    prose,
    safe,
    split_pasted,
)

Record = dict[str, Any]
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text")
_LONGEST_COMMAND, _LONGEST_ERROR = 200, 300  # characters
_AFTER_FAILURE = 3  # commands, among which the fix usually is
# They fail when they find nothing, and their success mends nothing.
_ONLY_LOOKING = ("grep", "rg", "find", "diff", "test", "which", "ls", "cat", "head", "tail", "echo")


class Log(Format):
    """`here` has the place and the time of the record that is being read."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.here = Turn("", "")
        self.is_subagent = False  # its prompts were written by another model
        self.lines: dict[str, int] = {}  # of each record that has an id
        self.running: dict[str, str] = {}  # shell commands that have no result yet, by call id
        self._queued: dict[str, Turn] = {}
        self._to_follow = 0

    def message(self, record: Record) -> bool:
        """Take a chat message in any of the usual shapes, and say whether it is one."""
        speaker = next(filter(None, map(record.get, ("role", "sender", "from", "type"))), "")
        if not (role := ROLES.get(str(speaker).strip().lower())):
            return False
        body = part(record, "message") or record
        keys = ("content", "parts", "text", "value", "message")
        self.say(role, next(filter(None, map(body.get, keys)), ""), word(record, "parentUuid"))
        return True

    def say(self, role: str, content: object, parent: str = "") -> None:
        text = prose(text_of(content))
        if not text or text.startswith("[Request interrupted"):
            return
        if role == USER:
            if (queued := self._queued.pop(text, None)) and queued in self.turns[-50:]:
                self.turns[-50:] = [turn for turn in self.turns[-50:] if turn is not queued]
            if line := self.lines.get(parent):
                self.rewind(line)
            self.turns.append(self._prompt(text))
        elif not any(turn[:2] == (role, text) for turn in self._this_reply()):
            self.turns.append(self.here._replace(role=role, text=text))

    def enqueue(self, content: object) -> None:
        """A prompt typed while the assistant works may never get a record of its own."""
        if (text := prose(text_of(content))) and text not in self._queued:
            self._queued[text] = self._prompt(text)
            self.turns.append(self._queued[text])

    def ran(self, command: str, *, failed: bool, output: str = "") -> None:
        """Keep a command that failed, with the end of its output, and the few that follow it."""
        if command.strip().partition(" ")[0] in ("", *_ONLY_LOOKING):
            return
        if not failed and not self._to_follow:
            return
        self._to_follow = _AFTER_FAILURE if failed else self._to_follow - 1
        text = abridged(safe(prose(command)), _LONGEST_COMMAND)
        if failed:
            text += "\n" + abridged(safe(prose(output)), _LONGEST_ERROR)
        self.turns.append(self.here._replace(role=FAILED if failed else WORKED, text=text))

    def saved(self, note: str, source: str = "") -> None:
        if text := prose(note):
            self.turns.append(self.here._replace(role=SAVED, text=text, source=source))

    def move(self, cwd: str = "", file: str = "") -> None:
        """Follow the working folder, and the file that the assistant touched last."""
        last = self.places[-1] if self.places else Whereabouts(0, "", "")
        place = Whereabouts(self.here.line, cwd or last.cwd, file or last.file)
        if place.cwd and place[1:] != last[1:]:
            self.places.append(place)

    def rewind(self, line: int) -> None:
        """The conversation goes on from this line, so any prompts after it were abandoned."""
        kept = len(self.turns)
        while kept and self.turns[kept - 1].line > line:
            kept -= 1
        if any(t.role == USER and t not in self._queued.values() for t in self.turns[kept:]):
            del self.turns[kept:]

    def _prompt(self, text: str) -> Turn:
        own, pasted = split_pasted(text)
        return self.here._replace(role=USER, text=own, pasted=pasted)

    def _this_reply(self) -> list[Turn]:
        """The last thing said, unless the user said it. Some clients write a reply again."""
        return [turn for turn in self.turns[-5:] if turn.role in (USER, ASSISTANT)][-1:]


def text_of(content: object) -> str:
    if isinstance(content, dict):
        content = content.get("parts", [content])
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = []
    for block in content:
        if isinstance(block, str):
            texts.append(block)
        elif isinstance(block, dict) and block.get("type", "text") in _TEXT_BLOCKS:
            texts += [] if block.get("thought") else [word(block, "text")]
    return "\n".join(texts)


def part(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def parts(record: Record, key: str) -> list[Record]:
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def word(record: Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""
