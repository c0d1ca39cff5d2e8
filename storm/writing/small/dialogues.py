"""Dialogues: each persona's WikiWriter interviews a TopicExpert who answers from retrieval.

They go in rounds. A persona sees what the others found only from finished rounds, and evidence
is dealt out in the personas' order, so that timing never reaches the article.
"""

import math
import re
from collections.abc import Sequence

import dspy

from storm.core.records import Turn
from storm.core.together import together
from storm.core.words import shorten, terms
from storm.evidence.prose import sentences_in
from storm.writing.assignment import Assignment
from storm.writing.dossier import FAREWELL, Dialogue, Dossier, as_note
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.essentials import defining, problems
from storm.writing.small.notes import note
from storm.writing.small.pool import SHORTLIST, Pools
from storm.writing.small.selection import QUOTED
from storm.writing.small.turns import logged_turn

SECOND_QUESTION = re.compile(r",? and (?:what|who|when|where|why|how|which) .*")
# A small model chats before it asks, so it is held to this form.
QUESTION = (
    r"^((What|Who|When|Where|Why|How|Which) [^?\"\\\n]{10,250}\?|Thank you so much for your help!)$"
)
WORDS_A_SNIPPET = 9  # of the article, for each snippet that the dialogues log
MOST_SNIPPETS = 30


class AskQuestion(dspy.Signature):
    """You are a Wikipedia editor. Ask an expert one simple question, of at most 15 words, that \
follows up the new lead within your focus. If nothing is left to ask, say "Thank you so much for \
your help!\""""

    topic: str = dspy.InputField()
    your_focus: str = dspy.InputField()
    left_to_others: str = dspy.InputField()
    already_discussed: list[str] = dspy.InputField()
    new_lead: str = dspy.InputField()
    question: str = dspy.OutputField()


class MakeQueries(dspy.Signature):
    """Give search keywords for the question: three to five words a query, not a sentence."""

    topic: str = dspy.InputField()
    question: str = dspy.InputField()
    queries: list[str] = dspy.OutputField()


class AnswerFromSnippets(dspy.Signature):
    """Answer in one brief sentence, from the snippets alone. If they hold no answer, say \
"The sources do not say.\""""

    snippets: list[str] = dspy.InputField()
    question: str = dspy.InputField()
    answer: str = dspy.OutputField()


class AnswerFromKnowledge(dspy.Signature):
    """Answer in one short sentence, from what you know."""

    topic: str = dspy.InputField()
    question: str = dspy.InputField()
    answer: str = dspy.OutputField()


EXAMPLE = dspy.Example(
    topic="Hale Bridge",
    your_focus="Economist. Costs and funding",
    new_lead="A county grant of $2.1 million paid for repairs in 1998.",
    question="Who paid for the bridge and its repairs?",
    queries=["bridge cost funding", "repair grant"],
)


