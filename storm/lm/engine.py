"""The embedded model: llama.cpp's server inside this process, on a loopback port with a key."""

import asyncio
import ctypes
import os
import secrets
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from storm.core.errors import ModelError
from storm.core.progress import Progress
from storm.lm import weights

SLOTS = 8
CONTEXT = 8192  # tokens, shared by the slots
# llama.cpp's DRY sampler penalises a phrase that is already in the prompt. The penalty is nearly
# flat, so it tips a free choice of words; the usual steep one misspells names.
OWN_WORDS = {
    "dry_multiplier": 2.5,
    "dry_base": 1.08,
    "dry_penalty_last_n": 2048,
    "dry_sequence_breakers": ["\n"],
}
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
# The files that hold a quota and its period, by controller: none in cgroup v2, cpu in v1.
CPU_QUOTAS = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}

# Waiting threads would spin on cores that the encoders need. OpenMP reads this once, when torch
# or llama.cpp first loads it, so it can't wait until the engine starts.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")


@dataclass(frozen=True)
class Engine:
    """An OpenAI-compatible chat server that lives until the process ends."""

    url: str
    key: str = field(repr=False)


_engines: dict[str, Engine] = {}
_loading = threading.Lock()
# Set by a program that Ctrl-C may simply end, such as the command line. See `_interruptible`.
owns_process = False


def start(name: str = weights.DEFAULT, progress: Progress | None = None) -> Engine:
    """The engine for these weights (see `weights.locate`), loaded once in a process."""
    progress = progress or Progress()
    with _loading:
        if name not in _engines:
            path = weights.locate(name, progress)
            progress.task(weights.TASK, "loading")
            try:
                _engines[name] = _load(path, progress)
            finally:
                progress.task(weights.TASK, None)
        return _engines[name]


async def astart(name: str, progress: Progress) -> Engine:
    """`start` on a daemon thread, since Ctrl-C would wait minutes for one of asyncio's."""
    result: Future[Engine] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(start(name, progress))
        except Exception as error:  # noqa: BLE001  Raised again where it is awaited.
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(result)


def grammar(schema: dict[str, Any]) -> str:
    """Holds a reply to `schema`, on one line: indentation would cost tokens."""
    import xllamacpp

    spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
    text = orjson.dumps(schema | {"x-guidance": spacing}).decode()
    return str(xllamacpp.json_schema_to_grammar(text))


def _quotas() -> Iterator[int]:
    """The cores allowed by this process's control group, and by each one above it."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        for controller in CPU_QUOTAS.keys() & controllers.split(","):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):  # a container may see its own group as the root
                files = (CGROUPS / controller / folder / name for name in CPU_QUOTAS[controller])
                with suppress(OSError):  # no quota can be set at this level
                    quota, period = " ".join(file.read_text() for file in files).split()
                    if quota.isdigit():
                        yield max(1, int(quota) // int(period))


def cores() -> int:
    """Physical cores, less what affinity or the quota of a container or a service takes away."""
    import psutil

    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1, *_quotas()]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return min(limits)


@contextmanager
def _interruptible() -> Iterator[None]:
    """llama.cpp holds Python's lock while it loads, so only the system can act on Ctrl-C."""
    if not owns_process or signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        yield
        return
    # Unlike signal.signal, this works off the main thread.
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    set_handler = prototype(("PyOS_setsig", ctypes.pythonapi))
    previous = set_handler(signal.SIGINT, None)
    try:
        yield
    finally:
        set_handler(signal.SIGINT, previous)


def _serve(params: Any, progress: Progress) -> Any:
    """A server on the build's GPU, which llama.cpp takes by default, or else on the CPU."""
    import xllamacpp

    try:
        with _interruptible():
            return xllamacpp.Server(params)
    except (RuntimeError, MemoryError):
        # xllamacpp doesn't always fit the layers to the GPU's free memory, as llama-server does.
        if not any(device["type"].name.endswith("GPU") for device in xllamacpp.get_device_info()):
            raise
    params.n_gpu_layers, params.no_op_offload = 0, True
    with _interruptible():
        server = xllamacpp.Server(params)
    progress.warn(
        "The model didn't load on the GPU, so it runs on the CPU, more slowly. Free the GPU's "
        "memory, or name a smaller --model."
    )
    return server


def _load(path: Path, progress: Progress) -> Engine:
    import xllamacpp

    from storm.lm.convert import SMOLLM3_CHAT

    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError as error:
        raise ModelError(f"Can't read {path}: {error.strerror}. Check --model.") from error
    if not head.startswith(b"GGUF"):
        raise ModelError(f"{path} is not a GGUF file. Name one, or a folder of safetensors.")
    key = secrets.token_urlsafe(24)
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    # The architecture is among a file's first entries; gguf's reader takes seconds to get there.
    if b"general.architecture\x08\0\0\0\x07\0\0\0\0\0\0\0smollm3" in head:
        params.chat_template = SMOLLM3_CHAT
    params.n_ctx, params.n_parallel, params.kv_unified = CONTEXT, SLOTS, True
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores()
    params.cpuparams.poll = params.cpuparams_batch.poll = 0
    # Mapped weights would be resident twice, because the CPU's kernels repack them.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # An idle slot keeps its prompt, so that even a shared instruction is read only once.
    params.cache_idle_slots, params.slot_prompt_similarity, params.cache_ram_mib = False, 0.02, 256
    params.enable_reasoning = 0
    params.api_keys, params.ui, params.endpoint_slots, params.cors_origins = [key], False, False, ""
    params.verbosity, params.warmup = 0, False
    try:
        server = _serve(params, progress)
    except (RuntimeError, MemoryError) as error:
        raise ModelError(
            f"Can't load {path}. The file may be cut short or of an unknown architecture, or "
            "memory may be short. Delete it and get it again, or name another with --model."
        ) from error
    # Its destructor waits for the batch in hand, which would hold up Ctrl-C for many seconds.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(server))
    return Engine(f"{server.listening_address}/v1", key)
