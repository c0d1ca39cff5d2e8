"""The large Author revises a section with its old text in hand."""

import asyncio

from storm.core.editing import lines
from storm.core.plans import Intake
from storm.core.progress import Progress
from storm.core.records import Passage
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.tree import Code, Grid, Paragraph, Section, Sentence
from storm.lm.models import Backends, Models
from storm.retrieval.library import Library
from storm.stages.program import Program
from storm.writing.dossier import Dossier, as_note
from storm.writing.gate import choose_gate
from tests.mocks.chat import ChatServer
from tests.mocks.scribe import Scribe, step_of

FACTS = ["The queue holds 40 jobs.", "Jobs expire after an hour.", "Each job is tried 3 times."]


def rewritten(tmp_path, reply, unsupported=False):
    async def run(server):
        settings = Settings(model="m", api_base=server.url, model_size="large", checker="model")
        progress, steps = Progress(), Steps(tmp_path)
        library = Library(["Queue"], (), (), (), settings, progress)
        library.add(("src-001", Passage(text=text, url="q.md", title="Queue")) for text in FACTS)
        size, expiry, tries = (library.quoted("q.md", text) for text in FACTS)
        said = (
            Sentence(text="It has room for 40 jobs.", citations=(size,), outcome="repaired"),
            Sentence(text="A job lasts an hour.", citations=() if unsupported else (expiry,)),
        )
        old = Section(heading="Limits", blocks=(Paragraph(sentences=said), Code(code="run()")))
        async with Backends(settings, progress) as backends:
            models = Models(settings, steps, backends, progress)
            author = await Program().authors(settings, models, progress).of("article", "Queue")
            gate = await choose_gate(settings, models, steps, progress)
            dossier = Dossier(Intake(request="Queue", topic="Queue"), library)
            return old, *await author.rewrite(dossier, gate, old, [as_note(tries)], "Add retries.")

    with ChatServer(Scribe(rewrite={"sections": reply}, mend={"sentences": []})) as server:
        old, new, dropped = asyncio.run(run(server))
        judged = "".join(r.user for r in server.requests if step_of(r) == "judge")
    return old, new, dropped, judged


def section(*blocks):
    return [{"section": 1, "heading": "", "blocks": list(blocks)}]


def test_what_is_kept_stays_whole_and_only_what_is_new_is_checked(tmp_path):
    said = [
        {"text": "", "notes": [1]},
        {"text": "A job gets 3 tries.", "notes": [3]},
        {"text": "A job gets 9 tries.", "notes": [3]},
    ]
    old, new, dropped, judged = rewritten(tmp_path, section({"paragraph": said}, {"keep_block": 2}))
    first, second = new.blocks[0].sentences
    assert first == old.blocks[0].sentences[0] and new.blocks[1] == old.blocks[1]
    assert (second.text, second.citations[0].quote) == ("A job gets 3 tries.", FACTS[2])
    assert [each.text for each in dropped] == ["A job gets 9 tries."]
    assert "1. A job gets 3 tries." in judged and "2." not in judged


def test_old_sentences_can_be_recast_as_a_table(tmp_path):
    row = [{"text": "Jobs", "notes": [1]}, {"text": "40", "notes": [1]}]
    _, new, _, judged = rewritten(tmp_path, section({"columns": ["Of", "Most"], "rows": [row]}))
    assert isinstance(new.blocks[0], Grid) and "Jobs, Most: 40" in judged
    assert {line.sentence.citations[0].quote for line in lines(new)} == {FACTS[0]}


def test_a_sentence_that_lost_its_source_cannot_be_kept(tmp_path):
    _, new, dropped, _ = rewritten(tmp_path, [], unsupported=True)
    assert [line.statement for line in lines(new)] == ["It has room for 40 jobs."]
    assert [each.text for each in dropped] == ["A job lasts an hour."]
