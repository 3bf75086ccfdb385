"""The ways of asking a model: an assistant's own program, any command, or an endpoint."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from memtool.clients import known
from memtool.clients.model_call import NESTED as NESTED
from memtool.clients.model_call import ModelCall
from memtool.errors import MemtoolError
from memtool.store.settings import Settings

TIMEOUT = 240  # seconds


class Question(NamedTuple):
    instructions: str
    schema: dict[str, Any]
    text: str

    @property
    def prompt(self) -> str:
        """The whole question as one text."""
        return f"{self.instructions}\n{json.dumps(self.schema)}\n\n{self.text}"


class Answer(NamedTuple):
    text: str
    tokens: int = 0  # that the call used, if the model says


def ask(question: Question, settings: Settings) -> Answer:
    """Ask the model that `capture.model` names."""
    model = settings["capture.model"]
    if model == "endpoint":
        return _ask_endpoint(question, settings)

    with tempfile.TemporaryDirectory() as folder:  # away from any project's instructions
        call = ModelCall(
            instructions=question.instructions,
            schema=question.schema,
            text=question.text,
            model_name=settings["capture.model_name"],
            folder=Path(folder),
            timeout=TIMEOUT,
        )
        if model == "command":
            return Answer(call.run(_required(settings, "capture.command"), question.prompt))
        text, tokens = known.get(model).ask_model(call)
        return Answer(text, tokens)


def _ask_endpoint(question: Question, settings: Settings) -> Answer:
    from memtool.capture import chat  # it loads urllib and TLS

    url = _required(settings, "capture.endpoint").rstrip("/").removesuffix("/chat/completions")
    key = os.environ.get(settings["capture.api_key_env"], "")
    model = settings["capture.model_name"]
    text, tokens = chat.complete(url, key, model, question.prompt, question.schema, TIMEOUT)
    return Answer(text, tokens)


def _required(settings: Settings, name: str) -> str:
    if not settings[name]:
        raise MemtoolError(f"{name} is not set")
    return str(settings[name])
