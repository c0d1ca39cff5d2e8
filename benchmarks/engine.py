"""The embedded engine's speed, stock against tuned: `python -m benchmarks.engine`."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import httpx
import psutil

from storm.core.progress import Progress
from storm.lm import engine, kernels, weights


class Load(NamedTuple):
    calls: int  # at once
    prompt: int  # tokens of each call
    reply: int


LOADS = {"Prompt": Load(1, 384, 1), "Batch": Load(engine.SLOTS, 1, 24), "Alone": Load(1, 1, 16)}


def speed(served: engine.Engine, load: Load, by_cpu: bool) -> float:
    """Tokens through the model a second, by the clock or by the engine's CPU time."""
    assert served.process
    process = psutil.Process(served.process.pid)

    def now() -> float:
        return sum(process.cpu_times()[:2]) if by_cpu else time.perf_counter()

    def call(number: int) -> int:
        prompt = list(range(1000 + number, 1000 + number + load.prompt))
        body = {"prompt": prompt, "max_tokens": load.reply, "temperature": 0}
        reply = client.post("completions", json=body | {"ignore_eos": True, "cache_prompt": False})
        # The last token of a reply is never read back.
        return int(reply.raise_for_status().json()["usage"]["total_tokens"]) - 1

    headers = {"Authorization": f"Bearer {served.key}"}
    with (
        httpx.Client(base_url=served.url, headers=headers, timeout=None, trust_env=False) as client,
        ThreadPoolExecutor(load.calls) as pool,
    ):
        began = now()
        return sum(pool.map(call, range(load.calls))) / (now() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=weights.DEFAULT, help="what follows local: in --model")
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts")
    parser.add_argument("--busy", action="store_true", help="one thread, timed in CPU seconds")
    options = parser.parse_args()
    library = kernels.prepare(Progress())
    if not library:
        raise SystemExit(f"There is no tuned build to measure. {kernels.build().detail}")
    path, threads = weights.locate(options.model, Progress()), 1 if options.busy else engine.cores()
    builds = [engine.launch(path, each, threads, Progress()) for each in (None, library)]
    print(f"{path.name}, {threads} threads, tokens a {'CPU ' * options.busy}second\n")
    print("| Work | Stock | Tuned | Ratio | Load |\n|---|---|---|---|---|")
    for name, load in LOADS.items():
        # The builds take turns, so that a slow spell of the machine falls on both.
        rounds = [[speed(b, load, options.busy) for b in builds] for _ in range(options.rounds)]
        stock, tuned = map(max, zip(*rounds, strict=True))
        figures = f"{stock:.1f} | {tuned:.1f} | {tuned / stock:.2f} | {os.getloadavg()[0]:.1f}"
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
