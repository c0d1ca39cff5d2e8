"""Time and peak memory of indexing generated corpora: `python -m benchmarks.indexing`."""

import argparse
import asyncio
import os
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

from storm.core.records import Source
from storm.retrieval.shelf import open_local

VOCABULARY = 50_000


def generate(folder: Path, files: int, paragraphs: int) -> None:
    """Notes with front matter, headings and wikilinks; 50 words a paragraph, by Zipf's law."""
    chance = random.Random(0)
    letters = "etaoinshrdlucmfwyp"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 10))) for _ in range(VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def sentence(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length)).capitalize()

    for number in range(files):
        parts = [f"---\ntitle: {sentence(4)}\ntags: [one, two]\n---"]
        for at in range(paragraphs):
            if at % 3 == 0:
                parts.append(f"## {sentence(3)}")
            link = f"[[note {chance.randrange(files)}]]" if at % 2 else f"**{sentence(2)}**"
            parts.append(f"{sentence(20)}. {sentence(14)} {link}. {sentence(14)}.")
        file = folder / f"{number % 100}" / f"note {number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n\n".join(parts), encoding="utf-8")


def index(folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and the process's peak megabytes."""
    source = Source(source_id="vault", source_type="vault", title="Vault", uri=str(folder))
    wall, cpu = time.perf_counter(), time.process_time()
    shelf, errors = asyncio.run(open_local(source, source.uri))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if errors or shelf.is_empty:
        raise SystemExit(f"The corpus was not indexed: {errors[:1]}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10)


def report(case: str, folder: Path) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        wall, cpu, peak = fresh.submit(index, folder).result()
    print(
        f"| {case} | {wall:.1f} | {cpu:.1f} | {peak:.0f} | {os.getloadavg()[0]:.1f} |", flush=True
    )


def vault(scratch: Path) -> None:
    generate(scratch / "vault", 10_000, paragraphs=6)
    report("10,000 notes of 300 words", scratch / "vault")
    with (scratch / "vault" / "0" / "note 0.md").open("a", encoding="utf-8") as note:
        note.write("\n\nOne more thought.")
    report("The same, after one edit", scratch / "vault")


def pages(scratch: Path) -> None:
    for count in (150, 1500):
        generate(scratch / str(count), count, paragraphs=46)
        report(f"{count:,} pages of 2,300 words", scratch / str(count))
    report("The same, unchanged", scratch / "1500")


def main() -> None:
    corpora = {"pages": pages, "vault": vault}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=corpora, default=corpora)
    chosen = parser.parse_args().only
    print("| Case | Wall, s | CPU, s | Peak, MB | Load |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STORM_CACHE_DIR"] = str(Path(scratch, "cache"))
        for name in chosen:
            corpora[name](Path(scratch))


if __name__ == "__main__":
    main()
