"""Synthesis: the problem, the answers, and where sources agree, differ or are silent."""

from dataclasses import dataclass

from storm.core.plans import Synthesis
from storm.stages.journal import Journal
from storm.writing.authors import Authors
from storm.writing.dossier import Dossier
from storm.writing.gate import Gate


@dataclass
class SynthesisStage:
    journal: Journal
    authors: Authors
    gate: Gate

    async def __call__(self, dossier: Dossier) -> Synthesis:
        with self.journal.stage("synthesis"):
            if not (synthesis := self.journal.given("synthesis", Synthesis, dossier.library)):
                author = await self.authors.of("synthesis", dossier.asked.topic)
                synthesis = await author.synthesise(dossier, self.gate)
            self.journal.run.write("synthesis.json", synthesis)
        return synthesis
