"""Writes a run into an Obsidian-style vault: a brief, its facts, and an episode that links them."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

import yaml

from storm.core.errors import StormError, UsageError
from storm.core.hygiene import clean
from storm.core.paths import write_atomic
from storm.core.progress import Progress
from storm.core.records import digest
from storm.core.tree import Article
from storm.knowledge.memory import RememberedFact
from storm.render import escape, links
from storm.render.markdown import render_markdown

FORMAT = 1
FOLDER = "Storm"

_NOT_IN_A_NAME = re.compile(r"[\[\]#^|\\/:*?\"<>%`\s]+")
_NOT_IN_A_LINK = re.compile(r"[\[\]#^|<>\n]")
_CHECKSUM = re.compile(r"^checksum: (\w+)\n", re.M)


def root(folder: str) -> Path:
    path = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path.expanduser raises on "~name")
    if not path.is_dir():
        raise UsageError(f"The vault {folder} is not a folder. Create it, or correct --vault.")
    return path


def note_at(vault: Path, url: str) -> Path | None:
    """The file of the vault that a citation's url names, as a path inside the vault."""
    if not os.path.isfile(url):  # noqa: PTH113 (Path.is_file raises on a long URL)
        return None
    file, top = Path(url).resolve(), vault.resolve()
    return file.relative_to(top) if file.is_relative_to(top) else None


def _name(text: str) -> str:
    """A file name that every system allows and a wikilink can hold."""
    name = _NOT_IN_A_NAME.sub(" ", clean(text)).strip(" .~")
    return name[:70].encode()[:150].decode(errors="ignore").strip() or "Untitled"


def _wikilink(note: Path) -> str:
    return f"[[{note.as_posix().removesuffix('.md')}|{note.stem}]]"


def _list(heading: str, items: Iterable[str]) -> str:
    lines = "".join(f"- {item}\n" for item in items)
    return f"\n## {heading}\n\n{lines}" if lines else ""


def _checksum(text: str) -> str:
    return "c" + digest(_CHECKSUM.sub("", text, count=1))[:16]


def _save(
    vault: Path, stem: Path, fields: Mapping[str, object], body: str, progress: Progress
) -> Path:
    """Write a note unless that would replace a person's words, and return its path in the vault.

    A note is ours to replace while it has the same `id` and still matches its checksum.
    """
    fields = {"generator": "storm", "format": FORMAT, **fields}
    head = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=10_000)
    checksum = _checksum(f"---\n{head}---\n\n{body}")
    text = f"---\n{head}checksum: {checksum}\n---\n\n{body}"
    for number in count(1):
        note = stem.with_name(f"{stem.name}{f' {number}' if number > 1 else ''}.md")
        if (vault / note).is_symlink() or (vault / note).is_dir():
            continue
        try:
            old = (vault / note).read_text(encoding="utf-8-sig", errors="replace")
        except FileNotFoundError:
            break
        except OSError as error:
            raise StormError(
                f"Can't read {vault / note}: {error.strerror}. Check the vault."
            ) from error
        recorded = match[1] if (match := _CHECKSUM.search(old)) else None
        if recorded == checksum:
            return note  # nothing new to say, so any edit stands
        if recorded and f"\nid: {fields['id']}\n" in old:
            newer = f"\nformat: {FORMAT}\n" not in old
            if recorded == _checksum(old) and not newer:
                break
            how = "written by a newer storm" if newer else "edited"
            progress.warn(f"{vault / note} was {how}, so the new version is saved beside it.")
    write_atomic(vault / note, text.encode(), locked=True)
    return note


def _save_fact(vault: Path, fact: RememberedFact, progress: Progress) -> Path:
    passage, folder = fact.passage, Path(FOLDER, "Facts")
    href = links.at_page(links.safe(links.from_folder(vault / folder)(passage.url)), passage.page)
    source = escape.link(escape.literal(passage.title), href)
    fields = {"type": "fact", "id": f"fact-{fact.id}", "source": passage.url}
    body = f"> {escape.inline(passage.text)}\n\nSource: {source}\n"
    return _save(vault, folder / f"{_name(passage.text[:50])} ({fact.id})", fields, body, progress)


def write(
    vault: Path, article: Article, facts: Iterable[RememberedFact], run: str, progress: Progress
) -> list[Path]:
    """The brief, the episode and the facts, as paths that begin with `vault`."""
    fact_notes = [_save_fact(vault, fact, progress) for fact in facts]
    found = (note_at(vault, url) for url in dict.fromkeys(e.url for e in article.evidence()))
    cited = [note for note in found if note and not _NOT_IN_A_LINK.search(note.as_posix())]
    linked = _list("Notes cited", map(_wikilink, cited)) + _list(
        "Facts", map(_wikilink, fact_notes)
    )

    # The suffixes keep the person's own [[links]] to a note of the same title unambiguous.
    name = _name(article.title)
    fields = {"type": "note", "id": f"brief-{run}", "title": article.title}
    body = render_markdown(article, link=links.from_folder(vault / FOLDER)) + linked
    brief = _save(vault, Path(FOLDER, f"{name} (brief)"), fields, body, progress)

    fields = {"type": "episode", "id": f"episode-{run}", "title": article.title}
    body = f"Researched {escape.literal(article.title)} and wrote {_wikilink(brief)}.\n"
    body += linked + _list("Left open", map(escape.inline, article.gaps))
    episode = _save(vault, Path(FOLDER, "Episodes", f"{name} (episode)"), fields, body, progress)
    return [vault / note for note in (brief, episode, *fact_notes)]
