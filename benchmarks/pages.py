"""What keeping pages current costs: `python -m benchmarks.pages`. docs/build.md has the method."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from importlib import import_module
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from storm.core.paths import write_atomic
from storm.pages.config import load_project
from storm.pages.freshness import Freshness
from storm.pages.lock import Lock, Seen, fingerprint, read_lock, write_lock

STORM = [sys.executable, "-m", "storm", "build"]
OUTPUT = "wiki/page.md"
FILES_A_PAGE, FILE_WORDS, FILE_QUOTES = 10, 300, 15
MAP = """
from storm.core.settings import Settings
from storm.pages.proposal import map_of, read_repository
map_of(read_repository(Settings()), "large")
"""


def build() -> Any:
    done = subprocess.run([*STORM, "--json"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def tokens(report: Any) -> int:
    return int(report["usage"]["prompt_tokens"] + report["usage"]["completion_tokens"])


def locked() -> Lock:
    lock = read_lock(OUTPUT, Lock)
    assert lock is not None
    return lock


def figure_changes(lock: Lock) -> Iterator[tuple[Path, str, str]]:
    """For each figure that the page tells: its file, the text with it raised by one, the figure."""
    done = set()
    for sentence in lock.tree(OUTPUT).sentences():
        for item in sentence.citations:
            told = set(re.findall(r"\b\d+\b", sentence.text))
            figures = [found for found in re.finditer(r"\b\d+\b", item.quote) if found[0] in told]
            if not figures or item.quote in done or not (path := Path(item.url)).is_file():
                continue
            done.add(item.quote)
            figure, text = figures[-1], path.read_text(encoding="utf-8")
            ends = item.quote[: figure.start()], item.quote[figure.end() :]
            head, tail = (r"\s+".join(map(re.escape, end.split(" "))) for end in ends)
            if found := re.search(f"{head}({figure[0]}){tail}", text):
                raised = str(int(figure[0]) + 1)
                yield path, text[: found.start(1)] + raised + text[found.end(1) :], figure[0]


def changed_figures(topic: str, most: int) -> Lock:
    page = f'[[pages]]\ntopic = {json.dumps(topic)}\noutput = "{OUTPUT}"\nsources = ["docs"]\n'
    Path("storm.toml").write_text(page, encoding="utf-8")
    cold, lock = tokens(build()), locked()
    text = Path(OUTPUT).read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if line]
    words = sum(len(sentence.text.split()) for sentence in lock.tree(OUTPUT).sentences())
    print(f"Cold build: {words:,} words, {len(lines)} lines with text, {cold:,} tokens.\n")
    print("| Figure | Lines that stay | Tokens | Of a cold build |\n|---|---|---|---|")
    for path, changed, figure in list(figure_changes(lock))[:most]:
        original = path.read_bytes()
        write_atomic(path, changed.encode())
        shutil.rmtree("runs")
        spent, after = tokens(build()), Path(OUTPUT).read_text(encoding="utf-8").splitlines()
        stay = sum(line in after for line in lines) / len(lines)
        print(f"| {figure} in {path} | {stay:.1%} | {spent} | {spent / cold:.1%} |", flush=True)
        write_atomic(path, original)
        write_atomic(Path(OUTPUT), text.encode())
        write_lock(OUTPUT, lock)
    return lock


def generate(pages: int, shared: bool, model: Lock) -> None:
    """A fresh project in which every lock holds the full-length article of `model`."""
    chance, vocabulary = random.Random(0), " ".join(topics.values()).split()
    tables = []
    for page in range(pages):
        for file in range(FILES_A_PAGE):
            start = chance.randrange(len(vocabulary) - FILE_WORDS)
            text = f"# Service s{page}x\n\n{' '.join(vocabulary[start : start + FILE_WORDS])}\n"
            write_atomic(Path(f"docs/{page}/{file}.md"), text.encode())
        source = "docs" if shared else f"docs/{page}"
        tables.append(
            f'[[pages]]\ntopic = "Service s{page}x"\noutput = "wiki/{page}.md"\n'
            f'sources = ["{source}"]\n'
        )
    Path("storm.toml").write_text("\n".join(tables))
    Path(".git").mkdir()
    Path(".gitignore").write_text("".join(f"*.out{n}\n/build{n}/\n" for n in range(25)))
    project = load_project({})
    freshness = Freshness(project)
    quotes = " ".join(fingerprint(str(n), 5) for n in range(FILE_QUOTES))
    for each in project.pages:
        keyword, [source] = freshness.checkout.keyword(each), each.local
        hashes = freshness.checkout.followed(source, keyword, ())
        own = {
            "research": freshness.research(each),
            "keyword": keyword,
            "sources": {source: {n: Seen(hash=h, quotes=quotes) for n, h in hashes.items()}},
        }
        write_lock(each.output, model.model_copy(update=own))
        write_atomic(Path(each.output), b"A check never opens the page.\n")


def measured(*command: str) -> str:
    """Wall and CPU seconds and peak megabytes of the whole command."""
    # A child's peak starts from its parent's size, so a small process stands between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "u = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
    )
    start = time.perf_counter()
    said = subprocess.check_output([sys.executable, "-c", measure, *command], text=True)
    wall, (cpu, peak) = time.perf_counter() - start, map(float, said.split()[-2:])
    peak /= 2**20 if sys.platform == "darwin" else 2**10
    return f"{wall:.1f} | {cpu:.1f} | {peak:.0f} | {os.getloadavg()[0]:.1f}"


def mapped(files: int) -> str:
    """Parsing real code, resolving its imports, and making the map that `init --plan` shows."""
    installed = Path(sysconfig.get_path("purelib"))
    paths = sorted(random.Random(0).sample(sorted(installed.rglob("*.py")), files))
    for path in paths:
        write_atomic(path.relative_to(installed), path.read_bytes())
    size = sum(path.stat().st_size for path in paths) / 2**20
    return f"| {files:,} | {size:.0f} | {measured(sys.executable, '-P', '-c', MAP)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, help="a folder; by default Python's own reference")
    parser.add_argument("--topic", default="Exception handling in Python")
    parser.add_argument("--model", help="by default the tests' mock model")
    parser.add_argument("--api-base")
    parser.add_argument("--figures", type=int, default=5)
    parser.add_argument("--pages", type=int, nargs="*", default=[250, 1000])
    parser.add_argument("--files", type=int, default=5000, help="of installed packages, to map")
    given = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if given.source:
            shutil.copytree(given.source, scratch / "docs")
        else:
            for name, text in topics.items():
                write_atomic(scratch / "docs" / f"{name}.txt", text.encode())
        if given.model or given.api_base:
            os.environ.update(STORM_MODEL=given.model or "", STORM_API_BASE=given.api_base or "")
        else:
            scribe = import_module("tests.mocks.scribe").Scribe()
            server = stack.enter_context(import_module("tests.mocks.chat").ChatServer(scribe))
            os.environ.update(STORM_MODEL="mock", STORM_API_BASE=server.url)
            os.environ.update(STORM_CHECKER="model", STORM_EMBEDDINGS="off")
        with chdir(scratch):
            lock = changed_figures(given.topic, given.figures)
        print("\n| Pages | Files | Each page names | Wall, s | CPU, s | Peak, MB | Load |")
        print("|---|---|---|---|---|---|---|")
        for shared, named in [(False, "its own folder"), (True, "all the files")]:
            for pages in given.pages:
                with tempfile.TemporaryDirectory() as folder, chdir(folder):
                    generate(pages, shared, lock)
                    checked = measured(*STORM, "--check")
                    print(f"| {pages:,} | {pages * FILES_A_PAGE:,} | {named} | {checked} |")
        print(
            "\n| Files mapped | Text, MB | Wall, s | CPU, s | Peak, MB | Load |\n"
            + "|---" * 6
            + "|"
        )
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print(mapped(given.files))


if __name__ == "__main__":
    main()
