"""A deterministic model for whole runs: `ChatServer(Scribe())`.

It tells the steps apart by their instructions. `Scribe(reword=...)` replaces the step of that name.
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
    "You are a sceptical reviewer": "critic",
    "Give the notes a": "theme",
    "Write the first sentence": "opening",
    "Reword each line": "reword",
    "Check an article's sentences": "judge",
    # The large Author's
    "Choose the sources": "screen",
    "Several writers research": "questions",
    "Answer the question by taking notes": "notes",
    "Take stock of the notes": "synthesis",
    "Each numbered point": "conflicts",
    "Plan the body": "outline",
    "An editor has added sections": "fill",
    "Write these sections": "sections",
    "These sentences of an encyclopedia article were refused": "mend",
    "Write the lead and the infobox": "lead",
    "You are a strict encyclopedia editor": "proofread",
    "Revise this text": "rewrite",
    "Choose quotes": "choose",
    "Plan a wiki": "wiki",
    "Writers prepare one page on a codebase": "inquiries",
    "Choose the one or two diagrams": "draw",
    "Advise the colleague": "advise",
    "Each numbered piece of advice": "weigh",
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


def numbered(request: Request, name: str) -> dict[int, str]:
    """The lines "1. …" of a field, by their numbers."""
    block = re.search(rf"(?ms)^{name}: ?\n(.*?)(?=^[A-Z][a-z ]+:|\Z)", request.user)
    return {
        int(n): text for n, text in re.findall(r"(?m)^(\d+)\. (.*)$", block[1] if block else "")
    }


def marked(request: Request) -> dict[int, str]:
    """The sentences "[1] …" of passages or of an article."""
    found = re.findall(r"(?m)(?:^|(?<= ))\[(\d+)\] (.*?)(?= \[\d+\] |$)", request.user)
    return {int(number): text for number, text in found}


def sharing(texts: dict[int, str], wanted: str, but: str = "") -> list[int]:
    """The numbers of the texts that have a longer word of `wanted`, the best first."""

    def stems(text):
        return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}

    shared = {n: len(stems(text) & stems(wanted) - stems(but)) for n, text in texts.items()}
    return sorted((n for n in texts if shared[n]), key=lambda n: -shared[n])


def bare(note: str) -> str:
    return re.sub(r" \([^()]*\)$", "", note)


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
        topic = field(request, "Topic")
        return {"question": f"What should a {focus} know about the {aspect} of {topic}?"}

    def queries(self, request):
        return {"queries": [field(request, "Question").split(" about ")[-1].rstrip("?")]}

    def answer(self, request):
        return reworded(notes(request)[0])

    def opening(self, request):
        sentence = self.answer(request)
        return {"sentence": sentence} if request.schema else sentence

    def critic(self, request):
        question = "Who has criticised its limits?"
        return {"missing_side": question, "doubtful_cause": "", "unanswered": ""}

    def theme(self, request):
        return {"subheading": max(re.findall("[a-z]+", notes(request)[0]), key=len)}

    def reword(self, request):
        return {"sentences": [reworded(line) for line in numbered(request, "Lines").values()]}

    def judge(self, request):
        return {"faults": [], "supported": list(numbered(request, "Sentences"))}

    def screen(self, request):
        pages = numbered(request, "Pages")
        related = sharing(pages, field(request, "Request"))
        aside = [] if related else list(pages)
        return {"subject": "", "assumption": "", "best": related[:15], "set_aside": aside}

    def questions(self, request):
        asked = []
        for number, writer in numbered(request, "Writers").items():
            aspect = ASPECTS[(number + int(field(request, "Rounds left"))) % len(ASPECTS)]
            own = f"What should a {writer.split(':')[0]} know about the {aspect}?"
            question = writer.partition("Set question: ")[2] or own
            queries = [question.rstrip("?"), f"{field(request, 'Subject')} {aspect}"]
            asked.append({"writer": number, "question": question, "queries": queries})
        return {"questions": asked}

    def notes(self, request):
        shown = {n: t for n, t in marked(request).items() if len(t.split()) > 3 or t == "code:"}
        best = dict.fromkeys([*sharing(shown, field(request, "Question")), *shown])
        taken = sorted(list(best)[: 2 * int(field(request, "Most notes"))])
        texts = {n: "A sample of queue code." if shown[n] == "code:" else shown[n] for n in taken}
        return {"notes": [{"text": t, "ids": [n]} for n, t in texts.items()], "addressed_to_ai": []}

    def synthesis(self, request):
        notes = {n: bare(text) for n, text in numbered(request, "Notes").items()}
        pains = sharing(notes, "designed prevent problem")[:1]
        answers = [
            {"question": number, "text": notes[found[0]], "notes": found[:1]}
            for number, question in numbered(request, "Sub questions").items()
            if (found := sharing(notes, question, but=field(request, "Subject") + " which what"))
        ]
        empty = {key: [] for key in ("timeline", "agreements", "overtaken", "conflicts", "gaps")}
        problem = {"text": notes[pains[0]] if pains else "", "notes": pains}
        return empty | {"problem": problem, "answers": answers}

    def conflicts(self, request):
        return {"real_conflicts": list(numbered(request, "Points"))}

    def outline(self, request):
        notes, headings = list(numbered(request, "Notes")), ["History", "Design", "Operation"]
        size = -(-len(notes) // len(headings))
        return {
            "sections": [
                {
                    "heading": h,
                    "is_subsection": False,
                    "plan": "",
                    "notes": notes[i * size :][:size],
                }
                for i, h in enumerate(headings)
            ]
        }

    def fill(self, request):
        notes, sections = numbered(request, "Notes"), numbered(request, "Outline")
        new = {n: heading for n, heading in sections.items() if heading.endswith("(new)")}
        return {"new_sections": [{"section": n, "notes": sharing(notes, new[n])} for n in new]}

    def sections(self, request):
        written = []
        for number, text in re.findall(r"(?m)^Section (\d+): .*((?:\n\d+\. .*)*)", request.user):
            notes = {int(n): note for n, note in re.findall(r"(?m)^(\d+)\. (.*)", text)}
            code = [n for n in notes if notes[n].endswith("code)")]
            prose = [
                {"text": reworded(bare(notes[n])), "notes": [n]} for n in notes if n not in code
            ]
            samples = [{"code_of_note": n, "language": "python"} for n in code]
            written.append({"section": int(number), "blocks": [{"paragraph": prose}, *samples]})
        return {"sections": written}

    def mend(self, request):
        quotes = re.findall(r"(?m)^(\d+)\. .*\n .*?«(.*?)»", request.user)
        return {"sentences": [{"sentence": int(n), "text": reworded(q)} for n, q in quotes]}

    def lead(self, request):
        body = marked(request)
        title = field(request, "Title")
        wanted = title if title.endswith("?") else "durable"
        number = next(iter(sharing(body, wanted)), next(iter(body)))
        return {"lead": [[{"text": body[number], "sentences": [number]}]], "infobox": []}

    def proofread(self, request):
        return {"cut": [], "mend": [], "move": []}

    def rewrite(self, request):
        """Keeps every block, and tells the new notes at the end of the last section with any."""
        text, _, new = request.user.partition("\nNew notes:")
        told = [
            {"text": reworded(note), "notes": [int(number)]}
            for number, note in re.findall(r"(?m)^\[(\d+)\] (?!code: )(.*)$", new)
        ]
        parts = re.findall(r"(?ms)^## Section (\d+):(.*?)(?=^## |\Z)", text)
        number, part = next((p for p in parts[::-1] if "\nBlock " in p[1]), parts[-1])
        kept = [{"keep_block": int(n)} for n in re.findall(r"(?m)^Block (\d+),", part)]
        blocks = [*kept, {"paragraph": told}]
        return {"sections": [{"section": int(number), "heading": "", "blocks": blocks}]}

    def choose(self, request):
        return {"chosen": [int(n) for n in re.findall(r"(?m)^(\d+)\. ", request.user)]}

    def wiki(self, request):
        pages = [{"topic": topic, "about": f"All on {topic}."} for topic in ("Overview", "Design")]
        return {"pages": pages, "sources": []}

    def inquiries(self, request):
        """The first writer opens every file on the map."""
        files = re.findall(r"(?m)^([\w/]+\.\w+)(?::|$)", request.user)
        return {
            "questions": [
                {"writer": n, "question": f"What of part {n}?", "open": files, "search": ""}
                for n in numbered(request, "Writers")
            ]
        }

    def draw(self, request):
        return {"diagrams": []}

    def advise(self, request):
        return {"verdict": [], "steps": [], "risks": [], "unknown": []}

    def weigh(self, request):
        return {"unsound": []}
