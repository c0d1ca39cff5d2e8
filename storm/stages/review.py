"""The adversarial review: a critic's objections become another round of questions."""

from collections.abc import Sequence

import dspy

from storm.core.records import Conversation, Note, Persona, Turn
from storm.core.urls import host_of
from storm.core.words import shorten
from storm.lm.models import in_parts
from storm.writing.assignment import Assignment

CRITIC = Persona(
    name="Critic",
    perspective="One-sided sourcing, causes that nobody has shown, and unanswered questions.",
    rationale="What the other writers accepted has to be challenged before it is published.",
)


class Criticise(dspy.Signature):
    """You are a sceptical reviewer. Give one short question for each weakness of this research: \
whose side is missing from the sources; which two facts are joined as cause and effect without \
proof; what important thing is unanswered. Leave one empty if there is no such weakness."""

    topic: str = dspy.InputField()
    evidence: list[str] = dspy.InputField()
    answers_so_far: list[str] = dspy.InputField()
    missing_side: str = dspy.OutputField()
    doubtful_cause: str = dspy.OutputField()
    unanswered: str = dspy.OutputField()


class Critic(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.criticise = dspy.Predict(Criticise)

    async def aforward(
        self, assignment: Assignment, notes: Sequence[Note], conversations: Sequence[Conversation]
    ) -> list[str]:
        """The questions that the research so far leaves open."""
        scale = assignment.settings.evidence_scale
        last = [turn for log in conversations for turn in log.turns[-scale:]]
        objections = await in_parts(notes, lambda part: self._objections(assignment, part, last))
        return list(dict.fromkeys(text for part in objections for text in part))[:3]

    async def _objections(
        self, assignment: Assignment, notes: Sequence[Note], last: Sequence[Turn]
    ) -> list[str]:
        reply = await assignment.models.ask(
            "dialogues",
            self.criticise,
            limit=160,
            topic=assignment.topic,
            evidence=[
                f"- {host_of(note.evidence[0].url) or note.evidence[0].title}: {note.text}"
                for note in notes
            ],
            answers_so_far=[f"- {turn.question} {shorten(turn.answer, 30)}" for turn in last],
        )
        objections = (reply.missing_side, reply.doubtful_cause, reply.unanswered)
        return [text.strip() for text in objections if len(text.split()) > 2]
