"""The questions that a run has been asked, and the pages that follow-ups have read."""

from typing import Literal

from pydantic import Field

from storm.core.records import Passage, Record
from storm.core.tree import Block, Dropped, sentences_of
from storm.runs.folder import Run

QUESTIONS, PAGES = "questions.json", "later-pages.json"


class Exchange(Record):
    question: str
    meaning: str  # the question as it stands alone
    answer: tuple[Block, ...]
    dropped: tuple[Dropped, ...] = ()

    @property
    def is_answered(self) -> bool:
        said = (sentence for block in self.answer for sentence in sentences_of(block))
        return {sentence.outcome for sentence in said} != {"note"}


class Questions(Record):
    format: Literal[1] = 1
    exchanges: tuple[Exchange, ...] = ()


Found = tuple[str | None, Passage]  # with the id of its named source, if it has one


class LaterPages(Record):
    """Apart from the material, which a rerun of `research` writes anew."""

    format: Literal[1] = 1
    found: dict[str, tuple[Found, ...]] = Field(default_factory=dict)  # by question or instruction


def exchanges(run: Run) -> tuple[Exchange, ...]:
    return (run.read(QUESTIONS, Questions) or Questions()).exchanges


def later_pages(run: Run) -> dict[str, tuple[Found, ...]]:
    return (run.read(PAGES, LaterPages) or LaterPages()).found
