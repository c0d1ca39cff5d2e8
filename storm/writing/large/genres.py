"""The steps as they are for code or for a report, so that other prompts carry none of that."""

from dataclasses import replace
from typing import TYPE_CHECKING

from storm.core.names import Effort
from storm.writing.assignment import Assignment
from storm.writing.large.code.instructions import INSTRUCTIONS
from storm.writing.large.deciding import GUIDANCE

if TYPE_CHECKING:
    from storm.writing.large.author import LargeSteps

# Names, tables and samples take room: a page on code is as long as an article of the next effort.
_LONGER: dict[Effort, Effort] = {"low": "medium", "medium": "medium", "high": "high"}


def suited(steps: "LargeSteps", is_code: bool, is_report: bool) -> "LargeSteps":
    if not (is_code or is_report):
        return steps
    own: LargeSteps = steps.deepcopy()
    if is_code:
        own.dialogues = own.code_dialogues.deepcopy()
    for name, step in own.named_predictors():
        instructions = step.signature.instructions
        if is_code and name in INSTRUCTIONS:
            instructions, step.demos = INSTRUCTIONS[name], []
        if is_report and name in GUIDANCE:
            instructions += f"\n{GUIDANCE[name]}"
        step.signature = step.signature.with_instructions(instructions)
    return own


def at_length(assignment: Assignment) -> Assignment:
    """For planning and writing a page on code."""
    effort = _LONGER[assignment.settings.effort]
    return replace(assignment, settings=assignment.settings.model_copy(update={"effort": effort}))
