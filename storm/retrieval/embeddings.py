"""Sentence embeddings from a small ONNX model, each computed once and kept in the cache."""

import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from storm.core.errors import ModelError
from storm.core.paths import cache_dir
from storm.core.progress import Progress

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
MAX_TOKENS = 128

Vectors = NDArray[np.float32]
_one_at_a_time = threading.Lock()


def _cached() -> list[object]:
    from huggingface_hub import try_to_load_from_cache

    return [try_to_load_from_cache(REPOSITORY, file) for file in FILES]


def is_cached() -> bool:
    return all(isinstance(path, str) for path in _cached())


def download(progress: Progress) -> None:
    import httpx2
    from huggingface_hub import hf_hub_download

    progress.note(f"Downloading the search model {REPOSITORY} (24 MB). This happens once.")
    try:
        for file in FILES:
            hf_hub_download(REPOSITORY, file)
    except (OSError, httpx2.HTTPError) as error:
        raise ModelError(
            f"Can't download {REPOSITORY} ({type(error).__name__}). Check the connection and run "
            "the command again, or set STORM_EMBEDDINGS=off to search by words alone."
        ) from None


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    weights, vocabulary = map(str, _cached())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return onnxruntime.InferenceSession(weights, options), tokenizer


def _compute(text: str) -> bytes:
    # One text a call: the model quantises per batch, so neighbours would change the result.
    session, tokenizer = _model()
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    return bytes((vector / np.linalg.norm(vector)).astype(np.float16).tobytes())


def embed(texts: Sequence[str]) -> Vectors:
    """One unit vector a text. Blocks."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    path = cache_dir() / "embeddings-1.sqlite"
    with _one_at_a_time, closing(sqlite3.connect(path, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
        found, new = [], {}
        for text in texts:
            row = store.execute("SELECT vector FROM vectors WHERE text = ?", (text,)).fetchone()
            if row is None:
                new[text] = _compute(text)
            found.append(row[0] if row else new[text])
        with store:
            store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
    return np.frombuffer(b"".join(found), np.float16).reshape(len(texts), -1).astype(np.float32)
