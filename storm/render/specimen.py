"""An article with one of everything, on which a template is tried before any research."""

from typing import get_args

from storm.core.records import Evidence, Source
from storm.core.tree import PROBLEM_HEADING, Article, Paragraph, Role, Row, Section, Sentence, Table


def specimen() -> Article:
    quote = Evidence(finding_id="f", source_id="s", url="a.md", title="Source", quote="Quote.")
    fact = Sentence(text="Fact.", citations=(quote,))
    body = (Paragraph(sentences=(fact,)),)
    problem = Paragraph(sentences=(Sentence(text="The problem it solves.", citations=(quote,)),))
    roles = [role for role in get_args(Role) if role != "problem"]
    below = (Section(heading="Below", blocks=body),)
    return Article(
        title="Title",
        lead=body,
        infobox=Table(rows=(Row(label="Label", value=fact),)),
        problem=Section(heading=PROBLEM_HEADING, role="problem", blocks=(problem,)),
        sections=tuple(
            Section(heading=role, role=role, blocks=body, sections=below, confidence="high")
            for role in roles
        ),
        notes=("Note.",),
        sources=(Source(source_id="s", source_type="file", title="Source", uri="a.md"),),
        models={"article": "model"},
    )
