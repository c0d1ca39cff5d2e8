"""Synthesis: the problem, the answers, and where sources agree, differ or are silent."""

from collections.abc import Sequence

import dspy

from storm.core.plans import Agreement, Answer, Synthesis
from storm.core.together import together
from storm.core.tree import Contradiction
from storm.evidence.alignment import borne_out
from storm.evidence.prose import NO_ANSWER, sentences_in
from storm.writing.assignment import Assignment
from storm.writing.dossier import Dossier
from storm.writing.gate import Gate
from storm.writing.reports import confidence, summary_of
from storm.writing.small import disputes, heads, passages
from storm.writing.small.dialogues import ANSWERS
from storm.writing.small.passages import Run
from storm.writing.small.pool import Pool

MOST_AGREEMENTS = 10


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
        self.answer = dspy.Predict(AnswerSubQuestion)

    async def aforward(
        self, assignment: Assignment, dossier: Dossier, gate: Gate, pool: Pool, logged: Run
    ) -> Synthesis:
        disputed = await disputes.contradictions(gate, assignment.topic, logged)
        sides = {side for each in disputed for side in each.sides}
        most = ANSWERS * assignment.settings.evidence_scale
        answers = await together(
            *(
                self._answer(assignment, q, passages.answering(pool, q, logged, most), disputed)
                for q in dossier.questions
            )
        )
        rest = [c for c in logged if c.evidence not in sides]
        _, pains = passages.essentials(pool, rest, 0)
        problem = dossier.notes_on([c.evidence for c in pains])
        agreed = [
            (c.evidence, *(e.evidence for e in c.echoes if heads.repeats(c, e) > 0.7))[:4]
            for c in sorted(rest, key=lambda c: -len(c.echoes))
        ]
        # What a persona wondered about is no gap in the answer to the user's question.
        gaps = [each.sub_question for each in answers if each.confidence == "none"]
        unanswered = [t.question for log in dossier.logs for t in log.turns if not t.cited_sources]
        return Synthesis(
            problem_being_solved=" ".join(note.text for note in problem[:1]),
            problem_evidence=tuple(c.evidence for c in pains),
            executive_summary=summary_of(answers),
            answers=tuple(answers),
            agreements=tuple(Agreement(evidence=e) for e in agreed[:MOST_AGREEMENTS] if e[1:]),
            contradictions=tuple(disputed),
            gaps=tuple(dict.fromkeys(gaps if answers else unanswered)),
        )

    async def _answer(
        self, assignment: Assignment, question: str, read: Run, disputed: Sequence[Contradiction]
    ) -> Answer:
        said: list[str] = []
        if read:
            # Not `try_asking`: a failed call must not pass for the sources' silence.
            reply = await assignment.models.ask(
                "synthesis",
                self.answer,
                limit=110 * assignment.settings.evidence_scale,
                own_words=assignment.own_words(6),
                notes=[f"- {candidate.quote}" for candidate in read],
                language=assignment.language,
                question=question,
            )
            said = sentences_in(reply.answer)
        evidence = tuple(candidate.evidence for candidate in read)
        cited = {item for each in borne_out(said, question, evidence).values() for item in each}
        # A small model that finds no answer in the notes makes one up.
        if not said or NO_ANSWER.search(said[0]) or not (cited or assignment.language):
            return Answer(sub_question=question, answer="", confidence="none", evidence=())
        resting = [c for c in read if c.evidence in cited]
        origins = {
            c.evidence: c.origin for c in read if any(heads.repeats(c, o) > 0.7 for o in resting)
        }
        text = " ".join(said)
        rating = confidence(text, origins, disputed)
        return Answer(sub_question=question, answer=text, confidence=rating, evidence=evidence)
