"""The screens around runs: start one, find one again, and delete one."""

import secrets
from typing import Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from storm.core.errors import StormError, UsageError
from storm.core.hygiene import clean
from storm.core.paths import remove_folder
from storm.core.settings import Settings, load
from storm.core.urls import is_web, without_secrets
from storm.runs.folder import Run
from storm.web import uploads
from storm.web.catalogue import Entry
from storm.web.site import Asked, Site, go_to
from storm.web.tasks import Task, model_named

RECENT, A_PAGE = 4, 40


def _with_states(site: Site, entries: list[Entry]) -> list[tuple[Entry, str]]:
    def state(entry: Entry) -> str:
        if entry.damage or entry.is_finished:
            return "damaged" if entry.damage else "done"
        try:
            return site.jobs.activity(Run(site.runs_dir / entry.name)).state
        except StormError:
            return "damaged"

    return [(entry, state(entry)) for entry in entries]


def home(asked: Asked) -> Response:
    site = asked.site
    return site.page(
        "start",
        settings=load({}),
        draft=secrets.token_hex(8),
        limit=uploads.LIMIT,
        runs=_with_states(site, site.catalogue.search()[:RECENT]),
    )


def library(asked: Asked) -> Response:
    query, skipped = asked.query.get("q", ""), asked.query.get("from", "")
    first = int(skipped) if skipped.isdecimal() and len(skipped) < 9 else 0
    found = asked.site.catalogue.search(query)
    return asked.site.page(
        "library",
        query=query,
        count=len(found),
        runs=_with_states(asked.site, found[first : first + A_PAGE]),
        following=first + A_PAGE if first + A_PAGE < len(found) else None,
    )


async def upload(request: Request) -> Response:
    site: Site = request.app.state.site
    key, name = request.path_params["draft"], request.query_params.get("name", "")
    if request.method == "DELETE":
        site.uploads.path(key, name).unlink(missing_ok=True)
    else:
        size = int(request.headers.get("content-length", 0))
        await site.uploads.take(key, name, size, request.stream())
    return Response(status_code=204)


def _wanted(asked: Asked) -> tuple[str, Settings]:
    """The form as a topic and settings. It can name no path: files come only as uploads."""
    topic, addresses = " ".join(clean(asked["topic"]).split()), asked["addresses"].split()
    if wrong := next((each for each in addresses if not is_web(each)), None):
        raise UsageError(
            f"'{without_secrets(wrong)}' is not a web address. Begin it with https://, or add the "
            "file itself."
        )
    if asked["template"] not in ("", "article", "report", load({}).template):
        raise UsageError(
            "Choose an article or a report. A template of your own goes in storm.toml."
        )
    files = asked.site.uploads.files(asked["draft"])
    sources = [*(folder.as_posix() for folder in {file.parent for file in files}), *addresses]
    flags = {name: asked[name] or None for name in ("model", "effort", "template")}
    settings = load({**flags, "sources": sources, "runs_dir": str(asked.site.runs_dir)})
    for model in (settings.model, *settings.models.values()):
        model_named(model)
    if not asked["web"]:
        if not (settings.sources or settings.vault):
            raise UsageError("Add files or addresses, or let storm search the web.")
        settings = settings.model_copy(update={"retrievers": ()})
    elif not settings.retrievers and (settings.sources or settings.vault):
        from storm.retrieval.web import chosen

        settings = settings.model_copy(update={"retrievers": chosen(Settings())})
    return topic, settings


def _forecast(site: Site, topic: str, settings: Settings) -> dict[str, Any]:
    checks = site.jobs.apart("checked", settings)
    if broken := [check.message for check in checks if check.state == "broken"]:
        raise UsageError(" ".join(broken))
    return {
        "remarks": [
            check.message
            for check in checks
            if check.state == "warning" or check.name.startswith("model local")
        ],
        "estimate": site.jobs.apart("estimated", topic or "A topic", settings),
    }


def forecast(asked: Asked) -> Response:
    """What the form would cost, and what is missing for it."""
    return asked.site.page("forecast", **_forecast(asked.site, *_wanted(asked)))


def start(asked: Asked) -> Response:
    site, (topic, settings) = asked.site, _wanted(asked)
    if not topic:
        raise UsageError("Give a topic or a question.")
    run = Run.for_topic(topic, settings.runs_dir)
    if (run.folder / "run.json").exists():
        raise UsageError("You have a run on this topic. Open it in the library, or reword this.")
    _forecast(site, topic, settings)
    draft, kept = site.uploads.draft(asked["draft"]), site.uploads.of_run(run.folder.name)
    if draft.as_posix() in settings.sources:
        remove_folder(kept)
        draft.rename(kept)
        settings = settings.model_copy(update={"sources": (kept.as_posix(), *settings.sources[1:])})
    run.begin(settings)
    site.jobs.start(run, Task(action="research", pauses=bool(asked["approve"])), settings)
    return go_to(run, "research")


def confirm_deletion(asked: Asked) -> Response:
    name = asked.site.folder(asked.path["name"]).name
    entry = next(entry for entry in asked.site.catalogue.search() if entry.name == name)
    return asked.site.page("delete", entry=entry)


def delete(asked: Asked) -> Response:
    site, folder = asked.site, asked.site.folder(asked.path["name"])
    if asked["confirmed"] != folder.name:
        raise UsageError("Nothing was deleted. Confirm it on the run's Delete page.")
    if site.jobs.is_in_use(folder):
        raise UsageError("storm is still at work on this run. Stop it, and then delete it.")
    remove_folder(folder)
    remove_folder(site.uploads.of_run(folder.name))
    return RedirectResponse("/runs", 303)
