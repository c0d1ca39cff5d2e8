"""Whatever befalls a command, running it again ends in the files of an undisturbed run.

`python -m tests.faults.chaos 200` tries 200 seeds. A seed chooses the command, the passing faults
and the stops; the order of parallel work is left to the machine.
"""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random
from typing import NamedTuple

from storm.lm.question import RETRY_HINT
from tests.faults.launcher import Ended, Launcher, Stop
from tests.mocks import exa, zephyr
from tests.mocks.chat import ChatServer, Fault
from tests.mocks.editor import Editor
from tests.mocks.scribe import Scribe
from tests.mocks.site import Response, page

RESEARCH = ("research", zephyr.TOPIC, "-s", "docs", "--retriever", "exa")
COMMANDS = {
    "article": (*RESEARCH, "--format", "html"),
    "build": ("build",),
    "report": (*RESEARCH, "--template", "report", "--vault", "notes"),
    "update": ("build",),
    "ask": ("ask", zephyr.TOPIC, "How many people came to the conference?"),
    "revise": ("revise", zephyr.TOPIC, "Add a section on backups"),
    "undo": ("revise", zephyr.TOPIC, "--undo"),
}
FOLLOWS = {"ask": "article", "revise": "article", "undo": "revise"}
VERSIONS = "runs/zephyr-queue/versions/index.json"
PROJECT = """effort = "low"
max_perspectives = 1
[build]
index = "wiki/index.md"
[[pages]]
topic = "Zephyr queue"
output = "wiki/zephyr.md"
sources = ["docs", "{url}/survey"]
max_turns = 1
"""
PAGES = {
    "survey": "A survey in 2024 found that 61 firms run the Zephyr queue in production.",
    "review": "The Zephyr queue was slower than two rivals in a test of small messages.",
    "outage": "A failed disk stopped the Zephyr queue of a Danish bank for three hours.",
    "clients": "Volunteers maintain clients of the Zephyr queue for seven languages.",
    "talk": "The first conference on the Zephyr queue drew 200 people to Malmö.",
}
SOON = {"Retry-After": "0.01"}
MODEL_FAULTS = [
    *(Fault(status, headers=SOON) for status in (429, 500, 502, 503)),
    *(Fault(drop=True), Fault(text=None), Fault(text="<think>The user wants")),
    Fault(text="Half a", finish="length"),
]
CODES = {"kill": -signal.SIGKILL, "tear": -signal.SIGXFSZ, "interrupt": 130, "full": 1}
PARALLEL = 4  # model calls


class Undisturbed(NamedTuple):
    before: dict[str, bytes]
    after: dict[str, bytes]
    ended: Ended
    replies: int


