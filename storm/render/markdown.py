"""The article as Markdown: code writes the sentences and citations, a template arranges them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2.environment import TemplateModule

from storm.core.errors import UsageError
from storm.core.records import Evidence
from storm.core.tree import (
    PROBLEM_HEADING,
    Article,
    Block,
    Bullets,
    Code,
    Diagram,
    Grid,
    Paragraph,
    Quotation,
    Section,
    Sentence,
    Table,
    Timeline,
)
from storm.render import escape, links
from storm.render.blocks import LABELS, code_language, items, squared
from storm.render.mermaid import flowchart
from storm.render.references import Place, Reference, References, spot
from storm.render.template import run_template, template_path
from storm.render.text import GENERATED, line, models_used, printable, shorten, status

_TITLE_OR_FRONT_MATTER = re.compile(r"\A(?:---\n.*?\n---\n)?(?:\s*# [^\n]*\n)?", re.DOTALL)
_APART = "<!-- -->"
_MARK_WITHIN = 2000  # bytes: as far as a reader of sources looks for the mark


@dataclass(frozen=True)
class TemplateSection:
    """A section as a template sees it. `sections` holds the ones below it."""

    heading: str
    level: int
    role: str
    confidence: str | None
    body: str
    sections: list["TemplateSection"]


def _captioned(caption: str, block: str) -> str:
    return f"**{escape.inline(caption)}**\n\n{block}" if line(caption) else block


def _would_merge(first: Block | None, second: Block) -> bool:
    """Markdown reads two lists, or two quotations, as one unless something stands between."""
    kinds = (Bullets | Timeline, Quotation)
    return any(isinstance(first, kind) and isinstance(second, kind) for kind in kinds)


class _Writer:
    """Writes blocks. Call it in reading order, since only a topic's first mention is a link."""

    def __init__(self, article: Article, references: References, pages: Mapping[str, str]) -> None:
        self.references = references
        text = " ".join(line(sentence.text) for sentence in article.sentences()).lower()
        topics = {line(topic).lower(): links.safe(href) for topic, href in pages.items()}
        self.unlinked = {topic: href for topic, href in topics.items() if topic and topic in text}
        # The page's own topic takes part, so that no shorter topic is found inside it.
        names = sorted({*self.unlinked, line(article.title).lower()}, key=lambda t: (-len(t), t))
        self.unlinked.pop(line(article.title).lower(), None)
        choices = "|".join(map(re.escape, names))
        self.mention = re.compile(rf"(?<![\w!-])({choices})(?![\w+#-])", re.IGNORECASE)

    def prose(self, text: str) -> str:
        written, done = "", 0
        for match in self.mention.finditer(text) if self.unlinked else ():
            if href := self.unlinked.pop(match[0].lower(), None):
                written += escape.literal(text[done : match.start()])
                written += escape.link(escape.literal(match[0]), href)
                done = match.end()
        return written + escape.literal(text[done:])

    def markers(self, citations: Iterable[Evidence]) -> str:
        return "".join(f"[{mark.reference.number}]" for mark in self.references.marks(citations))

    def sentence(self, sentence: Sentence, in_table: bool = False) -> str:
        label = f"*{LABELS[sentence.outcome]}* " if sentence.outcome in LABELS else ""
        words = escape.inline(sentence.text, self.prose, in_table)
        return label + words + self.markers(sentence.citations)

    def table(self, table: Table, header: str = "| Item | Detail |") -> str:
        rows = [f"| {escape.cell(r.label)} | {self.sentence(r.value, True)} |" for r in table.rows]
        return "\n".join([header, "| --- | --- |", *rows]) if rows else ""

    def grid(self, grid: Grid) -> str:
        if not (grid := squared(grid)).rows:
            return ""
        rows = [
            [escape.cell(column) for column in grid.columns],
            ["---"] * len(grid.columns),
            *([self.sentence(cell, True) if cell else "" for cell in row] for row in grid.rows),
        ]
        return _captioned(grid.caption, "\n".join(f"| {' | '.join(row)} |" for row in rows))

    def bullets(self, bullets: Bullets) -> str:
        lines, width = [], 4  # mkdocs nests by four spaces, and GitHub by the width of the number
        for item in items(bullets):
            marker = f"{item.number}. " if item.number else "- "
            width = max(width, len(marker))
            indent = width + 4 * (item.depth - 1) if item.depth else 0
            lines.append(" " * indent + marker + self.sentence(item.sentence))
        return "\n".join(lines)

    def timeline(self, timeline: Timeline) -> str:
        dated = ((escape.inline(row.label), self.sentence(row.value)) for row in timeline.rows)
        return "\n".join(
            f"- **{date}:** {event}" if date else f"- {event}" for date, event in dated
        )

    def quotation(self, quotation: Quotation) -> str:
        words, speaker = self.sentence(quotation.words), escape.inline(quotation.speaker)
        return f"> {words}\n>\n> — {speaker}" if speaker else f"> {words}"

    def sourced(self, text: str, citations: Iterable[Evidence]) -> str:
        markers = self.markers(citations)
        return f"{text}\n\nSource: {markers}" if markers else text

    def block(self, block: Block) -> str:
        match block:
            case Paragraph():
                return "\n".join(map(self.sentence, block.sentences))
            case Bullets():
                return self.bullets(block)
            case Table():
                return self.table(block)
            case Grid():
                return self.grid(block)
            case Timeline():
                return self.timeline(block)
            case Quotation():
                return self.quotation(block)
            case Code():
                code = escape.fenced(printable(block.code).strip("\n"), code_language(block))
                return self.sourced(code, block.citations)
            case Diagram():
                chart = _captioned(block.caption, escape.fenced(flowchart(block), "mermaid"))
                return self.sourced(chart, block.citations) if block.arrows else ""

    def blocks(self, blocks: Iterable[Block]) -> str:
        written: list[str] = []
        before: Block | None = None
        for block in blocks:
            if text := self.block(block):
                written += [_APART, text] if _would_merge(before, block) else [text]
                before = block
        return "\n\n".join(written)

    def section(self, section: Section, level: int = 2) -> TemplateSection:
        return TemplateSection(
            heading=escape.heading(section.heading),
            level=level,
            role=section.role,
            confidence=section.confidence,
            body=self.blocks(section.blocks),
            sections=[self.section(child, min(level + 1, 6)) for child in section.sections],
        )


