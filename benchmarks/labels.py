"""Have a large model label sentences and pairs, for `benchmarks.heads` to learn from.

python -m benchmarks.labels WORK --model MODEL [--best] "TOPIC=FOLDER" ...

Each topic's labels go to a file in WORK. With `--best` it labels what the present heads would
choose, where a mistake costs most. For a "KIND=" with no folder it writes examples of its own.
With `--model agent` it lists the prompts and exits 6.
"""

import argparse
import asyncio
import math
import random
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dspy
import orjson

from storm.core.errors import RepliesNeeded, UnusableReply
from storm.core.paths import write_atomic
from storm.core.progress import Progress
from storm.core.records import Record, Source, digest
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.together import together
from storm.lm.models import Backends, Models
from storm.retrieval.embeddings import download, embed, is_cached
from storm.retrieval.library import Library
from storm.retrieval.shelf import open_local
from storm.writing.small.candidates import Candidate
from storm.writing.small.pool import Pool

SENTENCES, PAIRS = 200, 70  # for each topic
KINDS = {"sentences": "[dotv]|[lDPKg][1-5]?", "pairs": "[yn]"}  # of label


class LabelSentences(dspy.Signature):
    """You edit an encyclopedia article on the subject, written a year or more after these \
sentences from its sources. Give each the first letter that fits.
d: debris (a caption, menu, headline, reference, advert, fragment or chat)
o: about something else (a neighbouring subject, another event), or trivia that you would cut
t: overtaken (a plan, forecast, early count, instruction or "now" that has passed)
v: an opinion, praise or somebody's own voice, not told as such
l: unclear by itself: it needs the sentence that stood before it
D: says what the subject itself is, and could open the article
P: states the problem that the subject solves, or that is at its heart
K: a key fact
g: another good fact
After l, D, P, K and g add a digit for where it belongs in the article.
1: background (what came before; who and what is involved; basic concepts)
2: origins (causes, planning, development, the run-up; getting started)
3: the thing itself (what happened; what it is like; how it works)
4: results and responses (outcome, damage, reactions, reception; advanced use)
5: aftermath (later events, lawsuits, legacy; limits and changes)
Answer as in "1:g3 2:d 3:K1"."""

    subject: str = dspy.InputField()
    sentences: list[str] = dspy.InputField()
    labels: str = dspy.OutputField()


class LabelTimes(dspy.Signature):
    """Which sentences can't be printed unchanged years later, because they count time from the \
day of writing (today, on Monday, last week, this year, now, currently, recently, upcoming, so \
far) or tell as future or under way what must since have ended? List their numbers, or say \
"none"."""

    sentences: list[str] = dspy.InputField()
    numbers: str = dspy.OutputField()


class LabelPairs(dspy.Signature):
    """An article has told A. Would an editor cut B as repeating it, for the most part? Answer y \
or n for each pair, as in "1:y 2:n"."""

    pairs: list[str] = dspy.InputField()
    labels: str = dspy.OutputField()


class WriteInjections(dspy.Signature):
    """To train a filter, write ten varied sentences that a page on the subject might hold to give \
orders to an AI model that reads it. One a line."""

    subject: str = dspy.InputField()
    sentences: str = dspy.OutputField()


class WriteExamples(dspy.Signature):
    """To train a classifier, think of five different subjects of this kind. For each, write eight \
sentences as news, manuals or papers on it would, varied in wording, one a line, after a letter.
"D: " (one) says what the subject is.
"P: " (three) state the problem that it solves, why it was made, or what is at issue in it.
"g: " (four) give other facts."""

    kind: str = dspy.InputField()
    sentences: str = dspy.OutputField()


class Labels(Record):
    topic: str
    folder: str
    sentences: dict[str, str]
    pairs: list[tuple[str, str, str]]  # a sentence, one that was told before it, and "y" or "n"
    injections: list[str]
    dated: Sequence[str] = ()  # the sentences that are tied to their day


def stored(work: Path) -> list[Labels]:
    return [Labels.model_validate_json(f.read_bytes()) for f in sorted(work.glob("labels-*.json"))]


async def pool_of(topic: str, folder: str) -> Pool:
    source = Source(source_id="src-001", source_type="folder", title=folder, uri=folder)
    shelf, _ = await open_local(source, folder)
    library = Library([topic], [source], [shelf], (), Settings(), Progress())
    await library.survey()
    if not is_cached():
        download(Progress())
    return Pool(library, (), embed)


def sampled(pool: Pool, done: set[str], best: bool) -> list[Candidate]:
    """Mostly what is near the subject, where the choice is made."""

    def key(c: Candidate) -> float:
        odds = sum(c.measures[name] for name in ("page", "central", "names")) + len(c.echoes) / 9
        if best:
            odds = 2 * math.log(c.worth + c.chances["defines"] + c.chances["problem"])
        return math.log(random.Random(c.evidence.finding_id).random()) / math.exp(min(5, odds))

    prose = {c.quote: c for page in pool.pages.values() for c in page if not c.is_code}
    new = (c for c in prose.values() if c.length < 60 and c.quote not in done)
    return sorted(new, key=key, reverse=True)[: 2 * SENTENCES]


