"""The screens of a finished run: read it, look into its sources, ask, revise and download."""

import re
from difflib import SequenceMatcher
from itertools import groupby
from typing import cast, get_args
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import Response

from storm.core.editing import as_excerpt, as_section, lines
from storm.core.errors import UsageError
from storm.core.names import Format
from storm.core.tree import Sentence, Study
from storm.followups import diff
from storm.render import links
from storm.runs.history import History
from storm.runs.questions import exchanges
from storm.web import material
from storm.web.site import Asked, article_variables, go_to
from storm.web.tasks import Task

ALIKE = 0.5  # a new sentence with this share of an old one's words is shown as a change of it


def article(asked: Asked) -> Response:
    run = asked.run
    if not (run.folder / "article.json").exists():
        return go_to(run, "research")
    study = run.study()
    numbers = {id(n.sentence): at for at, n in enumerate(lines(as_section(study.article)))}

    def attributes_of(sentence: Sentence) -> dict[str, object]:
        is_editable = sentence.citations and id(sentence) in numbers
        return (
            {"data-line": numbers[id(sentence)], "data-text": sentence.text} if is_editable else {}
        )

    values = article_variables(run, study) | {"attributes_of": attributes_of}
    return asked.site.page_of(run, "read", version=History(run).current.number, **values)


def evidence(asked: Asked) -> Response:
    run = asked.run
    return asked.site.page_of(run, "evidence", **article_variables(run, run.study()))


def source(asked: Asked) -> Response:
    run, url, quotes = asked.run, asked.query.get("url", ""), asked.query.getlist("quote")
    passages = material.passages(run, url)
    found = next((at for at, p in enumerate(passages) if any(q in p.text for q in quotes)), None)
    first = max(0, (found or 0) - material.AROUND)
    shown = passages[first : first + 2 * material.AROUND]
    return asked.site.page_of(
        run,
        "source",
        url=url,
        original=links.safe(url) if links.is_web(url) else "",
        passages=[(passage, material.marked(passage.text, quotes)) for passage in shown],
        is_part=len(shown) < len(passages),
        unplaced=quotes if found is None else [],
    )


def questions(asked: Asked) -> Response:
    run = asked.run
    whole, kept = run.study().article, exchanges(run)
    answers = as_excerpt(whole, [block for each in kept for block in each.answer])
    return asked.site.page_of(
        run,
        "questions",
        exchanges=kept,
        version=History(run).current.number,
        **article_variables(run, Study(article=answers)),
    )


def _pieces(old: str, new: str) -> list[tuple[str, str]] | None:
    before, after = (re.findall(r"\s*(?:\w+|\S)", text) for text in (old, new))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    pieces = []
    for kind, i, j, k, m in matcher.get_opcodes():
        gone, come = "".join(before[i:j]), "".join(after[k:m])
        pieces += [(" ", come)] if kind == "equal" else [("-", gone), ("+", come)]
    return [piece for piece in pieces if piece[1]] if matcher.ratio() >= ALIKE else None


def _rows(found: list[diff.Change]) -> list[tuple[bool, list[tuple[str, str]]]]:
    """Whether each is a heading, and its words with their signs."""
    rows: list[tuple[bool, list[tuple[str, str]]]] = []
    for is_heading, group in groupby(found, lambda change: change.statement.is_heading):
        left = [(change.sign, change.statement.text) for change in group]
        while left:
            sign, text = left.pop(0)
            pieces: list[tuple[str, str]] = [(sign, text)]
            for other in (each for each in left if (sign, each[0]) == ("-", "+")):
                if alike := _pieces(text, other[1]):
                    # What is new before it comes first, so that the new text reads in its order.
                    earlier = [each for each in left[: left.index(other)] if each[0] == "+"]
                    rows += [(is_heading, [each]) for each in earlier]
                    for each in (*earlier, other):
                        left.remove(each)
                    pieces = alike
                    break
            rows.append((is_heading, pieces))
    return rows


def changes(asked: Asked) -> Response:
    run = asked.run
    history, wanted = History(run), asked.query.get("version", "")
    shown = history.version(int(wanted[:9])) if wanted.isdecimal() else history.current
    found = []
    if shown.parent:
        found = diff.changes(history.article(history.version(shown.parent)), history.article(shown))
    return asked.site.page_of(
        run,
        "changes",
        versions=history.versions,
        version=history.current.number,
        opened=shown,
        rows=_rows(found),
    )


def go_on(asked: Asked) -> Response:
    """Start a question, a revision, an edit or a change of version."""
    run, action, numbers = asked.run, asked["action"], asked["lines"].split()
    if action not in ("ask", "revise", "edit", "restore") or not all(map(str.isdecimal, numbers)):
        raise HTTPException(400, "This form is not storm's. Open the article again.")
    base = History(run).current.number if numbers or action == "restore" else None
    if base and asked["version"] != str(base):
        raise UsageError("The article has changed since this page was opened. Reload it.")
    if action == "edit" and len(numbers) != 1:
        raise UsageError("Choose one sentence to edit.")
    if action in ("ask", "revise") and not asked["text"]:
        raise UsageError("Type a question or an instruction first.")
    version = int(asked["to"][:9]) if asked["to"].isdecimal() else None
    task: dict[str, object] = {
        "action": action,
        "text": asked["text"],
        "lines": numbers,
        "version": version,
    }
    task |= {"base": base, "model": asked.model(asked.site.jobs.activity(run).task)}
    asked.site.jobs.start(run, Task.model_validate(task))
    return go_to(run, "questions" if action == "ask" else "changes")


def accept(asked: Asked) -> Response:
    """A revision is the article as soon as it is made, so only the offer to undo it goes."""
    run = asked.run
    asked.site.jobs.dismiss(run)
    return go_to(run)


def download(asked: Asked) -> Response:
    folder, name = asked.run.folder, asked.path["format"]
    if name not in get_args(Format):
        raise HTTPException(404, f"Choose one of: {', '.join(get_args(Format))}.")
    disposition = f"attachment; filename*=UTF-8''{quote(folder.name)}.{name}"
    return Response(
        asked.site.jobs.apart("rendered", folder, cast(Format, name)),
        media_type="application/octet-stream",
        headers={"Content-Disposition": disposition},
    )
