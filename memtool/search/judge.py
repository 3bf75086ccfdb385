"""The fitted judge: from named signals to a relevance between 0 and 1.

Each model is a logistic regression whose weights `benchmarks/fit.py` wrote to `judge.json`.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from itertools import repeat
from operator import mul
from pathlib import Path
from typing import Literal

# A text against a memory, the same where there is no vector, and a conversation against a memory.
Model = Literal["text", "keywords", "conversation"]


@cache
def weights() -> dict[Model, dict[str, float]]:
    found: dict[Model, dict[str, float]] = json.loads(
        Path(__file__).with_name("judge.json").read_bytes()
    )
    return found


def relevance(model: Model, signals: Mapping[str, float]) -> float:
    """It is 0.5 where a memory becomes worth giving. A signal that is absent is 0."""
    fitted = weights()[model]
    total = fitted["bias"] + sum(map(mul, map(fitted.get, signals, repeat(0)), signals.values()))
    return (1 + math.tanh(total / 2)) / 2


def log_odds(relevance: float) -> float:
    return math.log(max(relevance, 1e-9) / max(1 - relevance, 1e-9))
