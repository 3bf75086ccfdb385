"""The `openai` library's client, for any compatible server. Importing this module is slow."""

import ssl
from typing import Any

import openai

from memtool.embedding import servers

_RETRIES = 4
# The library would add headers from OPENAI_* variables, which are meant for another server.
_KEPT_HEADERS = ("content-length", "accept-encoding", "x-stainless-raw-response")


def client(base_url: str, key: str, timeout: float) -> openai.OpenAI:
    """A client that sends only this key, and only to this server. The key may be empty.

    It waits and tries again after a rate limit, a server error or a timeout.
    """
    ours = servers.headers(key)

    def set_headers(request: Any) -> None:
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        request.headers.clear()
        request.headers.update({"Host": request.url.netloc.decode()} | kept | ours)

    transport = openai.DefaultHttpxClient(
        trust_env=False,
        proxy=servers.proxy_for(base_url),
        verify=ssl.create_default_context(),
        follow_redirects=False,
        event_hooks={"request": [set_headers]},
    )
    return openai.OpenAI(
        base_url=base_url,
        api_key="replaced by set_headers",
        timeout=timeout,
        max_retries=_RETRIES,
        http_client=transport,
    )


def explain(error: openai.OpenAIError, key: str = "") -> str:
    """The cause of a failed request, in one line and without secrets."""
    if isinstance(error, openai.APIStatusError):
        return servers.refusal(error.status_code, error.response.text, key)
    return servers.printable(str(error.__cause__ or "") or str(error), key)
