"""The shapes of transcripts: the clients' JSON records, chat messages, and plain text."""

import json
import re
from typing import Any, NamedTuple

from memtool import files
from memtool.capture.turns import ASSISTANT, USER, Turn, is_open, prose, typed
from memtool.errors import MemtoolError

_ROLES = dict.fromkeys(("user", "human", "me", "you", "usermessage", "user_message"), USER) | {
    **dict.fromkeys(("用户", "我"), USER),
    **dict.fromkeys(
        ("assistant", "ai", "model", "bot", "agentmessage", "agent_message"), ASSISTANT
    ),
    **dict.fromkeys(("claude", "codex", "gemini", "gpt", "chatgpt", "助手"), ASSISTANT),
}
_NOT_SAID = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage", "toolUseResult")
_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text")
_SPEAKER = re.compile(
    rf"(?i)\s*(?:\[[\d:T -]+\] *)?(?:#+ *|\*\*|\[)?({'|'.join(_ROLES)}|system|tool|系统|工具)"
    r"(?:(?:\*\*|\])? ?[:：](?:\*\*)?|\]|(?:\*\*)?\s*$) *"
)
_PARAGRAPHS = 2000  # characters after which plain text without speakers is cut into turns


class Unreadable(MemtoolError):
    """A transcript that another try would not read either."""


class Place(NamedTuple):
    """From this line on: the working folder, and the file that the assistant touched last."""

    line: int
    cwd: str
    file: str


