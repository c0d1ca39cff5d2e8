"""The writer as the embedded model is used, with a mock on the engine's port."""

import pytest

from storm.core import extras
from storm.core.progress import Progress
from storm.core.records import Passage
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.evidence.quotes import evidence_in
from storm.lm import engine, weights
from storm.lm.backends import Backends
from storm.lm.models import Models
from storm.writing.assignment import Assignment
from storm.writing.gate import choose_gate
from storm.writing.small.writer import Prose, Writer

pytestmark = pytest.mark.skipif(not extras.installed("local"), reason="needs the local extra")

TEXT = (
    "The Alton mill opened in 1902. The mill employed 40 weavers. A fire closed the mill in 1950."
)


async def test_each_note_gets_a_call_and_a_sentence_of_its_own(model, monkeypatch, tmp_path):
    monkeypatch.setitem(engine._engines, weights.DEFAULT, engine.Engine(model.url, "key"))
    evidence = list(evidence_in(Passage(text=TEXT, url="a.md", title="Mill"), "src-001"))
    small, judge = Settings(), Settings(model="mock", api_base=model.url, checker="model")
    steps, progress = Steps(tmp_path), Progress()
    async with Backends(small, progress) as backends:
        checker = await choose_gate(
            judge, Models(judge, steps, backends, progress), steps, progress
        )
        assignment = Assignment(
            "Alton mill", small, Models(small, steps, backends, progress), progress
        )
        sentences = await Writer(Prose(), assignment, checker).write("History", evidence)
    assert [sentence.citations for sentence in sentences] == [(item,) for item in evidence]
    asked = [r.user for r in model.requests if r.system.startswith("Rewrite the note")]
    assert sorted(asked) == sorted(f"Note: {item.quote}" for item in evidence)
