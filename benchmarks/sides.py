"""One cold run of storm or of the peer, as a process of its own, and what it cost."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from storm.core.paths import cache_dir
from storm.core.records import Record, Source, Usage

PEER = Path(__file__).with_name("peer.py")
SNIPPET = 1000  # characters: the size to which the peer cuts a web page


class Task(NamedTuple):
    """What both sides are given."""

    topic: str
    sources: Path
    perspectives: int
    turns: int
    concurrency: int


class Peer(NamedTuple):
    python: Path
    encoder: str


class Cost(Record):
    began: float  # by the clock of `time.time`
    seconds: float
    cpu_seconds: float
    megabytes: float


class Measurement(Record):
    cost: Cost
    article: Path
    usage: Usage
    failed: int = 0  # calls that the peer went on without; storm stops instead


def _empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)


@contextmanager
def _sampled_memory(pid: int) -> Iterator[list[float]]:
    """Megabytes of a process with its children: the system's peak is only that of the largest."""
    samples, done = [0.0], threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
                samples.append(sum(member.memory_info().rss for member in family) / 2**20)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def _timed(command: Sequence[object], folder: Path, env: Mapping[str, str], stdin: str) -> Cost:
    """A child's peak memory starts from this process's, which has to stay the smaller."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("STORM_")}
    print(f"Running in {folder}; its log is there.", file=sys.stderr)
    with (folder / "out").open("wb") as out, (folder / "log").open("wb") as log:
        began = time.time()
        child = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env={**own, **env},
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=log,
        )
        assert child.stdin
        with child.stdin:
            child.stdin.write(stdin.encode())
        with _sampled_memory(child.pid) as together:
            _, child.returncode, used = os.wait4(child.pid, 0)
    if child.returncode:
        raise SystemExit(f"That run failed. See {folder / 'log'}.")
    return Cost(
        began=began,
        seconds=time.time() - began,
        cpu_seconds=used.ru_utime + used.ru_stime,
        megabytes=max(used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), *together),
    )


def run_storm(task: Task, folder: Path, model: str, env: Mapping[str, str]) -> Measurement:
    """With no index, embedding or step stored. Only the weights are there already."""
    _empty(folder)
    (folder / "cache").mkdir()
    if (models := cache_dir() / "models").is_dir():
        (folder / "cache" / "models").symlink_to(models.resolve())
    command = [
        *(sys.executable, "-m", "storm", "research", task.topic, "--source", task.sources),
        *("--max-perspectives", task.perspectives, "--max-turns", task.turns),
        *("--model", model, "--json"),
    ]
    own = {"STORM_CACHE_DIR": "cache", "STORM_CONCURRENCY": str(task.concurrency)}
    cost = _timed(command, folder, {**own, **env}, "")
    result = json.loads((folder / "out").read_bytes())
    return Measurement(cost=cost, article=folder / result["article"], usage=result["usage"])


def import_seconds(python: Path, modules: str) -> float:
    """From the start of a process to the end of these imports."""
    began = time.time()
    code = f"import time, {modules}; print(time.time())"
    return float(subprocess.check_output([python, "-c", code]).split()[-1]) - began


def _snippets(sources: Path) -> list[list[str]]:
    """The text that storm reads from the sources, so that the peer gets no more menus than we."""
    from storm.retrieval.shelf import open_local

    source = Source(source_id="all", source_type="folder", title="", uri=str(sources))
    rows: list[list[str]] = []
    for document in asyncio.run(open_local(source, source.uri))[0].documents():
        for at, passage in enumerate(document.passages):
            if at and len(rows[-1][2]) + len(passage.text) < SNIPPET:
                rows[-1][2] += f" {passage.text}"
            else:
                rows.append([document.url, document.title, passage.text])
    return rows


def warm(peer: Peer) -> None:
    """Fetch the peer's encoder and read its libraries once, before any clock runs."""
    code = (
        "import sys, knowledge_storm, sentence_transformers; "
        "sentence_transformers.SentenceTransformer(sys.argv[1])"
    )
    if subprocess.run([peer.python, "-c", code, peer.encoder]).returncode:
        raise SystemExit("The peer can't start. If its encoder is missing, give --peer-encoder.")


def run_peer(task: Task, folder: Path, peer: Peer, model: str, url: str, key: str) -> Measurement:
    _empty(folder)
    job = {
        **task._asdict(),
        "snippets": _snippets(task.sources),
        "encoder": peer.encoder,
        "model": model,
        "url": url,
    }
    (folder / "job.json").write_text(json.dumps(job, default=str), "utf-8")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    env = {
        "HOME": str(folder),  # where the peer keeps its replies
        "HF_HOME": os.environ.get("HF_HOME") or str(cache / "huggingface"),
        "HF_HUB_OFFLINE": "1",
        "NO_PROXY": "127.0.0.1",
    }
    cost = _timed([peer.python, "-P", PEER], folder, env, key)
    return Measurement(cost=cost, **json.loads((folder / "result.json").read_bytes()))
