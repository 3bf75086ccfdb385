"""Memories and queries that the site's tests share."""

import os
import shutil

import pytest

from support import memory_file


def uid(n):
    return f"{n:08x}-0000-4000-8000-000000000000"


def installed(*names):
    """A browser's program. Without it the test is skipped, or in CI it fails."""
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {names[0]} on PATH")
    return program


SHOP = "memories/projects/shop"
IDS = [uid(n) for n in range(4)]
MEMORIES = {
    f"{SHOP}/archived/first.md": memory_file(
        "# Retry callbacks for ever\n支付回调一直重试。",
        id=IDS[0],
        status="superseded",
        reason="It flooded the gateway",
    ),
    f"{SHOP}/archived/second.md": memory_file(
        "# Retry callbacks ten times",
        id=IDS[1],
        status="superseded",
        reason="Nobody noticed failures",
        supersedes=f"[{IDS[0]}]",
        updated="2026-09-01",
    ),
    f"{SHOP}/active/third.md": memory_file(
        "# Three attempts, then a person\n"
        "A callback retries on TimeoutError. 超过三次重试转人工。[[pool]]",
        id=IDS[2],
        type="decision",
        tags="[payments]",
        source="Design review",
        cues="[webhook fails]",
        commands="[stripe trigger]",
        guard="true",
        paths="[src/pay/retry.py]",
        supersedes=f"[{IDS[1]}]",
    ),
    "memories/global/active/pool.md": memory_file(
        "数据库连接池上限是二十。我们决定用Redis做缓存。"
    ),
}


_FIRST, _SECOND = "Retry callbacks for ever", "Retry callbacks ten times"
_LIVE, _POOL = "Three attempts, then a person", "数据库连接池上限是二十"
SEARCHES = {
    "重试": [_LIVE, _FIRST],
    "连接池": [_POOL],
    "(.*[": [],
    "kubernetes": [],
    "errors": [_LIVE],
    "ＲＥＤＩＳ缓存": [_POOL],
    '"ten times"': [_SECOND],
    "“ten times”": [_SECOND],
    "“times ten”": [],
    "#payments": [_LIVE],
    "`TimeoutError`": [_LIVE],
    "(TimeoutError)": [_LIVE],
    IDS[1]: [_SECOND],
    "third.md": [_LIVE],
    f"{SHOP}/active/third.md": [_LIVE],
    "src/pay/retry.py": [_LIVE],
    "Design review": [_LIVE],
    "webhooks": [_LIVE],
    "stripe trigger": [_LIVE],
    "guard": [_LIVE],
    "Tester redis": [_POOL],
    "How many attempts does a payment get?": [_LIVE],
    "why don't we use Redis": [_POOL],
    "连接池的上限是多少？": [_POOL],
}

AS_TYPED = [
    "Return List<String>, not <b>Object</b> & co",
    "handlers[name](event) and [x](javascript:alert(1))",
    "Call __init__ on user_id and group_id",
    "if [[ -f x ]] then [[1, 2]]",
    "[TODO]: later",
    "{{ config }} {% raw %} --8<-- 'config.yaml'",
    "2*3*4 and 2**8 or 3**2",
    "*/5 * * * * and 0 3 * * 1",
    "* * * * * backup",
    "* * * * *",
    "**/node_modules/** and src/**/*.py, *.js, *test* or **/*.md",
    r"C:\Users\me\.config and \\server\share\_old",
    r"^\d+\.\d+$ or [a-z]*\[x\].*",
    "df[[col]] and [[tool.uv.index]]",
    "**kwargs and **opts, *args, _private and other_",
    "&amp; &lt; &#106; ~/a ~~/b",
    ">= 3.11",
    "+ added",
    "[1]: notes.md",
]
