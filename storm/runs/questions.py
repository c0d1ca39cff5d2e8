"""The questions that a run has been asked, and the pages that follow-ups have read."""

from typing import Literal

from storm.core.records import Passage, Record
from storm.core.tree import Block, Dropped
from storm.runs.folder import Run

QUESTIONS, PAGES = "questions.json", "later-pages.json"


class Exchange(Record):
    question: str
    meaning: str  # the question as it stands alone
    answer: tuple[Block, ...]
    dropped: tuple[Dropped, ...] = ()


class Questions(Record):
    format: Literal[1] = 1
    exchanges: tuple[Exchange, ...] = ()


class LaterPages(Record):
    """Apart from the material, which a rerun of `research` writes anew."""

    format: Literal[1] = 1
    passages: tuple[tuple[str | None, Passage], ...] = ()  # each with its named source, if any


def exchanges(run: Run) -> tuple[Exchange, ...]:
    return (run.read(QUESTIONS, Questions) or Questions()).exchanges


def later_pages(run: Run) -> tuple[tuple[str | None, Passage], ...]:
    return (run.read(PAGES, LaterPages) or LaterPages()).passages
