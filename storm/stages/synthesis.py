"""Synthesis: the problem, the answers, and where sources agree, differ or are silent."""

import asyncio
from collections.abc import Sequence

import dspy

from storm.evidence.alignment import align
from storm.evidence.candidates import Candidate
from storm.evidence.disputes import disputes
from storm.evidence.essentials import problems
from storm.evidence.notes import note
from storm.evidence.prose import NO_ANSWER, sentences_in
from storm.plans import Agreement, Answer, Findings, Synthesis
from storm.records import Conversation, Evidence
from storm.retrieval.pool import SHORTLIST, Pool
from storm.stages.brief import Brief
from storm.tree import Confidence, Contradiction

MOST_AGREEMENTS = 10
DISPUTES = {"low": 2, "medium": 5, "high": 15}  # pairs put to the model


class StateProblem(dspy.Signature):
    """In one short sentence, state the problem that the subject solves or, if it solves nothing, \
the problem that it exposed. Use only the notes."""

    subject: str = dspy.InputField()
    notes: list[str] = dspy.InputField()
    language: str = dspy.InputField()
    problem: str = dspy.OutputField()


class AnswerSubQuestion(dspy.Signature):
    """Answer in one or two plain sentences, from the notes alone. If they hold no answer, say \
"The sources do not say.\""""

    notes: list[str] = dspy.InputField()
    language: str = dspy.InputField()
    question: str = dspy.InputField()
    answer: str = dspy.OutputField()


class CompareStatements(dspy.Signature):
    """Two sources seem to disagree. Name, in a few words, the quantity or fact that each states, \
then say whether that is the same thing."""

    first: str = dspy.InputField()
    second: str = dspy.InputField()
    first_states: str = dspy.OutputField()
    second_states: str = dspy.OutputField()
    same_thing: bool = dspy.OutputField()


class Synthesiser(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.problem = dspy.Predict(StateProblem)
        self.answer = dspy.Predict(AnswerSubQuestion)
        self.compare = dspy.Predict(CompareStatements)

    async def aforward(
        self,
        brief: Brief,
        pool: Pool,
        used: Sequence[Candidate],
        conversations: Sequence[Conversation],
        questions: Sequence[str],
        findings: Sequence[Findings],
    ) -> Synthesis:
        pains = problems(brief.topic, used, 3 if brief.settings.effort == "low" else 4)
        notes = {
            question: [
                finding.evidence()
                for source in findings
                for finding in source.findings
                if finding.sub_question == question
            ]
            for question in questions
        }
        found = [pool.candidate(item) for items in notes.values() for item in items]
        problem, contradictions, drafts = await asyncio.gather(
            self._problem(brief, pains),
            self._contradictions(brief, pool, list(dict.fromkeys([*found, *used]))),
            asyncio.gather(*(self._answer(brief, *entry) for entry in notes.items())),
        )
        answers = [
            _rated(question, draft, notes[question], pool, contradictions)
            for question, draft in zip(questions, drafts, strict=True)
        ]
        unanswered = [
            turn.question
            for conversation in conversations
            for turn in conversation.turns
            if not turn.cited_sources or NO_ANSWER.search(turn.answer)
        ]
        gaps = [answer.sub_question for answer in answers if answer.confidence == "none"]
        return Synthesis(
            problem_being_solved=problem,
            problem_evidence=tuple(candidate.evidence for candidate in pains),
            executive_summary=" ".join(sentences_in(a.answer)[0] for a in answers if a.answer),
            answers=tuple(answers),
            agreements=_agreements(used, contradictions),
            contradictions=tuple(contradictions),
            gaps=tuple(dict.fromkeys([*gaps, *unanswered])),
        )

    async def _problem(self, brief: Brief, pains: Sequence[Candidate]) -> str:
        if not pains:
            return ""
        reply = await brief.ask(
            "synthesis",
            self.problem,
            limit=70,
            own_words=True,
            subject=brief.topic,
            notes=[f"- {note(pain.evidence)}" for pain in pains],
            language=brief.language,
        )
        return next(iter(sentences_in(reply.problem)), "") if reply else ""

    async def _answer(self, brief: Brief, question: str, notes: Sequence[Evidence]) -> str:
        if not notes:
            return ""
        # Not `brief.ask`: a failed call must not pass for the sources' silence.
        reply = await brief.models.ask(
            "synthesis",
            self.answer,
            limit=110 * brief.settings.evidence_scale,
            own_words=True,
            notes=[f"- {note(item)}" for item in notes],
            language=brief.language,
            question=question,
        )
        said = sentences_in(reply.answer)
        return "" if not said or NO_ANSWER.search(said[0]) else " ".join(said)

    async def _contradictions(
        self, brief: Brief, pool: Pool, used: Sequence[Candidate]
    ) -> list[Contradiction]:
        settings = brief.settings
        pairs = await asyncio.to_thread(disputes, used, pool.candidates[:SHORTLIST])
        pairs = pairs[: DISPUTES[settings.effort] * settings.evidence_scale]
        replies = await asyncio.gather(
            *(
                brief.ask(
                    "synthesis",
                    self.compare,
                    limit=80,
                    first=note(one.evidence),
                    second=note(other.evidence),
                )
                for one, other, _ in pairs
            )
        )
        return [
            Contradiction(about=about, sides=(one.evidence, other.evidence))
            for (one, other, about), reply in zip(pairs, replies, strict=True)
            if reply and reply.same_thing
        ]


def _rated(
    question: str,
    draft: str,
    notes: Sequence[Evidence],
    pool: Pool,
    contradictions: Sequence[Contradiction],
) -> Answer:
    """Confidence is counted, never asked of a model: independent sources, less any dispute."""
    cited = {item for sentence in sentences_in(draft) for item in align(sentence, notes)}
    if not draft:
        return Answer(sub_question=question, answer="", confidence="none", evidence=())
    origins = {pool.candidate(item).origin for item in cited}
    disputed = any(side in cited for each in contradictions for side in each.sides)
    confidence: Confidence = (
        "low" if disputed or not origins else "medium" if len(origins) == 1 else "high"
    )
    return Answer(sub_question=question, answer=draft, confidence=confidence, evidence=tuple(notes))


def _agreements(
    used: Sequence[Candidate], contradictions: Sequence[Contradiction]
) -> tuple[Agreement, ...]:
    disputed = {side for each in contradictions for side in each.sides}
    groups = [
        tuple(c.evidence for c in (one, *(e for e in one.echoes if one.likeness(e) >= 0.6)))
        for one in used
    ]
    agreed = [group for group in groups if len(group) > 1 and disputed.isdisjoint(group)]
    agreed.sort(key=lambda group: -len(group))
    return tuple(Agreement(evidence=group[:4]) for group in agreed[:MOST_AGREEMENTS])
