"""A deterministic model for whole runs: `ChatServer(Scribe())`.

It tells the steps apart by their instructions. `Scribe(write=...)` replaces the step of that name.
"""

import json
import re

from tests.mocks.chat import Request

STEPS = {
    "Plan research": "plan",
    "Name, in two to six words": "topic",
    "Decide whether the request fans out": "phases",
    "Propose editors": "personas",
    "You are a Wikipedia editor": "ask",
    "Give search keywords": "queries",
    "Answer in one or two": "answer",
    "Answer in one brief": "answer",
    "Answer in one short sentence": "recall",
    "You are a sceptical reviewer": "critic",
    "In one short sentence, state the problem": "problem",
    "List, in order, the main section headings": "draft",
    "Give the notes a Wikipedia subheading": "theme",
    "Choose the section": "place",
    "Write the first sentence": "opening",
    "Rewrite each note": "write",
    "Rewrite the note": "repair",
    "Restate the note": "repair",
    "Fill in the Wikipedia infobox": "infobox",
    "Rule on each sentence": "judge",
}
ROLES = {
    "Historian": "Origins and releases",
    "Engineer": "Design and storage",
    "Operator": "Running it in production",
    "Skeptic": "Limits and criticism",
    "Economist": "Costs and licences",
}
ASPECTS = ["history", "design", "limits", "uses", "costs", "reception"]


def step_of(request: Request) -> str:
    return next(name for opening, name in STEPS.items() if request.system.startswith(opening))


def field(request: Request, name: str) -> str:
    found = re.search(rf"^{name}: (.*)$", request.user, re.M)
    return found[1] if found else ""


def notes(request: Request) -> list[str]:
    return re.findall(r"^- (.*)$", request.user, re.M)


def reworded(note: str) -> str:
    """The same facts, with no long run of the source's words."""
    words = note.split()
    for place in range(len(words) // 7 * 7, 0, -7):
        if place < len(words) and words[place].isalpha() and words[place].islower():
            words.insert(place, "indeed")
    return " ".join(words)


class Scribe:
    def __init__(self, **steps):
        self.steps = steps

    def __call__(self, request: Request):
        step = step_of(request)
        reply = self.steps.get(step, getattr(self, step))
        reply = reply(request) if callable(reply) else reply
        return json.dumps(reply) if isinstance(reply, dict) else reply

    def plan(self, request):
        subject = field(request, "Request").rstrip("?")
        questions = [f"What about its {aspect}?" for aspect in ASPECTS[:3]]
        return {"subject": subject, "sub_questions": questions, "depth": "deep", "ambiguities": []}

    def phases(self, request):
        return {"fans_out": False, "phases": []}

    def topic(self, request):
        return notes(request)[0].split(":")[0]

    def personas(self, request):
        count = request.schema["properties"]["editors"].get("minItems", 3)
        chosen = list(ROLES.items())[:count]
        return {
            "editors": [
                {"job_title": n, "perspective": p, "rationale": "Needed"} for n, p in chosen
            ]
        }

    def ask(self, request):
        focus = field(request, "Your focus").split(".")[0]
        aspect = ASPECTS[request.user.count("?") % len(ASPECTS)]
        return f"What should a {focus} know about the {aspect} of {field(request, 'Topic')}?"

    def queries(self, request):
        return {"queries": [field(request, "Question").split(" about ")[-1].rstrip("?")]}

    def answer(self, request):
        return reworded(notes(request)[0])

    problem = opening = answer

    def recall(self, request):
        return "From memory, it was invented by wizards."

    def critic(self, request):
        question = "Who has criticised its limits?"
        return {"missing_side": question, "doubtful_cause": "", "unanswered": ""}

    def draft(self, request):
        return {"headings": ["History", "Design", "Operation", "Limits", "Reception"]}

    def theme(self, request):
        return {"subheading": max(re.findall("[a-z]+", notes(request)[0]), key=len)}

    def place(self, request):
        sections = field(request, "Sections").split(", ")
        return {"section": sections[len(notes(request)[0]) % len(sections)]}

    def write(self, request):
        return " ".join(map(reworded, notes(request)))

    def repair(self, request):
        return reworded(field(request, "Note"))

    def infobox(self, request):
        return {"facts": []}

    def judge(self, request):
        return {"rulings": ["supported"] * request.user.count('"sentence":')}
