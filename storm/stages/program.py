"""Every model step of the method as one DSPy module, which can be optimised, saved and loaded."""

from pathlib import Path
from typing import Any

import dspy
import orjson

from storm.core.errors import UsageError
from storm.core.settings import read_text
from storm.stages.article import Author
from storm.stages.dialogues import Dialogues
from storm.stages.extraction import Extractor
from storm.stages.intake import Planner
from storm.stages.outline import Outliner
from storm.stages.personas import Personas
from storm.stages.phases import Phases
from storm.stages.review import Critic
from storm.stages.synthesis import Synthesiser

FORMAT = 1


class Program(dspy.Module):
    def __init__(self, saved: str | None = None) -> None:
        """`saved` is the JSON file that `save` wrote for an optimised program."""
        super().__init__()
        self.intake = Planner()
        self.personas = Personas()
        self.dialogues = Dialogues()
        self.phases = Phases()
        self.critic = Critic()
        self.synthesis = Synthesiser()
        self.outline = Outliner()
        self.article = Author()
        self.extract = Extractor()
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
        for name in saved.keys() & dict(self.named_predictors()):
            # DSPy matches fields by position, which would mislabel them once a step gains one.
            theirs = {field["name"]: field for field in saved[name]["signature"]["fields"]}
            fields = ours[name]["signature"]["fields"]
            saved[name]["signature"]["fields"] = [theirs.get(f["name"], f) for f in fields]
        self.load_state(ours | saved)