def _address(url: str, href: str) -> str:
    """The whole url, as a link where it can be one."""
    if href and href == links.safe(url) and links.is_web(href):
        return f"<{href}>"
    return escape.link(escape.cell(url), href)


def _place(article: Article, place: Place, titled: bool) -> str:
    """A link to a cited page or range of lines. Its title can name the sentences from there."""
    spots = set(map(spot, place.evidence))
    openings = (
        shorten(" ".join(re.findall(r"[^\W_]+", sentence.text)), 28)
        for sentence in (article.sentences() if titled else ())
        if not spots.isdisjoint(map(spot, sentence.citations))
    )
    return escape.link(escape.inline(place.label), place.href, " / ".join(dict.fromkeys(openings)))


def _entry(article: Article, reference: Reference) -> str:
    places = reference.places
    linked = (_place(article, place, titled=len(places) > 1) for place in places)
    where = ", ".join([_address(reference.url, reference.href), *linked])
    return f"{escape.inline(reference.name)} {where}".lstrip()


def _reference_list(article: Article, references: References) -> str:
    # Both dialects count a list's items and ignore its numbers, so a gap needs an item too.
    entries = {reference.number: _entry(article, reference) for reference in references}
    numbers = range(1, max(entries, default=0) + 1)
    return "\n".join(f"{n}. {entries.get(n, '*No longer cited.*')}" for n in numbers)


def render_blocks(article: Article) -> str:
    """The lead and its references, with no title or template around them."""
    references = References(article)
    text = _Writer(article, references, {}).blocks(article.lead)
    return f"{text}\n\n{_reference_list(article, references)}".strip()


def _variables(article: Article, references: References, writer: _Writer) -> dict[str, Any]:
    infobox = article.infobox
    # Templates write notes as quotations, and no note may read as the last speaker's words.
    quoted_last = article.notes and article.lead and isinstance(article.lead[-1], Quotation)
    return {
        "title": escape.heading(article.title),
        "language": escape.inline(article.language),
        "lead": writer.blocks(article.lead) + (f"\n\n{_APART}" if quoted_last else ""),
        "notes": [escape.inline(note) for note in article.notes],
        "infobox": writer.table(infobox, "| Key facts | |") if infobox else "",
        "problem": writer.section(article.problem),
        "sections": [writer.section(section) for section in article.sections],
        "references": _reference_list(article, references),
        "sources": [
            {
                "id": escape.cell(source.source_id),
                "type": escape.cell(source.source_type),
                "title": escape.cell(source.title),
                "location": _address(links.shown(source.uri), references.location(source)),
                "status": escape.cell(status(source)),
            }
            for source in article.sources
        ],
        "models": [
            {"name": escape.cell(name), "stages": escape.cell(stages)}
            for name, stages in models_used(article.models)
        ],
    }


def _marked(text: str) -> str:
    """`text` with the mark of generated files, after the title where that is early enough."""
    text = text.strip("\n") + "\n"
    if GENERATED.encode() in text.encode()[:_MARK_WITHIN]:
        return text
    head = "".join(_TITLE_OR_FRONT_MATTER.findall(text))
    if len(f"{head}\n{GENERATED}".encode()) > _MARK_WITHIN:
        head = ""
    rest = text[len(head) :].lstrip("\n")
    return f"{head}\n{GENERATED}\n\n{rest}".lstrip("\n")


def render_markdown(
    article: Article,
    template: str | None = None,
    *,
    link: links.Link | None = None,
    numbers: Mapping[str, int] | None = None,
    pages: Mapping[str, str] | None = None,
) -> str:
    """The article through `template`: article, report or a path; by default its own kind's.

    `link` maps a citation's url to its published, percent-encoded link, or to "" for none.
    `numbers` pins the numbers of urls that an earlier version cited. `pages` maps the topics of
    other pages to their links.
    """
    path = template_path(template or article.kind)
    return _marked(
        str(fill_template(path, article, References(article, link, numbers), pages or {}))
    )


def fill_template(
    path: Path, article: Article, references: References, pages: Mapping[str, str]
) -> TemplateModule:
    """The template's output, with the variables that it set. It must hold the problem section."""
    variables = _variables(article, references, _Writer(article, references, pages))
    output = run_template(path, variables)
    problem, text = variables["problem"], str(output)
    headed = problem.heading.lower() in text.lower() or PROBLEM_HEADING.lower() in text.lower()
    if not headed or any(row not in text for row in problem.body.splitlines()):
        raise UsageError(
            f"The template {path} omits '{PROBLEM_HEADING}', which every article has so that a "
            "reader learns early why its subject exists. After the lead, add the lines "
            "'## {{ problem.heading }}' and '{{ problem.body }}'."
        )
    return output
