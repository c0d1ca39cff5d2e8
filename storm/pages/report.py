"""What a build did, as data and as Markdown for a pull request or a job summary."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, get_args

from storm.core.records import Record, Usage
from storm.core.tree import Article, Paragraph, Sentence
from storm.render import escape, links
from storm.render.blocks import labelled, statements
from storm.render.text import GENERATED

# "unchanged": its sources changed and its lock followed them, but it had nothing new to say.
State = Literal["fresh", "stale", "built", "updated", "unchanged", "failed"]
LISTED = 25  # facts for one page: GitHub limits the size of a pull request's text


class FactChange(Record):
    change: Literal["added", "changed", "removed"]
    text: str
    was: str | None = None
    sources: tuple[str, ...]


class Conflict(Record):
    """What a page says of sources that disagree, such as docs that the code shows to be wrong."""

    text: str
    sources: tuple[str, ...]


class PageReport(Record):
    output: str
    state: State
    reasons: tuple[str, ...] = ()
    facts: tuple[FactChange, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    warnings: tuple[str, ...] = ()
    error: str | None = None
    usage: Usage = Usage()


class Report(Record):
    pages: tuple[PageReport, ...]
    warnings: tuple[str, ...]
    usage: Usage

    def count(self, state: State) -> int:
        return sum(page.state == state for page in self.pages)


def _told(article: Article | None) -> dict[str, Sentence]:
    told = (it for block in (article.blocks() if article else ()) for it in statements(block))
    return {labelled(sentence): sentence for sentence in told if sentence.citations}


def facts(old: Article | None, new: Article) -> Iterator[FactChange]:
    before, after = _told(old), _told(new)
    gone = {text: sentence for text, sentence in before.items() if text not in after}

    def sources(sentence: Sentence) -> tuple[str, ...]:
        return tuple(dict.fromkeys(links.shown(item.url) for item in sentence.citations))

    def quoted(sentence: Sentence) -> list[str]:
        return [word for item in sentence.citations for word in item.quote.split()]

    for text, sentence in after.items():
        if text not in before:
            likeness = {
                was: SequenceMatcher(None, quoted(other), quoted(sentence)).ratio()
                for was, other in gone.items()
            }
            was = max(likeness, key=likeness.__getitem__, default=None)
            if was is not None and likeness[was] >= 0.5:
                del gone[was]
                yield FactChange(change="changed", text=text, was=was, sources=sources(sentence))
            else:
                yield FactChange(change="added", text=text, sources=sources(sentence))
    for text, sentence in gone.items():
        yield FactChange(change="removed", text=text, sources=sources(sentence))


def conflicts(article: Article) -> tuple[Conflict, ...]:
    """One for each paragraph, or for each item of a list."""
    blocks = [b for s in article.walk() if s.role == "contradictions" for b in s.blocks]
    groups = [
        group
        for block in blocks
        for said in [list(statements(block))]
        for group in ([said] if isinstance(block, Paragraph) else [[each] for each in said])
    ]
    return tuple(
        Conflict(
            text=" ".join(each.text for each in group),
            sources=tuple(
                dict.fromkeys(links.shown(e.url) for each in group for e in each.citations)
            ),
        )
        for group in groups
    )


def _text(text: str) -> str:
    # A source's "@name" must not call that person into the pull request.
    return escape.inline(text).replace("@", "@\u2060")


def _spent(usage: Usage) -> str:
    tokens = f"{usage.prompt_tokens + usage.completion_tokens:,} tokens in {usage.calls:,} calls"
    return tokens if usage.cost is None else f"{tokens}, ${usage.cost:.4f}"


def _section(page: PageReport) -> Iterator[str]:
    yield from ("", f"### {_text(page.output)}: {page.state}", "")
    more = f"; and {len(page.reasons) - 10} more" if len(page.reasons) > 10 else ""
    if page.reasons:
        yield f"- Why: {_text('; '.join(page.reasons[:10]))}{more}"
    if page.error:
        yield f"- **Error:** {_text(page.error)}"
    for conflict in page.conflicts:
        yield f"- **Conflict:** {_text(conflict.text)} ({_text(', '.join(conflict.sources))})"
    for fact in page.facts[:LISTED]:
        sources = _text(", ".join(fact.sources))
        yield f"- **{fact.change.capitalize()}:** {_text(fact.text)} ({sources})"
        if fact.was:
            yield f"    - Was: {_text(fact.was)}"
    if len(page.facts) > LISTED:
        yield f"- And {len(page.facts) - LISTED} more facts."
    yield from (f"- Warning: {_text(warning)}" for warning in page.warnings)
    if page.usage.calls:
        yield f"- Spent: {_spent(page.usage)}"


def as_markdown(report: Report) -> str:
    counts = ", ".join(f"{n} {state}" for state in get_args(State) if (n := report.count(state)))
    lines = ["## Knowledge pages", "", GENERATED, ""]
    lines.append(f"Pages: {counts or 'none'}. Spent: {_spent(report.usage)}.")
    for page in report.pages:
        lines += _section(page) if page.state != "fresh" else ()
    return "\n".join(lines) + "\n"
