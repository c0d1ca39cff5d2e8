"""The screen of a run at work: watch it, stop and resume it, and steer it."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from storm.core import steering
from storm.core.errors import UsageError
from storm.core.hygiene import clean
from storm.core.paths import write_atomic
from storm.core.plans import Outline, PlannedSection
from storm.core.records import Conversation
from storm.core.settings import read_text
from storm.core.words import words
from storm.runs.folder import EDITABLE, Run
from storm.stages import outline_file
from storm.web import material
from storm.web.site import Asked, Site, go_to, source_link
from storm.web.tasks import Task, events

POLL = 0.25  # seconds
LONGEST = 500  # characters of a question, a persona or a heading
MOST_PAGES = 300
_steering = threading.Lock()


class Branch(NamedTuple):
    """Of the map of what is known."""

    label: str
    quotes: int
    below: Sequence["Branch"] = ()


def _planned(part: PlannedSection) -> Branch:
    quotes = sum(len(each.evidence) for each in part.walk())
    return Branch(part.heading, quotes, [*map(_planned, part.parts)])


def _known(run: Run, logs: Sequence[Conversation]) -> list[Branch]:
    """The outline or, until there is one, what each persona's questions have brought."""
    if run.record.stages["outline"] == "done" and (outline := run.read("outline.json", Outline)):
        return [*map(_planned, outline.parts)]
    branches = []
    for log in logs:
        found = [
            Branch(t.question, sum(len(s.snippets) for s in t.cited_sources)) for t in log.turns
        ]
        if found:
            branches.append(Branch(log.persona.name, sum(each.quotes for each in found), found))
    return branches


def _headings(run: Run) -> list[outline_file.Heading]:
    found = outline_file.headings_in(read_text(run.folder / EDITABLE["outline"]), run.record.topic)
    top = min(level for level, _ in found)
    return [(min(level - top, 1), text) for level, text in found]


def watch(asked: Asked) -> Response:
    run = asked.run
    activity, logs = asked.site.jobs.activity(run), run.conversations()
    steers, quoted = run.steering().steers, Counter[str]()
    for cited in (cited for log in logs for turn in log.turns for cited in turn.cited_sources):
        quoted[cited.url] += len(cited.snippets)
    excluded = run.steering().excluded()
    pages = [page for page in material.pages(run) if page.url not in excluded]
    stays = {s.subject: s.action == "add" for s in steers if s.action in ("add", "dismiss")}
    return asked.site.page_of(
        run,
        "research",
        activity=activity,
        states=run.states(),
        record=run.record,
        logs=logs,
        known=_known(run, logs),
        pages=sorted(pages, key=lambda page: -quoted[page.url])[:MOST_PAGES],
        page_count=len(pages),
        quoted=quoted,
        link_to=lambda url: source_link(run, url),
        excluded=excluded,
        dismissed=[name for name in stays if not stays[name]],
        waiting=steers[run.record.steered :],
        can_steer=activity.is_researching,
        headings=_headings(run) if activity.state == "paused" else [],
    )


def _one_line(text: str) -> str:
    if len(text := " ".join(clean(text).split())) > LONGEST:
        raise UsageError(f"That is longer than {LONGEST} characters. Shorten it.")
    return text


def steer(asked: Asked) -> Response:
    run, jobs = asked.run, asked.site.jobs
    if not (activity := jobs.activity(run)).is_researching:
        raise UsageError("The research has ended. Ask or revise from the article instead.")
    subject = asked["subject"] if asked["action"] == "exclude" else _one_line(asked["subject"])
    if not words(subject):
        raise UsageError("Type a question or a name first.")
    given = {"action": asked["action"], "perspective": _one_line(asked["perspective"])}
    try:
        new = steering.Steer.model_validate({**given, "subject": subject})
    except ValidationError:
        raise HTTPException(400, "This form is not storm's. Open the run again.") from None
    with _steering:
        run.write(steering.FILE, steering.Steering(steers=(*run.steering().steers, new)))
    if activity.state == "paused":
        jobs.start(run, activity.task)
    return go_to(run, "research")


def approve(asked: Asked) -> Response:
    """Go on to the writing, with the outline as the form has it."""
    run, jobs = asked.run, asked.site.jobs
    if jobs.activity(run).state != "paused":
        raise UsageError("No outline is waiting for you. Reload the page.")
    given = zip(asked.all("level"), map(_one_line, asked.all("heading")), strict=False)
    wanted = [(int(level == "1"), text) for level, text in given if text]
    if not wanted:
        raise UsageError("The outline has no section. Add one.")
    wanted[0] = (0, wanted[0][1])
    if wanted != _headings(run):
        text = outline_file.listed(run.record.topic, wanted)
        write_atomic(run.folder / EDITABLE["outline"], text.encode())
    jobs.start(run, Task(action="research"))
    return go_to(run, "research")


def stop(asked: Asked) -> Response:
    asked.site.jobs.stop(asked.run)
    return go_to(asked.run, _screen_of(asked.site.jobs.activity(asked.run).task))


def resume(asked: Asked) -> Response:
    run, jobs = asked.run, asked.site.jobs
    if (activity := jobs.activity(run)).state in ("stopped", "failed"):
        jobs.start(run, activity.task.model_copy(update={"model": asked.model(activity.task)}))
    return go_to(run, _screen_of(activity.task))


def _screen_of(task: Task) -> str:
    return {"research": "research", "ask": "questions"}.get(task.action, "changes")


async def stream(request: Request) -> Response:
    """The job's events as they come, and `state` whenever the run's files or its state change."""
    site: Site = request.app.state.site
    run = await run_in_threadpool(lambda: Run(site.folder(request.path_params["name"])))

    def look() -> tuple[list[str], tuple[object, ...]]:
        files = [run.folder / "run.json", *run.folder.glob("conversations/*.json")]
        said = [f"event: {e.kind}\ndata: {e.model_dump_json()}\n\n" for e in events(run)]
        return said, (site.jobs.activity(run).state, *(f.stat().st_mtime_ns for f in files))

    async def messages() -> AsyncIterator[str]:
        sent, last = 0, None
        while not request.app.state.is_closing():
            try:
                said, now = await run_in_threadpool(look)
            except FileNotFoundError:  # deleted: if it was only a log, the browser comes again
                return
            news = "".join(said[sent if sent <= len(said) else 0 :])
            if news := news + f'event: state\ndata: "{now[0]}"\n\n' * (now != last):
                yield news
            sent, last = len(said), now
            await asyncio.sleep(POLL)

    return StreamingResponse(messages(), media_type="text/event-stream")
