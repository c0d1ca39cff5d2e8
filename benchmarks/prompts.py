"""Choose the examples that the small Author's rewording step shows, with a large model as teacher.

python -m benchmarks.prompts WORK --model MODEL "TOPIC=FOLDER" ...

The teacher writes examples on invented subjects. DSPy's LabeledFewShot makes programs of them, the
embedded model rewords each topic's best passage with each, and the teacher judges the results. The
best program's examples are saved. It also prints how well the gate agrees with the teacher.
"""

import argparse
import asyncio
import re
import sys
from difflib import SequenceMatcher
from pathlib import Path
from statistics import fmean

import dspy
import orjson

from benchmarks.labels import pool_of
from storm.core.errors import RepliesNeeded
from storm.core.progress import Progress
from storm.core.records import Note
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.together import together
from storm.core.words import words
from storm.evidence.entailment import ENTAILMENT, Scorer
from storm.lm.models import Backends, Models
from storm.writing.assignment import Assignment
from storm.writing.dossier import as_note
from storm.writing.gate import ENTAILED
from storm.writing.small import passages, rewording

PROGRAMS, SHOWN, LINES = 4, 2, 6  # candidates; examples in each; lines from each topic


class WriteExamples(dspy.Signature):
    """Write eight examples that teach a very small model to reword sentences from web pages for \
an encyclopedia. Each has four short consecutive lines from a news story, review, paper or manual \
on an invented subject, and then one neutral sentence for each line. A sentence keeps the line's \
meaning, speaker, hedges, names and figures, in other words and another order. It adds nothing. It \
drops datelines, references, praise, an opening "But", "we" and "you", and every time that counts \
from the day of writing, and it tells news in the past tense. Each example shows most of this. \
Write "> line" and then "< sentence", four times, and a blank line after each example."""

    examples: str = dspy.OutputField()


class Judge(dspy.Signature):
    """A was reworded as B for an encyclopedia. Give each the first letter that fits.
    m: B says something that A doesn't, or changes who says it or how surely
    d: B still counts time from the day of writing, or keeps praise, debris or a writer's own voice
    g: B is good
    Answer as in "1:g 2:m"."""

    pairs: list[str] = dspy.InputField()
    labels: str = dspy.OutputField()


async def examples(teacher: Models) -> list[dspy.Example]:
    reply = await teacher.ask("ingest", dspy.Predict(WriteExamples), limit=3000)
    pairs = re.findall(r"(?m)^> (.+)\n< (.+)", reply.examples)
    return [
        dspy.Example(
            lines=[f"{n}. {line}" for n, (line, _) in enumerate(pairs[at : at + 4], 1)],
            sentences=[sentence for _, sentence in pairs[at : at + 4]],
        )
        for at in range(0, len(pairs), 4)
    ]


async def passage(topic: str, folder: str) -> list[Note]:
    pool = await pool_of(topic, folder)
    focus = dict.fromkeys(pool.candidates[: passages.SEEDS], 1.0)
    run = passages.theme(pool, passages.Chosen(), focus, 200, is_needed=True)
    return [as_note(c.evidence) for c in run if not c.is_code][:LINES]


def copied(source: str, sentence: str) -> float:
    """The share of its words that stand in a run of eight from the source."""
    blocks = SequenceMatcher(None, words(source), words(sentence)).get_matching_blocks()
    return sum(block.size for block in blocks if block.size >= 8) / len(words(sentence))


async def judged(teacher: Models, pairs: list[tuple[str, str]]) -> list[str]:
    shown = [f"{n}. A: {a} B: {b}" for n, (a, b) in enumerate(pairs, 1)]
    reply = await teacher.ask("ingest", dspy.Predict(Judge), limit=2500, pairs=shown)
    labels = dict(re.findall(r"(\d+):([mdg])", reply["labels"]))
    return [labels[str(n)] for n in range(1, len(pairs) + 1)]


async def main(work: Path, model: str, topics: dict[str, str]) -> None:
    large, small, steps, progress = Settings(model=model), Settings(), Steps(work), Progress()
    async with Backends(large, progress) as remote, Backends(small, progress) as local:
        teacher = Models(large, steps, remote, progress)
        student = Assignment("", small, Models(small, steps, local, progress), progress)
        written = await examples(teacher)
        runs = [
            await steps.once("ingest", each, list[Note], lambda: passage(*each))  # noqa: B023
            for each in topics.items()
        ]
        programs = [
            dspy.LabeledFewShot(k=SHOWN).compile(
                dspy.Predict(rewording.Reword), trainset=written[place * SHOWN :], sample=False
            )
            for place in range(PROGRAMS)
        ]
        programs, tries = [dspy.Predict(rewording.Reword), *programs], []
        for program in programs:
            said = await together(
                *(rewording.reworded(student, program, run, "dialogues") for run in runs)
            )
            tries.append([(note.evidence[0].quote, note.text) for run in said for note in run])
        pairs = sorted({pair for each in tries for pair in each})
        labels = dict(zip(pairs, await judged(teacher, pairs), strict=True))
    print("| Program | Good | Of the words, copied |\n|---|---|---|")
    good = [fmean(labels[pair] == "g" and copied(*pair) < 0.8 for pair in each) for each in tries]
    for number, each in enumerate(tries):
        print(f"| {number} | {good[number]:.0%} | {fmean(copied(*pair) for pair in each):.0%} |")
    best = programs[good.index(max(good))]
    saved = {"format": 1, "examples": [example.toDict() for example in best.demos]}
    rewording.EXAMPLES.write_bytes(orjson.dumps(saved, option=orjson.OPT_INDENT_2) + b"\n")
    scorer = Scorer(ENTAILMENT, steps, progress)
    passed = {pair: (await scorer.score(*pair)).support >= ENTAILED for pair in pairs}
    for name, kinds in (("faithful", "dg"), ("changed", "m")):
        its = [passed[pair] for pair in pairs if labels[pair] in kinds]
        print(f"{ENTAILMENT.repository} passes {sum(its)} of {len(its)} {name} ones.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("topics", nargs="+", metavar="TOPIC=FOLDER")
    parser.add_argument("--model", required=True)
    asked = parser.parse_args()
    try:
        asyncio.run(main(asked.work, asked.model, dict(t.split("=", 1) for t in asked.topics)))
    except RepliesNeeded as stop:
        print(*(f"PROMPT {call.prompt}\n REPLY {call.reply}" for call in stop.calls), sep="\n")
        sys.exit(6)
