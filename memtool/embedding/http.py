"""One request to an OpenAI-compatible server."""

import http.client
import json
import urllib.request
from typing import Any

from memtool.errors import MemtoolError


def post_json(url: str, body: object, api_key: str, timeout: float) -> Any:
    headers = {"Content-Type": "application/json"}
    try:
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        if api_key:
            request.add_unredirected_header("Authorization", f"Bearer {api_key.strip()}")
        with urllib.request.urlopen(request, timeout=timeout) as response:
            return json.load(response)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise MemtoolError(str(error)) from None
