"""From an article to the committed page: gates, links, and people's edits kept."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from storm.core.errors import GateFailed
from storm.core.paths import write_atomic
from storm.core.progress import Progress
from storm.core.settings import read_text
from storm.core.tree import Article, Code, sentences_of
from storm.core.urls import without_secrets
from storm.pages import edits
from storm.pages.commits import link_under
from storm.pages.config import Page, Project, Rules
from storm.pages.freshness import absence
from storm.render import escape, links
from storm.render.markdown import render_markdown
from storm.render.references import assign_numbers
from storm.render.text import GENERATED

MAX_LOST = 0.5
SHORT = 100  # words: a shorter page can lose half of them with one fact


def _words(article: Article) -> int:
    code = (block.code for block in article.blocks() if isinstance(block, Code))
    return sum(len(text.split()) for text in (*code, *(s.text for s in article.sentences())))


def _require_most_kept(page: Page, article: Article, before: Article) -> None:
    most = MAX_LOST if page.rules.max_lost is None else page.rules.max_lost
    if (had := _words(before)) < SHORT or (lost := 1 - _words(article) / had) <= most:
        return
    cited = {item.url for item in article.evidence()}
    gone = Counter(links.shown(item.url) for item in before.evidence() if item.url not in cited)
    names = ", ".join(name for name, _ in gone.most_common(3))
    cause = f" Nothing that it took from {names} is left." * bool(gone)
    raise GateFailed(
        f"A quality gate failed: the update would take away {lost:.0%} of its words and max_lost "
        f"is {most}. The page is left as it was.{cause} If the subject has moved, add its new "
        "place to the page's sources, or remove the page. To write it afresh from what is there, "
        f"run `storm build --force {page.output}`."
    )


def _failures(rules: Rules, article: Article) -> Iterator[str]:
    sentences = list(article.sentences())
    cited = sum(bool(sentence.citations) for sentence in sentences)
    if not any(map(sentences_of, article.problem.blocks)):
        yield "it has no problem section"
    if not cited or cited < sum(sentence.outcome != "note" for sentence in sentences):
        yield "it lacks citations"
    if (words := sum(len(s.text.split()) for s in sentences)) < (rules.min_words or 0):
        yield f"it has {words} words and min_words is {rules.min_words}"
    if (sources := len({item.url for item in article.evidence()})) < (rules.min_sources or 0):
        yield f"it cites {sources} documents and min_sources is {rules.min_sources}"
    dropped = sum(each.outcome == "dropped" for each in article.dropped)
    share = dropped / max(1, dropped + cited)
    if rules.max_dropped is not None and share > rules.max_dropped:
        yield f"{share:.0%} of its sentences were dropped and max_dropped is {rules.max_dropped}"


def check_gates(page: Page, article: Article, before: Article | None) -> None:
    if before:
        _require_most_kept(page, article, before)
    if failed := list(_failures(page.rules, article)):
        raise GateFailed(
            f"A quality gate failed: {'; '.join(failed)}. The page is left as it was. Give it "
            "more sources, or change the gate in storm.toml."
        )


def numbered(old: Article | None, new: Article, pinned: Mapping[str, int]) -> dict[str, int]:
    """Every number ever given. A document that was renamed takes its number along."""
    numbers, cited = dict(pinned), {item.url for item in new.evidence()}
    homes = {item.quote: item.url for item in new.evidence()}
    for item in old.evidence() if old else ():
        home = homes.get(item.quote)
        if home and home not in numbers and item.url in numbers and item.url not in cited:
            numbers[home] = numbers.pop(item.url)
    return numbers | assign_numbers(new, numbers)


def render(
    page: Page,
    article: Article,
    numbers: Mapping[str, int],
    others: Mapping[str, str],
    related: Sequence[Page],
    commits: Mapping[str, str],
) -> str:
    base, folder = page.rules.base_url, Path(page.output).parent
    link = link_under(without_secrets(base), commits) if base else links.from_folder(folder)
    text = render_markdown(
        article, page.settings.template, link=link, numbers=numbers, pages=others
    )
    rows = [f"- {escape.link(escape.inline(p.topic), others[p.topic])}" for p in related]
    return "\n".join([text, "## Related pages", "", *rows, ""]) if rows else text


def render_index(project: Project, output: str) -> str:
    """Pages that say what they hold come in the file's order, and then the others by topic."""
    link = links.from_folder(Path(output).parent)
    pages = sorted(
        project.pages,
        key=lambda page: (not page.about, page.place * bool(page.about), page.topic.casefold()),
    )
    rows = [
        f"- {escape.link(escape.inline(p.topic), link(f'./{p.output}'))}"
        + f": {escape.inline(p.about)}" * bool(p.about)
        for p in pages
    ]
    return "\n".join([f"# {escape.heading(project.index_title)}", "", GENERATED, "", *rows, ""])


def require_ours(output: str) -> None:
    """Refuse to write over a file that has no lock, unless it holds only marked regions."""
    if Path(output).exists() and any(edits.unmarked(read_text(Path(output)), output)):
        raise edits.Conflict(
            f"{output} exists but has no lock, so hand edits can't be told from generated text. "
            "Restore its lock, choose another output, or replace it with --force."
        )


def write_page(
    output: str, text: str, base: Sequence[str], force: bool, runs_dir: str, progress: Progress
) -> bool:
    """Write `text` with the edits made since `base` was generated. False if nothing changed."""
    path = Path(output)
    if absence(output):
        write_atomic(path, text.encode(), locked=True)
        return True
    current = read_text(path)
    if force or not base:
        unmarked = edits.unmarked(current, output)
        if list(filter(None, unmarked)) not in ([], list(filter(None, base))):
            copy = Path(runs_dir, "replaced", output)
            write_atomic(copy, current.encode())
            progress.warn(f"Hand edits outside marked regions were given up. A copy is {copy}.")
        base = unmarked
    if (merged := edits.merge(base, current, text, output, progress.warn)) == current:
        return False
    ending = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
    write_atomic(path, merged.replace("\n", ending).encode(), locked=True)
    return True
