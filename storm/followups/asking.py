"""`storm ask`: a question is one more turn of dialogue, and its answer one more section."""

from collections.abc import Mapping, Sequence

from storm.core.editing import as_excerpt, lines, remark
from storm.core.progress import Progress
from storm.core.tree import Dropped, Section
from storm.core.words import shorten
from storm.followups.desk import Desk, desk_at, tidy
from storm.followups.results import Answer
from storm.render.markdown import render_blocks
from storm.runs.folder import Run
from storm.runs.questions import QUESTIONS, Exchange, Questions, exchanges

SILENT = "The sources don't tell."
INSTEAD, MISTAKEN = "Instead", "The sources don't bear out what the question assumes."
REMEMBERED = 3  # earlier questions that a new one may lean on
RECALLED = 12  # notes
INSTRUCTION = (
    "Write section 1 as the answer to the question that heads it: first the direct answer, then "
    "only what a reader needs beside it, in at most six sentences. If the question takes for "
    f"granted what the notes tell otherwise, leave section 1 out and add one headed {INSTEAD}, "
    "with what they do tell. If no note answers any part of it, give no sections: facts that are "
    "merely related are no answer."
)


async def ask(run: Run, question: str, flags: Mapping[str, object], progress: Progress) -> Answer:
    question = tidy(question, "question")
    async with desk_at(run, question, flags, progress) as desk:
        earlier = list(exchanges(run))
        if earlier and earlier[-1].question == question:  # a repeated command is no new question
            earlier.pop()
        meaning = await _standing_alone(desk, question, earlier[-REMEMBERED:])
        progress.stage("dialogues")
        found = [*await desk.research([meaning]), *desk.recall([meaning], RECALLED)]
        section = Section(heading=meaning, role="question")
        dropped: list[Dropped] = []
        if notes := await desk.author.sift(desk.dossier, meaning, list(dict.fromkeys(found))):
            progress.stage("article")
            section, dropped = await desk.author.rewrite(
                desk.dossier, desk.gate, section, notes, INSTRUCTION
            )
        blocks = [block for part in section.walk() for block in part.blocks]
        if [part.heading for part in section.walk() if part.blocks] == [INSTEAD]:
            blocks = [*remark(MISTAKEN), *blocks]
        answer = as_excerpt(desk.history.article(), blocks)
        if not (cited := {item.url for item in answer.evidence()}):
            refused = " What was drafted didn't pass the check against them." * bool(dropped)
            answer = as_excerpt(answer, remark(SILENT + refused))
        desk.keep_pages(cited)
        new = Exchange(
            question=question, meaning=meaning, answer=answer.lead, dropped=tuple(dropped)
        )
        run.write(QUESTIONS, Questions(exchanges=(*earlier, new)))
        return Answer(
            answer=render_blocks(answer),
            sentences=tuple(sentence for sentence in answer.sentences() if sentence.citations),
            usage=desk.usage,
            warnings=tuple(progress.warnings),
        )


async def _standing_alone(desk: Desk, question: str, earlier: Sequence[Exchange]) -> str:
    if not earlier:
        return question
    conversation = []
    for exchange in earlier:
        said = " ".join(n.statement for n in lines(Section(heading="", blocks=exchange.answer)))
        conversation += [f"Q: {exchange.meaning}", f"A: {shorten(said, 60)}"]
    reply = await desk.authors.assignment(desk.dossier.asked.topic).try_asking(
        "dialogues",
        desk.program.restate,
        limit=60 + len(question) // 2,
        conversation=conversation,
        last_question=question,
    )
    return " ".join(reply.question.split() if reply else ()) or question
