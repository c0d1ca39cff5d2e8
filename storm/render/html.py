"""One self-contained page: the article with its quotes in reach, and how it was made."""

import base64
import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from storm.core.tree import Article, Block, Section, Study
from storm.render import blocks, links, text
from storm.render.appendix import appendices, byline
from storm.render.drawing import drawing
from storm.render.formats import Job
from storm.render.highlight import highlighted
from storm.render.references import References, line_label

ASSETS = Path(__file__).parent / "assets"


class AnchoredSection(NamedTuple):
    section: Section
    anchor: str
    parts: list["AnchoredSection"]


def _outline(sections: Iterable[Section], taken: Counter[str]) -> list[AnchoredSection]:
    """The sections with anchors that are readable and unique. The page's own ids hold a `_`."""
    parts = []
    for section in sections:
        name = "-".join(re.findall(r"[^\W_]+", section.heading.lower())) or "section"
        taken[name] += 1
        anchor = name if taken[name] == 1 else f"{name}.{taken[name]}"
        parts.append(AnchoredSection(section, anchor, _outline(section.sections, taken)))
    return parts


def _support(article: Article, references: References) -> list[tuple[str, Counter[int]]]:
    """For the lead and each top section, how many of its statements cite each reference."""

    def tally(them: Iterable[Block]) -> Counter[int]:
        statements = (statement for block in them for statement in blocks.statements(block))
        marks = (mark for statement in statements for mark in references.marks(statement.citations))
        return Counter(mark.reference.number for mark in marks)

    opening = [*article.lead, *filter(None, [article.infobox])]
    return [("Summary" if article.kind == "report" else "Lead", tally(opening))] + [
        (section.heading, tally(block for part in section.walk() for block in part.blocks))
        for section in (article.problem, *article.sections)
    ]


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def environment(*folders: Path) -> Environment:
    """For the page's templates, and for those in `folders` that build on them."""
    made = Environment(
        loader=FileSystemLoader([*folders, ASSETS]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(spans=text.spans, plain=text.plain, counted=text.counted)
    made.globals.update(
        gap_after=text.gap_after,
        line_range=links.line_range,
        line_label=line_label,
        labels=blocks.LABELS,
        list_items=blocks.items,
        squared=blocks.squared,
        arrow_list=blocks.arrow_list,
        code_language=blocks.code_language,
        highlighted=highlighted,
        drawing=drawing,
        shown=links.shown,
    )
    return made


def variables(study: Study, references: References) -> dict[str, Any]:
    """What the templates need of one article."""
    article = study.article
    return {
        "article": article,
        "conversations": study.conversations,
        "references": references,
        "byline": byline(article, references),
        "appendices": appendices(article, references),
        "outline": _outline((article.problem, *article.sections), Counter()),
        "support": _support(article, references),
        "sentences": [sentence for sentence in article.sentences() if sentence.citations],
        "models": text.models_used(article.models),
        "language": text.language_tag(article.language),
        "direction": "rtl" if text.right_to_left(article.language) else "ltr",
        "at_passage": links.at_passage,
        "attributes_of": lambda _: {},
        "next_id": itertools.count(1).__next__,
    }


def render(job: Job) -> bytes:
    style, script = ((ASSETS / name).read_text("utf-8") for name in ("page.css", "page.js"))
    # Should escaping ever fail, the browser still runs and loads nothing but these two.
    policy = f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}"
    page = (
        environment()
        .get_template("page.html.j2")
        .render(
            variables(job.study, job.references),
            generated=Markup(text.GENERATED),
            style=Markup(style),
            script=Markup(script),
            policy=policy,
        )
    )
    return text.printable(page).encode()
