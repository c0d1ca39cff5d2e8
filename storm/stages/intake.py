"""Intake: what is being asked, in which sub-questions, and what must be cleared up first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import dspy

from storm.core.errors import UsageError
from storm.core.hygiene import clean
from storm.core.plans import Ambiguity, Intake
from storm.core.progress import Progress
from storm.core.records import Record
from storm.core.settings import Settings
from storm.core.words import shorten, terms
from storm.stages.journal import Journal
from storm.stages.opening import Sources
from storm.writing.assignment import Assignment

FEWEST, MOST = 3, 7


class Doubt(Record):
    question: str
    assumption: str
    severity: Literal["minor", "blocking"]


class PlanResearch(dspy.Signature):
    """Plan research: split the request into short sub-questions in its own words, one for each \
party or thing that it asks about. If it asks for a choice, ask instead for the facts that decide \
it, the weightiest first. Its depth is deep, unless a single date, name or figure answers it. \
An ambiguity is blocking if the subject can't be known without asking."""

    request: str = dspy.InputField()
    context: str = dspy.InputField()
    language: str = dspy.InputField()
    subject: str = dspy.OutputField()
    sub_questions: list[str] = dspy.OutputField()
    depth: Literal["deep", "shallow"] = dspy.OutputField()
    ambiguities: list[Doubt] = dspy.OutputField()


EXAMPLE = dspy.Example(
    request="How do the council and the builders differ on the safety of Hale Bridge, and who "
    "owns it?",
    subject="Hale Bridge",
    sub_questions=[
        "What does the council say on the safety of Hale Bridge?",
        "What do the builders say on the safety of Hale Bridge?",
        "Who owns Hale Bridge?",
    ],
    depth="deep",
    ambiguities=[],
)


class NameTopic(dspy.Signature):
    """Name, in two to six words, the one subject that these documents share."""

    documents: list[str] = dspy.InputField()
    subject: str = dspy.OutputField()


class Planner(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.plan = dspy.Predict(PlanResearch)
        self.plan.demos = [EXAMPLE]
        self.name = dspy.Predict(NameTopic)

    async def topic_of(self, assignment: Assignment, openings: Sequence[str]) -> str:
        reply = await assignment.models.ask("intake", self.name, limit=30, documents=list(openings))
        return _line(reply.subject.splitlines()[0]).strip("\"'*#. ")

    async def aforward(self, assignment: Assignment, is_report: bool) -> Intake:
        request = assignment.topic
        if not is_report and not request.endswith(("?", "？")):
            return Intake(request=request, topic=request)
        most = {"low": FEWEST, "medium": 5, "high": MOST}[assignment.settings.effort]
        reply = await assignment.models.ask(
            "intake",
            self.plan,
            limit=200 + 35 * most,
            shape={
                "sub_questions": {"minItems": FEWEST, "maxItems": most},
                "ambiguities": {"maxItems": 2},
            },
            request=request,
            context=assignment.settings.context,
            language=assignment.language,
        )
        subject = _line(reply.subject)
        asked = {frozenset(terms(q)): _line(q) for q in reply.sub_questions if terms(q)}
        return Intake(
            request=request,
            # A subject that shares no word with the request is the model's invention.
            topic=subject if set(terms(subject)) & set(terms(request)) else request,
            depth=reply.depth,
            sub_questions=tuple(asked.values())[:MOST] or (request,),
            ambiguities=tuple(
                Ambiguity(
                    question=_line(d.question), severity=d.severity, assumption=_line(d.assumption)
                )
                for d in reply.ambiguities
                if d.question.strip()
            ),
        )


def _line(text: str) -> str:
    return " ".join(clean(text).split())


def clarified(intake: Intake, answers: Sequence[str], progress: Progress) -> Intake:
    """With the given answers on the blocking ambiguities, in order, and then the user's own."""
    given = iter(answers)
    ambiguities = []
    for doubt in intake.ambiguities:
        answer = doubt.answer
        if doubt.severity == "blocking" and answer is None:
            answer = next(given, None)
            if answer is None:
                answer = progress.ask(f"{doubt.question} (Enter assumes: {doubt.assumption})")
        ambiguities.append(doubt.model_copy(update={"answer": answer}))
    return intake.model_copy(update={"ambiguities": tuple(ambiguities)})


def require_answers(intake: Intake, settings: Settings, saved_in: str) -> None:
    waiting = [
        d.question for d in intake.ambiguities if d.severity == "blocking" and d.answer is None
    ]
    if waiting and settings.on_ambiguity == "stop":
        raise UsageError(
            f"The request is ambiguous: {' '.join(waiting)} The questions are saved in {saved_in}. "
            "Run the command again with one --answer for each, or with --answers FILE."
        )


def assumptions(intake: Intake) -> tuple[str, ...]:
    """What the reader should know was settled before the research."""
    return tuple(
        f"{d.question} Answered: {d.answer}"
        if d.answer
        else f"{d.question} Assumed: {d.assumption}"
        for d in intake.ambiguities
        if d.severity == "blocking"
    )


def topics(intake: Intake) -> list[str]:
    """The ways of saying what the run is about. A document on any of them is on the topic."""
    answers = " ".join(doubt.answer for doubt in intake.ambiguities if doubt.answer)
    first = f"{intake.topic} {answers}".strip()
    return list(dict.fromkeys([first, intake.topic, intake.request, *intake.sub_questions]))


@dataclass
class IntakeStage:
    journal: Journal
    planner: Planner
    assignment: Assignment  # whose topic is the request, or empty if the sources are to give it
    sources: Sources
    is_report: bool

    async def __call__(self) -> Intake:
        with self.journal.stage("intake"):
            asked = self.journal.run.collected("intake", Intake) or await self.planner.aforward(
                replace(self.assignment, topic=await self._request()), self.is_report
            )
            return self._clarified(asked)

    async def _request(self) -> str:
        if self.assignment.topic:
            return self.assignment.topic
        openings = [
            f"- {passage.title}: {shorten(passage.text, 25)}"
            for shelf in (await self.sources.named())[1]
            for document in shelf.documents()[:4]
            for passage in document.passages[:1]
        ]
        return await self.planner.topic_of(self.assignment, openings[:12])

    def _clarified(self, asked: Intake) -> Intake:
        """Put the blocking ambiguities to the user, who is asked each only once."""
        run, settings, key = self.journal.run, self.assignment.settings, ["answers", asked]
        answers = settings.answers or run.steps.get("intake", key) or ()
        asked = clarified(asked, answers, self.assignment.progress)
        run.steps.put("intake", key, [d.answer for d in asked.ambiguities if d.answer is not None])
        run.write("intake.json", asked)
        require_answers(asked, settings, str(run.folder / "intake.json"))
        return asked
