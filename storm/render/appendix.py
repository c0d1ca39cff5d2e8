"""The tables that close a report, for the formats that have no template."""

from typing import NamedTuple

from storm.core.tree import Article
from storm.render import links
from storm.render.references import References
from storm.render.text import counted, line, models_used, status


class Cell(NamedTuple):
    text: str
    href: str = ""


class Appendix(NamedTuple):
    heading: str
    columns: dict[str, int]  # each heading, with its share of the width in percent
    rows: list[list[Cell]]


def appendices(article: Article, references: References) -> list[Appendix]:
    inventory = [
        [
            Cell(line(source.source_id)),
            Cell(line(source.source_type)),
            Cell(line(source.title)),
            Cell(links.shown(source.uri), references.location(source)),
            Cell(line(status(source))),
        ]
        for source in article.sources
    ]
    models = [[Cell(line(text)) for text in row] for row in models_used(article.models)]
    columns = {"Id": 11, "Type": 10, "Title": 27, "Location": 37, "Status": 15}
    tables = [
        Appendix("Source Inventory", columns, inventory),
        Appendix("Models Used", {"Model": 48, "Stages": 52}, models),
    ]
    return [table for table in tables if table.rows and article.kind == "report"]


def byline(article: Article, references: References) -> str:
    kind = "Research report" if article.kind == "report" else "Article"
    return f"{kind} · {counted(len(references), 'source')} cited"
