"""The model that writes: how much it may be sent, what that costs, and whether it answered."""

import json
import re
from typing import Any

from memtool import secrets
from memtool.capture import accounts, backends
from memtool.capture.backends import Question
from memtool.context import Context
from memtool.errors import MemtoolError
from memtool.inject.block import count_tokens
from memtool.store.settings import Settings
from memtool.text import shorten

_LOCAL_CONTEXT, _COMMAND_CONTEXT, _HOSTED_CONTEXT, _ASSISTANT_CONTEXT = 4096, 16_000, 32_000, 64_000
_ANSWER_SHARE = 0.25  # of the context is left free for the answer

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
FLAG = {"type": "boolean"}


def record(**properties: object) -> dict[str, Any]:
    """The schema of an object, in the strict form that every provider accepts."""
    strict = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **strict}


def records(**properties: object) -> dict[str, Any]:
    return {"type": "array", "items": record(**properties)}


def tokens_of(value: object) -> int:
    """About what a value adds to a question."""
    return count_tokens(json.dumps(value, ensure_ascii=False)) + 1


class Writer:
    """`problem` is set once the model has failed, and `capped` once today's tokens are spent."""

    def __init__(self, ctx: Context) -> None:
        self._repo, self._settings = ctx.repo, ctx.settings
        self.is_on: bool = self._settings["capture.model"] != "none"
        self.problem: MemtoolError | None = None
        self.capped = False

    @property
    def has_stopped(self) -> bool:
        return self.capped or self.problem is not None

    def room(self, empty: Question) -> int:
        """How many tokens of material one call has room for, beside this question without any."""
        context = _context(self._settings)
        return int(context * (1 - _ANSWER_SHARE)) - count_tokens(empty.prompt)

    def allowance(self, empty: Question) -> int:
        """The same, or less when little is left of today's tokens."""
        return min(self.room(empty), self._left_today() - count_tokens(empty.prompt))

    def ask(self, question: Question) -> dict[str, Any] | None:
        """The answer, or None if the work must wait. The caller holds `accounts.locked`."""
        if self.problem:
            return None
        if (cost := count_tokens(question.prompt)) > self._left_today():
            self.capped = True
            return None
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
        """A model is slow and costs tokens, so each of its steps gets a line with the spend."""
        if self.is_on:
            spent = accounts.spend(self._repo).tokens
            ctx.notify(f"{task.lower()}: {done:,} of {total:,} done; {spent:,} tokens today")
        else:
            ctx.progress(task, done, total)

    def report(self, ctx: Context) -> None:
        """Tell the user why the model stopped, if it did."""
        if self.problem:
            accounts.note_failure(self._repo, self.problem)
            ctx.notify(str(self.problem))
        elif self.capped:
            ctx.notify(
                "capture.daily_tokens is spent; the rest waits for a later day, or a higher limit"
            )

    def _left_today(self) -> int:
        return int(self._settings["capture.daily_tokens"]) - accounts.spend(self._repo).tokens


def _context(settings: Settings) -> int:
    """A local server cuts a long prompt without a word, and its usual context is small."""
    if chosen := settings["capture.context_tokens"]:
        return int(chosen)
    if settings["capture.model"] == "endpoint":
        hosted = settings["capture.endpoint"].startswith("https:")
        return _HOSTED_CONTEXT if hosted else _LOCAL_CONTEXT
    return _COMMAND_CONTEXT if settings["capture.model"] == "command" else _ASSISTANT_CONTEXT


def _parsed(text: str, schema: dict[str, Any]) -> dict[str, Any]:
    """The answer in the schema's shape. It must at least have the schema's first list."""
    # Local models wrap their JSON in a code fence, or think aloud first.
    body = re.sub(r"(?s)\A.*</think>", "", text)
    try:
        reply = json.loads(body[body.index("{") : body.rindex("}") + 1])
    except (ValueError, RecursionError):
        reply = {}
    if not isinstance(reply.get(schema["required"][0]), list):
        raise MemtoolError(f"its answer is not what was asked for: {text.strip()}")
    return dict(_shaped(reply, schema))


def _shaped(value: Any, schema: dict[str, Any]) -> Any:
    """Whatever is missing or of the wrong type is empty, so one slip does not void an answer."""
    if schema["type"] == "object":
        given = value if isinstance(value, dict) else {}
        return {key: _shaped(given.get(key), part) for key, part in schema["properties"].items()}
    if schema["type"] == "array":
        items = value if isinstance(value, list) else [value] if value else []
        return [_shaped(item, schema["items"]) for item in items]
    if schema["type"] == "boolean":
        return value is True
    return value if isinstance(value, str) and value in schema.get("enum", [value]) else ""
