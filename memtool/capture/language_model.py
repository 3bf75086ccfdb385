"""The language model that writes memories: how much it may be sent, and whether it answered."""

import json
from collections.abc import Iterator
from typing import Any

from memtool import secrets
from memtool.capture import accounts, backends
from memtool.capture.backends import Question
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.inject.block import count_tokens
from memtool.store.settings import Settings
from memtool.text import shorten

# The size of the model's context in tokens, unless `capture.context_tokens` gives it.
_LOCAL_CONTEXT = 4096  # a local server's usual size; it cuts a longer prompt without warning
_COMMAND_CONTEXT = 16_000
_HOSTED_CONTEXT = 32_000
_ASSISTANT_CONTEXT = 64_000
_ANSWER_SHARE = 0.25  # of the context is left free for the answer

# Parts of the JSON schemas of answers.
TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
FLAG = {"type": "boolean"}


def record(**properties: object) -> dict[str, Any]:
    """Return the schema of an object, in the strict form that every provider accepts."""
    strict = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **strict}


def records(**properties: object) -> dict[str, Any]:
    """Return the schema of a list of such objects."""
    return {"type": "array", "items": record(**properties)}


def tokens_of(value: object) -> int:
    """Return about how many tokens a value adds to a question."""
    return count_tokens(json.dumps(value, ensure_ascii=False)) + 1


class LanguageModel:
    """Calls the model within the daily limit.

    `problem` is set once the model has failed, and `capped` once today's tokens are spent. In the
    `background`, progress is not reported. `share` is how much of the daily limit may be reached.
    """

    def __init__(self, ctx: Context, *, background: bool = False, share: float = 1) -> None:
        self._daily_tokens = int(ctx.settings["capture.daily_tokens"] * share)
        self._repo = ctx.repo
        self._settings = ctx.settings
        self._background = background
        self.is_on: bool = self._settings["capture.model"] != "none"
        self.problem: MemtoolError | None = None
        self.capped = False

    @property
    def has_stopped(self) -> bool:
        return self.capped or self.problem is not None

    def require_on(self) -> None:
        if not self.is_on:
            fix = "run `memtool config capture.model claude`"
            raise MemtoolError("no model is switched on", fix)

    def room(self, empty: Question) -> int:
        """Return how many tokens of material fit in one call. `empty` is the question with none."""
        context = _context(self._settings)
        return int(context * (1 - _ANSWER_SHARE)) - count_tokens(empty.prompt)

    def allowance(self, empty: Question) -> int:
        """Return `room`, or less when little is left of today's tokens."""
        return min(self.room(empty), self._left_today() - count_tokens(empty.prompt))

    def ask(self, question: Question) -> dict[str, Any] | None:
        """Return the answer, or None if the work must wait. The caller holds `accounts.locked`."""
        if self.problem:
            return None
        cost = count_tokens(question.prompt)
        if cost > self._left_today():
            self.capped = True
            return None
        # The estimate is charged first, so that a call which is cut short still counts.
        accounts.charge(self._repo, cost, calls=1)
        try:
            answer = backends.ask(question, self._settings)
            accounts.charge(self._repo, max(0, answer.tokens - cost))
            return _parsed(answer.text, question.schema)
        except (MemtoolError, OSError) as error:
            cause = f"the model failed: {shorten(secrets.mask(str(error)), 300)}"
            self.problem = MemtoolError(cause, "check the capture.* settings")
            return None

    def show_progress(self, ctx: Context, task: str, done: int, total: int) -> None:
        """Report a step. A model is slow and costs tokens, so it gets a line with the spend."""
        if self._background:
            return
        if self.is_on:
            spent = accounts.spend(self._repo).tokens
            ctx.notify(f"{task.lower()}: {done:,} of {total:,} done; {spent:,} tokens today")
        else:
            ctx.progress(task, done, total)

    def report(self, ctx: Context) -> None:
        """Tell the user why the model stopped, if it did."""
        if self.problem:
            accounts.note_failure(self._repo, self.problem)
            if not self._background:  # there, the log is how the user is told
                ctx.notify(str(self.problem))
        elif self.capped:
            ctx.notify(
                "capture.daily_tokens is spent; the rest waits for a later day, or a higher limit"
            )

    def _left_today(self) -> int:
        return self._daily_tokens - accounts.spend(self._repo).tokens


def _context(settings: Settings) -> int:
    """Return the size of the model's context in tokens."""
    if settings["capture.context_tokens"]:
        return int(settings["capture.context_tokens"])
    if settings["capture.model"] == "command":
        return _COMMAND_CONTEXT
    if settings["capture.model"] != "endpoint":
        return _ASSISTANT_CONTEXT
    if settings["capture.endpoint"].startswith("https:"):
        return _HOSTED_CONTEXT
    return _LOCAL_CONTEXT


def _parsed(text: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Return the answer in the schema's shape. It must at least have the schema's first list."""
    # Local models think aloud first, or put their JSON in a code fence between remarks.
    body = text.rpartition("</think>")[2]
    first_key = schema["required"][0]
    replies = [reply for reply in _objects_in(body) if isinstance(reply.get(first_key), list)]
    if not replies:
        raise MemtoolError(f"its answer is not what was asked for: {text.strip()}")
    fullest = max(replies, key=lambda reply: len(reply[first_key]))  # a remark may show the shape
    return _shaped_object(fullest, schema)


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Yield the JSON objects in a text, but not those inside another."""
    decoder = json.JSONDecoder()
    start = text.find("{")
    while start >= 0:
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            end = max(error.pos, start + 1)
        except (ValueError, RecursionError):  # a number or a nesting that is too large
            return
        else:
            yield value
        start = text.find("{", end)


def _shaped(value: object, schema: dict[str, Any]) -> object:
    """Return a value that fits the schema.

    Whatever is missing or of the wrong type becomes empty, so one slip does not void an answer.
    """
    if schema["type"] == "object":
        return _shaped_object(value, schema)
    if schema["type"] == "array":
        if not value:
            return []
        if not isinstance(value, list):
            value = [value]
        return [_shaped(item, schema["items"]) for item in value]
    if schema["type"] == "boolean":
        return value is True
    if not isinstance(value, str):
        return ""
    if "enum" in schema and value not in schema["enum"]:
        return ""
    return value


def _shaped_object(value: object, schema: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(value, dict):
        value = {}
    return {key: _shaped(value.get(key), part) for key, part in schema["properties"].items()}
