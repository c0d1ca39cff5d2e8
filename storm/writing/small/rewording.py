"""A passage in the model's own words, line for line."""

import re
from collections.abc import Sequence
from pathlib import Path

import dspy
import orjson

from storm.core.names import Stage
from storm.core.records import Note
from storm.core.together import together
from storm.core.words import terms
from storm.evidence.prose import sentences_in
from storm.writing.assignment import Assignment

LINES = 4  # that are reworded in one call
# A small model takes its tone from examples, where it ignores a rule. `benchmarks/prompts.py`
# chooses them.
EXAMPLES = Path(__file__).with_name("rewording-1.json")
# Writing JSON, it puts a quotation in single marks, where the gate wouldn't see one.
_SINGLE = re.compile(r"(?<!\w)['‘](\S.*?)['’](?!\w)")
_CODE = re.compile(r'[“"]([\w.]+(?:\*|\(\))|[\w.]*_[\w.]*)[”"]')  # a quoted `except*` or `__init__`


class Reword(dspy.Signature):
    """Reword each line as one neutral encyclopedia sentence with the same meaning. Keep names, \
figures, dates and technical terms. Leave out praise and times such as "today". Add nothing."""

    style: str = dspy.InputField()
    language: str = dspy.InputField()
    lines: list[str] = dspy.InputField()
    sentences: list[str] = dspy.OutputField()


def step() -> dspy.Predict:
    reword = dspy.Predict(Reword)
    reword.demos = [dspy.Example(each) for each in orjson.loads(EXAMPLES.read_bytes())["examples"]]
    return reword


def _marked(text: str, source: str) -> str:
    return _CODE.sub(r"`\1`", _SINGLE.sub(r"“\1”", text)) if re.search('["“]', source) else text


def _matched(notes: Sequence[Note], said: Sequence[str]) -> dict[Note, str]:
    """Each sentence goes to the line in its place, unless the model has slipped by one."""
    found: dict[Note, str] = {}
    for place, text in enumerate(said[: len(notes)]):
        near = notes[max(0, place - 1) : place + 2]
        shared = {note: len({*terms(note.text)} & {*terms(text)}) for note in near}
        best = max(near, key=shared.__getitem__)
        found.setdefault(
            best if shared[best] > 2 * shared[notes[place]] + 1 else notes[place], text
        )
    return found


async def reworded(
    assignment: Assignment, reword: dspy.Predict, notes: Sequence[Note], stage: Stage
) -> list[Note]:
    """A note for which the model gives nothing comes back itself."""

    async def ask(part: Sequence[Note]) -> dict[Note, str]:
        reply = await assignment.try_asking(
            stage,
            reword,
            limit=40 + sum(len(note.text) for note in part) // 2,
            shape={"sentences": {"minItems": len(part), "maxItems": len(part)}},
            own_words=assignment.own_words(6),
            style=assignment.settings.context,
            language=assignment.language,
            lines=[f"{n}. {re.sub(':$', '.', note.text)}" for n, note in enumerate(part, 1)],
        )
        said = [" ".join(sentences_in(text)) for text in reply.sentences] if reply else []
        pairs = _matched(part, said).items()
        return {note: _marked(text, note.text) for note, text in pairs}

    prose = [note for note in notes if note.evidence[0].kind != "code"]
    size = -(-len(prose) // -(-len(prose) // LINES)) if prose else 1
    parts = await together(*(ask(prose[i : i + size]) for i in range(0, len(prose), size)))
    texts = {note: text for part in parts for note, text in part.items()}
    return [Note(text=texts[n], evidence=n.evidence) if texts.get(n) else n for n in notes]
