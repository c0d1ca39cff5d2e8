"""Replies in the shapes that knowledge-storm parses: `ChatServer(reply)`.

Each is complete, so that the peer never has to ask twice. Prose is cut from the prompt's sources.
"""

import re

from tests.mocks.chat import Request
from tests.mocks.scribe import ASPECTS, ROLES

SECTIONS = ("History", "Design", "Operation", "Limits", "Reception")
REASONING = "choose well. " + "We weigh what a reader of this page would want to learn next. " * 6


def last(prompt: str, label: str) -> str:
    return prompt.rpartition(label)[2].strip().partition("\n")[0]


def prose(prompt: str, label: str, words: int) -> str:
    found = re.findall(r"[A-Za-z0-9]+", prompt.rpartition(label)[2])[:words]
    starts = range(0, len(found), 20)
    return " ".join(f"{' '.join(found[at : at + 20])}.[{at // 20 % 3 + 1}]" for at in starts)


def reply(request: Request) -> str:
    prompt = request.user
    opening = prompt[:300]
    if "Please identify and recommend" in opening:
        pages = "\n".join(f"https://wiki.example/{section}" for section in SECTIONS)
        return f"{REASONING}\n\nRelated Topics: {pages}"
    if "select a group" in opening:
        editors = (f"{n}. {role}: {focus}" for n, (role, focus) in enumerate(ROLES.items(), 1))
        return f"{REASONING}\n\nPersonas: " + "\n".join(editors)
    if "experienced Wikipedia writer" in opening:
        role = last(prompt, "being a Wikipedia writer:").partition(":")[0]
        aspect, topic = ASPECTS[prompt.count("Expert:")], last(prompt, "Topic you want to write:")
        return f"{REASONING}\n\nQuestion: What should a {role} know about the {aspect} of {topic}?"
    if "using Google search" in opening:
        question = last(prompt, "Question you want to answer:").rstrip("?")
        return "\n".join(f"- {question} {more}" for more in ("", "report", "timeline"))
    if "use information effectively" in opening:
        return prose(prompt, "Gathered information:", 200)
    if "an outline for" in opening:
        return "\n".join(f"# {name}\n## Early {name}\n## Later {name}" for name in SECTIONS)
    if "Wikipedia section" in opening:
        heading = last(prompt, "The section you need to write:")
        return f"# {heading}\n{prose(prompt, 'The collected information:', 300)}"
    if "lead section" in opening:
        return prose(prompt, "The draft page:", 200)
    raise ValueError(f"No reply for: {opening}")
