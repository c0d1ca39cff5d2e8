"""One extraction: for each field, a few chosen passages and one model call."""

import asyncio
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, Literal

from storm.core.errors import GateFailed
from storm.core.paths import cache_dir
from storm.core.progress import Progress
from storm.core.records import Document, Passage, Record, Usage
from storm.core.settings import Settings
from storm.core.steps import Steps
from storm.core.together import together
from storm.core.words import shorten, split_sentences
from storm.extract.schema import Field, Schema, read_schema, shape_of
from storm.extract.values import Cited, checked, merged, pointer
from storm.lm.models import Backends, Models, in_parts
from storm.retrieval.index import Index
from storm.retrieval.shelf import open_shelf
from storm.sources.fetch import Fetcher
from storm.sources.named import name_sources
from storm.stages.program import load_program

PIECE = 500  # characters
ROOM = 1200  # characters of the source in one prompt; a list gets three times as many


class Extraction(Record):
    format: Literal[1] = 1
    data: Any
    evidence: tuple[Cited, ...]
    missing: tuple[str, ...]  # the top-level fields for which nothing was found
    errors: tuple[str, ...]  # where the data falls short of the schema
    warnings: tuple[str, ...]
    usage: Usage

    def require(self) -> None:
        if self.errors or not self.evidence:
            faults = "; ".join(self.errors) or "no value was found"
            raise GateFailed(
                f"The source doesn't fill the schema: {faults}. "
                "Describe those fields in the source's words, or make them optional."
            )


def _pieces(passage: Passage) -> Iterator[Passage]:
    """A page may be one endless paragraph."""
    texts = [passage.text] if len(passage.text) <= PIECE else split_sentences(passage.text)
    for text in texts:
        for piece in textwrap.wrap(text, PIECE, expand_tabs=False, replace_whitespace=False):
            yield passage.model_copy(update={"text": piece})


class _Source:
    def __init__(self, documents: list[Document]) -> None:
        pieces = (piece for d in documents for passage in d.passages for piece in _pieces(passage))
        self._places = {piece: place for place, piece in enumerate(dict.fromkeys(pieces))}
        self._index = Index()
        with self._index.writing():
            self._index.put("", Document(url="", title="", passages=tuple(self._places)))

    def select(self, field: Field, room: int) -> tuple[list[Passage], bool]:
        """The best matches, what follows them, and the opening; and if any match had no room."""
        everything = list(self._places)
        matches = self._index.search(" ".join(part.words for part in field.walk()), room)
        following = [p for m in matches for p in everything[self._places[m] + 1 :][:1]]
        chosen: list[Passage] = []
        for piece in dict.fromkeys([*matches, *following, *everything[:room]]):
            if (room := room - len(piece.text) - len(piece.heading)) < 0 and chosen:
                break
            chosen.append(piece)
        return sorted(chosen, key=self._places.__getitem__), len(chosen) < len(matches)


async def _read(uri: str, settings: Settings, progress: Progress) -> _Source:
    (source,) = name_sources([uri], settings)
    progress.task("extract", f"reading {source.uri}")
    async with Fetcher(settings) as fetcher:
        with tempfile.TemporaryDirectory() as afresh:
            shelf = await open_shelf(source, uri, settings, Steps(Path(afresh)), fetcher, progress)
    progress.task("extract", None)
    return await asyncio.to_thread(lambda: _Source(shelf.documents()))


async def extract(uri: str, schema: Path, settings: Settings, progress: Progress) -> Extraction:
    root, validator = read_schema(schema)
    extractor = load_program(settings, progress).extract

    async def fill(field: Field, path: str) -> tuple[Any, list[Cited]]:
        is_list = any(part.type == "array" for part in field.walk())
        size = 3 if is_list else 1
        shown, cut = source.select(field, ROOM * size * settings.evidence_scale)
        if cut and is_list:
            progress.warn(
                f"{path or 'The list'} may be incomplete: more passages match than one prompt "
                "holds. A larger evidence_scale shows the model more."
            )
        values = sum(not part.parts for part in field.walk())
        is_small = await models.size("ingest") == "small"

        async def ask(part: Sequence[Passage]) -> Any:
            quote: Schema = {"type": "string"}
            if is_small:  # it misquotes, so it can only choose a sentence
                quote["enum"] = [
                    "",
                    *dict.fromkeys(s for p in part for s in split_sentences(p.text)),
                ]
            found = await extractor.aforward(
                models,
                [f"- ({shorten(p.heading or p.title, 8)[:80]}) {p.text}" for p in part],
                list(field.wanted()),
                shape_of({field.name: field.shape(quote)}),
                limit=min(4000, (120 + 120 * values) * size * (2 if is_list else 1)),
            )
            return found.get(field.name)

        progress.task(field.name, "extracting")
        proposed = reduce(merged, await in_parts(shown, ask))
        progress.task(field.name, None)
        return checked(field, proposed, path, shown, progress)

    is_object = root.type == "object"
    fields = {pointer("", part.name): part for part in root.parts}
    fields = fields if is_object else {"": replace(root, name="items")}
    async with Backends(settings, progress) as backends:
        models = Models(settings, Steps(cache_dir() / "extract"), backends, progress)
        models.preflight()
        source = await _read(uri, settings, progress)
        results = await together(*(fill(field, path) for path, field in fields.items()))
    filled = dict(zip(fields, results, strict=True))
    record = {fields[path].name: value for path, (value, cited) in filled.items() if cited}
    data = record if is_object else results[0][0]
    return Extraction(
        data=data,
        evidence=tuple(item for _, cited in results for item in cited),
        missing=tuple(path for path, (_, cited) in filled.items() if not cited),
        errors=tuple(sorted(f"{e.json_path}: {e.message}" for e in validator.iter_errors(data))),
        warnings=tuple(sorted(progress.warnings)),
        usage=sum(models.usage.values(), Usage()),
    )
