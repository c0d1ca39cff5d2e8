"""Every model step of the method as one DSPy module, which can be optimised, saved and loaded."""

from pathlib import Path
from typing import Any

import dspy
import orjson

from storm.core.errors import UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings, read_text
from storm.lm.models import Models
from storm.stages.extraction import Extractor
from storm.stages.intake import Planner
from storm.stages.personas import Personas
from storm.stages.phases import Phases
from storm.stages.review import Critic
from storm.writing.authors import Authors
from storm.writing.followups import RESTATED, RestateQuestion
from storm.writing.large.author import LargeSteps
from storm.writing.small.article import Composition
from storm.writing.small.author import SmallSteps
from storm.writing.small.dialogues import Dialogues
from storm.writing.small.followups import FollowUps
from storm.writing.small.outline import Outliner
from storm.writing.small.synthesis import Synthesiser

FORMAT = 1
SMALL = ("dialogues.", "synthesis.", "outline.", "article.")  # how its steps' names begin


class Program(dspy.Module):
    def __init__(self, saved: str | None = None) -> None:
        """`saved` is the JSON file that `save` wrote for an optimised program."""
        super().__init__()
        self.intake = Planner()
        self.personas = Personas()
        self.phases = Phases()
        self.critic = Critic()
        self.extract = Extractor()
        self.restate = dspy.Predict(RestateQuestion)
        self.restate.demos = RESTATED
        self.followups = FollowUps()
        self.large = LargeSteps()
        # The small Author's steps keep the names under which programs have been saved.
        self.dialogues = Dialogues()
        self.synthesis = Synthesiser()
        self.outline = Outliner()
        self.article = Composition()
        self._saved_steps: set[str] = set()
        self._tuned: list[str] = []
        if saved:
            try:
                state = orjson.loads(read_text(Path(saved)))
                if {"format": FORMAT, **state}["format"] > FORMAT:
                    raise UsageError(f"{saved} was written by a newer storm. Upgrade storm.")
                self._adopt(state)
            except (KeyError, TypeError, ValueError) as error:
                raise UsageError(
                    f"{saved} is not a saved storm program. Write one with Program.save('x.json')."
                ) from error

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        state = {"format": FORMAT, **super().dump_state(json_mode)}
        for name, step in self.named_predictors():
            fields = state[name]["signature"]["fields"]
            for field, key in zip(fields, step.signature.fields, strict=True):
                field["name"] = key
        return state

    def _adopt(self, saved: dict[str, Any]) -> None:
        """A step or field that the file lacks keeps its default, so that older files load."""
        ours = self.dump_state()
        self._saved_steps = saved.keys() - {"format", "metadata"}
        for name in saved.keys() & dict(self.named_predictors()):
            # DSPy matches fields by position, which would mislabel them once a step gains one.
            theirs = {field["name"]: field for field in saved[name]["signature"]["fields"]}
            fields = ours[name]["signature"]["fields"]
            saved[name]["signature"]["fields"] = [theirs.get(f["name"], f) for f in fields]
        self.load_state(ours | saved)
        now = self.dump_state()
        self._tuned = [name for name, _ in self.named_predictors() if now[name] != ours[name]]

    def authors(self, settings: Settings, models: Models, progress: Progress) -> Authors:
        small = SmallSteps(
            self.dialogues, self.synthesis, self.outline, self.article, self.followups
        )
        tunes_large = any(name.startswith("large.") for name in self._tuned)
        only_small = [name for name in self._tuned if name.startswith(SMALL) and not tunes_large]
        return Authors(settings, models, progress, self.large, small, only_small)

    def unknown_steps(self) -> list[str]:
        """Those of the saved file that this version doesn't have."""
        return sorted(self._saved_steps - dict(self.named_predictors()).keys())


def load_program(settings: Settings, progress: Progress) -> Program:
    program = Program(settings.program)
    if unknown := program.unknown_steps():
        progress.warn(
            f"{settings.program} holds steps that storm no longer has, which are passed over: "
            f"{', '.join(unknown)}. To tune today's steps, optimise and save it again."
        )
    return program
