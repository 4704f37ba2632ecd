"""Sentence embeddings for the `meaning` channel, from an ONNX model on Hugging Face or in a folder."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from ...queries.errors import BadInput, DriftfloorError
from ...queries.files import replacing
from ..stats.arrays import Array, ratio

Embedder = Callable[[pl.Series], Array]
"""Texts to unit vectors, with NaN for a null."""

_WINDOW_TOKENS = 128  # small sentence models were trained on passages about this long


class Meaning:
    """Embeds the whole of each text, window by window, and keeps the vectors under `cache`."""

    def __init__(self, model: str, study: Path, cache: Path) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise DriftfloorError(
                'The meaning channel needs an extra. In driftfloor\'s folder, run: pip install ".[meaning]"'
            ) from None
        weights, vocabulary = _files(model, study)
        self._session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(vocabulary)).compile()
        with weights.open("rb") as file:
            self._cache = cache / f"meaning-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
        self._width = len(self._vector("."))

    def __call__(self, texts: pl.Series) -> Array:
        keys = [None if text is None else hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
        vectors: dict[str | None, Array] = {None: np.full(self._width, np.nan, np.float32)}
        if files := list(self._cache.glob("*.parquet")):
            kept = (
                pl.scan_parquet(files, glob=False).filter(pl.col("key").is_in(set(keys) - {None})).collect()
            )
            vectors |= zip(kept["key"], kept["vector"].to_numpy(), strict=True)
        wanted = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        if new := {key: self._vector(text) for key, text in wanted.items()}:
            with replacing(self._cache / f"{next(iter(new))}.parquet") as partial:
                pl.DataFrame({"key": list(new), "vector": np.array(list(new.values()))}).write_parquet(
                    partial
                )
        vectors |= new
        return np.array([vectors[key] for key in keys])

    def _vector(self, text: str) -> Array:
        first, *tokens, last = self._tokenizer.encode(text, padding=None, truncation=None).ids
        total = 0
        for start in range(0, len(tokens) or 1, _WINDOW_TOKENS):
            ids = np.array([[first, *tokens[start : start + _WINDOW_TOKENS], last]], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            needed = {entry.name: inputs[entry.name] for entry in self._session.get_inputs()}
            total += np.asarray(self._session.run(None, needed)[0])[0].sum(axis=0)
        return ratio(total, np.linalg.norm(total), 0).astype(np.float32)


def _files(model: str, study: Path) -> tuple[Path, Path]:
    folder = study / Path(model).expanduser()
    if folder.is_dir():
        weights = next(
            (file for file in (folder / "model.onnx", folder / "onnx/model.onnx") if file.exists()), None
        )
        if not weights or not (folder / "tokenizer.json").exists():
            raise BadInput(f"analysis.meaning_model: {folder} must hold model.onnx and tokenizer.json.")
        return weights, folder / "tokenizer.json"
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, "onnx/model.onnx")), Path(hf_hub_download(model, "tokenizer.json"))
    except (OSError, ValueError) as error:
        raise BadInput(
            f"analysis.meaning_model: {model!r} is not a folder, and its onnx/model.onnx could not be "
            f"fetched from Hugging Face ({type(error).__name__}). Check the name and the connection."
        ) from None
