"""Ingest: read the named sources in parallel, and take findings from each."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from itertools import islice

from storm.core.errors import SourceError, UsageError
from storm.core.plans import Finding, Findings
from storm.core.progress import Progress
from storm.core.records import Evidence, Source
from storm.core.settings import Settings
from storm.core.words import terms
from storm.evidence.candidates import Candidate, Told
from storm.retrieval.pool import Pool
from storm.retrieval.shelf import Shelf

Opener = Callable[[Source], Awaitable[Shelf]]

# A sub-question such as "How do they differ?" says what it is about only with the topic.
POINTS_BACK = re.compile(r"\b(?:they|them|these|each of)\b")
RETRIES = 2  # off a terminal
PAUSE = 1  # second, before any retry but the first
NOTES = 5  # findings that one sub-question is answered from
FLOOR = 0.12  # of the best finding's value


def within_limit(
    uris: Sequence[str], shown: Sequence[str], limit: int, progress: Progress
) -> list[str]:
    """The sources, less those that the user drops to get down to `max_sources`."""
    kept = dict(enumerate(uris, 1))
    while (excess := len(kept) - limit) > 0:
        listing = "\n".join(f"{number:3}. {shown[number - 1]}" for number in kept)
        answer = progress.ask(f"{listing}\nThat is {excess} too many. Numbers of those to drop")
        if not answer:
            raise UsageError(
                f"{len(kept)} sources are more than the limit of {limit}. Drop some, name their "
                "folder as one source, or raise max_sources."
            )
        for number in answer.replace(",", " ").split():
            kept.pop(int(number) if number.isdecimal() else 0, None)
    return list(kept.values())


async def read_all(
    sources: Sequence[Source], opener: Opener, settings: Settings, progress: Progress
) -> tuple[list[Source], list[Shelf]]:
    """Every source, the skipped ones with their error, and the shelves of the others."""

    async def attempt(source: Source) -> Shelf | SourceError:
        progress.task(source.source_id, f"reading {source.uri}")
        try:
            return await opener(source)
        except SourceError as error:
            return error
        finally:
            progress.task(source.source_id, None)

    listed, shelves = [], []
    for source, result in zip(sources, await asyncio.gather(*map(attempt, sources)), strict=True):
        tries = 0
        while isinstance(result, SourceError):
            failure = f"{source.source_id} ({source.uri}): {result}"
            choice = settings.on_error or progress.ask(failure, ("retry", "skip", "abort"))
            if choice == "abort" or (settings.on_error == "retry" and tries == RETRIES):
                raise SourceError(f"{failure} To go on without it, use --on-error skip.")
            if choice != "retry":
                progress.warn(f"Skipped {failure}")
                listed.append(source.model_copy(update={"error": str(result)}))
                break
            await asyncio.sleep(PAUSE if tries else 0)
            tries += 1
            result = await attempt(source)
        else:
            listed.append(result.source)
            shelves.append(result)
    return listed, shelves


def findings(
    pool: Pool, sources: Sequence[Source], questions: Sequence[str], scale: int
) -> list[Findings]:
    """The best quotes on each sub-question, by source. No model reads a whole source."""
    found: dict[str, list[Finding]] = {}
    for question in questions:
        values = _bearing(pool, sources, question, [q for q in questions if q != question])
        floor = FLOOR * max(values.values(), default=0)
        near = {c: value for c, value in values.items() if value >= floor}
        chosen = list(islice(Told().choose(near), NOTES * scale))
        # A source that has something to say is heard, even if others say it better.
        for candidate in sorted(near, key=lambda c: (-near[c], c.position)):
            if all(c.evidence.source_id != candidate.evidence.source_id for c in chosen):
                chosen.append(candidate)
        for rank, candidate in enumerate(chosen, 1):
            finding = Finding(**candidate.evidence.model_dump(), sub_question=question, rank=rank)
            found.setdefault(finding.source_id, []).append(finding)
    return [Findings(source_id=key, findings=tuple(found[key])) for key in sorted(found)]


def _bearing(
    pool: Pool, sources: Sequence[Source], question: str, others: Sequence[str]
) -> dict[Candidate, float]:
    """How far each quote answers this question, and not just any question on the topic."""
    asked, topic = set(terms(question)), set(terms(pool.topic))
    own = asked.difference(*map(terms, others))
    # What "the vendor" says stands in vendor.pdf, where the vendor is only "we".
    names = {s.source_id: own.intersection(terms(s.uri.rpartition("/")[2])) for s in sources}
    # The topic's words find the retellings of the whole story, so the rest has to decide.
    if len(rest := asked.difference(topic, *names.values())) > 1:
        query = " ".join(word for word in question.split() if rest.issuperset(terms(word)))
    else:
        query = f"{question} {pool.topic}" if POINTS_BACK.search(question) else question
        rest = asked
    values = {}
    for candidate, relevance in pool.relevance([query]).items():
        item = candidate.evidence
        if item.kind != "code" and not item.quote.endswith(":"):
            value = (
                relevance**1.3
                * candidate.salience**0.25
                * (1 + len(rest & candidate.vector.keys()))
            )
            apart = (
                30 if names.get(item.source_id) else 1 if own.isdisjoint(candidate.vector) else 2
            )
            values[candidate] = value * apart
    return values


def with_evidence(
    sources: Sequence[Source], known: Sequence[Findings], evidence: Iterable[Evidence]
) -> list[Findings]:
    """For each source that was read, its findings and whatever else later stages took from it."""
    found: dict[str, list[Finding]] = {s.source_id: [] for s in sources if not s.error}
    for source in known:
        found[source.source_id].extend(source.findings)
    for item in evidence:
        if all(item.finding_id != other.finding_id for other in found[item.source_id]):
            found[item.source_id].append(Finding(**item.model_dump()))
    return [Findings(source_id=key, findings=tuple(items)) for key, items in found.items()]