class Dialogues(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ask = dspy.Predict(AskQuestion)
        self.search = dspy.Predict(MakeQueries)
        self.ask.demos, self.search.demos = [EXAMPLE], [EXAMPLE]
        self.answer = dspy.Predict(AnswerFromSnippets)
        self.recall = dspy.Predict(AnswerFromKnowledge)

    async def aforward(
        self, assignment: Assignment, dossier: Dossier, pools: Pools, dialogues: Sequence[Dialogue]
    ) -> None:
        plan, library = assignment.settings.plan, dossier.library
        share = plan.words / WORDS_A_SNIPPET / (len(dialogues) * plan.turns)
        snippets = min(MOST_SNIPPETS, math.ceil(share))
        cited = dossier.cited_in(turn for dialogue in dialogues for turn in dialogue.turns)
        active = [dialogue for dialogue in dialogues if dialogue.agenda or dialogue.improvises]
        # Each persona is steered to the best thing on its ground that nobody has used yet.
        pool = await pools.of(dossier)
        told = VariedChoice(map(pool.candidate, cited))
        leads = [pool.around([d.persona.perspective], 1, told) for d in active]
        openings = await together(
            *(
                self._open(assignment, dialogue, dialogues, lead)
                for dialogue, lead in zip(active, leads, strict=True)
            )
        )
        asked = [(d, *opening) for d, opening in zip(active, openings, strict=True) if opening]
        searches = await together(*(library.search(queries) for _, _, queries in asked))
        library.add(hit for hits in searches for hit in hits)

        pool = await pools.of(dossier)  # the searches may have brought new pages
        told = VariedChoice(map(pool.candidate, cited))
        read = QUOTED * assignment.settings.evidence_scale
        direct = [
            pool.best([question, *queries], read, told) or pool.best([question, *queries], read)
            for _, question, queries in asked
        ]

        # What every article needs is the basic writer's to find, whatever it thinks of asking.
        best = pool.candidates[:SHORTLIST]
        needed = [*defining(assignment.topic, best, 2), *problems(assignment.topic, best, 4)]
        needed += [
            c for heading in assignment.settings.sections for c in pool.best([heading], QUOTED)
        ]
        extra = [
            [c for c in needed if c not in told.chosen] if i == 0 else [] for i in range(len(asked))
        ]

        async def close(
            dialogue: Dialogue,
            question: str,
            queries: list[str],
            quoted: list[Candidate],
            more: list[Candidate],
        ) -> None:
            if turn := await self._answer(assignment, question, queries, quoted, more):
                dialogue.turns.append(turn)
                dialogue.notes += map(as_note, dossier.cited_in([turn]))

        await together(
            *[
                close(d, question, queries, quoted, more + pool.around(queries, snippets, told))
                for (d, question, queries), quoted, more in zip(asked, direct, extra, strict=True)
            ]
        )

    async def _open(
        self,
        assignment: Assignment,
        dialogue: Dialogue,
        everyone: Sequence[Dialogue],
        lead: list[Candidate],
    ) -> tuple[str, list[str]] | None:
        """The writer's next question with the expert's queries, or None if it has finished."""
        name, number = dialogue.persona.name, len(dialogue.turns) + 1
        question = (
            dialogue.agenda.pop(0)
            if dialogue.agenda
            else await self._question(assignment, dialogue, everyone, lead)
        )
        if question is None:
            dialogue.improvises = False
            assignment.progress.task(name, None)
            return None
        assignment.progress.task(name, f"turn {number}: {question}")
        reply = await assignment.try_asking(
            "dialogues",
            self.search,
            limit=70,
            shape={
                "queries": {
                    "minItems": 1,
                    "maxItems": 2,
                }
            },
            topic=assignment.topic,
            question=question,
        )
        queries = [query.strip() for query in reply.queries if terms(query)] if reply else []
        return question, list(dict.fromkeys(queries))[:3] or [question]

    async def _question(
        self,
        assignment: Assignment,
        dialogue: Dialogue,
        everyone: Sequence[Dialogue],
        lead: list[Candidate],
    ) -> str | None:
        persona = dialogue.persona
        topic = set(terms(assignment.topic))
        asked = [set(terms(turn.question)) for other in everyone for turn in other.turns]
        hints = [shorten(note(candidate.evidence), 25) for candidate in lead]
        discussed = [turn.question for turn in dialogue.turns]
        discussed += [shorten(turn.answer, 15) for turn in dialogue.turns[-1:]]
        # A writer who repeats a question is asked again, with only the lead to go on.
        for history in [discussed, []] if discussed and hints else [discussed]:
            reply = await assignment.try_asking(
                "dialogues",
                self.ask,
                limit=70,
                shape={"question": {"pattern": QUESTION}},
                topic=assignment.topic,
                your_focus=f"{persona.name}. {persona.perspective}",
                left_to_others=", ".join(d.persona.name for d in everyone if d is not dialogue),
                already_discussed=history,
                new_lead=" ".join(hints),
            )
            if reply is None:
                return None
            said = sentences_in(reply.question)
            question = next((s for s in said if s.endswith(("?", "？"))), " ".join(said))
            if not question or FAREWELL.search(question):
                return None
            question = SECOND_QUESTION.sub("?", question)
            found = set(terms(question)) - topic
            if not any(found <= other or len(found & other) > 0.8 * len(found) for other in asked):
                return question
        return None

    async def _answer(
        self,
        assignment: Assignment,
        question: str,
        queries: list[str],
        quoted: list[Candidate],
        more: list[Candidate],
    ) -> Turn | None:
        evidence = [candidate.evidence for candidate in dict.fromkeys([*quoted, *more])]
        read = [candidate.evidence for candidate in quoted] or evidence[:QUOTED]
        predictor, inputs = (
            (self.answer, {"snippets": [f"- {shorten(note(item), 35)}" for item in read]})
            if read
            else (self.recall, {"topic": assignment.topic})
        )
        limit = 90 * assignment.settings.evidence_scale
        reply = await assignment.try_asking(
            "dialogues", predictor, limit=limit, question=question, **inputs
        )
        if reply is None and not evidence:
            return None
        return logged_turn(question, queries, reply.answer if reply else "", read, evidence)
