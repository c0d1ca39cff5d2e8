"""Failure stays failure, and nothing that was read or edited is lost."""

import json
import re
from pathlib import Path

import pytest

from tests.mocks.chat import Fault
from tests.mocks.scribe import numbered, step_of

NONSENSE = "Purple wombats juggle sideways."
SHORT = ("--max-perspectives", 1, "--max-turns", 1)
LARGE = ["screen", "personas", "questions", "notes", "synthesis", "outline", "sections", "judge"]
SMALL = ["personas", "ask", "reword", "theme", "opening", "judge"]


def fitting(schema, root):
    """Nonsense of the shape that was asked for."""
    if "$ref" in schema:
        return fitting(root["$defs"][schema["$ref"].split("/")[-1]], root)
    if "anyOf" in schema:
        return fitting(schema["anyOf"][0], root)
    if "properties" in schema:
        return {name: fitting(part, root) for name, part in schema["properties"].items()}
    if "items" in schema:
        return [fitting(schema["items"], root)]
    return {"string": NONSENSE, "integer": 1, "boolean": False}[schema["type"]]


@pytest.mark.parametrize(
    ("size", "step", "fits"),
    [
        *(("large", step, False) for step in [*LARGE, "lead", "proofread"]),
        *(("large", step, True) for step in [*LARGE, "lead"]),
        *(("small", step, False) for step in SMALL),
    ],
)
def test_a_model_that_turns_to_nonsense_gives_no_article_and_a_good_one_then_does(
    research, model, size, step, fits
):
    def turning(request):
        if not research.asked(step):
            return model.scribe(request)
        return json.dumps(fitting(request.schema, request.schema)) if fits else NONSENSE

    model.reply = turning
    outcome = research(*SHORT, "--model-size", size)
    assert (outcome.code, list(research.folder.glob("article.*"))) == (1, [])
    assert "no usable" in outcome.err.splitlines()[-1]
    model.reply = model.scribe
    assert research.succeeds(*SHORT, "--model-size", size)["sentences"]["written"] > 10
    assert "wombat" not in research.text.lower()


def test_every_step_splits_what_the_context_cannot_hold_and_leaves_nothing_out(research, model):
    facts = re.compile("durable|Lindqvist|foundation|4096|9443|certificates|Prometheus|megabytes")
    refused, seen = {}, {}

    def narrow(request):
        """The first prompt of each step that holds several facts is too long."""
        step, held = step_of(request), set(facts.findall(request.user))
        several = len(held) > 1 or step in ("screen", "conflicts")
        if several and refused.setdefault(step, request.user) == request.user:
            return Fault(400, "context length exceeded")
        seen.setdefault(step, set()).update(held)
        return model.scribe(request)

    def suspects(request):
        notes = numbered(request, "Notes")
        conflicts = [{"about": "Sizes", "notes": [n for n in notes if facts.search(notes[n])][:2]}]
        return model.scribe.synthesis(request) | {"conflicts": conflicts}

    def mistaken(request):
        text = json.dumps(model.scribe.sections(request))
        return text.replace("9443", "8080").replace("4096", "1234")

    model.reply = narrow
    model.scribe.steps |= {"synthesis": suspects, "sections": mistaken}
    model.scribe.steps["conflicts"] = {"real_conflicts": []}
    Path("storm.toml").write_text(
        'sections = ["Backups"]\nmax_perspectives = 0\nevidence_scale = 2'
    )
    research.succeeds()
    assert refused.keys() == {*LARGE, "conflicts", "fill", "mend", "lead", "proofread"} - {
        "personas"
    }
    assert all(set(facts.findall(refused[step])) <= seen[step] for step in refused)
    text, calls = research.text, len(model.requests)
    assert set(facts.findall(text)) == set(facts.pattern.split("|"))
    research.succeeds()
    assert (research.text, len(model.requests)) == (text, calls)


@pytest.mark.parametrize("command", ["research", "render"])
def test_hand_edits_to_the_article_are_kept_with_a_word(storm, research, command):
    def again():
        return (
            research.succeeds(*SHORT)
            if command == "research"
            else storm("render", research.folder, "--json").json
        )

    research.succeeds(*SHORT)
    text, edited = research.text, research.text.encode() + "Café's own line.\n".encode("cp1252")
    (research.folder / "article.md").write_bytes(edited)
    [warning] = again()["warnings"]
    [copy] = research.folder.glob("*.bak")
    assert (copy.read_bytes(), research.text, copy.name in warning) == (edited, text, True)
    assert again()["warnings"] == [] and list(research.folder.glob("*.bak")) == [copy]
