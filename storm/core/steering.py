"""`steering.json`: what the user has put into a run's dialogues. It is an input, like a source."""

from typing import Literal

from storm.core.records import Persona, Record

FILE = "steering.json"
YOU = Persona(name="You", perspective="Your own questions.", rationale="You asked them.")


class Steer(Record):
    action: Literal["ask", "add", "dismiss", "exclude"]
    subject: str  # a question, a persona's name, or a page's address
    perspective: str = ""  # of a persona that is added


class Steering(Record):
    format: Literal[1] = 1
    steers: tuple[Steer, ...] = ()

    def excluded(self) -> list[str]:
        return [steer.subject for steer in self.steers if steer.action == "exclude"]
