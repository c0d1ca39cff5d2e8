"""The scribe, with the steps of questions and revisions: `model.reply = Editor(model.scribe)`."""

import json
import re

from tests.mocks.scribe import field, numbered, reworded, sharing

OPENINGS = {
    "Restate the last question": "restate",
    "Plan how to carry out": "plan",
    "Revise this text": "rewrite",
    "Which of the numbered sentences": "pick",
    "Say what the editor wants": "read",
    "Answer in one word": "greeting",
}
NOTHING = {key: [] for key in ("questions", "rewrite", "add", "remove", "rename", "move")}
NOTHING |= {"cannot": "", "drop_sources": [], "whole_sites": False}
COMMON = "zephyr queue what which does about known"


class Editor:
    """`Editor(scribe, plan=…)` replaces a step. A plan names only the fields that it fills."""

    def __init__(self, scribe, **steps):
        self.scribe, self.steps = scribe, steps

    def __call__(self, request):
        step = next((name for o, name in OPENINGS.items() if request.system.startswith(o)), None)
        if not step:
            return self.scribe(request)
        reply = self.steps.get(step, getattr(self, step))
        reply = reply(request) if callable(reply) else reply
        reply = NOTHING | reply if step == "plan" else reply
        return json.dumps(reply) if isinstance(reply, dict) else reply

    def leave_out(self, word):
        """From now on the outline has no place for notes with this word."""

        def outline(request):
            left = sharing(numbered(request, "Notes"), word)
            planned = type(self.scribe).outline(self.scribe, request)
            for section in planned["sections"]:
                section["notes"] = [number for number in section["notes"] if number not in left]
            return planned

        self.scribe.steps["outline"] = outline

    def greeting(self, request):
        return "OK"

    def restate(self, request):
        return field(request, "Last question")

    def plan(self, request):
        """Follows "Add a section on X" and "Shorten HEADING"."""
        instruction = field(request, "Instruction")
        if about := instruction.partition("Add a section on ")[2]:
            heading = {"heading": about.capitalize(), "after": 2}
            return {"questions": [f"What about {about}?"], "add": [heading]}
        sections = re.findall(r"(?m)^Section (\d+): (.*?) \(\d", request.user)
        return {"rewrite": [int(n) for n, heading in sections if heading in instruction] or [2]}

    def rewrite(self, request):
        """Fills an empty section from the notes on its heading. Of others it keeps a sentence."""
        text, _, new = request.user.partition("\nNew notes:")
        notes = {int(n): note for n, note in re.findall(r"(?m)^\[(\d+)\] (?!code: )(.*)$", new)}
        sections = []
        for number, heading, body in re.findall(
            r"(?ms)^## Section (\d+): (.*?)$(.*?)(?=^## |\Z)", text
        ):
            old = [int(n) for n in re.findall(r"\[(\d+)\] (?!UNSUPPORTED)", body)]
            kept = old if "UNSUPPORTED" in text else old[:1]
            said = [{"text": "", "notes": [n]} for n in kept]
            if not body.strip():
                best = sharing(notes, heading, but=COMMON)[:1]
                said = [{"text": reworded(notes[n]), "notes": [n]} for n in best]
            sections.append(
                {"section": int(number), "heading": "", "blocks": [{"paragraph": said}]}
            )
        return {"sections": sections}

    def pick(self, request):
        sentences = numbered(request, "Sentences")
        best = sharing(sentences, field(request, "Question"), but=COMMON)[:1]
        return {"answer": sentences[best[0]] if best else "none", "numbers": best}

    def read(self, request):
        return {"action": "reword", "about": "", "section": "(whole article)"}
