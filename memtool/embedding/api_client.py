"""The `openai` library's client, for any compatible server. Importing this module is slow."""

import ssl
from typing import Any

import openai

from memtool.embedding import servers
from memtool.errors import MemtoolError

_RETRIES = 4
# The library would add headers from OPENAI_* variables, which are meant for another server.
_KEPT_HEADERS = ("content-length", "accept-encoding", "x-stainless-raw-response")


class _Transport(openai.DefaultHttpxClient):
    def send(self, request: Any, **options: Any) -> Any:
        """A server that is down or silent is not asked again, which would multiply the wait."""
        try:
            return super().send(request, **options)
        except Exception as error:
            raise openai.APIConnectionError(request=request) from error


def client(base_url: str, key: str, timeout: float) -> openai.OpenAI:
    """A client that sends only this key, and only to this server. The key may be empty.

    It waits and tries again after a rate limit or a server error.
    """
    ours = servers.headers(key)

    def set_headers(request: Any) -> None:
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        request.headers.clear()
        request.headers.update({"Host": request.url.netloc.decode()} | kept | ours)

    try:
        transport = _Transport(
            trust_env=False,
            proxy=servers.proxy_for(base_url),
            verify=ssl.create_default_context(),
            follow_redirects=False,
            event_hooks={"request": [set_headers]},
        )
    except (ValueError, ImportError):
        fix = "name an HTTP proxy in https_proxy, or list the endpoint's host in no_proxy"
        raise MemtoolError("the system's proxy cannot be used", fix) from None
    return openai.OpenAI(
        base_url=base_url,
        api_key="replaced by set_headers",
        timeout=timeout,
        max_retries=_RETRIES,
        http_client=transport,
    )


def post(api: openai.OpenAI, path: str, body: object, key: str) -> bytes:
    """Like `servers.post`, with the client's retries."""
    try:
        return api.post(path, body=body, cast_to=bytes)
    except openai.APIStatusError as error:
        refused = servers.Refused(explain(error, key))
        refused.status = error.status_code
        raise refused from None
    except openai.OpenAIError as error:
        raise MemtoolError(explain(error, key)) from None


def explain(error: openai.OpenAIError, key: str = "") -> str:
    """The cause of a failed request, in one line and without secrets."""
    if isinstance(error, openai.APIStatusError):
        return servers.refusal(error.status_code, error.response.text, key)
    return servers.printable(str(error.__cause__ or "") or str(error), key)
