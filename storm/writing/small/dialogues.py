"""Dialogues: a writer's question leads to a passage, and the expert's answer is its notes.

They go in rounds. Passages are dealt out in the personas' order, so that timing never reaches the
article. The article is made of these answers, and words no passage again.
"""

import asyncio
from collections.abc import Sequence

import dspy

from storm.core.records import Turn
from storm.core.together import together
from storm.core.words import shorten, terms
from storm.evidence.prose import sentences_in
from storm.writing.assignment import Assignment
from storm.writing.dossier import FAREWELL, Dialogue, Dossier, as_note, cited_sources
from storm.writing.small import disputes, passages, rewording
from storm.writing.small.passages import Chosen, Run
from storm.writing.small.pool import SHORTLIST, Pool, Pools

# A small model chats before it asks, so it is held to this form.
QUESTION = (
    r"^((What|Who|When|Where|Why|How|Which) [^?\"\\\n]{10,140}\?|Thank you so much for your help!)$"
)
WORDS = {"low": 750, "medium": 1100, "high": 2400}  # of the sources, that all the experts read
ENOUGH, LEAST = 0.4, 550  # a share of those, and words, after which only a good passage is told
LONGEST_RUN = 280  # words
OWN_FOCUS = 0.2  # of a passage's worth, that depends on its nearness to the writer's focus
KEY_FACTS = {"low": 1, "medium": 2, "high": 3}  # for the lead
ANSWERS = 4  # sentences that a set question is answered from
NOT_FOUND = "The sources do not say."


class AskQuestion(dspy.Signature):
    """You are a Wikipedia editor. Ask an expert one question, of at most 12 words, that the new \
lead answers."""

    topic: str = dspy.InputField()
    your_focus: str = dspy.InputField()
    new_lead: str = dspy.InputField()
    question: str = dspy.OutputField()


class MakeQueries(dspy.Signature):
    """Give search keywords for the question: three to five words a query, not a sentence."""

    topic: str = dspy.InputField()
    question: str = dspy.InputField()
    queries: list[str] = dspy.OutputField()