class Format:
    """Is fed a transcript's lines, and collects its turns."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.turns: list[Turn] = []
        self.session: str | None = None
        self.branch: str | None = None
        self.places: list[Place] = []

    def feed(self, data: bytes, line: int, start: int) -> bool:
        """Take one line, and say whether it could be read."""
        raise NotImplementedError

    def flush(self) -> None:
        """The lines have ended."""

    def at_rest(self) -> bool:
        """Whether reading could stop here and go on later."""
        return True


class Records(Format):
    """JSON Lines from Claude Code, Codex, Gemini or Cursor, or one chat message a line."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._lines: dict[str, int] = {}  # of each record that has an id
        self._queued: dict[str, Turn] = {}

    def feed(self, data: bytes, line: int, start: int) -> bool:
        try:
            record = json.loads(data.decode().removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            return not data.strip()
        if isinstance(record, dict):
            self._record(record, Turn("", "", line, start, start + len(data)))
        return True

    def _record(self, record: dict[str, Any], place: Turn) -> None:
        kind, payload = record.get("type"), _part(record, "payload")
        self._note_place(record, place.line)
        self.session = self.session or _word(record, "sessionId") or _word(payload, "session_id")
        if key := _word(record, "uuid") or _word(record, "id"):
            self._lines.setdefault(key, place.line)
        if kind == "event_msg":  # Codex; its `response_item` records repeat these
            if isinstance(count := payload.get("num_turns"), int) and count > 0:
                prompts = [turn.line for turn in self.turns if turn.role == USER][-count:]
                self._rewind(prompts[0] - 1 if prompts else place.line)
            self._message(_part(payload, "item") or payload, place)
        elif kind == "queue-operation":
            if record.get("operation") == "enqueue":
                self._enqueue(record.get("content"), place)
        elif kind == "attachment":
            if _part(record, "attachment").get("type") == "queued_command":
                self._enqueue(record["attachment"].get("prompt"), place)
        elif target := _word(record, "$rewindTo"):  # Gemini
            self._rewind(self._lines.get(target, place.line) - 1)
        elif isinstance(messages := (_part(record, "$set") or record).get("messages"), list):
            if "$set" in record:
                self.turns.clear()
            for message in messages:
                self._message(message if isinstance(message, dict) else {}, place)
        elif _is_said(record):
            self._message(record, place)

    def _note_place(self, record: dict[str, Any], line: int) -> None:
        """Follow the working folder, the branch, and the files that the assistant touches."""
        payload, content = _part(record, "payload"), _part(record, "message").get("content")
        branch = _word(record, "gitBranch") or _word(_part(payload, "git"), "branch")
        self.branch = branch or self.branch
        last = self.places[-1] if self.places else Place(0, "", "")
        cwd, file = _word(record, "cwd") or _word(payload, "cwd") or last.cwd, last.file
        for block in content if isinstance(content, list) else ():
            if isinstance(block, dict):
                file = _word(_part(block, "input"), "file_path") or file
        if cwd and (cwd, file) != last[1:]:
            self.places.append(Place(line, cwd, file))

    def _message(self, record: dict[str, Any], place: Turn) -> None:
        speaker = next(filter(None, map(record.get, ("role", "sender", "from", "type"))), "")
        if not (role := _ROLES.get(str(speaker).strip().lower())):
            return
        body = _part(record, "message") or record
        keys = ("content", "parts", "text", "value", "message")
        text = prose(_text(next(filter(None, map(body.get, keys)), "")))
        if not text or text.startswith("[Request interrupted"):
            return
        if role == USER:
            if (queued := self._queued.pop(text, None)) and queued in self.turns[-50:]:
                self.turns[-50:] = [turn for turn in self.turns[-50:] if turn is not queued]
            if parent := self._lines.get(_word(record, "parentUuid")):
                self._rewind(parent)
        elif self.turns and self.turns[-1][:2] == (role, text):  # Gemini writes a reply again
            return
        self.turns.append(Turn(role, text, *place[2:]))

    def _enqueue(self, content: object, place: Turn) -> None:
        """A prompt typed while the assistant works may never get a record of its own."""
        if (text := prose(_text(content))) and text not in self._queued:
            self._queued[text] = Turn(USER, text, *place[2:])
            self.turns.append(self._queued[text])

    def _rewind(self, line: int) -> None:
        """The conversation goes on from this line, so any prompts after it were abandoned."""
        kept = len(self.turns)
        while kept and self.turns[kept - 1].line > line:
            kept -= 1
        if any(t.role == USER and self._queued.get(t.text) is not t for t in self.turns[kept:]):
            del self.turns[kept:]


class Text(Format):
    """Lines led by `User:` or `Assistant:`. Text with no speaker is the user's own."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._turn = Turn(USER, "")
        self._lines: list[str] = []
        self._size = self._end = 0
        self._next_cut = _PARAGRAPHS

    def feed(self, data: bytes, line: int, start: int) -> bool:
        try:
            content = files.decode(data, self.name)
        except MemtoolError as error:
            raise Unreadable(error.cause, error.fix, self.name, line) from None
        if "\0" in content:
            raise Unreadable("this is not text", "give a transcript in UTF-8", self.name, line)
        for text in typed(content).removesuffix("\n").split("\n"):
            speaker = _SPEAKER.match(text)
            long = self._size > self._next_cut * (4 if text.strip() else 1)
            if (speaker or long) and not is_open("\n".join(self._lines)):
                self.flush()
                if speaker:
                    self._turn = Turn(_ROLES.get(speaker[1].lower(), ""), "")
                    text = text[speaker.end() :]
            elif long:
                self._next_cut *= 2
            if not self._lines:
                self._turn = self._turn._replace(line=line, start=start)
            self._lines.append(text)
            self._size += len(text) + 1
        self._end = start + len(data)
        return True

    def flush(self) -> None:
        if self._turn.role and (text := prose("\n".join(self._lines))):
            self.turns.append(self._turn._replace(text=text, end=self._end))
        self._lines, self._size, self._next_cut = [], 0, _PARAGRAPHS

    def at_rest(self) -> bool:
        return len(self._lines) == 1 and not is_open(self._lines[0])


def _is_said(record: dict[str, Any]) -> bool:
    """Claude Code files tool results, commands and notifications under `user` too."""
    if any(map(record.get, _NOT_SAID)) or record.get("promptSource") == "system":
        return False
    return "origin" not in record or _part(record, "origin").get("kind", "human") == "human"


def _text(content: object) -> str:
    if isinstance(content, dict):
        content = content.get("parts", [content])
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = []
    for block in content:
        if isinstance(block, str):
            texts.append(block)
        elif isinstance(block, dict) and block.get("type", "text") in _TEXT_BLOCKS:
            texts += [] if block.get("thought") else [_word(block, "text")]
    return "\n".join(texts)


def _part(record: dict[str, Any], key: str) -> dict[str, Any]:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def _word(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""
