"""What each stage is given and must give back, for whoever does it in storm's place."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from storm.core.errors import UsageError
from storm.core.names import Stage
from storm.core.plans import Findings, Intake, Outline, Synthesis
from storm.core.progress import Progress
from storm.core.records import Conversation, Persona, Source
from storm.core.tree import PROBLEM_HEADING, Article
from storm.runs.folder import Run


class Task(NamedTuple):
    output: type[Any]
    after: Stage | None  # what must have run for the inputs to be there
    inputs: tuple[str, ...]
    instructions: str


_QUOTING = " Evidence is a url and a quote that stands there word for word; storm adds the rest."
TASKS: dict[Stage, Task] = {
    "intake": Task(
        Intake,
        None,
        ("request", "context"),
        "Name the topic, say whether one fact answers the request (shallow), give 3 to 7 "
        "sub-questions, and list any ambiguities.",
    ),
    "ingest": Task(
        list[Findings],
        "ingest",  # which is what reads the sources
        ("intake", "sources", "passages"),
        "Give each source's findings, each naming the sub-question that it bears on." + _QUOTING,
    ),
    "personas": Task(
        list[Persona],
        "ingest",
        ("intake", "context", "headings"),
        "Give the perspectives from which to research the topic, each under its own name.",
    ),
    "dialogues": Task(
        list[Conversation],
        "personas",
        ("intake", "personas", "passages"),
        "For each persona, ask questions and answer them from the passages. Each snippet of a "
        "cited source stands at its url word for word.",
    ),
    "synthesis": Task(
        Synthesis,
        "dialogues",
        ("intake", "findings", "conversations"),
        "State the problem being solved, answer each sub-question, and list agreements, "
        "contradictions and, as questions, the gaps." + _QUOTING,
    ),
    "outline": Task(
        Outline,
        "synthesis",
        ("intake", "synthesis", "findings"),
        "Give the sections, each with the evidence that belongs to it alone. The lead, the "
        "problem section and the references are added later." + _QUOTING,
    ),
    "article": Task(
        Article,
        "outline",
        ("intake", "context", "synthesis", "outline"),
        f"Write the lead, the section '{PROBLEM_HEADING}' and the outline's sections, in plain "
        "sentences without markers. Each sentence says only what its citations say." + _QUOTING,
    ),
}
INPUTS: dict[str, Callable[[Run], object]] = {
    "request": lambda run: run.record.topic,
    "context": lambda run: run.record.settings.get("context", ""),
    "intake": lambda run: run.read("intake.json", Intake),
    "sources": lambda run: run.read("sources.json", list[Source]),
    "passages": lambda run: [
        {"source_id": source_id, **passage.model_dump(exclude_defaults=True)}
        for passage, source_id in run.material().items()
    ],
    "headings": lambda run: list(dict.fromkeys(p.heading or p.title for p in run.material())),
    "personas": Run.personas,
    "findings": Run.findings,
    "conversations": Run.conversations,
    "synthesis": lambda run: run.read("synthesis.json", Synthesis),
    "outline": lambda run: run.read("outline.json", Outline),
}
# Whatever is given for these is replaced, so nobody has to give them.
FILLED_IN = {
    "Evidence": ("finding_id", "source_id", "title"),
    "Finding": ("finding_id", "source_id", "title"),
    "Findings": ("source_id",),
    "CitedSource": ("title", "description"),
    "Turn": ("snippets",),
    "Intake": ("request",),
    "Article": ("title",),
}


def task_for(run: Run, stage: Stage, progress: Progress) -> Task:
    if stage not in TASKS:
        raise UsageError(f"The {stage} stage is storm's own. Use `storm render` for it.")
    task = TASKS[stage]
    state = run.states()[task.after] if task.after else "done"
    advice = f"Run its `storm research` command with --until {task.after}."
    if state == "stale":
        progress.warn(f"The {task.after} stage of {run.folder} may be out of date. {advice}")
    elif state != "done":
        raise UsageError(f"{run.folder} has not finished the {task.after} stage. {advice}")
    return task


def schema_of(task: Task) -> dict[str, Any]:
    schema = TypeAdapter(task.output).json_schema()
    for node in (schema, *schema.get("$defs", {}).values()):
        if optional := FILLED_IN.get(node.get("title", "")):
            node["required"] = [name for name in node["required"] if name not in optional]
    return schema


def export(run: Run, stage: Stage, progress: Progress) -> dict[str, object]:
    task = task_for(run, stage, progress)
    return {
        "format": 1,
        "stage": stage,
        "instructions": task.instructions,
        "input": {name: INPUTS[name](run) for name in task.inputs},
        "schema": schema_of(task),
    }
