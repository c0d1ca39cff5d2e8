"""storm beside knowledge-storm on one topic. docs/performance.md has the method.

python -m benchmarks.compare mock|real TOPICS [--topic NAME]
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.sides import Measurement, Peer, Task, import_seconds, run_peer, run_storm, warm
from storm.core.paths import write_atomic
from storm.core.progress import Progress
from storm.core.records import digest
from storm.core.settings import Settings
from storm.lm import engine, routes, weights

SIDES = {"storm": "storm", "peer": "knowledge-storm"}
HOSTED = "gpt-4o-mini"  # the name under which both sides call the mock
# All that a run with a hosted model imports before its first call.
MODULES = "storm.cli.app, storm.cli.session, storm.job, storm.lm.question"
UNLIMITED = 1000  # calls at once
# The peer's prompts are several times as long as ours, and would overflow the slots' context.
PEER_CONTEXT = 32_768

Figures = dict[str, float]


def longest_chain(calls: list[tuple[float, float]]) -> int:
    """The most calls of which each began after the one before had ended."""
    length, free = 0, 0.0
    for start, end in sorted(calls, key=lambda call: call[1]):
        if start >= free:
            length, free = length + 1, end
    return length


def on_mock(
    reply: Callable[[Any], str], run: Callable[[str], Measurement], delay: float
) -> Figures:
    calls = []

    def slowly(request: Any) -> str:
        start, text = time.time(), reply(request)
        time.sleep(max(0, start + delay - time.time()))
        calls.append((start, time.time()))
        return text

    with import_module("tests.mocks.chat").ChatServer(slowly) as server:
        outcome = run(server.url)
    cost, chain = outcome.cost, longest_chain(calls)
    return {
        "Wall time, s": cost.seconds,
        "CPU time, s": cost.cpu_seconds,
        "Calls": len(calls),
        "Longest chain of calls": chain,
        "Wall time over the chain's": cost.seconds / (chain * delay),
        "Peak memory, MB": cost.megabytes,
        "Time to the first call, s": min(calls)[0] - cost.began,
    }


def mock(side: str, task: Task, peer: Peer, options: argparse.Namespace) -> Figures:
    folder = options.runs_dir.resolve() / "mock" / side
    task = task._replace(concurrency=UNLIMITED)

    def ours(url: str) -> Measurement:
        base_install = {"STORM_CHECKER": "model", "STORM_EMBEDDINGS": "off"}
        env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "mock", **base_install}
        return run_storm(task, folder, f"openai/{HOSTED}", env)

    def theirs(url: str) -> Measurement:
        return run_peer(task, folder, peer, HOSTED, url, "mock")

    if side == "storm":
        import_seconds(Path(sys.executable), MODULES)  # to warm the disk's cache, as for the peer
        start_up = import_seconds(Path(sys.executable), MODULES)
        figures = on_mock(import_module("tests.mocks.scribe").Scribe(), ours, options.delay)
    else:
        warm(peer)
        start_up = import_seconds(peer.python, "knowledge_storm")
        figures = on_mock(import_module("tests.mocks.peer").reply, theirs, options.delay)
    return {**figures, "Start-up, s": start_up}


def on_engine(side: str, task: Task, peer: Peer, model: str, folder: Path) -> Measurement:
    """Each side gets an engine that has seen no prompt. storm loads its own, as it always does."""
    name = routes.resolve(model, None).model
    weights.locate(name, Progress())
    if side == "storm":
        return run_storm(task, folder, model, {})
    warm(peer)
    engine.CONTEXT = PEER_CONTEXT
    served = engine.start(name)
    return run_peer(task, folder, peer, "local", served.url, served.key)


def real(side: str, task: Task, peer: Peer, options: argparse.Namespace) -> Figures:
    topic = task.sources.parent
    settings = digest(options.model, task.perspectives, task.turns)[:8]
    folder = options.runs_dir.resolve() / f"{topic.name}-{settings}" / side
    stored = folder / "outcome.json"
    if side in options.again or not stored.exists():
        outcome = on_engine(side, task, peer, options.model, folder)
        write_atomic(stored, outcome.model_dump_json(indent=1).encode())
    outcome = Measurement.model_validate_json(stored.read_bytes())
    scores = json.loads(
        subprocess.check_output([sys.executable, options.scorer, outcome.article, topic])
    )
    usage = outcome.usage
    return {
        "Tokens": usage.prompt_tokens + usage.completion_tokens,
        "Of those, completion": usage.completion_tokens,
        "Calls": usage.calls,
        "Failed calls": outcome.failed,
        "Wall time, min": outcome.cost.seconds / 60,
        **{f"`{name}`": scores[name] for name in ("words", "facts_2000", "repeated", "copied")},
    }


def table(figures: Mapping[str, Figures]) -> str:
    """With both sides, a last column gives ours over the peer's."""
    head = ["Measure", *(SIDES[side] for side in figures), *["Ratio"] * (len(figures) > 1)]
    rows = [head, ["---"] * len(head)]
    for measure in next(iter(figures.values())):
        values = [side[measure] for side in figures.values()]
        cells = [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values]
        if len(values) > 1:
            cells.append(f"{values[0] / values[1]:.2f}" if values[1] else "")
        rows.append([measure, *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("server", choices=("mock", "real"), help="real: the embedded engine")
    add("topics", type=Path, help="holds NAME/reference.md and NAME/sources/")
    add("--topic", default="", metavar="NAME", help="or its beginning; default: the first")
    add("--sides", nargs="+", choices=SIDES, default=SIDES)
    add("--again", nargs="+", choices=SIDES, default=[], help="real: run a finished side again")
    add("--model", default="local", help="real: local or local:WEIGHTS")
    add("--scorer", type=Path, help="real: default score.py beside TOPICS")
    add("--delay", type=float, default=1, help="mock: seconds for each call")
    add("--perspectives", type=int, default=3)
    add("--turns", type=int, default=3)
    add("--peer-python", type=Path, default=Path(".venv/peer/bin/python"))
    add("--peer-encoder", default="sentence-transformers/paraphrase-MiniLM-L6-v2")
    add("--runs-dir", type=Path, default=Path("runs/compare"))
    options = parser.parse_args()
    options.scorer = options.scorer or options.topics.parent / "score.py"
    found = sorted(options.topics.resolve().glob(f"{options.topic}*/reference.md"))
    if not found or (options.server == "real" and not options.scorer.is_file()):
        parser.error("name a folder of topics with a scorer beside it: TOPICS=DIR")
    if "peer" in options.sides and not options.peer_python.exists():
        parser.error("the peer is not installed: run `make peer`")
    title = found[0].read_text("utf-8").splitlines()[0].lstrip("# ")
    sources, concurrency = found[0].with_name("sources"), Settings().concurrency
    task = Task(title, sources, options.perspectives, options.turns, concurrency)
    peer = Peer(options.peer_python.absolute(), options.peer_encoder)
    measure = mock if options.server == "mock" else real
    # storm goes first, while this process is still small and holds no engine.
    figures = {side: measure(side, task, peer, options) for side in SIDES if side in options.sides}
    print(f"{title}\n\n{table(figures)}")


if __name__ == "__main__":
    main()
