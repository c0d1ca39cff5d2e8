"""The method. `stages/` keeps each stage's books, and the Authors in `writing/` do the work."""

from typing import NamedTuple

from storm.stages.article import ArticleStage
from storm.stages.dialogues import DialoguesStage
from storm.stages.ingest import IngestStage
from storm.stages.intake import IntakeStage
from storm.stages.outline import OutlineStage
from storm.stages.personas import PersonasStage
from storm.stages.render import RenderStage
from storm.stages.synthesis import SynthesisStage


class Pipeline(NamedTuple):
    intake: IntakeStage
    ingest: IngestStage
    personas: PersonasStage
    dialogues: DialoguesStage
    synthesis: SynthesisStage
    outline: OutlineStage
    article: ArticleStage
    render: RenderStage

    async def research(self) -> None:
        asked = await self.intake()  # what is wanted, in which sub-questions
        dossier = await self.ingest(asked)  # the sources, less what is about something else
        cast = await self.personas(dossier)  # the perspectives to ask from
        await self.dialogues(dossier, cast)  # writers ask; experts read, and take notes
        synthesis = await self.synthesis(dossier)  # the problem, conflicts and gaps
        outline = await self.outline(dossier, synthesis)  # sections, each with its notes
        await self.article(dossier, synthesis, outline)  # written, and checked by the gate
        await self.render()
