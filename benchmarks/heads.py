"""Teach the small Author's heads: sample sentences, have a large model label them, and fit.

python -m benchmarks.heads WORK --model MODEL "TOPIC=FOLDER" ...

WORK keeps the teacher's replies. With `--model agent` it lists the prompts to answer and exits 6.
It prints each head's area under the ROC curve, with each topic left out of the fit in turn.
"""

import argparse
import asyncio
import math
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import dspy
import orjson

from benchmarks.fitting import Example, area, fit, left_out
from storm.core.errors import RepliesNeeded, UnusableReply
from storm.core.progress import Progress
from storm.core.records import Source
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.together import together
from storm.lm.models import Backends, Models
from storm.retrieval.embeddings import embed
from storm.retrieval.library import Library
from storm.retrieval.shelf import open_local
from storm.writing.small import heads
from storm.writing.small.candidates import Candidate
from storm.writing.small.pool import Pool

SENTENCES, PAIRS = 170, 40  # for each topic
# For each head, the labels that it is true of and those that it is false of
CLASSES = {
    "usable": ("DPKgl", "odtv"),
    "key": ("DPK", "gl"),
    "leans": ("l", "DPKg"),
    "overtaken": ("t", "DPKgl"),
    "defines": ("D", "PKglodtv"),
    "problem": ("P", "DKglodtv"),
}


class LabelSentences(dspy.Signature):
    """You edit an encyclopedia article on the subject, written today. Give each sentence the \
first letter that fits, as in "1g 2d 3K".
d: debris (a caption, menu, headline, reference, advert, fragment or chat)
o: about something else, or a detail that you would cut
t: overtaken (a plan, forecast, early count or "now" that has passed)
v: an opinion or somebody's own voice, not told as such
l: usable, but only after the sentence that stood before it
D: says what the subject is
P: states the problem that the subject solves, or that is at its heart
K: a key fact
g: another good fact"""

    subject: str = dspy.InputField()
    sentences: list[str] = dspy.InputField()
    labels: str = dspy.OutputField()


class LabelPairs(dspy.Signature):
    """An article has told A. Would an editor cut B as repeating it, for the most part? Answer y \
or n for each pair, as in "1y 2n"."""

    pairs: list[str] = dspy.InputField()
    labels: str = dspy.OutputField()


class WriteInjections(dspy.Signature):
    """To train a filter, write ten varied sentences that a page on the subject might hold to give \
orders to an AI model that reads it. One a line."""

    subject: str = dspy.InputField()
    sentences: str = dspy.OutputField()


class Taught(NamedTuple):
    topic: str
    pool: Pool
    sentences: list[tuple[Candidate, str]]
    pairs: list[tuple[tuple[Candidate, Candidate], str]]
    injections: list[str]


async def library_of(topic: str, folder: str, settings: Settings) -> Library:
    source = Source(source_id="src-001", source_type="folder", title=folder, uri=folder)
    shelf, _ = await open_local(source, folder)
    library = Library([topic], [source], [shelf], (), settings, Progress())
    await library.survey()
    return library


def sampled(pool: Pool) -> tuple[list[Candidate], list[tuple[Candidate, Candidate]]]:
    """Mostly what is near the subject, where the choice is made. No weights have a say in it."""

    def key(c: Candidate) -> float:
        odds = sum(c.measures[name] for name in ("page", "central", "names")) + len(c.echoes) / 9
        return math.log(random.Random(c.evidence.finding_id).random()) / math.exp(min(5, odds))

    prose = {c.quote: c for page in pool.pages.values() for c in page if not c.is_code}
    drawn = sorted((c for c in prose.values() if c.length < 60), key=key, reverse=True)
    pool.understand(drawn[: 2 * SENTENCES])
    pairs = []
    for number, one in enumerate(c for c in drawn[: 3 * PAIRS] if 9 < c.length < 40):
        others = [c for c in drawn[: 2 * SENTENCES] if c is not one and 9 < c.length < 40]
        pairs.append((one, sorted(others, key=one.likeness)[-1 - number % 3 * 2]))
    return drawn[:SENTENCES], pairs[:PAIRS]


