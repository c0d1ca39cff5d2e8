"""Facts remembered for a workspace. A fact is a quote with its first source, never a paraphrase."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import ValidationError

from storm.core.errors import StormError, UsageError
from storm.core.hygiene import clean
from storm.core.paths import data_dir, write_atomic
from storm.core.records import Document, Evidence, Passage, Record, digest
from storm.core.tree import Article, sentences_of

FACTS_A_RUN = 5
MAX_CHARACTERS = 500
SCHEME = "memory:"  # the source of a fact that the user stated


class RememberedFact(Record):
    id: str
    passage: Passage
    run: str | None = None  # None for a fact that the user added


class _Store(Record):
    format: Literal[1] = 1
    facts: tuple[RememberedFact, ...] = ()
    forgotten: tuple[str, ...] = ()  # ids, so that a rerun doesn't bring a fact back


def _file() -> Path:
    return data_dir() / "memory" / f"{digest(ascii(str(Path.cwd())))[:32]}.json"


def _load() -> _Store:
    try:
        return _Store.model_validate_json(_file().read_bytes())
    except FileNotFoundError:
        return _Store()
    except (OSError, ValidationError) as error:
        raise StormError(
            f"Can't read the memory in {_file()}: it is damaged, unreadable or from a later storm. "
            "Upgrade storm, or move the file away to start afresh."
        ) from error


def _save(facts: Iterable[RememberedFact], forgotten: Iterable[str]) -> None:
    store = _Store(facts=tuple(facts), forgotten=tuple(sorted(forgotten)))
    write_atomic(_file(), store.model_dump_json(indent=1).encode(), locked=True)


@contextmanager
def _locked() -> Iterator[_Store]:
    try:
        _file().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(_file().with_suffix(".lock")):
            yield _load()
    except OSError as error:
        raise StormError(
            f"Can't write the memory in {_file().parent}: {error.strerror}. "
            "Set STORM_DATA_DIR to a folder that you can write."
        ) from error


def facts() -> tuple[RememberedFact, ...]:
    return _load().facts


def recall(run: str) -> list[Document]:
    """What others than `run` remembered, each fact as a passage of its first source."""
    known = sorted((f for f in facts() if f.run != run), key=lambda f: (f.passage.url, f.id))
    groups = (tuple(g) for _, g in groupby((f.passage for f in known), lambda p: p.url))
    return [Document(url=g[0].url, title=g[0].title, date=g[0].date, passages=g) for g in groups]


def key_evidence(article: Article) -> list[Evidence]:
    """Short quotes, the most central first: the lead's, then each section's in turn."""
    lead, *sections = (
        [s.citations[0] for block in blocks for s in sentences_of(block) if s.citations]
        for blocks in (article.lead, *(section.blocks for section in article.walk()))
    )
    in_turn = (evidence for rank in zip_longest(*sections) for evidence in rank if evidence)
    return [
        evidence
        for evidence in (*lead, *in_turn)
        if len(evidence.quote) <= MAX_CHARACTERS and not evidence.url.startswith(SCHEME)
    ]


def remember(evidence: Iterable[Evidence], run: str) -> list[RememberedFact]:
    """Make the first few new quotes this run's facts, in place of those it had before."""
    found: dict[str, RememberedFact] = {}
    for each in evidence:
        # A fact outlives the version of the file that its range of lines belongs to.
        place = each.model_dump(exclude={"finding_id", "source_id", "quote", "last_line"})
        key = digest(each.quote)[:8]  # the same words on a mirror are the same fact
        found.setdefault(
            key, RememberedFact(id=key, passage=Passage(text=each.quote, **place), run=run)
        )
    with _locked() as store:
        others = {fact.id for fact in store.facts if fact.run != run}
        chosen = [fact for fact in found.values() if fact.id not in others][:FACTS_A_RUN]
        chosen = [fact for fact in chosen if fact.id not in store.forgotten]
        kept = [fact for fact in store.facts if fact.run != run or fact in chosen]
        _save([*kept, *(fact for fact in chosen if fact not in kept)], store.forgotten)
    return chosen


def add(text: str) -> RememberedFact:
    text = " ".join(clean(text).split())
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise UsageError(
            f"A fact is a sentence of 1 to {MAX_CHARACTERS} characters. Put longer text in a note."
        )
    key = digest(text)[:8]
    with _locked() as store:
        if known := next((fact for fact in store.facts if fact.id == key), None):
            return known
        fact = RememberedFact(
            id=key, passage=Passage(text=text, url=SCHEME + key, title="Remembered fact")
        )
        _save([*store.facts, fact], set(store.forgotten) - {key})
    return fact


def forget(ids: Iterable[str]) -> int:
    """Forget all of these facts, or none if one is unknown. Returns how many."""
    wanted = {each.strip().lower().removeprefix(SCHEME) for each in ids}
    with _locked() as store:
        if unknown := wanted - {fact.id for fact in store.facts}:
            raise UsageError(f"No fact has the id {min(unknown)!r}. See `storm memory list`.")
        _save((fact for fact in store.facts if fact.id not in wanted), {*store.forgotten, *wanted})
    return len(wanted)
