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


async def findings_of(journal: Journal, authors: Authors, dossier: Dossier) -> list[Findings]:
    if given := journal.given("ingest", list[Findings], dossier.library):
        return given
    if not dossier.questions:
        return []
    return await (await authors.of("ingest", dossier.asked.topic)).findings(dossier)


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
            dossier.findings = await findings_of(self.journal, self.authors, dossier)
            dossier.save(self.journal.run)
        return dossier
