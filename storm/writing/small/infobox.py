"""The infobox: key facts as labelled values, each copied from a quote and checked against it."""

from collections.abc import Sequence
from itertools import islice

import dspy

from storm.core.records import Record
from storm.core.tree import Row, Sentence, Table
from storm.core.words import terms
from storm.evidence.exact import figures
from storm.evidence.prose import flaw
from storm.writing.assignment import Assignment
from storm.writing.small.candidates import Candidate, VariedChoice
from storm.writing.small.headings import in_sentence_case
from storm.writing.small.notes import capitalised, note
from storm.writing.small.style import is_detail
from storm.writing.small.writer import Draft, Writer

FEWEST, MOST = 3, 7
NOTES = 5
LONGEST_VALUE = 8  # words


class InfoboxEntry(Record):
    label: str
    value: str


class ListKeyFacts(dspy.Signature):
    """Fill in the Wikipedia infobox of the subject from the notes. A label is one or two words. A \
value is a name, date or figure, copied exactly."""

    subject: str = dspy.InputField()
    language: str = dspy.InputField()
    notes: list[str] = dspy.InputField()
    facts: list[InfoboxEntry] = dspy.OutputField()


EXAMPLE = dspy.Example(
    subject="Hale Bridge",
    notes=["- Hale Bridge in Orrin, designed by Ana Ruiz, opened in May 1931 and is 410 m long."],
    facts=[
        {"label": "Location", "value": "Orrin"},
        {"label": "Designer", "value": "Ana Ruiz"},
        {"label": "Opened", "value": "May 1931"},
        {"label": "Length", "value": "410 m"},
    ],
)


class Infobox(dspy.Module):
    def __init__(self) -> None:
        super().__init__()
        self.extract = dspy.Predict(ListKeyFacts)
        self.extract.demos = [EXAMPLE]

    async def aforward(
        self,
        assignment: Assignment,
        writer: Writer,
        definition: Sequence[Candidate],
        logged: Sequence[Candidate],
    ) -> Table | None:
        values = {
            c: c.salience * (1 + len(c.echoes))
            for c in logged
            if figures(c.quote) and not is_detail(c)
        }
        dense = list(
            islice(
                VariedChoice(definition).choose(values), NOTES * assignment.settings.evidence_scale
            )
        )
        if len(dense) < FEWEST or assignment.settings.effort == "low":
            return None
        evidence = [candidate.evidence for candidate in [*definition[:1], *dense]]
        reply = await assignment.try_asking(
            "article",
            self.extract,
            limit=30 * MOST,
            shape={
                "facts": {"minItems": FEWEST + 2, "maxItems": MOST}
            },  # or it stops after one row
            subject=assignment.topic,
            language=assignment.language,
            notes=[f"- {note(item)}" for item in evidence],
        )
        drafts: dict[Draft, InfoboxEntry] = {}
        for fact in reply.facts[:MOST] if reply else ():
            label, value = capitalised(fact.label.strip(": ")), fact.value.strip(". ")
            if label and not assignment.language:
                # In "Date of Incident", the checker would take "Incident" for a missing name.
                label = in_sentence_case(label, dense)
            wanted = _spelt(value)
            holders = [item for item in evidence if wanted <= _spelt(item.quote)]
            is_new = not any(label == f.label or value == f.value for f in drafts.values())
            short = 0 < len(label.split()) <= 3 and len(value.split()) <= LONGEST_VALUE
            if wanted and holders and is_new and short and wanted - set(terms(label)):
                best = max(holders, key=lambda e: len(set(terms(label)) & set(terms(e.quote))))
                if not flaw(f"The {label} is {value}.", [best]):
                    drafts[Draft(f"{label}: {value}", (best,))] = InfoboxEntry(
                        label=label, value=value
                    )
        rows = [
            Row(label=fact.label, value=Sentence(text=fact.value, citations=draft.evidence))
            for draft, fact in zip(await writer.judge(list(drafts)), drafts.values(), strict=True)
            if not draft.fault
        ]
        return Table(rows=tuple(rows)) if len(rows) >= FEWEST else None


def _spelt(text: str) -> set[str]:
    """Its terms, with "six" and "6" as one."""
    return {found for term in terms(text) for found in figures(term) or {term}}
