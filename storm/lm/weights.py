"""From a `local` model's name to a GGUF on disk: found, or downloaded and converted once."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from storm.core.errors import ModelError, UsageError
from storm.core.paths import cache_dir, write_atomic
from storm.core.progress import Progress
from storm.core.records import digest

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
# The same model, ready to run, at a third of the download.
READY = {DEFAULT: "ggml-org/SmolLM3-3B-GGUF:SmolLM3-Q4_K_M.gguf"}
FORMAT = 1  # of converted files: raise it when the conversion changes
TASK = "model"
REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+\.gguf))?", re.IGNORECASE)


def check(name: str) -> None:
    """Refuse, without the network, a name that is neither a path nor a repository."""
    match = REPOSITORY.fullmatch(name)
    if not Path(name).expanduser().exists() and (not match or _is_gguf(match[1])):
        raise UsageError(
            f"The model 'local:{name}' is no file or folder here, and no repository's name. "
            "Write local:FILE.gguf, local:OWNER/REPO or local:OWNER/REPO:FILE.gguf."
        )


def _target(name: str) -> Path:
    path = Path(name).expanduser()
    identity: object = name
    if path.is_dir():
        files = sorted(path.resolve().glob("*.safetensors"))
        identity = [(str(file), file.stat().st_mtime_ns) for file in files]
    label = re.sub(r"[^\w.-]", "-", path.name)[:60]
    return cache_dir() / "models" / f"{label}-{digest(FORMAT, identity)[:8]}.gguf"


def is_ready(name: str) -> bool:
    """Whether an earlier run has downloaded or converted all that `locate` needs."""
    target = _target(name)
    return any(map(os.path.isfile, (Path(name).expanduser(), target, target.with_suffix(".path"))))


def locate(name: str, progress: Progress) -> Path:
    """The GGUF for a file, a folder of safetensors, `OWNER/REPO` or `OWNER/REPO:FILE.gguf`."""
    check(name)
    path = Path(name).expanduser()
    if path.is_file():
        return path
    target = _target(name)
    # A GGUF from the hub stays in the hub's cache, and this file says where.
    pointer = target.with_suffix(".path")
    with _locked(target, progress):
        if pointer.exists() and (kept := Path(os.fsdecode(pointer.read_bytes()))).exists():
            return kept
        if target.exists():
            return target
        source = path if path.is_dir() else _fetch_lightest(name, progress)
        if source.is_file():
            write_atomic(pointer, os.fsencode(source))
            return source
        from storm.lm.convert import convert

        progress.note(f"Converting {name} to 4 bits. This happens once.")
        convert(source, target, lambda done: progress.task(TASK, f"converting, {done:.0%}"))
        return target


@contextmanager
def _locked(target: Path, progress: Progress) -> Iterator[None]:
    lock = FileLock(target.with_suffix(".lock"))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise ModelError(
            f"Can't write to {target.parent}: {error.strerror}. Set STORM_CACHE_DIR to a folder "
            "that can hold the model."
        ) from error
    try:
        yield
    finally:
        lock.release()
        progress.task(TASK, None)


def _is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


class _Refused(ModelError):
    """The hub answered, and won't give this repository or file."""


def _fetch_lightest(name: str, progress: Progress) -> Path:
    # A broken download is no reason to start a larger one, so only a refusal is.
    if name in READY:
        try:
            return _fetch(READY[name], progress)
        except _Refused:
            progress.note(f"The model hub won't give {READY[name]}, so storm makes its own.")
    return _fetch(name, progress)


def _fetch(name: str, progress: Progress) -> Path:
    """The repository's GGUF, or else the folder with its safetensors."""
    import httpx2
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    from storm.lm.convert import family_of

    repository, _, wanted = name.partition(":")
    try:
        info = HfApi().model_info(repository, files_metadata=True, timeout=30)
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
        files = _choose(repository, wanted, sorted(sizes))
        if "config.json" in files:  # refuse another family before its gigabytes come
            family_of(Path(hf_hub_download(repository, "config.json", revision=info.sha)))
        return _download(repository, info.sha, {file: sizes[file] for file in files}, progress)
    except (OSError, httpx2.HTTPError) as error:
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status in (401, 403, 404):
            raise _Refused(
                f"Can't download {repository}: the model hub answered {status}. Check the name "
                "in --model; a private or gated model needs HF_TOKEN."
            ) from None
        # The library's own text can hold signed addresses.
        cause = f"status {status}" if status else getattr(error, "strerror", None)
        raise ModelError(
            f"Can't download {repository} ({cause or type(error).__name__}). Check the "
            "connection and the free disk space, then run the command again; or name a file "
            "that you have: --model local:FILE.gguf"
        ) from None


def _choose(repository: str, wanted: str, files: list[str]) -> list[str]:
    ggufs = [file for file in files if _is_gguf(file) and "mmproj" not in file]
    tensors = [file for file in files if file.endswith(".safetensors") and "/" not in file]
    if not wanted and not ggufs and tensors and {"config.json", "tokenizer.json"} <= set(files):
        return ["config.json", "tokenizer.json", *tensors]
    if not wanted:
        four_bits = [f for kind in ("q4_k_m", "q4_0") for f in ggufs if kind in f.lower()]
        wanted = ggufs[0] if len(ggufs) == 1 else next(iter(four_bits), "")
    if wanted not in ggufs:
        raise _Refused(
            f"Can't tell which weights of {repository} to use. Name one of its GGUF files "
            f"({', '.join(ggufs[:8]) or 'it has none'}): --model local:{repository}:FILE.gguf"
        )
    stem, split, _ = wanted.partition("-00001-of-")
    return [file for file in ggufs if file.startswith(f"{stem}-0")] if split else [wanted]


def _download(
    repository: str, revision: str | None, sizes: dict[str, int], progress: Progress
) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm

    missing = [
        size
        for file, size in sizes.items()
        if not isinstance(try_to_load_from_cache(repository, file, revision=revision), str)
    ]
    total = sum(missing)  # a mirror may give no sizes
    amount = f"{total / 1e9:.1f} GB" if total >= 1e9 else f"{total / 1e6:.0f} MB"
    received = 0.0

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options["file"] = io.StringIO()  # the front end draws, not tqdm
            super().__init__(**options)

        def update(self, n: float | None = 1) -> None:
            nonlocal received
            received += n or 0
            if total:
                progress.task(TASK, f"downloading, {min(received / total, 1):.0%} of {amount}")
            else:
                progress.task(TASK, f"downloading, {received / 1e6:,.0f} MB")

    if missing:
        size = f" ({amount})" if total else ""
        progress.note(f"Downloading {repository}{size}. This happens once.")
    paths = [
        Path(hf_hub_download(repository, file, revision=revision, tqdm_class=Bar)) for file in sizes
    ]
    return paths[0] if _is_gguf(paths[0].name) else paths[0].parent