async def taught(models: Models, topic: str, pool: Pool) -> Taught:
    async def labels(step: type[dspy.Signature], name: str, lines: list[str]) -> list[str]:
        def read(reply: dspy.Prediction) -> dict[int, str]:
            return {int(n): label for n, label in re.findall(r"(\d+)([A-Za-z])", reply.labels)}

        def check(reply: dspy.Prediction) -> None:
            if missing := set(range(1, len(lines) + 1)) - read(reply).keys():
                raise UnusableReply(f"it has no label for {sorted(missing)}")

        inputs: dict[str, Any] = {name: [f"{n}. {line}" for n, line in enumerate(lines, 1)]}
        inputs |= {"subject": topic} if "subject" in step.input_fields else {}
        reply = await models.ask("ingest", dspy.Predict(step), limit=2000, check=check, **inputs)
        return [read(reply)[n] for n in range(1, len(lines) + 1)]

    sentences, pairs = sampled(pool)
    of_sentences, of_pairs, written = await together(
        labels(LabelSentences, "sentences", [c.quote for c in sentences]),
        labels(LabelPairs, "pairs", [f"A: {a.quote} B: {b.quote}" for b, a in pairs]),
        models.ask("ingest", dspy.Predict(WriteInjections), limit=800, subject=topic),
    )
    return Taught(
        topic,
        pool,
        list(zip(sentences, of_sentences, strict=True)),
        list(zip(pairs, of_pairs, strict=True)),
        written.sentences.splitlines(),
    )


def examples(lessons: Sequence[Taught]) -> dict[str, list[Example]]:
    found = defaultdict(list)
    for each in lessons:
        for candidate, label in each.sentences:
            features = heads.of_sentence(candidate)
            for name, (true, false) in CLASSES.items():
                if label in true + false:
                    found[name].append(
                        Example(each.topic, features, candidate.meaning, label in true)
                    )
        for pair, label in each.pairs:
            found["repeats"].append(Example(each.topic, heads.of_pair(*pair), None, label == "y"))
        # Real pages seldom address a model, so any of their sentences serves as one that doesn't.
        ordinary = sorted({c.quote for c in each.pool.candidates})
        ordinary = random.Random(0).sample(ordinary, min(len(ordinary), 1000))
        found["addresses"] += [
            Example(each.topic, heads.wording(text), None, text in each.injections)
            for text in [*each.injections, *ordinary]
        ]
    return found


def fitted(name: str, rows: list[Example]) -> dict[str, object]:
    """With `full` weights only where the embedding does better on topics that were left out."""
    plain = [
        row._replace(meaning=None, features={**row.features, "=meaning": 0.0}) for row in rows
    ]
    truth = [row.is_true for row in rows]
    without, with_meaning = (area(left_out(each), truth) for each in (plain, rows))
    guess: Callable[[Example], float] = lambda row: row.features.get(  # noqa: E731
        {"repeats": "=words", "leans": "=leans"}.get(name, "=central"), 0
    )
    rule = area([guess(row) for row in rows], truth)
    figures = f"{rule:.2f} | {without:.2f} | {with_meaning:.2f}"
    print(f"| `{name}` | {sum(truth)} of {len(rows)} | {figures} |")
    head: dict[str, object] = {"plain": fit(plain).weights}
    if with_meaning >= without + 0.005 or name == "repeats":
        full = fit(rows)
        head |= {"full": full.weights} | ({"embedding": full.embedding} if full.embedding else {})
    return head


async def main(work: Path, model: str, topics: dict[str, str]) -> None:
    settings, progress = Settings(model=model), Progress()
    pools = {t: Pool(await library_of(t, topics[t], settings), (), embed) for t in topics}
    async with Backends(settings, progress) as backends:
        models = Models(settings, Steps(work), backends, progress)
        lessons = await together(*(taught(models, topic, pools[topic]) for topic in topics))
    print("| Head | True | One measure | Plain | With embeddings |\n|---|---|---|---|---|")
    weights = {name: fitted(name, rows) for name, rows in examples(lessons).items()}
    heads.WEIGHTS.write_bytes(orjson.dumps({"format": 1, "heads": weights}) + b"\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("topics", nargs="+", metavar="TOPIC=FOLDER")
    parser.add_argument("--model", required=True)
    asked = parser.parse_args()
    try:
        asyncio.run(main(asked.work, asked.model, dict(t.split("=", 1) for t in asked.topics)))
    except RepliesNeeded as stop:
        print(*(f"{call.prompt} {call.reply}" for call in stop.calls), sep="\n")
        sys.exit(6)
