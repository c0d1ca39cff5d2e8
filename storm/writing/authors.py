"""The Author for each stage's model."""

from collections.abc import Sequence

from storm.core.names import Stage
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.lm.models import Models
from storm.writing.assignment import Assignment
from storm.writing.author import Author
from storm.writing.large.author import LargeAuthor, LargeSteps
from storm.writing.small.author import SmallAuthor, SmallSteps


class Authors:
    def __init__(
        self,
        settings: Settings,
        models: Models,
        progress: Progress,
        large: LargeSteps,
        small: SmallSteps,
        tuned_for_small: Sequence[str] = (),
    ) -> None:
        """`tuned_for_small` are a saved program's tuned steps, if it tunes no large one."""
        self.settings, self.models, self.progress = settings, models, progress
        self._large, self._small, self._tuned_for_small = large, small, tuned_for_small
        self._at_work: dict[tuple[str, str], Author] = {}

    def assignment(self, topic: str) -> Assignment:
        return Assignment(topic, self.settings, self.models, self.progress)

    async def of(self, stage: Stage, topic: str) -> Author:
        """One Author serves all the stages of its size, and so ranks or indexes only once."""
        size, assignment = await self.models.size(stage), self.assignment(topic)
        if (size, topic) not in self._at_work:
            if size == "large" and self._tuned_for_small:
                self.progress.warn(
                    f"{self.settings.program} tunes steps of the small Author only "
                    f"({', '.join(self._tuned_for_small)}), and the large one is at work. Tune its "
                    "steps, whose names begin with 'large.', or use --model-size small."
                )
            self._at_work[size, topic] = (
                LargeAuthor(assignment, self._large)
                if size == "large"
                else SmallAuthor(assignment, self._small)
            )
        return self._at_work[size, topic]
