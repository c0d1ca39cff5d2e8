"""The user's steering, taken up between rounds of dialogue.

How much of it each round took up is stored, so that a resumed run takes it up at the same points.
"""

from dataclasses import dataclass, field

from storm.core.records import Persona
from storm.core.slug import slug
from storm.core.steering import YOU, Steer
from storm.runs.folder import Run
from storm.stages.interviews import Interviews
from storm.writing.dossier import Dialogue, Dossier

ADDED = "You added it."
LATE_TURNS = 2  # for a persona that is added once the others have finished


@dataclass
class Helm:
    run: Run
    dossier: Dossier
    _taken: int = 0
    _points: list[str] = field(default_factory=list)

    def before_round(self, dialogues: list[Dialogue]) -> None:
        self._take("round", dialogues)

    async def after_rounds(self, interviews: Interviews, dialogues: list[Dialogue]) -> None:
        """More turns, for the user's own questions and for steering that came too late."""
        for dialogue in dialogues:
            dialogue.improvises = False
            dialogue.agenda = dialogue.agenda if dialogue.persona == YOU else []
        while any(d.agenda for d in dialogues) or self._taken < len(self.run.steering().steers):
            if not any(dialogue.agenda for dialogue in dialogues):
                self._take("late", dialogues)
            if any(dialogue.improvises for dialogue in dialogues):
                await interviews.hold(self.dossier, dialogues, LATE_TURNS)
            await interviews.follow_up(self.dossier, dialogues)

    def _take(self, kind: str, dialogues: list[Dialogue]) -> None:
        self._points.append(kind)
        key, steers = ["steering", kind, self._points.count(kind)], self.run.steering().steers
        if (count := self.run.steps.get("dialogues", key)) is None:
            self.run.steps.put("dialogues", key, count := len(steers))
        for steer in steers[self._taken : count]:
            self._apply(steer, dialogues)
            self._taken += 1
            self.run.write("personas.json", [dialogue.persona for dialogue in dialogues])
        self.run.record.steered = self._taken
        self.run.save()

    def _apply(self, steer: Steer, dialogues: list[Dialogue]) -> None:
        name = YOU.name if steer.action == "ask" else steer.subject
        # Two names with one slug would share a log.
        found = next((d for d in dialogues if slug(d.persona.name) == slug(name)), None)
        match steer.action:
            case "ask" if found:
                found.agenda.append(steer.subject)
            case "ask":
                dialogues.append(Dialogue(YOU, [steer.subject], improvises=False))
            case "add" if found:
                found.improvises = True
            case "add":
                view = steer.perspective or name
                dialogues.append(Dialogue(Persona(name=name, perspective=view, rationale=ADDED)))
            case "dismiss" if found:
                found.agenda, found.improvises = [], False
            case "exclude":
                self.dossier.exclude([name])
                for each in dialogues:
                    each.notes = [n for n in each.notes if all(e.url != name for e in n.evidence)]
