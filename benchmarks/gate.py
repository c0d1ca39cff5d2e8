"""Measure the gate on labelled sentences of articles: python -m benchmarks.gate FILE.jsonl

docs/verify.md says what a line holds. With `--model agent` it stops as storm does, with exit 6.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from storm.core.errors import RepliesNeeded
from storm.core.plans import Intake
from storm.core.progress import Progress
from storm.core.records import Evidence, Source
from storm.core.settings import Settings, load
from storm.core.steps import Steps
from storm.evidence.claims import Claim
from storm.lm.models import Backends, Models
from storm.retrieval.library import Library
from storm.retrieval.shelf import open_local
from storm.writing.dossier import Dossier
from storm.writing.gate import choose_gate

Row = dict[str, Any]


async def _dossier(topic: str, folder: str, settings: Settings) -> Dossier:
    source = Source(source_id="src-001", source_type="folder", title="", uri=folder)
    shelf, _ = await open_local(source, folder)
    library = Library([topic], [source], (), (), settings, Progress())
    library.add((source.source_id, p) for each in shelf.documents() for p in each.passages)
    return Dossier(Intake(request=topic, topic=topic), library)


def _found(library: Library, title: str, quote: str) -> Evidence:
    """The quote in its page. If our reader cuts that page otherwise, it has no neighbours."""
    pages = sorted(library.pages.values(), key=lambda page: page[0].title != title)
    found = (library.quoted(page[0].url, quote) for page in pages)
    place = pages[0][0].model_dump(include={"url", "title", "date"})
    return next(filter(None, found), Evidence(finding_id="", source_id="", quote=quote, **place))


async def claims_of(rows: Sequence[Row], settings: Settings) -> list[Claim]:
    subjects = {(row["topic"], row["sources"]) for row in rows}
    dossiers = {topic: await _dossier(topic, folder, settings) for topic, folder in subjects}
    claims = []
    for row in rows:
        dossier = dossiers[row["topic"]]
        cited = [_found(dossier.library, c["title"], c["quote"]) for c in row["citations"]]
        claims.append(dossier.claim(row["text"], cited, row["heading"], row["follows"]))
    return claims


async def measure(rows: Sequence[Row], settings: Settings, steps: Steps) -> dict[str, object]:
    async with Backends(settings, progress := Progress()) as backends:
        models = Models(settings, steps, backends, progress)
        gate = await choose_gate(settings, models, steps, progress)
        verdicts = list(zip(rows, await gate.check(await claims_of(rows, settings)), strict=True))
    refused = Counter(row["label"] for row, verdict in verdicts if not verdict.supported)
    labels = Counter(row["label"] for row in rows)
    return {
        "refused": {label: f"{refused[label]} of {labels[label]}" for label in sorted(labels)},
        "wrong": [
            f"{row['label']}: {row['text']} ({verdict.reason})"
            for row, verdict in verdicts
            if verdict.supported != (row["label"] == "supported")
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.file.read_bytes().splitlines() if line.strip()]
    steps = Steps(options.file.with_suffix(".steps"))
    try:
        results = asyncio.run(measure(rows, load({"model": options.model}), steps))
    except RepliesNeeded as stop:
        print(stop)
        sys.exit(6)
    print(json.dumps(results, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
