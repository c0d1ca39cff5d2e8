"""Dialogues in rounds, so that timing never reaches the article.

A persona sees what the others found only from finished rounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from storm.core.records import Note
from storm.runs.folder import Run
from storm.stages.review import Critic
from storm.writing.authors import Authors
from storm.writing.dossier import Dialogue, Dossier


@dataclass
class Interviews:
    run: Run
    authors: Authors
    critic: Critic

    async def hold(
        self,
        dossier: Dossier,
        dialogues: Sequence[Dialogue],
        rounds: int,
        before_round: Callable[[], None] = lambda: None,
    ) -> None:
        """Take the dialogues on by up to so many turns, saving the logs after each."""
        author = await self.authors.of("dialogues", dossier.asked.topic)
        for left in range(rounds, -1, -1):
            if left:
                before_round()
            for dialogue in dialogues:
                self.run.write_conversation(dialogue.log())
            if left and any(dialogue.agenda or dialogue.improvises for dialogue in dialogues):
                await author.interview(dossier, dialogues, left)
        for dialogue in dialogues:
            self.authors.progress.task(dialogue.persona.name, None)

    async def follow_up(self, dossier: Dossier, dialogues: Sequence[Dialogue]) -> None:
        """Put the questions that are still on an agenda, and no others."""
        for dialogue in dialogues:
            dialogue.improvises = False
        await self.hold(dossier, dialogues, max(len(dialogue.agenda) for dialogue in dialogues))

    async def recap(self, dossier: Dossier, dialogues: Sequence[Dialogue]) -> list[Note]:
        author = await self.authors.of("dialogues", dossier.asked.topic)
        return await author.recap(dossier, [note for each in dialogues for note in each.notes])

    async def objections(self, dossier: Dossier, dialogues: Sequence[Dialogue]) -> list[str]:
        assignment, logs = (
            self.authors.assignment(dossier.asked.topic),
            [d.log() for d in dialogues],
        )
        return await self.critic.aforward(assignment, await self.recap(dossier, dialogues), logs)
