"""Measure `storm verify` on labelled claims: python -m benchmarks.claims FILE.jsonl

Each line holds `claim`, `evidence` and `label`, scored as "supported" against the rest. Model
scores are kept in storm's cache, so only the first run takes minutes.
"""

import argparse
import asyncio
import json
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from storm.core.paths import cache_dir
from storm.core.progress import Progress
from storm.core.steps import Steps
from storm.evidence.entailment import ENTAILMENT, Score, Scorer
from storm.sources.documents import parse
from storm.verify.cited import Statement
from storm.verify.nearest import Page
from storm.verify.support import Blend, Case, prepare, weigh
from storm.writing.gate import premise

FOLDS = 5
SHUFFLES = 10
GRID = [Blend(weight / 10, mark / 40) for weight in range(6) for mark in range(8, 38)]


def rates(passed: Sequence[bool], labels: Sequence[bool], rows: Iterable[int]) -> list[float]:
    """The percentage of supported claims that pass, and of the others that fail."""
    pairs = [(passed[row], labels[row]) for row in rows]
    return [100 * fmean(p == kind for p, label in pairs if label == kind) for kind in (True, False)]


def cross_validated(passes: dict[Blend, list[bool]], labels: Sequence[bool], seed: int) -> float:
    """Balanced accuracy when each claim is judged by the blend that is best on other folds."""
    order = random.Random(seed).sample(range(len(labels)), len(labels))
    held_out = [False] * len(labels)
    for fold in range(FOLDS):
        training = [row for place, row in enumerate(order) if place % FOLDS != fold]
        scores = {blend: sum(rates(passes[blend], labels, training)) for blend in GRID}
        best = max(GRID, key=scores.__getitem__)
        for row in order[fold::FOLDS]:
            held_out[row] = passes[best][row]
    return fmean(rates(held_out, labels, order))


async def read(row: dict[str, str], scorer: Scorer) -> tuple[Case, Score]:
    page = Page(parse(row["evidence"].replace("\n", "\n\n").encode(), "source.txt"))
    case = prepare(Statement(row["claim"], 1), "", [page])
    if case.settled or case.doubt:
        return case, Score(0)
    return case, await scorer.score(premise(case.claim), case.claim.text)


async def measure(rows: Sequence[dict[str, str]]) -> dict[str, float]:
    scorer = Scorer(ENTAILMENT, Steps(cache_dir() / "verify"), Progress())
    readings = [await read(row, scorer) for row in rows]
    labels = [row["label"] == "supported" for row in rows]
    passes = {
        blend: [(case.settled or weigh(case, score, blend)).supported for case, score in readings]
        for blend in (*GRID, Blend())
    }
    folded = [cross_validated(passes, labels, seed) for seed in range(SHUFFLES)]
    kept, caught = rates(passes[Blend()], labels, range(len(rows)))
    return {
        "claims": len(rows),
        "cross_validated": fmean(folded),
        "cross_validated_lowest": min(folded),
        "cross_validated_highest": max(folded),
        "as_shipped": (kept + caught) / 2,
        "supported_that_pass": kept,
        "others_that_fail": caught,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sample", type=int, help="score only a seeded sample of this size")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.file.read_bytes().splitlines() if line.strip()]
    if options.sample:
        rows = random.Random(0).sample(rows, min(options.sample, len(rows)))
    results = asyncio.run(measure(rows))
    print(json.dumps({name: round(value, 1) for name, value in results.items()}, indent=2))


if __name__ == "__main__":
    main()
