"""BERT and DeBERTa-v3 encoders, run with numpy straight from their publishers' safetensors.

PyPI's torch would bring gigabytes of CUDA on Linux, and not every hub mirror serves ONNX files.
"""

import math
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray
from safetensors import safe_open
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

Floats = NDArray[np.float32]
WORDS = "embeddings.word_embeddings.weight"
# Formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7: numpy has no error function.
ERF_SCALE = 0.3275911
ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


def _gelu(values: Floats) -> Floats:
    size = np.abs(values)
    step = 1 / (1 + ERF_SCALE / math.sqrt(2) * size)
    tail = np.zeros_like(values)
    for term in ERF_TERMS:
        tail += term / 2
        tail *= step
    # The bound keeps clear of subnormal numbers, on which a CPU is many times slower.
    tail *= np.exp(np.maximum(-0.5 * size * size, -50))
    result: Floats = np.maximum(values, 0) - size * tail
    return result


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(np.maximum(scores - scores.max(-1, keepdims=True), -50))
    result: Floats = powers / powers.sum(-1, keepdims=True)
    return result


class Bert:
    """Reads one text at a time, so there is no padding and no mask."""

    prefix = ""

    def __init__(self, folder: Path) -> None:
        self.config = orjson.loads((folder / "config.json").read_bytes())
        self.tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._file = folder / "model.safetensors"
        self.weights: dict[str, Floats] = {}
        with safe_open(self._file, "numpy") as file:
            for name in set(file.keys()) - {self.prefix + WORDS}:
                values = file.get_tensor(name).astype(np.float32, copy=False)
                self.weights[name.removeprefix(self.prefix)] = values

    # These run beside the embedded model, and threads that wait for a busy core halve their speed.
    @threadpool_limits.wrap(limits=1, user_api="blas")  # type: ignore[untyped-decorator]
    def states(self, tokens: list[int]) -> Floats:
        """The last layer's vector for each token."""
        # The vocabulary's vectors are most of the file, so they stay on disk.
        with safe_open(self._file, "numpy") as file:
            table = file.get_slice(self.prefix + WORDS)
            words = np.concatenate([table[token : token + 1] for token in tokens], dtype=np.float32)
        states = self._norm("embeddings.LayerNorm", self._placed(words))
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            heard = self._attend(f"{layer}.attention.self", states)
            states = self._add(f"{layer}.attention.output", states, heard)
            inner = _gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._add(f"{layer}.output", states, inner)
        return states

    def _placed(self, words: Floats) -> Floats:
        places = self.weights["embeddings.position_embeddings.weight"][: len(words)]
        first_segment: Floats = self.weights["embeddings.token_type_embeddings.weight"][0]
        return words + places + first_segment

    def _attend(self, name: str, states: Floats) -> Floats:
        query, key, value = (self._heads(f"{name}.{p}", states) for p in ("query", "key", "value"))
        return self._mix(query @ key.mT / math.sqrt(query.shape[-1]), value)

    def _heads(self, name: str, states: Floats) -> Floats:
        """A projection, split into (head, token, feature)."""
        heads = self.config["num_attention_heads"]
        return self._linear(name, states).reshape(len(states), heads, -1).swapaxes(0, 1)

    def _mix(self, scores: Floats, value: Floats) -> Floats:
        return (_softmax(scores) @ value).swapaxes(0, 1).reshape(value.shape[1], -1)

    def _add(self, name: str, states: Floats, change: Floats) -> Floats:
        return self._norm(f"{name}.LayerNorm", states + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, states: Floats) -> Floats:
        return states @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _norm(self, name: str, states: Floats) -> Floats:
        spread = np.sqrt(states.var(-1, keepdims=True) + self.config["layer_norm_eps"])
        standard: Floats = (states - states.mean(-1, keepdims=True)) / spread
        return standard * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]


class Deberta(Bert):
    """A DeBERTa-v3 classifier. It knows the distance between two tokens, and not their places."""

    prefix = "deberta."

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        distances = self._norm("encoder.LayerNorm", self.weights["encoder.rel_embeddings.weight"])
        # The same for every text, and as much work as a short one.
        self._distances = {
            name: self._heads(name, distances)
            for layer in range(self.config["num_hidden_layers"])
            for part in ("query", "key")
            for name in [f"encoder.layer.{layer}.attention.self.{part}_proj"]
        }

    def chances(self, tokens: list[int]) -> dict[str, float]:
        """The chance of each of the classifier's labels."""
        pooled = _gelu(self._linear("pooler.dense", self.states(tokens)[0]))
        chances = _softmax(self._linear("classifier", pooled))
        return {label: float(chances[index]) for label, index in self.config["label2id"].items()}

    def _placed(self, words: Floats) -> Floats:
        return words

    def _buckets(self, length: int) -> NDArray[np.intp]:
        """For each two tokens, their distance's row: exact when near, logarithmic beyond."""
        span, longest = self.config["position_buckets"], self.config["max_position_embeddings"]
        near, distance = span // 2, np.arange(1 - length, length)
        size = np.abs(distance)
        share = np.log(np.maximum(size, near) / near) / np.log((longest - 1) / near)
        rows = span + np.sign(distance) * (np.minimum(size, near) + np.ceil(share * (near - 1)))
        places = np.arange(length)
        by_distance: NDArray[np.intp] = rows.clip(0, 2 * span - 1).astype(np.intp)
        buckets: NDArray[np.intp] = by_distance[places[:, None] - places + length - 1]
        return buckets

    def _attend(self, name: str, states: Floats) -> Floats:
        parts = (f"{name}.{part}_proj" for part in ("query", "key", "value"))
        query, key, value = (self._heads(part, states) for part in parts)
        buckets, places = self._buckets(len(states)), np.arange(len(states))
        used = slice(buckets.min(), buckets.max() + 1)
        rows = buckets - used.start
        scores = query @ key.mT
        scores += (query @ self._distances[f"{name}.key_proj"][:, used].mT)[
            :, places[:, None], rows
        ]
        scores += (key @ self._distances[f"{name}.query_proj"][:, used].mT)[:, places, rows]
        return self._mix(scores / math.sqrt(3 * query.shape[-1]), value)


def load(folder: Path) -> Bert:
    kind = orjson.loads((folder / "config.json").read_bytes())["model_type"]
    return {"bert": Bert, "deberta-v2": Deberta}[kind](folder)
