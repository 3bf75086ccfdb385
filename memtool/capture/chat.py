"""Asking an OpenAI-compatible chat API. Importing this module is slow."""

import json
from typing import Any

import openai

from memtool.embedding import api_client
from memtool.errors import MemtoolError
from memtool.inject.block import count_tokens

_READ_SHARE = 0.4  # of our estimate; no tokenizer needs so few tokens for the whole prompt
_TOO_SMALL = "its context is too small; set capture.context_tokens to the size that it really has"


def complete(
    url: str, key: str, model: str, prompt: str, schema: dict[str, Any], timeout: float
) -> tuple[str, int]:
    """The answer, and the tokens used. Each form is tried until the server accepts one."""
    strict = {"name": "answer", "schema": schema, "strict": True}
    forms: list[dict[str, Any]] = [
        {"response_format": {"type": "json_schema", "json_schema": strict}},
        {},
        {"extra_body": {"enable_thinking": False}},  # DashScope's open models insist on this
    ]
    refusals: list[openai.OpenAIError] = []
    with api_client.client(url, key, timeout) as client:
        for form in forms:
            try:
                response = client.chat.completions.with_raw_response.create(
                    model=model, messages=[{"role": "user", "content": prompt}], **form
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                refusals.append(error)
            except openai.OpenAIError as error:
                raise MemtoolError(api_client.explain(error, key)) from None
            else:
                return _read(response.text, count_tokens(prompt))
    raise MemtoolError(api_client.explain(refusals[1], key))


def _read(body: str, sent: int) -> tuple[str, int]:
    try:
        reply = json.loads(body)
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        text, used = str(choice["message"]["content"]), int(usage.get("total_tokens") or 0)
        read = int(usage.get("prompt_tokens") or sent)
    except (ValueError, LookupError, TypeError, AttributeError):
        return body, 0
    was_cut = read >= 2000 and read < _READ_SHARE * sent  # a smaller count may be a cached prompt's
    if was_cut or choice.get("finish_reason") == "length":
        raise MemtoolError(_TOO_SMALL)
    return text, used
