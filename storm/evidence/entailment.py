"""The small encoders that read a sentence against its quotes, in this process."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from storm.core.errors import ModelError
from storm.core.progress import Progress
from storm.core.steps import Steps

FILES = ("config.json", "tokenizer.json", "model.safetensors")
FORMAT = 1  # of stored scores
WINDOW = 512  # tokens


class Score(NamedTuple):
    support: float
    contradiction: float = 0.0


@dataclass(frozen=True)
class Encoder:
    repository: str
    megabytes: int
    read: Callable[[Any, str, str], Score]

    def folder(self) -> Path | None:
        """Where the model is cached, found without the network."""
        from huggingface_hub import try_to_load_from_cache

        found = [try_to_load_from_cache(self.repository, file) for file in FILES]
        return Path(str(found[0])).parent if all(isinstance(f, str) for f in found) else None


def _entailment(model: Any, quotes: str, sentence: str) -> Score:
    tokenizer = model.tokenizer
    premise, claim = (tokenizer.encode(t, add_special_tokens=False) for t in (quotes, sentence))
    if len(claim) + tokenizer.num_special_tokens_to_add(False) > WINDOW // 2:
        return Score(0.0)  # cutting the sentence would pass words that were never read
    premise.truncate(WINDOW - len(claim) - tokenizer.num_special_tokens_to_add(True))
    chances = model.chances(tokenizer.post_process(premise, claim).ids)
    return Score(*(round(chances[name], 6) for name in ("entailment", "contradiction")))


def _similarity(model: Any, *texts: str) -> Score:
    model.tokenizer.enable_truncation(WINDOW)
    one, other = (model.states(model.tokenizer.encode(text).ids).mean(0) for text in texts)
    return Score(round(max(0.0, float(one @ other / ((one @ one) * (other @ other)) ** 0.5)), 6))


ENTAILMENT = Encoder("cross-encoder/nli-deberta-v3-small", 580, _entailment)
SIMILARITY = Encoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 480, _similarity
)

_loaded: dict[Encoder, Any] = {}
_lock = threading.Lock()


class Scorer:
    """Scores (quotes, sentence) pairs from 0 to 1, and loads its model only for a new pair."""

    def __init__(self, encoder: Encoder, steps: Steps, progress: Progress) -> None:
        self.encoder, self.steps, self.progress = encoder, steps, progress
        # Waiting here leaves the thread pool to others, and lets Ctrl-C end the queue.
        self._turn = asyncio.Lock()

    async def score(self, quotes: str, sentence: str) -> Score:
        """One pair a pass: padding in a batch would make a score depend on its neighbours."""

        async def compute() -> Score:
            async with self._turn:
                return await asyncio.to_thread(self._read, quotes, sentence)

        inputs = (FORMAT, self.encoder.repository, quotes, sentence)
        return await self.steps.once("article", inputs, Score, compute)

    def _read(self, quotes: str, sentence: str) -> Score:
        with _lock:
            if self.encoder not in _loaded:
                _loaded[self.encoder] = _load(self.encoder, self.progress)
            return self.encoder.read(_loaded[self.encoder], quotes, sentence)


def _load(encoder: Encoder, progress: Progress) -> Any:
    from safetensors import SafetensorError

    from storm.lm import encoders

    folder = encoder.folder() or _download(encoder, progress)
    try:
        return encoders.load(folder)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise ModelError(
            f"Can't load the checker's model ({type(error).__name__}). Delete "
            f"{folder.parent.parent}, and it is downloaded again."
        ) from error


def _download(encoder: Encoder, progress: Progress) -> Path:
    import httpx2
    from huggingface_hub import hf_hub_download

    progress.note(
        f"Downloading the checker's model {encoder.repository} ({encoder.megabytes} MB). "
        "This happens once."
    )
    try:
        paths = [hf_hub_download(encoder.repository, file) for file in FILES]
    except (OSError, httpx2.HTTPError) as error:
        # The library's own text can hold signed addresses.
        raise ModelError(
            f"Can't download the checker's model {encoder.repository} ({type(error).__name__}). "
            "Check the connection and the free disk space, or let a hosted model judge: "
            "--model PROVIDER/MODEL with STORM_CHECKER=model."
        ) from None
    return Path(paths[0]).parent
