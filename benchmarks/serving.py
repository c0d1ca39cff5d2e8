"""How quickly `storm serve` answers among many runs while one more is at work.

`python -m benchmarks.serving RUN TOPIC FILE…` fills a scratch folder with copies of the finished
RUN, starts research on the files through the app, and asks for each screen in turn meanwhile.
"""

import argparse
import html
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import httpx

from storm.runs.folder import Run

DRAFT = "0" * 16
PAUSE = 0.25  # seconds between requests


def fill(folder: Path, run: Path, count: int) -> None:
    first = shutil.copytree(run, folder / "copy-0", ignore=shutil.ignore_patterns("steps", "agent"))
    for number in range(1, count):
        shutil.copytree(first, folder / f"copy-{number}", copy_function=os.link)


def start(client: httpx.Client, topic: str, files: list[Path], model: str) -> str:
    """The address of the new run."""
    for file in files:
        sent = client.put(
            f"/uploads/{DRAFT}", params={"name": file.name}, content=file.read_bytes()
        )
        sent.raise_for_status()
    reply = client.post("/runs", data={"topic": topic, "draft": DRAFT, "model": model})
    if not reply.is_redirect:
        raise SystemExit(reply.text)
    return reply.headers["location"]


def measure(
    client: httpx.Client, working: str, runs: int, seconds: float
) -> dict[str, list[float]]:
    """Each pass opens another copy, so that no cache of the last one helps."""
    cited = re.search(
        r'href="/runs/copy-0(/source\?[^"]*quote=[^"#]*)', client.get("/runs/copy-0").text
    )
    times, end, number = defaultdict(list), time.monotonic() + seconds, 0
    while time.monotonic() < end and 'data-state="working"' in client.get(working).text:
        run = f"/runs/copy-{(number := number + 1) % runs}"
        screens = {
            "Start": "/",
            "Library": "/runs",
            "Search": "/runs?q=the+first",
            "Article": run,
            "Evidence": f"{run}/evidence",
            "Source": f"{run}{html.unescape(cited[1]) if cited else '/source'}",
            "Questions": f"{run}/questions",
            "Versions": f"{run}/changes",
            "Research, finished": f"{run}/research",
            "Research, at work": working,
        }
        for name, address in screens.items():
            began = time.perf_counter()
            client.get(address).raise_for_status()
            times[name].append(1000 * (time.perf_counter() - began))
            time.sleep(PAUSE)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("topic")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--model", default="local")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch), asked.run, asked.runs)
        command = ["storm", "serve", "--no-open", "--json", "--runs-dir", scratch]
        with subprocess.Popen([sys.executable, "-m", *command], stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(next(iter(server.stdout or ())))["url"]
                with httpx.Client(base_url=url.partition("?")[0], timeout=120) as client:
                    client.get(url)
                    working = start(client, asked.topic, asked.files, asked.model)
                    times = measure(client, working, asked.runs, asked.seconds)
                    stages = Run.for_topic(asked.topic, scratch).record.stages
            finally:
                server.send_signal(signal.SIGINT)
    print("| Screen | Requests | Median, ms | Slowest, ms |\n|---|---|---|---|")
    for name, each in times.items():
        print(f"| {name} | {len(each)} | {statistics.median(each):.0f} | {max(each):.0f} |")
    reached = [stage for stage, state in stages.items() if state != "pending"][-1:]
    print(f"The run reached {''.join(reached)}. Load: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
