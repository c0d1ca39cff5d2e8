"""`storm verify`: a verdict on every sentence of a file."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from storm.core.errors import GateFailed, SourceError, UsageError
from storm.core.hygiene import clean
from storm.core.paths import cache_dir
from storm.core.progress import Progress
from storm.core.records import Record
from storm.core.settings import Settings, read_text
from storm.core.steps import Steps
from storm.core.urls import without_secrets
from storm.lm.models import Backends, Models
from storm.verify.cited import Cited, Statement, read_cited
from storm.verify.nearest import Page
from storm.verify.support import Case, decide, prepare
from storm.verify.targets import read_pages
from storm.writing.gate import Verdict, choose_gate

MAX_BYTES = 2**20

SentenceStatus = Literal["supported", "unsupported", "uncited", "unreachable"]


class Checked(Record):
    """`passage` is the cited text nearest to the sentence, and `place` says where it stands."""

    text: str
    urls: tuple[str, ...]
    verdict: SentenceStatus
    line: int
    reason: str
    passage: str = ""
    place: str = ""


class Report(Record):
    format: Literal[1] = 1
    file: str
    checker: str
    sentences: tuple[Checked, ...]
    warnings: tuple[str, ...]

    @property
    def counts(self) -> Counter[SentenceStatus]:
        return Counter(sentence.verdict for sentence in self.sentences)

    @property
    def share(self) -> float:
        """Of all sentences: one that can't be checked is not supported."""
        return self.counts["supported"] / max(len(self.sentences), 1)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"supported": self.share}

    def require(self, threshold: float) -> None:
        counts, total = self.counts, len(self.sentences)
        if counts["uncited"] == total:
            raise GateFailed(
                f"{self.file} has no citations, so nothing was verified. Cite with [1] and a "
                "numbered References list, with footnotes, or with inline links."
            )
        if counts["uncited"] + counts["unreachable"] == total:
            raise GateFailed(
                f"Nothing that {self.file} cites could be read, so nothing was verified. Mend "
                "the references, or name saved copies with --source."
            )
        if self.share < threshold:
            raise GateFailed(
                f"{counts['supported']} of {total} sentences are supported, below the threshold "
                f"of {threshold * 100:g}%. Correct or cite the others, or lower --threshold."
            )


def _read(path: Path) -> Cited:
    if path.suffix.lower() in (".pdf", ".docx", ".pptx", ".json"):
        raise UsageError(f"{path} is not Markdown. Name the .md file, or export one.")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MB. Verify it in parts.")
    try:
        return read_cited(clean(read_text(path)))
    except SourceError as error:
        raise UsageError(f"Can't read {path}: {error}") from error


def _checked(
    statement: Statement, errors: list[str], ruled: tuple[Case, Verdict] | None
) -> Checked:
    faults = [f"The marker {marker} has no reference to read." for marker in statement.dangling]
    outcome: SentenceStatus = "unreachable" if faults or errors else "uncited"
    reason = " ".join(faults + errors) or "It cites nothing."
    passage = place = ""
    if ruled:
        case, verdict = ruled
        # An unread source may hold what the others lack, and is a fault even if they suffice.
        if outcome == "uncited":
            outcome = "supported" if verdict.supported else "unsupported"
            reason = f"{verdict.reason[0].upper()}{verdict.reason[1:]}."
            reason = reason.replace(" in the quotes", " in the source")
            reason = reason.replace("he quotes", "he cited passages")
        if case.closest:
            passage, found = case.closest.text, case.closest.passage
            where = f", page {found.page}" if found.page else f", line {found.line}"
            place = without_secrets(found.url) + (where if found.page or found.line else "")
            place += f", {found.place}" if found.place else ""
    return Checked(
        text=statement.text,
        urls=tuple(map(without_secrets, statement.targets)),
        verdict=outcome,
        line=statement.line,
        reason=reason,
        passage=passage,
        place=place,
    )


async def verify_file(
    path: Path,
    settings: Settings,
    progress: Progress,
    copies: Sequence[str] = (),
    trust_links: bool = False,
) -> Report:
    """Check each sentence against what it cites. `copies` are folders of saved pages."""
    title, statements = await asyncio.to_thread(_read, path)
    steps = Steps(cache_dir() / "verify")
    async with Backends(settings, progress) as backends:
        models = Models(settings, steps, backends, progress)
        gate = await choose_gate(settings, models, steps, progress)
        targets = [target for statement in statements for target in statement.targets]
        progress.task("verify", "reading the sources")
        read = await read_pages(targets, path, copies, trust_links, settings, progress)
        cases = {}
        for statement in statements:
            pages = [page for t in statement.targets if isinstance(page := read[t], Page)]
            if pages:
                cases[statement] = await asyncio.to_thread(prepare, statement, title, pages)
        progress.task("verify", "checking the sentences")
        verdicts = await decide(list(cases.values()), gate)
        progress.task("verify", None)
    ruled = {s: (cases[s], verdict) for s, verdict in zip(cases, verdicts, strict=True)}
    errors = {target: str(page) for target, page in read.items() if not isinstance(page, Page)}
    sentences = tuple(
        _checked(s, [errors[t] for t in s.targets if t in errors], ruled.get(s)) for s in statements
    )
    return Report(
        file=clean(str(path)),
        checker=gate.name,
        sentences=sentences,
        warnings=tuple(sorted(progress.warnings)),
    )
