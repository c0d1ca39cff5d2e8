"""Fit the small Author's heads to the labels that `benchmarks.labels` has left in each WORK.

python -m benchmarks.heads WORK ...

It prints each head's mean area under the ROC curve, on topics that were left out of the fit.
"""

import asyncio
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import orjson

from benchmarks.fitting import INVENTED, Example, area, fit
from benchmarks.labels import Labels, pool_of, stored
from storm.retrieval.embeddings import embed
from storm.writing.small import heads
from storm.writing.small.pool import Pool

# For each head, the labels that it is true of and those that it is false of
CLASSES = {
    "usable": ("DPKgl", "odtv"),
    "subject": ("DPKgl", "o"),
    "key": ("DPK", "gl"),
    "leans": ("l", "DPKg"),
    "overtaken": ("t", "DPKgl"),
    "defines": ("D", "PKglodtv"),
    "problem": ("P", "DKglodtv"),
}
# Likewise for a sentence's place. The five places can't be told apart on a new topic.
PLACES = {"background": ("1", "2345"), "late": ("45", "12")}
REACH = {"subject": 0.35, "dated": 0.5}  # these learn the topics' own words unless held back
ORDINARY = 700  # sentences from each topic


def examples(labels: Labels, pool: Pool) -> Iterator[tuple[str, Example]]:
    """Each with the name of the head that it teaches."""
    topic, known = labels.topic, {c.quote: c for page in pool.pages.values() for c in page}
    named = {*labels.sentences, *(text for pair in labels.pairs for text in pair[:2])}
    pool.understand(known[text] for text in sorted(named & known.keys()))
    for text, said in labels.sentences.items():
        label, part = said[0], said[1:]
        yield "dated", Example(topic, heads.wording(text), None, text in labels.dated)
        if candidate := known.get(text):
            truths = {name: label in t for name, (t, f) in CLASSES.items() if label in t + f}
            truths |= {name: part in t for name, (t, f) in PLACES.items() if part and part in t + f}
            features = heads.of_sentence(candidate)
            for name, is_true in truths.items():
                yield name, Example(topic, features, candidate.meaning, is_true)
    for one, other, said in labels.pairs:
        if one in known and other in known:
            features = heads.of_pair(known[one], known[other])
            yield "repeats", Example(topic, features, None, said == "y")
    # Real pages seldom address a model, so any of their sentences serves as one that doesn't.
    ordinary = random.Random(0).sample(sorted(known), min(len(known), ORDINARY))
    for text in [*labels.injections, *ordinary] if labels.injections else ():
        yield "addresses", Example(topic, heads.wording(text), None, text in labels.injections)


def invented(labels: Labels) -> Iterator[tuple[str, Example]]:
    """The teacher's own sentences, which stand on no page."""
    for (text, label), meaning in zip(
        labels.sentences.items(), embed([*labels.sentences]), strict=True
    ):
        features = heads.wording(text) | {INVENTED: 3.0}
        for name in ("defines", "problem"):
            yield name, Example(labels.topic, features, meaning, label in CLASSES[name][0])


def fitted(name: str, rows: list[Example]) -> dict[str, object]:
    """With `full` weights only where the embedding does better on topics that were left out."""
    blind = dict.fromkeys((name for name in rows[0].features if name.startswith("=meaning")), 0.0)
    plain = [row._replace(meaning=None, features={**row.features, **blind}) for row in rows]
    reach = REACH.get(name, 1)
    without, with_meaning = area(plain, reach), area(rows, reach)
    real = [row.is_true for row in rows if INVENTED not in row.features]
    print(f"| `{name}` | {sum(real)} of {len(real)} | {without:.2f} | {with_meaning:.2f} |")
    head: dict[str, object] = {"plain": fit(plain, reach).weights}
    if with_meaning >= without + 0.005 or name == "repeats":
        full = fit(rows, reach)
        head |= {"full": full.weights} | ({"embedding": full.embedding} if full.embedding else {})
    return head


def main(folders: list[Path]) -> None:
    found, pools = defaultdict(list), {}
    for labels in (each for folder in folders for each in stored(folder)):
        if labels.folder and labels.topic not in pools:
            pools[labels.topic] = asyncio.run(pool_of(labels.topic, labels.folder))
        pool = pools.get(labels.topic)
        for name, example in examples(labels, pool) if pool else invented(labels):
            found[name].append(example)
    print("| Head | True | By words | With embeddings |\n|---|---|---|---|")
    weights = {name: fitted(name, found[name]) for name in sorted(found)}
    heads.WEIGHTS.write_bytes(orjson.dumps({"format": 1, "heads": weights}) + b"\n")


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])] or sys.exit(__doc__))
