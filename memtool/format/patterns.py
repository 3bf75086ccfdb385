"""The regular expressions in `forbid`: check one, or match many against many lines.

They are written as in Python. A teammate may have written one, so none may run for long. RE2 takes
linear time, and matches all the patterns that it can read in one pass. The others, such as those
with a lookahead, go to the `regex` library, which is cut off. Each is imported at its first use.
"""

import re
import time
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from memtool.errors import MemtoolError

MAX_LENGTH = 300  # characters in a pattern
_MAX_COPIES = 100_000  # `regex` copies a repeated part as it compiles, and that has no time limit
_SECONDS_FOR_A_LINE = 0.05
_SECONDS_FOR_A_PATTERN = 0.5
_BATCH = 250  # patterns in one RE2 filter, whose memory is limited


class Found(NamedTuple):
    """A line that a pattern matches."""

    line: int  # its index among the lines that were given
    pattern: str


def check(pattern: str) -> None:
    """Raise if the pattern is invalid."""
    problem = problem_with(pattern)
    if problem:
        fix = r"write a regular expression, with `\` before any of ()[]{}*+?.| that is plain text"
        raise MemtoolError(f"`forbid` cannot have `{pattern[:60]}`: {problem}", fix)


def problem_with(pattern: str) -> str | None:
    """Return why the pattern is invalid, or None if it is valid."""
    if not pattern.strip():
        return "it is empty"
    if len(pattern) > MAX_LENGTH:
        return f"it is longer than {MAX_LENGTH} characters"
    try:
        _backtracking(pattern)
    except ValueError as error:
        return str(error)
    return None


def matches(pattern: str, text: str) -> bool:
    """Return whether the pattern matches any line of the text."""
    return bool(search([pattern], text.splitlines()))


def search(patterns: Iterable[str], lines: Sequence[str]) -> list[Found]:
    """Return each line with each pattern that matches in it, in the order of the lines.

    An invalid pattern matches nothing, and one that is cut off matches nothing more.
    """
    distinct = tuple(dict.fromkeys(patterns))
    if not distinct or not lines:
        return []
    encoded = [line.encode(errors="replace") for line in lines]

    found = []
    for start in range(0, len(distinct), _BATCH):
        batch = _compile_batch(distinct[start : start + _BATCH])
        if batch.linear:
            for number, line in enumerate(encoded):
                for index in batch.filter.Match(line) or ():
                    found.append(Found(number, batch.linear[index]))
        for pattern in batch.others:
            found += _search_with_time_limit(pattern, lines)
    return sorted(found)


class _Batch(NamedTuple):
    filter: Any
    linear: list[str]  # the patterns in the filter, by their index there
    others: list[str]


@lru_cache(maxsize=32)
def _compile_batch(patterns: tuple[str, ...]) -> _Batch:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    batch = _Batch(re2.Filter(), [], [])
    for pattern in patterns:
        if not pattern.strip():
            continue
        if _differs_in_re2(pattern):
            batch.others.append(pattern)
            continue
        try:
            batch.filter.Add(_in_re2_syntax(pattern).encode(errors="replace"), options)
        except re2.error:
            batch.others.append(pattern)
        else:
            batch.linear.append(pattern)
    if batch.linear:
        batch.filter.Compile()
    return batch


def _differs_in_re2(pattern: str) -> bool:
    """Return whether RE2 would accept the pattern, but read it in another way than Python."""
    if "{," in pattern:
        return True
    # To RE2, only ASCII letters make up words.
    return not pattern.isascii() and bool(re.search(r"\\[bBwW]", pattern))


def _in_re2_syntax(pattern: str) -> str:
    r"""Return the pattern with each `\u2600` or `\U0001F300` written as `\x{…}`."""

    def rewrite(escape: re.Match[str]) -> str:
        digits = escape[1] or escape[2]
        return rf"\x{{{digits}}}" if digits else escape[0]

    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|.)", rewrite, pattern)


def _in_python_syntax(pattern: str) -> str:
    r"""Return the pattern with each `\x{1F300}` or `\u{1F300}` of other languages as `\U…`."""

    def rewrite(escape: re.Match[str]) -> str:
        return rf"\U{escape[1]:0>8}" if escape[1] else escape[0]

    return re.sub(r"\\(?:[xu]\{([0-9a-fA-F]{1,6})\}|.)", rewrite, pattern)


@lru_cache(maxsize=1024)
def _backtracking(pattern: str) -> Any:
    """Compile the pattern with `regex`. Raise ValueError if it is invalid."""
    import regex

    source = _in_python_syntax(pattern)
    if _most_copies(source) > _MAX_COPIES:
        raise ValueError("its repeats are too large")
    try:
        return regex.compile(source)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(str(error)) from None


def _most_copies(pattern: str) -> int:
    """Return an upper bound for how often compiling copies any part of the pattern."""
    of_groups = 1  # groups may nest, so their repeats multiply
    of_one_item = 1
    for group_end, digits in re.findall(r"(\)?)(?:\{(\d+)|\+)", "".join(pattern.split())):
        copies = int(digits or 1) + 1
        if group_end:
            of_groups *= copies
        else:
            of_one_item = max(of_one_item, copies)
    return of_groups * of_one_item


def _search_with_time_limit(pattern: str, lines: Sequence[str]) -> list[Found]:
    if problem_with(pattern):
        return []
    compiled = _backtracking(pattern)
    deadline = time.monotonic() + _SECONDS_FOR_A_PATTERN
    found = []
    for number, line in enumerate(lines):
        try:
            if compiled.search(line, timeout=_SECONDS_FOR_A_LINE):
                found.append(Found(number, pattern))
        except (TimeoutError, MemoryError):
            pass  # one very long line must not hide the others
        if time.monotonic() > deadline:
            break
    return found
