"""Passages in SQLite FTS5, ranked by BM25. Results depend on content alone, never on history."""

import re
import sqlite3
import threading
import unicodedata
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import orjson

from storm.core.records import Document, Passage, digest
from storm.core.words import STOP_WORDS, words

FORMAT = 1

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    name TEXT PRIMARY KEY, stamp TEXT, digest TEXT, error TEXT, head TEXT
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, name TEXT, at INTEGER, json TEXT);
CREATE INDEX IF NOT EXISTS places ON passages (name, at);
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(
    body, context, tokenize = "porter unicode61 remove_diacritics 2 tokenchars '+#.'"
);
"""
# Words of the title and heading count, but for less than the passage's own.
_MATCHES = """
SELECT name, at, -bm25(terms, 1.0, 0.3) AS score, id
FROM terms JOIN passages ON id = terms.rowid WHERE terms MATCH ?
"""


class Entry(NamedTuple):
    """What is known of one file. `digest` is of its passages, and None if it has none."""

    stamp: str
    digest: str | None
    error: str | None


def _spaced(text: str) -> str:
    """The words of `text` between spaces."""
    if not text.isascii():  # or else 2¹⁶ would become 216
        text = unicodedata.normalize("NFKC", re.sub("[⁰¹²³⁴-⁹]+", r" \g<0> ", text))
    return " ".join(words(text))


def _expression(query: str) -> str:
    """Any of the query's words. Each is quoted, so that no punctuation is syntax."""
    found = _spaced(query).split()
    wanted = [word for word in found if word not in STOP_WORDS and word != "s"] or found
    return " OR ".join(f'"{word}"' for word in dict.fromkeys(wanted)) or '""'


class Index:
    """Documents by name, in a file or in memory. Threads may share one for reading."""

    def __init__(self, path: Path | None = None) -> None:
        self._db = sqlite3.connect(
            path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
        )
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self._db.close)
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + _SCHEMA)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All of the changes inside, or none."""
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def freeze(self) -> None:
        """From now on see the file as it is, whatever other runs write to it."""
        self._db.execute("BEGIN")
        self._db.execute("SELECT count(*) FROM files").fetchone()

    def entries(self) -> dict[str, Entry]:
        rows = self._db.execute("SELECT name, stamp, digest, error FROM files ORDER BY name")
        return {name: Entry(*rest) for name, *rest in rows}

    def remove(self, name: str) -> None:
        ids = self._db.execute("SELECT id FROM passages WHERE name = ?", (name,)).fetchall()
        self._db.executemany("DELETE FROM terms WHERE rowid = ?", ids)
        self._db.execute("DELETE FROM passages WHERE name = ?", (name,))
        self._db.execute("DELETE FROM files WHERE name = ?", (name,))

    def put(
        self, name: str, document: Document | None, stamp: str = "", error: str | None = None
    ) -> None:
        self.remove(name)
        passages = document.passages if document else ()
        stored = [passage.model_dump_json(exclude_defaults=True) for passage in passages]
        head = document.model_dump_json(exclude={"passages"}) if document else None
        self._db.execute(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?)",
            (name, stamp, digest(stored) if stored else None, error, head),
        )
        (first,) = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM passages").fetchone()
        self._db.executemany(
            "INSERT INTO passages VALUES (?, ?, ?, ?)",
            ((first + at, name, at, json) for at, json in enumerate(stored)),
        )
        context = lru_cache(maxsize=1)(_spaced)  # neighbours share their heading
        self._db.executemany(
            "INSERT INTO terms (rowid, body, context) VALUES (?, ?, ?)",
            (
                (row, _spaced(passage.text), context(f"{passage.title} {passage.heading}"))
                for row, passage in enumerate(passages, first)
            ),
        )

    def stretch(self, name: str, start: int = 0, end: int = 2**62) -> list[Passage]:
        """Consecutive passages of one document."""
        sql = "SELECT json FROM passages WHERE name = ? AND at >= ? AND at < ? ORDER BY at"
        with self._lock:
            rows = self._db.execute(sql, (name, start, end)).fetchall()
        return [Passage.model_validate_json(json) for (json,) in rows]

    def documents(self) -> Iterator[Document]:
        sql = "SELECT name, head FROM files WHERE digest IS NOT NULL ORDER BY name"
        with self._lock:
            rows = self._db.execute(sql).fetchall()
        for name, head in rows:
            yield Document(**orjson.loads(head), passages=tuple(self.stretch(name)))

    def search(self, query: str, limit: int) -> list[Passage]:
        sql = f"{_MATCHES} ORDER BY score DESC, name, at LIMIT ?"
        with self._lock:
            rows = self._db.execute(sql, (_expression(query), max(limit, 0))).fetchall()
        return [passage for name, at, *_ in rows for passage in self.stretch(name, at, at + 1)]

    def survey(self, topic: str, limit: int) -> list[Passage]:
        """Everything if it fits, else the best documents whole and the best parts of long ones."""
        with self._lock:
            sizes = dict(self._db.execute("SELECT name, count(*) FROM passages GROUP BY name"))
            if sum(sizes.values()) > limit:
                hits = self._db.execute(f"{_MATCHES} ORDER BY name, at", (_expression(topic),))
                parts = _best_parts([hit[:3] for hit in hits], sizes, limit)
            else:
                parts = [(name, 0, size) for name, size in sizes.items()]
        return [passage for part in sorted(parts) for passage in self.stretch(*part)]


def _best_parts(
    hits: list[tuple[str, int, float]], sizes: dict[str, int], limit: int
) -> list[tuple[str, int, int]]:
    def part_of(hit: tuple[str, int, float]) -> tuple[str, int, int]:
        name, at, _ = hit
        width = sizes[name] if sizes[name] <= limit // 2 else max(1, min(40, limit // 8))
        start = at - at % width
        return name, start, min(start + width, sizes[name])

    # Only a part's best few passages count, or length alone would win.
    scores = {
        part: sum(sorted(score for *_, score in group)[-3:])
        for part, group in groupby(hits, part_of)
    }
    chosen = []
    for name, start, end in sorted(scores, key=lambda part: (-scores[part], part)):
        if end - start <= limit:
            chosen.append((name, start, end))
            limit -= end - start
    return chosen
