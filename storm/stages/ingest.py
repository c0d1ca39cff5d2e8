"""Ingest: read and index the sources, and set aside what is about something else."""

from collections.abc import Sequence
from dataclasses import dataclass

from storm.core.plans import Findings, Intake
from storm.stages.intake import topics
from storm.stages.journal import Journal
from storm.stages.opening import Sources
from storm.workflows.file import Phase
from storm.writing.authors import Authors
from storm.writing.dossier import Dossier

SHOWN = 5  # files in one warning


async def findings_of(journal: Journal, authors: Authors, dossier: Dossier) -> list[Findings]:
    if given := journal.given("ingest", list[Findings], dossier.library):
        return given
    if not dossier.questions:
        return []
    return await (await authors.of("ingest", dossier.asked.topic)).findings(dossier)


def _files_set_aside(dossier: Dossier) -> list[str]:
    """Of those that the user named. Most of a vault or a search is always about something else."""
    library = dossier.library
    named = {s.source_id for s in library.sources if s.source_type in ("file", "folder")}
    pages = (library.pages[url] for url in dossier.screening.set_aside if url in library.pages)
    return [page[0].url for page in pages if library.material[page[0]] in named]


@dataclass
class IngestStage:
    journal: Journal
    authors: Authors
    sources: Sources
    phases: Sequence[Phase]
    is_report: bool

    async def __call__(self, asked: Intake) -> Dossier:
        with self.journal.stage("ingest"):
            library = await self.sources.library(topics(asked), self.phases)
            dossier = Dossier(asked, library, asked.sub_questions if self.is_report else ())
            dossier.screening = await (await self.authors.of("ingest", asked.topic)).screen(dossier)
            if files := _files_set_aside(dossier):
                more = f" and {len(files) - SHOWN} more" if files[SHOWN:] else ""
                self.authors.progress.warn(
                    f"Set aside as no source on the subject: {', '.join(files[:SHOWN])}{more}. "
                    "If that is wrong, say more closely what you mean, in the topic or --context."
                )
            dossier.findings = await findings_of(self.journal, self.authors, dossier)
            dossier.save(self.journal.run)
        return dossier
