"""Dialogues: each persona's WikiWriter interviews a TopicExpert, who answers from retrieval."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from storm.core.errors import ModelError, StormError
from storm.core.records import Conversation, Persona
from storm.stages.ingest import findings_of
from storm.stages.interviews import Interviews
from storm.stages.journal import Journal
from storm.stages.personas import Cast
from storm.stages.phased import PhasedResearch
from storm.stages.review import CRITIC
from storm.stages.steering import Helm
from storm.writing.authors import Authors
from storm.writing.dossier import Dialogue, Dossier


@dataclass
class DialoguesStage:
    journal: Journal
    authors: Authors
    interviews: Interviews
    in_phases: PhasedResearch

    async def __call__(self, dossier: Dossier, cast: Cast) -> None:
        with self.journal.stage("dialogues"):
            if logs := self.journal.given("dialogues", list[Conversation], dossier.library):
                dossier.take(logs, ())
            else:
                helm = Helm(self.journal.run, dossier)
                held = await (
                    self.in_phases(dossier, cast)
                    if cast.phases
                    else self._held(dossier, cast.personas, helm)
                )
                await helm.after_rounds(self.interviews, held)
                dossier.take(
                    [each.log() for each in held], (n for each in held for n in each.notes)
                )
            self.journal.run.write_conversations(dossier.logs)
            # Again, with the pages that have been found since ingest
            dossier.findings = await findings_of(self.journal, self.authors, dossier)
            if self.journal.run.is_collected("ingest"):
                dossier.note(each.evidence() for one in dossier.findings for each in one.findings)
            dossier.save(self.journal.run)
            self._require_notes(dossier)

    async def _held(
        self, dossier: Dossier, personas: Sequence[Persona], helm: Helm
    ) -> list[Dialogue]:
        """Every persona in rounds, or one turn for a shallow request. High effort adds a review."""
        asked, is_deep = dossier.asked, dossier.asked.depth == "deep"
        settings = self.authors.settings
        dialogues = [Dialogue(persona) for persona in personas]
        agenda = [asked.request, *asked.sub_questions * is_deep] if asked.sub_questions else []
        for dialogue, question in zip(cycle(dialogues), dict.fromkeys(agenda)):
            dialogue.agenda.append(question)
        rounds = settings.plan.turns if is_deep else 1
        await self.interviews.hold(dossier, dialogues, rounds, lambda: helm.before_round(dialogues))
        if settings.effort == "high" and is_deep:
            dialogues.append(Dialogue(CRITIC, await self.interviews.objections(dossier, dialogues)))
            await self.interviews.follow_up(dossier, dialogues)
        return dialogues

    def _require_notes(self, dossier: Dossier) -> None:
        models, library = self.authors.models, dossier.library
        if models.unusable and not (models.usable and dossier.notes):
            raise ModelError(
                "The model gave no usable reply: each was a refusal, empty or unparsable. Check "
                "that --model names a chat model, then run the command again."
            )
        if not dossier.notes:
            raise StormError(
                f"Nothing was found on '{library.topics[0]}', so there is no article. "
                f"{library.searched()} Reword the topic, or name sources that cover it with -s."
                + " To search the web again, add --redo dialogues."
                * library.uses_web
            )
