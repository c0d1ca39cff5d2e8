"""The adversarial review: a critic's objections become another round of questions."""

import asyncio
from collections.abc import Sequence

import dspy

from storm.core.records import Conversation, Persona
from storm.core.urls import host_of
from storm.evidence.candidates import Candidate, Told
from storm.evidence.notes import note, shorten
from storm.stages.brief import Brief

CRITIC = Persona(
    name="Critic",
    perspective="One-sided sourcing, causes that nobody has shown, and unanswered questions.",
    rationale="What the other writers accepted has to be challenged before it is published.",
)
WORDS = 250  # of evidence that the critic reads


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
        self, brief: Brief, logged: Sequence[Candidate], conversations: Sequence[Conversation]
    ) -> list[str]:
        """The questions that the research so far leaves open."""
        scale = brief.settings.evidence_scale
        shown = await asyncio.to_thread(Told().fill, dict.fromkeys(logged, 1), WORDS * scale)
        last = [turn for log in conversations for turn in log.turns[-scale:]]
        reply = await brief.models.ask(
            "dialogues",
            self.criticise,
            limit=160,
            topic=brief.topic,
            evidence=[
                f"- {host_of(c.evidence.url) or c.evidence.title}: {note(c.evidence)}"
                for c in shown
            ],
            answers_so_far=[f"- {turn.question} {shorten(turn.answer, 30)}" for turn in last],
        )
        objections = (reply.missing_side, reply.doubtful_cause, reply.unanswered)
        return list(dict.fromkeys(text.strip() for text in objections if len(text.split()) > 2))
