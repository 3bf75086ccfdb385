"""The logistic regressions that turn named signals into a relevance between 0 and 1.

`benchmarks/fit.py` fits their weights, and writes them to `relevance_model.json`.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

WEIGHTS_FILE = Path(__file__).with_name("relevance_model.json")

# What a memory is compared with: one text, one text when there is no vector, or a conversation.
Model = Literal["text", "keywords", "conversation"]


@cache
def weights() -> dict[Model, dict[str, float]]:
    """Return each model's weights, by the name of the signal."""
    loaded: dict[Model, dict[str, float]] = json.loads(WEIGHTS_FILE.read_bytes())
    return loaded


def relevance(model: Model, signals: Mapping[str, float]) -> float:
    """Return the relevance, which is 0.5 where a memory becomes worth injecting.

    A signal that is absent, or that the model has no weight for, counts as 0.
    """
    fitted = weights()[model]
    total = 0.0
    for name, value in signals.items():
        total += fitted.get(name, 0) * value
    # This form of the logistic function cannot overflow.
    return (1 + math.tanh((fitted["bias"] + total) / 2)) / 2


def log_odds(relevance: float) -> float:
    """Return the weighted sum that gives this relevance. It is finite even for 0 and 1."""
    return math.log(max(relevance, 1e-9) / max(1 - relevance, 1e-9))
