"""Synthesis: the problem, the answers, and where sources agree, differ or are silent."""

import asyncio
from collections.abc import Sequence

import dspy

from storm.core.plans import Agreement, Answer, Findings, Synthesis
from storm.core.records import Conversation, Evidence
from storm.core.together import together
from storm.core.tree import Contradiction
from storm.evidence.alignment import align, borne_out
from storm.evidence.prose import NO_ANSWER, sentences_in
from storm.writing.assignment import Assignment
from storm.writing.gate import Gate
from storm.writing.reports import confidence, summary_of
from storm.writing.small.candidates import Candidate
from storm.writing.small.disputes import disputes, overtaken
from storm.writing.small.essentials import problems
from storm.writing.small.findings import NOTES
from storm.writing.small.notes import note
from storm.writing.small.pool import SHORTLIST, Pool

MOST_AGREEMENTS = 10
DISPUTES = 12  # pairs put to the checker


class StateProblem(dspy.Signature):
    """In one short sentence, state the problem that the notes describe: the one that the subject \
solves or, if it solves nothing, exposed. Begin with the subject's name. Add nothing."""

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


class Synthesiser(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.problem = dspy.Predict(StateProblem)
        self.answer = dspy.Predict(AnswerSubQuestion)

    async def aforward(
        self,
        assignment: Assignment,
        gate: Gate,
        pool: Pool,
        used: Sequence[Candidate],
        conversations: Sequence[Conversation],
        questions: Sequence[str],
        findings: Sequence[Findings],
    ) -> Synthesis:
        early = await asyncio.to_thread(overtaken, used, pool.candidates[:SHORTLIST])
        used = [candidate for candidate in used if candidate.evidence not in early]
        pains = problems(assignment.topic, used, 2 if questions else 3)
        ranked = sorted((f for each in findings for f in each.findings), key=lambda f: f.rank or 0)
        most = NOTES * assignment.settings.evidence_scale
        notes = {q: [f.evidence() for f in ranked if f.sub_question == q][:most] for q in questions}
        found = [pool.candidate(f.evidence()) for f in ranked if f.sub_question in notes]
        problem, contradictions, drafts = await together(
            self._problem(assignment, pains),
            _contradictions(assignment, gate, pool, list(dict.fromkeys([*found, *used]))),
            together(*(self._answer(assignment, *entry) for entry in notes.items())),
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
            executive_summary=summary_of(answers),
            answers=tuple(answers),
            agreements=_agreements(used, contradictions),
            contradictions=tuple(contradictions),
            overtaken=tuple(early),
            # What a persona wondered about is no gap in the answer to the user's question.
            gaps=tuple(dict.fromkeys(gaps if questions else unanswered)),
        )

    async def _problem(self, assignment: Assignment, pains: Sequence[Candidate]) -> str:
        if not pains:
            return ""
        reply = await assignment.try_asking(
            "synthesis",
            self.problem,
            limit=70,
            own_words=assignment.own_words(4),
            subject=assignment.topic,
            notes=[f"- {note(pain.evidence)}" for pain in pains],
            language=assignment.language,
        )
        said = reply.problem.removeprefix(f"{assignment.topic}: ") if reply else ""
        return next(iter(sentences_in(said)), "")

    async def _answer(
        self, assignment: Assignment, question: str, notes: Sequence[Evidence]
    ) -> str:
        if not notes:
            return ""
        # Not `try_asking`: a failed call must not pass for the sources' silence.
        reply = await assignment.models.ask(
            "synthesis",
            self.answer,
            limit=110 * assignment.settings.evidence_scale,
            own_words=assignment.own_words(6),
            notes=[f"- {note(item)}" for item in notes],
            language=assignment.language,
            question=question,
        )
        said = sentences_in(reply.answer)
        if not said or NO_ANSWER.search(said[0]):
            return ""
        # A small model that finds no answer in the notes makes one up.
        return " ".join(said if assignment.language or borne_out(said, question, notes) else ())


async def _contradictions(
    assignment: Assignment, gate: Gate, pool: Pool, used: Sequence[Candidate]
) -> list[Contradiction]:
    """Asked whether two figures count the same thing, a small model always says no. So the
    checker is asked whether one sentence would follow from the other if their figures agreed."""
    found = await asyncio.to_thread(disputes, used, pool.candidates[:SHORTLIST])
    found = found[: DISPUTES * assignment.settings.evidence_scale]
    sides = [pool.candidate(side) for dispute in found for side in dispute.sides]
    early = set(await asyncio.to_thread(overtaken, sides, pool.candidates[:SHORTLIST]))
    found = [dispute for dispute in found if early.isdisjoint(dispute.sides)]
    claims = [claim for dispute in found for claim in dispute.claims]
    about = [claim.model_copy(update={"known": assignment.topic}) for claim in claims]
    verdicts = dict(zip(claims, await gate.check(about), strict=True))
    return [
        Contradiction(about=dispute.about, sides=dispute.sides)
        for dispute in found
        if any(verdicts[claim].supported for claim in dispute.claims)
    ]


def _rated(
    question: str,
    draft: str,
    notes: Sequence[Evidence],
    pool: Pool,
    contradictions: Sequence[Contradiction],
) -> Answer:
    cited = {item for sentence in sentences_in(draft) for item in align(sentence, notes)}
    rating = confidence(
        draft, {item: pool.candidate(item).origin for item in cited}, contradictions
    )
    evidence = tuple(notes) if draft else ()
    return Answer(sub_question=question, answer=draft, confidence=rating, evidence=evidence)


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