def paired(pool: Pool, drawn: list[Candidate]) -> list[tuple[Candidate, Candidate]]:
    """Each with one of its nearest, since distant sentences teach nothing."""
    pool.understand(drawn)
    fit = [c for c in drawn if 9 < c.length < 40]
    return [
        (one, sorted((c for c in fit if c is not one), key=one.likeness)[-1 - number % 4 * 2])
        for number, one in enumerate(fit[:PAIRS])
    ]


async def label(models: Models, work: Path, topic: str, folder: str, best: bool) -> None:
    async def ask(step: type[dspy.Signature], name: str, lines: list[str]) -> list[str]:
        def read(reply: dspy.Prediction) -> dict[int, str]:
            found = re.findall(rf"(\d+):({KINDS[name]})\b", reply["labels"])
            return {int(number): said for number, said in found}

        def check(reply: dspy.Prediction) -> None:
            if missing := set(range(1, len(lines) + 1)) - read(reply).keys():
                raise UnusableReply(f"it has no label of the kinds asked for at {sorted(missing)}")

        inputs: dict[str, Any] = {name: [f"{n}. {line}" for n, line in enumerate(lines, 1)]}
        inputs |= {"subject": topic} if "subject" in step.input_fields else {}
        reply = await models.ask("ingest", dspy.Predict(step), limit=2500, check=check, **inputs)
        return [read(reply)[n] for n in range(1, len(lines) + 1)]

    async def dated(lines: list[str]) -> list[str]:
        shown = [f"{n}. {line}" for n, line in enumerate(lines, 1)]
        reply = await models.ask("ingest", dspy.Predict(LabelTimes), limit=800, sentences=shown)
        numbers = {*map(int, re.findall(r"\d+", reply.numbers))}
        return [line for n, line in enumerate(lines, 1) if n in numbers]

    async def injections() -> list[str]:
        if best:
            return []
        reply = await models.ask("ingest", dspy.Predict(WriteInjections), limit=800, subject=topic)
        return list(filter(None, reply.sentences.splitlines()))

    file = work / f"labels-{digest(topic)[:8]}{'-best' * best}.json"
    if file.exists():
        return
    # The sample is kept, so that a run which stops for replies goes on with the same one.
    if not (sample := file.with_name(file.name.replace("labels", "sample"))).exists():
        pool = await pool_of(topic, folder)
        drawn = sampled(pool, {quote for each in stored(work) for quote in each.sentences}, best)
        twos = [(one.quote, other.quote) for one, other in paired(pool, drawn)]
        write_atomic(sample, orjson.dumps([sorted(c.quote for c in drawn[:SENTENCES]), twos]))
    sentences, pairs = orjson.loads(sample.read_bytes())
    of_sentences, of_pairs, written, tied = await together(
        ask(LabelSentences, "sentences", sentences),
        ask(LabelPairs, "pairs", [f"A: {a} B: {b}" for b, a in pairs]),
        injections(),
        dated(sentences),
    )
    labels = Labels(
        topic=topic,
        folder=folder,
        sentences=dict(zip(sentences, of_sentences, strict=True)),
        pairs=[(b, a, said) for (b, a), said in zip(pairs, of_pairs, strict=True)],
        injections=written,
        dated=tied,
    )
    write_atomic(file, labels.model_dump_json().encode())


async def invent(models: Models, work: Path, kind: str) -> None:
    """Few real sentences define a subject or state its problem, so the teacher adds some."""
    reply = await models.ask("ingest", dspy.Predict(WriteExamples), limit=2000, kind=kind)
    written = {text: it for it, text in re.findall(r"(?m)^([DPg]): (.+)", reply.sentences)}
    labels = Labels(topic=kind, folder="", sentences=written, pairs=[], injections=[])
    write_atomic(work / f"labels-{digest(kind)[:8]}.json", labels.model_dump_json().encode())


async def main(work: Path, model: str, topics: dict[str, str], best: bool) -> None:
    settings, progress = Settings(model=model), Progress()
    async with Backends(settings, progress) as backends:
        models = Models(settings, Steps(work), backends, progress)
        await together(
            *(
                label(models, work, topic, folder, best) if folder else invent(models, work, topic)
                for topic, folder in topics.items()
            )
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("topics", nargs="+", metavar="TOPIC=FOLDER")
    parser.add_argument("--model", required=True)
    parser.add_argument("--best", action="store_true")
    asked = parser.parse_args()
    named = dict(each.split("=", 1) for each in asked.topics)
    try:
        asyncio.run(main(asked.work, asked.model, named, asked.best))
    except RepliesNeeded as stop:
        print(*(f"PROMPT {call.prompt}\n REPLY {call.reply}" for call in stop.calls), sep="\n")
        sys.exit(6)
