"""Fetch a sentence-transformers model and convert it into files that open in milliseconds."""

import hashlib
import json
import shutil
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from memtool import files
from memtool.embedding import model, recipe, tokenizer
from memtool.embedding.embedder import MANIFEST, Unavailable
from memtool.embedding.encoder import TOKEN_TABLE, WEIGHTS, as_float32
from memtool.embedding.recipe import Find
from memtool.text import short_hash

_NEEDED = ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"]
_SUPPORTED = (
    "use a sentence-transformers model of the BERT or XLM-RoBERTa family, in safetensors, with cls,"
    " mean or max pooling and no other module; or serve this one through embedding.endpoint"
)
_LOCK_TIMEOUT = 3600  # another process may be downloading
# NumPy has no bfloat16, so those are read as integers for `as_float32`.
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def install(name: str) -> None:
    """Make a model ready. Safe to repeat, and to run in several processes at once."""
    target = model.folder_for(name)
    downloads = target.with_name(f"{target.name}.download")  # a failed download resumes from here
    with files.locked(target.with_name(f"{target.name}.lock"), _LOCK_TIMEOUT):
        if not model.is_installed(name):
            try:
                _install(name, _source(name, downloads), target)
            except (KeyError, ValueError, TypeError, AttributeError) as error:
                for folder in (target, downloads):
                    shutil.rmtree(folder, ignore_errors=True)
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                raise Unavailable(f"cannot use the model {name}: {cause}", _SUPPORTED) from None
        shutil.rmtree(downloads, ignore_errors=True)


def _source(name: str, downloads: Path) -> Find:
    """Return the function that finds the model's files, in its folder or on the hub."""
    folder = model.source_folder(name)
    if folder:
        return partial(_find_in_folder, folder)
    from memtool.embedding.hub import Download

    return cache(Download(name, model.PINNED.get(name), downloads).find)


def _find_in_folder(folder: Path, file: str) -> Path | None:
    if (folder / file).is_file():
        return folder / file
    return None


def _install(name: str, find: Find, target: Path) -> None:
    # The small files come first, so that a model is refused before its weights are fetched.
    config = json.loads(recipe.required(find, "config.json").read_bytes())
    if config["model_type"] not in ("bert", "xlm-roberta"):
        raise ValueError(f"it is a {config['model_type']} model")
    for setting, supported in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
        if config.get(setting, supported) != supported:
            raise ValueError(f"its {setting} is {config[setting]}")
    positions = config["max_position_embeddings"] - _first_position(config)
    needs = {}
    if name not in model.PINNED:
        needs = recipe.read(name, find, positions)
    try:
        manifest = json.loads((target / MANIFEST).read_bytes())  # converted without a recipe
    except (FileNotFoundError, ValueError):
        manifest = _convert(find, config, target)
    manifest |= {"recipe": needs, "first_token_pooling": recipe.pooling(find) == "cls"}
    if needs:  # they change the vectors, so cached ones must not be used
        manifest["key"] = short_hash(manifest["key"] + json.dumps(needs, sort_keys=True))
    files.write(target / MANIFEST, json.dumps(manifest).encode())


def _convert(find: Find, config: dict[str, Any], target: Path) -> dict[str, Any]:
    """Write the token table, the weights and the tokenizer, and return the manifest."""
    paths = {name: recipe.required(find, name) for name in _NEEDED}
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    tensors = _read_safetensors(paths["model.safetensors"])
    table = tensors["embeddings.word_embeddings.weight"]
    table.tofile(target / TOKEN_TABLE)  # only the rows that a text uses are ever converted
    places = {}
    transposed = []
    offset = 0
    with (target / WEIGHTS).open("wb") as file:
        for name, weight in _weights(tensors, config).items():
            # With its matrices stored by input, a prompt's forward pass takes a third less time.
            if weight.ndim == 2 and name != "positions":
                weight = weight.T
                transposed.append(name)
            places[name] = [offset, *weight.shape]
            file.write(weight.astype("<f4").tobytes())
            offset += weight.size
    digest = hashlib.sha256()
    for path in paths.values():
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return {
        "key": digest.hexdigest()[:16],
        "layers": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "epsilon": config["layer_norm_eps"],
        "table": {"dtype": table.dtype.str, "width": table.shape[1]},
        "weights": places,
        "transposed": transposed,
        "tokenizer": tokenizer.convert(paths["tokenizer.json"], target),
    }


def _read_safetensors(path: Path) -> dict[str, Any]:
    """Return the file's tensors by name. The safetensors library cannot give NumPy bfloat16."""
    data = np.memmap(path, mode="r")
    # The file holds the header's length in eight bytes, the header as JSON, and then the tensors.
    header_end = 8 + int.from_bytes(data[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(data[8:header_end].tobytes()).items():
        if entry.get("dtype") not in _STORED_AS:
            continue
        start, end = entry["data_offsets"]
        values = data[header_end + start : header_end + end].view(_STORED_AS[entry["dtype"]])
        short_name = name.removeprefix("bert.").removeprefix("roberta.")
        tensors[short_name] = values.reshape(entry["shape"])
    return tensors


def _first_position(config: dict[str, Any]) -> int:
    """Return the position of a text's first token. XLM-RoBERTa counts from after its padding id."""
    if config["model_type"] == "xlm-roberta":
        return int(config["pad_token_id"]) + 1
    return 0


def _weights(tensors: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """Return the weights as float32, under the names that `Encoder` uses."""

    def get(name: str) -> Any:
        return as_float32(tensors[name])

    positions = get("embeddings.position_embeddings.weight")[_first_position(config) :]
    # Every token has the first type, so its vector is added to the positions once and for all.
    token_type = get("embeddings.token_type_embeddings.weight")[0]
    weights = {"positions": positions + token_type}
    parts = {"input_norm": "embeddings.LayerNorm"}
    for n in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{n}"
        parts |= {
            f"{n}.query": f"{layer}.attention.self.query",
            f"{n}.key": f"{layer}.attention.self.key",
            f"{n}.value": f"{layer}.attention.self.value",
            f"{n}.merge": f"{layer}.attention.output.dense",
            f"{n}.attention_norm": f"{layer}.attention.output.LayerNorm",
            f"{n}.expand": f"{layer}.intermediate.dense",
            f"{n}.reduce": f"{layer}.output.dense",
            f"{n}.output_norm": f"{layer}.output.LayerNorm",
        }
    for ours, theirs in parts.items():
        weights[ours] = get(f"{theirs}.weight")
        weights[f"{ours}.bias"] = get(f"{theirs}.bias")
    return weights
