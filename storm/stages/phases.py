"""The model's part in a workflow: planning phases, building on earlier ones, and the gates."""

import re
from collections.abc import Sequence

import dspy

from storm.core.hygiene import clean
from storm.core.plans import Intake
from storm.core.records import Record, Turn
from storm.core.slug import slug
from storm.core.words import terms
from storm.evidence.alignment import align
from storm.evidence.prose import NO_ANSWER, attributed, sentences_in
from storm.workflows.file import Phase
from storm.writing.assignment import Assignment
from storm.writing.dossier import Dossier
from storm.writing.gate import Gate

FEWEST, MOST = 3, 8  # planned phases


class Proposal(Record):
    """All that a model may decide about a phase: never a source, a domain or a command."""

    name: str
    focus: str
    needs: list[str]


class PlanPhases(dspy.Signature):
    """Decide whether the request fans out into three or more independent research tasks, such as \
one for each product compared. If so, give one phase for each, with a short name and its focus. \
A phase needs another, by name, only if it can't start without that one's findings."""

    request: str = dspy.InputField()
    context: str = dspy.InputField()
    fans_out: bool = dspy.OutputField()
    phases: list[Proposal] = dspy.OutputField()


class FollowFindings(dspy.Signature):
    """Earlier research found these things. Ask short, new questions within the focus that build \
on them."""

    topic: str = dspy.InputField()
    earlier_findings: list[str] = dspy.InputField()
    focus: str = dspy.InputField()
    questions: list[str] = dspy.OutputField()


class JudgePhase(dspy.Signature):
    """Say whether the findings cover the focus well enough to go on. If not, ask the one short \
question that most needs an answer."""

    topic: str = dspy.InputField()
    findings: list[str] = dspy.InputField()
    focus: str = dspy.InputField()
    covered: bool = dspy.OutputField()
    question: str = dspy.OutputField()


class Phases(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.plan = dspy.Predict(PlanPhases)
        self.ask = dspy.Predict(FollowFindings)
        self.judge = dspy.Predict(JudgePhase)

    async def aforward(self, assignment: Assignment, asked: Intake) -> list[Phase]:
        """Phases for a request that fans out, and none for any other."""
        reply = await assignment.try_asking(
            "personas",
            self.plan,
            limit=40 + 60 * MOST,
            shape={"phases": {"maxItems": MOST}},
            request=asked.request,
            context=assignment.settings.context,
        )
        phases: dict[str, Phase] = {}
        for proposal in reply.phases[:MOST] if reply and reply.fans_out else ():
            name, focus = _line(proposal.name)[:80].strip(), _line(proposal.focus)[:500]
            # Only an earlier phase can be needed, which rules out a cycle.
            keys = (slug(_line(need).casefold()) for need in proposal.needs)
            needs = tuple(dict.fromkeys(phases[key].name for key in keys if key in phases))
            if name and focus:
                phase = Phase(name=name, focus=focus, needs=needs, review=True)
                phases.setdefault(slug(name.casefold()), phase)
        return list(phases.values()) if len(phases) >= FEWEST else []

    async def follow(
        self, assignment: Assignment, phase: Phase, earlier: list[str], most: int
    ) -> list[str]:
        reply = await assignment.try_asking(
            "dialogues",
            self.ask,
            limit=20 + 45 * most,
            shape={"questions": {"minItems": 1, "maxItems": most}},
            topic=assignment.topic,
            earlier_findings=[f"- {finding}" for finding in earlier],
            focus=phase.focus,
        )
        questions = [_line(each) for each in reply.questions if terms(each)] if reply else []
        return list(dict.fromkeys(questions))[:most]

    async def objection(
        self, assignment: Assignment, phase: Phase, findings: list[str]
    ) -> str | None:
        """The question that keeps a phase from passing the critic."""
        # Not `try_asking`: a failed call must not open the gate.
        reply = await assignment.models.ask(
            "dialogues",
            self.judge,
            limit=80,
            topic=assignment.topic,
            findings=[f"- {finding}" for finding in findings],
            focus=phase.focus,
        )
        return None if reply.covered else _line(reply.question) or phase.focus


def _line(text: str) -> str:
    return " ".join(clean(text).split())


def fans_out(asked: Intake) -> bool:
    """Whether it might: a plain topic is not worth the call that would tell."""
    is_list = len(re.split(r"[,;，、]| (?:and|or|vs\.?|versus) ", asked.request)) >= FEWEST
    return asked.depth == "deep" and (bool(asked.sub_questions) or is_list)


async def supported(dossier: Dossier, gate: Gate, turns: Sequence[Turn]) -> list[bool]:
    """For each claim in the expert's answers, whether its turn's quotes support it."""
    claims, settled = [], []
    for turn in turns:
        evidence = dossier.cited_in([turn])
        if any(turn.answer.startswith(attributed(item)) for item in evidence):
            settled.append(True)
            continue
        for text in sentences_in(turn.answer):
            if NO_ANSWER.search(text):
                continue
            if quotes := align(text, evidence):
                claims.append(dossier.claim(text, quotes))
            else:
                settled.append(False)
    return settled + [verdict.supported for verdict in await gate.check(claims)]
