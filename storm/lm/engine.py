"""The embedded model: llama.cpp's server in a child process, on a loopback port with a key.

In this process it would freeze Python while it loads, and crash an exit made in mid-call.
"""

import asyncio
import atexit
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from storm.core.errors import ModelError
from storm.core.progress import Progress
from storm.lm import kernels, weights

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
SERVER = Path(__file__).with_name("llama_server.py")
# OpenMP's waiting threads would spin on cores that the encoders need.
SERVER_VARIABLES = {"GOMP_SPINCOUNT": "10000"}
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
# The files that hold a quota and its period, by controller: none in cgroup v2, cpu in v1.
CPU_QUOTAS = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


@dataclass(frozen=True)
class Engine:
    """An OpenAI-compatible chat server that lives until this process ends."""

    url: str
    key: str = field(repr=False)
    process: "subprocess.Popen[bytes] | None" = field(default=None, repr=False, compare=False)

    @property
    def ended(self) -> bool:
        return self.process is not None and self.process.poll() is not None


_engines: dict[str, Engine] = {}
_loading = threading.Lock()


def start(name: str = weights.DEFAULT, progress: Progress | None = None) -> Engine:
    """The engine for these weights (see `weights.locate`), loaded once in a process."""
    progress = progress or Progress()
    with _loading:
        if name not in _engines or _engines[name].ended:
            path = weights.locate(name, progress)
            library = kernels.prepare(progress)
            progress.task(weights.TASK, "loading")
            try:
                _engines[name] = launch(path, library, cores(), progress)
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


def _chat_template(path: Path) -> str:
    """Ours for SmolLM3, and none for a model that is to use its own."""
    from storm.lm.convert import SMOLLM3_CHAT

    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError as error:
        raise ModelError(f"Can't read {path}: {error.strerror}. Check --model.") from error
    if not head.startswith(b"GGUF"):
        raise ModelError(f"{path} is not a GGUF file. Name one, or a folder of safetensors.")
    # The architecture is among a file's first entries; gguf's reader takes seconds to get there.
    smollm3 = b"general.architecture\x08\0\0\0\x07\0\0\0\0\0\0\0smollm3" in head
    return SMOLLM3_CHAT if smollm3 else ""


def stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()


def launch(path: Path, library: Path | None, threads: int, progress: Progress) -> Engine:
    """A new server for a GGUF, with the tuned kernels in `library` or the stock ones."""
    key = secrets.token_urlsafe(24)
    options = {
        "path": str(path),
        "chat_template": _chat_template(path),
        "kernels": library and str(library),
        "context": CONTEXT,
        "slots": SLOTS,
        "threads": threads,
        "key": key,  # on a pipe, since other users can read a command line
    }
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-P", str(SERVER)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=SERVER_VARIABLES | dict(os.environ),
            bufsize=0,
        )
        atexit.register(stop, process)
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):  # it has ended already, and its log says why
                process.stdin.write(orjson.dumps(options) + b"\n")
            answer = process.stdout.readline()
        except KeyboardInterrupt:
            process.kill()
            raise
        if not answer:
            status = process.wait()
            log.seek(0)
            said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise ModelError(
                f"Can't load {path} ({said or f'status {status}'}). The file may be cut short or "
                "of an unknown architecture, or memory may be short. Delete it and get it again, "
                "or name another with --model."
            )
    ready = orjson.loads(answer)
    if ready["left_gpu"]:
        progress.warn(
            "The model didn't load on the GPU, so it runs on the CPU, more slowly. Free the GPU's "
            "memory, or name a smaller --model."
        )
    return Engine(f"{ready['address']}/v1", key, process)