class World:
    """A model, a search engine with its pages, and a folder, for one seed after another."""

    def __init__(self, root: Path, launch: Launcher, model: ChatServer, web: exa.Exa):
        self.root, self._launch, self._web = root, launch, web
        self.tally = Counter()
        self.slowest = 0.0  # from Ctrl-C to the end of the process
        self._kind, self._seed, self._failed, self._replies = None, None, set(), 0
        self._lock = threading.Lock()
        self._undisturbed: dict[str, Undisturbed] = {}
        self._variables = {
            "PATH": os.environ["PATH"],
            "STORM_CACHE_DIR": str(root / "cache"),
            "STORM_DATA_DIR": str(root / "data"),
            "STORM_MODEL": "mock",
            "STORM_API_BASE": model.url,
            "STORM_CHECKER": "model",
            "STORM_EMBEDDINGS": "off",
            "STORM_CONCURRENCY": str(PARALLEL),
            "SSL_CERT_DIR": str(root),  # loopback needs none, and loading the usual ones is slow
            "EXA_BASE_URL": web.url,
            "EXA_API_KEY": exa.KEY,
        }
        model.reply = self._reply
        web.results = self._results
        answer = web.answer
        web.answer = lambda request: self._web_fault(request) or answer(request)
        for name, text in PAGES.items():
            web.add(f"/{name}", page(f"Zephyr queue {name}", text))

    def _fault(self, key: str, chance: float, faults: list):
        """A request fails at most once, so that every fault is a passing one."""
        chosen = Random(f"{self._seed} {key}")
        with self._lock:
            if self._seed is None or key in self._failed or chosen.random() > chance:
                return None
            self._failed.add(key)
            self.tally["model faults" if faults is MODEL_FAULTS else "web faults"] += 1
        return chosen.choice(faults)

    def _reply(self, request):
        last = request["messages"][-1]
        last["content"] = request.user.partition(RETRY_HINT.partition("{")[0])[0]
        if fault := self._fault(request.system + request.user, 0.15, MODEL_FAULTS):
            return fault
        # Replies come in another order for each seed.
        time.sleep(Random(f"{self._seed} {request.user}").random() / 100)
        with self._lock:
            self._replies += 1
        editor = Editor(Scribe())
        editor.leave_out("backups")
        return (editor if self._kind in FOLLOWS else editor.scribe)(request)

    def _web_fault(self, request):
        if any(key.startswith("/robots") for key in self._failed) and request.path != "/search":
            return None  # with that of robots.txt, a page's own fault would be its second
        faults = [Response("Later", status) for status in (429, 500, 503)]
        return self._fault(f"{request.path} {request.body}", 0.2, faults)

    def _results(self, query):
        quoted, *fetched = Random(query).sample(sorted(PAGES), 3)
        return [
            exa.result(f"https://{quoted}.example/", f"Zephyr queue {quoted}", PAGES[quoted]),
            *(exa.result(f"{self._web.url}/{name}", "", None) for name in fetched),
        ]

    def files(self) -> dict[str, bytes]:
        paths = (path for path in self.root.rglob("*") if path.is_file())
        found = {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}
        return {name: data for name, data in found.items() if not name.startswith("cache/")}

    def _reset(self, files: dict[str, bytes], seed: int | None) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        for name, data in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(data)
        self._seed, self._failed, self._replies = seed, set(), 0

    def run(self, kind: str, stop: Stop | None = None) -> Ended:
        self._kind = kind
        ended = self._launch(
            *COMMANDS[kind], stop=stop, folder=self.root, variables=self._variables
        )
        assert "Traceback" not in ended.err, f"{stop}\n{ended.err}"
        return ended

    def undisturbed(self, kind: str) -> Undisturbed:
        if kind not in self._undisturbed:
            before = {f"docs/{name}": text.encode() for name, text in zephyr.FILES.items()}
            before["storm.toml"] = PROJECT.format(url=self._web.url).encode()
            before["notes/mine.md"] = b"Our team has run the Zephyr queue on two hosts since May."
            if kind == "update":
                built = self.undisturbed("build").after
                before = {name: data for name, data in built.items() if name[:5] != "runs/"}
                before["docs/design.md"] = before["docs/design.md"].replace(b"9443", b"9444")
                before["docs/overview.md"] += b"The Zephyr queue gained a web console in 2025.\n"
            if kind in FOLLOWS:
                before = self.undisturbed(FOLLOWS[kind]).after
            self._reset(before, None)
            ended = self.run(kind)
            assert ended.code == 0, ended.err
            assert kind not in ("revise", "undo") or "## Backups" in ended.out, ended.out
            self._undisturbed[kind] = Undisturbed(before, self.files(), ended, self._replies)
        return self._undisturbed[kind]

    def _stops(self, chosen: Random, whole: Ended):
        """Three stops, at least one of them SIGKILL, which together fall within one run's work."""
        ways = ["kill", *chosen.sample(sorted(CODES), 2)]
        chosen.shuffle(ways)
        cuts = sorted(chosen.random() for _ in ways)
        for how, start, end in zip(ways, [0, *cuts], cuts, strict=False):
            share = end - start
            when = 1 + int(share * whole.events) if chosen.random() < 0.6 else end * whole.cpu * 0.7
            yield Stop(how, when, chosen.choice([0, 10, 300]))

    def disturb(self, seed: int, kind: str | None = None, stops: list[Stop] | None = None) -> None:
        kind = kind or list(COMMANDS)[seed % len(COMMANDS)]
        before, after, whole, replies = self.undisturbed(kind)
        stops = stops or list(self._stops(Random(seed), whole))
        self._reset(before, seed)
        for stop in stops:
            ended = self.run(kind, stop)
            # A stop that comes as the work ends may change nothing.
            assert ended.code in (0, CODES[stop.how]), f"{stop}: exit {ended.code}\n{ended.err}"
            if ended.code:
                self.tally[stop.how] += 1
                replies += PARALLEL
            if ended.code and stop.how == "full":
                assert "space" in ended.err.splitlines()[-1], f"{stop}\n{ended.err}"
            if ended.code and stop.how == "interrupt":
                self.slowest = max(self.slowest, ended.lingered)
            _require_whole(self.files(), before, after, stop)
            if self.files().get(VERSIONS) == after.get(VERSIONS) != before.get(VERSIONS):
                break  # it got to its end, so the same command would be one more revision
        else:
            ended = self.run(kind)
            assert ended.code == 0, f"after {stops}\n{ended.err}"
        ours, theirs = _results(self.files()), _results(after)
        differing = sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))
        assert not differing, f"{kind} after {stops}: {differing}"
        assert self._replies <= replies, f"{kind} after {stops} repeated finished calls"


def _require_whole(files, before, after, stop) -> None:
    """JSON grows as a run goes on. Any other file is as it was, or as it will be."""
    for name, data in files.items():
        if name.endswith(".json"):
            json.loads(data)
        elif not name.endswith((".tmp", ".lock", "/forced")):
            assert data in (before.get(name), after.get(name)), f"{stop} tore {name}"
    assert before.keys() <= files.keys(), f"{stop} lost a file"


def _results(files: dict[str, bytes]) -> dict[str, bytes]:
    """`run.json` counts the calls, and steps are only a means. A leftover draft is a difference."""
    return {
        name: data
        for name, data in files.items()
        if name.endswith(".tmp") or not (name.endswith(("run.json", ".lock")) or "/steps/" in name)
    }


@contextmanager
def world(root: Path, launch: Launcher):
    with ChatServer(None) as model, exa.Exa() as web:
        yield World(root, launch, model, web)


def _try(seeds: range) -> tuple[Counter, float]:
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()), "project")
        ours = stack.enter_context(world(root, stack.enter_context(Launcher())))
        for seed in seeds:
            try:
                ours.disturb(seed)
                ours.tally["passed"] += 1
            except (AssertionError, json.JSONDecodeError) as error:
                ours.tally["failed"] += 1
                print(f"Seed {seed} failed: {error}", flush=True)
        return ours.tally, ours.slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="seeds at once")
    asked = parser.parse_args()
    seeds = range(asked.first, asked.first + asked.seeds)
    with ThreadPoolExecutor(asked.jobs) as pool:
        parts = list(pool.map(_try, [seeds[job :: asked.jobs] for job in range(asked.jobs)]))
    tally = sum((counts for counts, _ in parts), Counter())
    print(", ".join(f"{name} {count}" for name, count in sorted(tally.items())))
    print(f"The slowest Ctrl-C took {max(slowest for _, slowest in parts):.2f} s.")
    sys.exit(1 if tally["failed"] else 0)


if __name__ == "__main__":
    main()
