"""Asking an OpenAI-compatible chat API."""

import json
from typing import Any

from memtool.embedding import api_client
from memtool.errors import MemtoolError
from memtool.inject.block import count_tokens

_BAD_REQUEST = (400, 422, 500, 501)  # some servers answer 500 to a field that they do not know
# A request with an extra field is not repeated after such an answer, as the field may be the cause.
_AFTER_OTHER_ERRORS = api_client.AFTER_TRANSIENT_ERRORS._replace(
    statuses=(408, 409, 429, *range(502, 600))
)
# A server that read less than this share of our estimate of the tokens has cut the prompt,
_MIN_SHARE_READ = 0.4
# unless it reports fewer tokens than this, which may be the uncached part of a cached prompt.
_SMALLEST_CONTEXT = 2000
_TOO_SMALL = "its context is too small; set capture.context_tokens to the size that it really has"


def complete(
    url: str, key: str, model: str, prompt: str, schema: dict[str, Any], timeout: float
) -> tuple[str, int]:
    """Return the model's answer, and the number of tokens used."""
    plain = {"model": model, "messages": [{"role": "user", "content": prompt}]}
    strict = {"name": "answer", "schema": schema, "strict": True}
    # Servers differ in what they accept, so each form is tried in turn.
    requests = [
        {**plain, "response_format": {"type": "json_schema", "json_schema": strict}},
        plain,
        {**plain, "enable_thinking": False},  # DashScope's open models insist on this
    ]
    client = api_client.Client(url, key, timeout)
    refusals = []
    for request in requests:
        retry = api_client.AFTER_TRANSIENT_ERRORS if request is plain else _AFTER_OTHER_ERRORS
        try:
            answer = client.post("/chat/completions", request, retry)
        except api_client.Refused as refused:
            if refused.status not in _BAD_REQUEST:
                raise
            refusals.append(refused)
        else:
            return _read(answer.decode(errors="replace"), count_tokens(prompt))
    raise refusals[requests.index(plain)]  # the other two may only complain of their extra field


def _read(body: str, tokens_sent: int) -> tuple[str, int]:
    """Return the text and the tokens used. A body in another format is returned as it is."""
    try:
        reply = json.loads(body)
        choice = reply["choices"][0]
        text = str(choice["message"]["content"])
        usage = reply.get("usage") or {}
        tokens_used = int(usage.get("total_tokens") or 0)
        tokens_read = int(usage.get("prompt_tokens") or tokens_sent)
    except (ValueError, LookupError, TypeError, AttributeError):
        return body, 0
    was_cut = tokens_read >= _SMALLEST_CONTEXT and tokens_read < _MIN_SHARE_READ * tokens_sent
    if was_cut or choice.get("finish_reason") == "length":
        raise MemtoolError(_TOO_SMALL)
    return text, tokens_used
