"""How a sentence-transformers model says it must be run: its pooling, length and prefixes."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

Find = Callable[[str], Path | None]  # gives one of the model's files, if it has it

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
}
# These families name their prefixes, for a query and a passage, only in their model cards.
_PREFIXES = {
    r"\be5-.*instruct": (
        "Instruct: Given a web search query, retrieve relevant passages that answer the query\n"
        "Query: ",
        "",
    ),
    r"\be5-(small|base|large)": ("query: ", "passage: "),
    r"\bbge-\w+-zh(?!-noinstruct)": ("为这个句子生成表示以用于检索相关文章：", ""),
    r"\bbge-\w+-en": ("Represent this sentence for searching relevant passages: ", ""),
}


def required(find: Find, file: str) -> Path:
    """Return the path of a file that the model must have."""
    path = find(file)
    if path is None:
        raise ValueError(f"it has no {file}")
    return path


def config(find: Find, file: str) -> Any:
    """Return a JSON file's content. It is empty if the model has no such file."""
    path = find(file)
    if path is None:
        return {}
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"its {file} is not JSON ({error})") from None


def pooling(find: Find) -> str:
    """Return the model's pooling: `cls`, `mean` or `max`."""
    required(find, "1_Pooling/config.json")
    mode = " and ".join(_pooling_modes(config(find, "1_Pooling/config.json")))
    if mode == "mean_sqrt_len_tokens":  # this differs from the mean only in the vector's length
        return "mean"
    if mode not in ("cls", "mean", "max"):
        raise ValueError(f"its pooling is {mode or 'not stated'}")
    return mode


def _pooling_modes(declared: dict[str, Any]) -> list[str]:
    """Newer models state one mode or a list of them, and older ones set a flag for each."""
    stated = declared.get("pooling_mode")
    if stated and isinstance(stated, str):
        return [stated]
    if stated:
        return list(stated)
    modes = []
    for flag, is_set in declared.items():
        if flag.startswith("pooling_mode_") and is_set:
            modes.append(_POOLING_FLAGS.get(flag, flag.removeprefix("pooling_mode_")))
    return modes


def read(name: str, find: Find, positions: int) -> dict[str, Any]:
    """Return what the model needs beyond cls or mean pooling of the plain text at full length."""
    for module in config(find, "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind not in ("Transformer", "Pooling", "Normalize"):
            raise ValueError(f"it has a {kind} module")
    transformer = config(find, "sentence_bert_config.json")
    length = transformer.get("max_seq_length")
    length = length or config(find, "tokenizer_config.json").get("model_max_length") or positions
    query, passage = _prefixes(name, find)
    mode = pooling(find)
    with_prefix = config(find, "1_Pooling/config.json").get("include_prompt", True)
    if (query or passage) and not with_prefix:
        raise ValueError("its pooling leaves out the prefix")
    needs = {
        "max_pooling": mode == "max",
        "length": int(length) if length < positions else None,
        "lower_case": transformer.get("do_lower_case"),
        "query_prefix": query,
        "passage_prefix": passage,
    }
    return {need: value for need, value in needs.items() if value}


def _prefixes(name: str, find: Find) -> tuple[str, str]:
    """Return what to put before a query, and before a passage."""
    declared = config(find, "config_sentence_transformers.json")
    prompts = declared.get("prompts") or {}
    default = prompts.get(declared.get("default_prompt_name")) or ""
    query = prompts.get("query") or default
    passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or default
    if query or passage:
        return query, passage
    for family, prefixes in _PREFIXES.items():
        if re.search(family, name.replace("_", "-"), re.IGNORECASE):
            return prefixes
    card = find("README.md")  # an e5 model may have been renamed, or trained further
    if card and b'"query: " or "passage: "' in card.read_bytes():
        return "query: ", "passage: "
    return "", ""
