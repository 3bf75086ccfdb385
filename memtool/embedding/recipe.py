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
# These families name their prefixes only in their model cards.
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
    if path := find(file):
        return path
    raise ValueError(f"it has no {file}")


def config(find: Find, file: str) -> Any:
    """A JSON file's content. It is empty if the model has no such file."""
    path = find(file)
    try:
        return json.loads(path.read_bytes()) if path else {}
    except ValueError as error:
        raise ValueError(f"its {file} is not JSON ({error})") from None


def pooling(find: Find) -> str:
    """`cls`, `mean` or `max`."""
    required(find, "1_Pooling/config.json")
    declared = config(find, "1_Pooling/config.json")
    modes = declared.get("pooling_mode") or [
        _POOLING_FLAGS.get(flag, flag.removeprefix("pooling_mode_"))
        for flag, is_set in declared.items()
        if flag.startswith("pooling_mode_") and is_set
    ]
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode == "mean_sqrt_len_tokens":  # this differs from the mean only in the vector's length
        return "mean"
    if mode not in ("cls", "mean", "max"):
        raise ValueError(f"its pooling is {mode or 'not stated'}")
    return mode


def read(name: str, find: Find, positions: int) -> dict[str, Any]:
    """What the model needs beyond cls or mean pooling of the plain text, at its full length."""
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
    declared = config(find, "config_sentence_transformers.json")
    prompts = {use: text for use, text in (declared.get("prompts") or {}).items() if text}
    default = prompts.get(declared.get("default_prompt_name"), "")
    query = prompts.get("query", default)
    passage = next((prompts[u] for u in ("document", "passage", "corpus") if u in prompts), default)
    if query or passage:
        return query, passage
    for family, prefixes in _PREFIXES.items():
        if re.search(family, name.replace("_", "-"), re.IGNORECASE):
            return prefixes
    card = find("README.md")  # an e5 model may have been renamed, or trained further
    if card and b'"query: " or "passage: "' in card.read_bytes():
        return "query: ", "passage: "
    return "", ""