class Dialogues(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ask = dspy.Predict(AskQuestion)
        self.search = dspy.Predict(MakeQueries)
        self.reword = rewording.step()

    async def aforward(
        self, assignment: Assignment, dossier: Dossier, pools: Pools, dialogues: Sequence[Dialogue]
    ) -> None:
        active = [dialogue for dialogue in dialogues if dialogue.agenda or dialogue.improvises]
        given = [dialogue.agenda.pop(0) if dialogue.agenda else "" for dialogue in active]
        pool = await pools.of(dossier)
        hands = await asyncio.to_thread(_dealt, assignment, dossier, pool, dialogues, active, given)
        openings = await together(
            *(
                self._open(assignment, dossier, *each)
                for each in zip(active, given, hands, strict=True)
            )
        )
        searches = await together(*(dossier.library.search(queries) for _, queries in openings))
        dossier.library.add(hit for hits in searches for hit in hits)
        if (grown := await pools.of(dossier)) is not pool:
            leads = [question for question, _ in openings]
            hands = await asyncio.to_thread(
                _dealt, assignment, dossier, grown, dialogues, active, given, leads
            )
        await together(
            *(
                self._answer(assignment, dialogue, question, queries, hand)
                for dialogue, (question, queries), hand in zip(active, openings, hands, strict=True)
                if question
            )
        )

    async def _open(
        self, assignment: Assignment, dossier: Dossier, dialogue: Dialogue, question: str, hand: Run
    ) -> tuple[str, list[str]]:
        """The turn's question and queries. A writer with nothing to follow up has no more."""
        persona, on_the_web = dialogue.persona, dossier.library.uses_web
        if not question and (hand or on_the_web):
            reply = await assignment.try_asking(
                "dialogues",
                self.ask,
                limit=60,
                shape={"question": {"pattern": QUESTION}},
                topic=assignment.topic,
                your_focus=f"{persona.name}. {persona.perspective}",
                new_lead=" ".join(shorten(candidate.quote, 30) for candidate in hand[:1]),
            )
            question = " ".join(sentences_in(reply.question)) if reply else ""
        if not question or FAREWELL.search(question):
            dialogue.improvises = False
            return "", []
        assignment.progress.task(persona.name, f"turn {len(dialogue.turns) + 1}: {question}")
        if not on_the_web:  # an index takes a question as it is
            return question, [question]
        reply = await assignment.try_asking(
            "dialogues",
            self.search,
            limit=60,
            shape={"queries": {"minItems": 1, "maxItems": 2}},
            topic=assignment.topic,
            question=question,
        )
        queries = [query.strip() for query in reply.queries if terms(query)] if reply else []
        return question, list(dict.fromkeys(queries))[:3] or [question]

    async def _answer(
        self,
        assignment: Assignment,
        dialogue: Dialogue,
        question: str,
        queries: list[str],
        hand: Run,
    ) -> None:
        read = [as_note(c.evidence) for c in hand]
        notes = await rewording.reworded(assignment, self.reword, read, "dialogues")
        sources = cited_sources(c.evidence for c in hand)
        places = {source.url: place for place, source in enumerate(sources, 1)}
        said = (
            f"{note.text}[{places[note.evidence[0].url]}]"
            for note in notes
            if note.evidence[0].kind != "code"
        )
        dialogue.notes += notes
        dialogue.turns.append(
            Turn(
                question=question,
                queries=tuple(queries),
                snippets=tuple(c.quote for c in hand),
                answer=" ".join(said) or NOT_FOUND,
                cited_sources=sources,
            )
        )


def _dealt(
    assignment: Assignment,
    dossier: Dossier,
    pool: Pool,
    everyone: Sequence[Dialogue],
    active: Sequence[Dialogue],
    given: Sequence[str],
    leads: Sequence[str] = (),
) -> list[Run]:
    """For each expert, what answers its set question, or the best theme near its writer's focus."""
    settings = assignment.settings
    read = [pool.candidate(e) for each in everyone for note in each.notes for e in note.evidence]
    best = pool.candidates[:SHORTLIST]
    lead, problem = passages.essentials(pool, best, KEY_FACTS[settings.effort])
    told = Chosen(read, [*lead, *problem])
    budget = WORDS[settings.effort] * settings.evidence_scale
    if dossier.questions:  # a report has only a few findings beside its answers
        budget //= 3
    least = max(ENOUGH * budget, 0 if dossier.questions else LEAST)
    turns = len(everyone) * settings.plan.turns
    hands, taken = [], sum(len(each.turns) for each in everyone)
    for place, (dialogue, question) in enumerate(zip(active, given, strict=True)):
        hand = [*lead, *problem] if dialogue is everyone[0] and not dialogue.turns else []
        if question:
            most = ANSWERS * settings.evidence_scale
            hand = [*passages.answering(pool, question, pool.candidates, most), *hand]
            told.chosen += hand
        elif not hand or len(everyone) == 1:
            focus = leads[place] if leads else dialogue.persona.perspective
            near = pool.relevance(focus, best)
            # A writer who is alone has a phase of the work, and keeps to it.
            own = OWN_FOCUS if len(everyone) > 1 else 0.9
            weights = {c: 1 - own + own * near.get(c, 0) for c in best}
            pace, opening = budget * (taken + place + 1) / turns, len(hand)
            while (said := passages.length(told.chosen)) < (pace if hand[opening:] else budget):
                is_needed = said < least and passages.length(hand) < LONGEST_RUN
                words = min(LONGEST_RUN, budget / 3)
                if not (run := passages.theme(pool, told, weights, words, is_needed)):
                    break
                hand += run
        rivals = [rival for c in hand for rival in disputes.rivals(c) if rival not in told.chosen]
        told.chosen += rivals
        hands.append(list(dict.fromkeys([*hand, *rivals])))
    return hands
