"""Fetch a sentence-transformers model and convert it into files that open in milliseconds."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from memtool import files
from memtool.embedding import model, tokenizer
from memtool.embedding.embedder import MANIFEST, Unavailable
from memtool.embedding.encoder import TOKEN_TABLE, WEIGHTS, as_float32

_NEEDED = ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"]
_SUPPORTED = "use a sentence-transformers model of the BERT or XLM-RoBERTa family, in safetensors"
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def install(name: str) -> None:
    """Make a model ready. Safe to repeat, and to run in several processes at once."""
    target = model.folder_for(name)
    with files.locked(target.with_name(f"{target.name}.lock"), 3600):
        if (target / MANIFEST).exists():
            return
        source = model.source_folder(name) or _download(name)
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        try:
            manifest = _convert(source, target)
        except (FileNotFoundError, KeyError, ValueError) as error:
            raise Unavailable(f"cannot use the model {name}: {error}", _SUPPORTED) from None
        files.write(target / MANIFEST, json.dumps(manifest).encode())


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        return Path(snapshot_download(name, allow_patterns=_NEEDED))
    except Exception as error:  # the hub raises many kinds, its HTTP client's among them
        reason = str(error).strip().partition("\n")[0][:160]
        fix = "run `memtool init` again when huggingface.co (or HF_ENDPOINT) can be reached"
        raise Unavailable(f"could not download {name}: {reason}", fix) from None


def _convert(source: Path, target: Path) -> dict[str, Any]:
    config = json.loads((source / "config.json").read_bytes())
    if config["model_type"] not in ("bert", "xlm-roberta") or config["hidden_act"] != "gelu":
        raise ValueError(f"it is a {config['model_type']} model")
    pooling = json.loads((source / "1_Pooling" / "config.json").read_bytes())
    tensors = _read_safetensors(source / "model.safetensors")
    table = tensors["embeddings.word_embeddings.weight"]
    table.tofile(target / TOKEN_TABLE)  # only the rows that a text uses are ever converted
    places, offset = {}, 0
    with (target / WEIGHTS).open("wb") as file:
        for name, weight in _weights(tensors, config).items():
            places[name] = [offset, *weight.shape]
            offset += file.write(weight.astype("<f4").tobytes()) // 4
    digest = hashlib.sha256()
    for name in _NEEDED:
        with (source / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return {
        "key": digest.hexdigest()[:16],
        "layers": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "epsilon": config["layer_norm_eps"],
        "first_token_pooling": bool(
            pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        ),
        "table": {"dtype": table.dtype.str, "width": table.shape[1]},
        "weights": places,
        "tokenizer": tokenizer.convert(source / "tokenizer.json", target),
    }


def _read_safetensors(path: Path) -> dict[str, Any]:
    """NumPy has no bfloat16, so the safetensors library cannot give it these tensors."""
    data = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name.removeprefix("bert.").removeprefix("roberta."): (
            data[start:][slice(*entry["data_offsets"])]
            .view(_STORED_AS[entry["dtype"]])
            .reshape(entry["shape"])
        )
        for name, entry in json.loads(data[8:start].tobytes()).items()
        if entry.get("dtype") in _STORED_AS
    }


def _weights(tensors: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    def get(name: str) -> Any:
        return as_float32(tensors[name])

    first_position = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
    weights = {
        "positions": get("embeddings.position_embeddings.weight")[first_position:]
        + get("embeddings.token_type_embeddings.weight")[0]
    }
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
