"""What both Authors are given and give back when a finished article is revised."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import dspy

from storm.core.records import Evidence
from storm.core.tree import Section


class Commission(NamedTuple):
    """Sections go by their place in `root.walk()`, where 0 is the lead."""

    instruction: str
    root: Section
    references: Sequence[Evidence]  # a quote from each, in the order of their numbers
    passage: Sequence[int] = ()  # the `lines` to which the instruction is confined, if it is


@dataclass(frozen=True)
class RevisionPlan:
    """Code does all of it but the research and the rewriting."""

    refusal: str = ""  # why this Author can't do what is asked
    questions: Sequence[str] = ()  # to research first
    rewrite: Sequence[int] = ()
    add: Sequence[str] = ()  # headings, whose places follow those of the old sections
    delete: Sequence[int] = ()
    rename: Mapping[int, str] = field(default_factory=dict)
    follows: Mapping[int, int] = field(default_factory=dict)  # a section, and the one to go after
    cut: Sequence[int] = ()  # by the numbers of `lines`
    drop_sources: Sequence[str] = ()  # by their addresses


class RestateQuestion(dspy.Signature):
    """Restate the last question so that it stands alone: replace each word that points back at \
the conversation with what it means. Change nothing else, and don't answer it."""

    conversation: list[str] = dspy.InputField()
    last_question: str = dspy.InputField()
    question: str = dspy.OutputField()


_SO_FAR = ["Q: Who designed the Hale Bridge?", "A: Mara Voss designed it in 1929."]
RESTATED = [
    dspy.Example(conversation=_SO_FAR, last_question=asked, question=meant)
    for asked, meant in (
        ("And where did she study?", "Where did Mara Voss study?"),
        ("How high is the toll?", "How high is the toll?"),
    )
]
