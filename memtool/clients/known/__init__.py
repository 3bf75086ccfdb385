"""The registry of clients. Each name is a module in this folder that defines `CLIENT`.

A module is imported only when its client is asked for, so a hook loads just its own.
"""

from collections.abc import Iterator
from importlib import import_module

from memtool.clients.client import Client

CLIENTS = ("claude", "codex", "gemini", "qwen", "copilot", "opencode", "cursor")


def get(name: str | None) -> Client:
    """Return the client of this name. Any other name gets the defaults in `Client`."""
    if name not in CLIENTS:
        return Client()
    client: Client = import_module(f"{__name__}.{name}").CLIENT
    return client


def each() -> Iterator[Client]:
    for name in CLIENTS:
        yield get(name)


def models() -> list[str]:
    """Return the names of the clients that can be run as the model that writes memories."""
    return [client.name for client in each() if client.is_model]
