"""What every screen needs: the runs folder, the jobs, and templates in the HTML format's style."""

import re
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from storm.core.records import Evidence
from storm.core.tree import Study
from storm.core.urls import host_of, without_secrets
from storm.render import html, text
from storm.render.references import References
from storm.runs.folder import Run
from storm.web.catalogue import Catalogue
from storm.web.jobs import Jobs
from storm.web.tasks import Task, model_named, usual_model
from storm.web.uploads import Uploads

ASSETS = Path(__file__).parent / "assets"
LONGEST_FIELD = 100_000  # bytes


def address(name: str, screen: str = "") -> str:
    return f"/runs/{quote(name, safe='')}" + f"/{screen}" * bool(screen)


class Site:
    def __init__(self, runs_dir: str) -> None:
        self.runs_dir = Path(runs_dir)
        self.jobs, self.uploads = Jobs(), Uploads(self.runs_dir)
        self.catalogue = Catalogue(self.runs_dir)
        self._templates = html.environment(ASSETS)
        self._templates.globals.update(address=address)
        self._templates.filters.update(
            day=lambda time: "{0.day} {0:%B %Y}".format(datetime.fromtimestamp(time)),
            without_secrets=without_secrets,
            thousands="{:,}".format,
            outlet=lambda url: host_of(url) or url.rpartition("/")[2],
            unmarked=lambda answer: re.sub(r"(?<=[^\w\]])(\[\d+\])+", "", answer),
        )

    def warm_up(self) -> None:
        """So that the first page is as quick as the next."""
        self.catalogue.search()
        for name in self._templates.list_templates(["j2"]):
            self._templates.get_template(name)

    def folder(self, name: str) -> Path:
        folder = self.runs_dir / name
        is_inside = folder.parent == self.runs_dir and name not in (".", "..") and "\0" not in name
        if not (is_inside and len(name) < 200 and (folder / "run.json").is_file()):
            raise HTTPException(404, "There is no such run. It may have been deleted.")
        return folder

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        page = self._templates.get_template(f"{template}.html.j2").render(values)
        return HTMLResponse(text.printable(page), status)

    def page_of(self, run: Run, screen: str, **values: Any) -> HTMLResponse:
        """One of a run's screens."""
        return self.page(
            screen,
            screen=screen,
            topic=run.record.topic,
            here=address(run.folder.name),
            usual_model=usual_model(run),
            has_article=(run.folder / "article.json").exists(),
            **{"activity": values.pop("activity", None) or self.jobs.activity(run), **values},
        )


def source_link(run: Run, url: str, *quotes: str) -> str:
    query = urlencode({"url": url, "quote": quotes}, doseq=True)
    return f"{address(run.folder.name, 'source')}?{query}"


def article_variables(run: Run, study: Study) -> dict[str, Any]:
    """As for the HTML format, but a citation leads to the run's own copy of its source."""

    def at_passage(_: str, evidence: Evidence) -> str:
        return f"{source_link(run, evidence.url, evidence.quote)}#quote"

    references = References(study.article, lambda url: source_link(run, url))
    return html.variables(study, references) | {"at_passage": at_passage}


def go_to(run: Run, screen: str = "") -> Response:
    return RedirectResponse(address(run.folder.name, screen), 303)


class Asked:
    """A request as a screen sees it."""

    def __init__(self, request: Request, form: FormData) -> None:
        self.site: Site = request.app.state.site
        self.path, self.query, self._form = request.path_params, request.query_params, form

    @property
    def run(self) -> Run:
        return Run(self.site.folder(self.path["name"]))

    def __getitem__(self, field: str) -> str:
        return str(self._form.get(field, "")).strip()

    def model(self, last: Task) -> str:
        """The one that the form names. A form that doesn't ask keeps the last task's."""
        return model_named(self["model"]) if "model" in self._form else last.model

    def all(self, field: str) -> list[str]:
        return [str(value) for value in self._form.getlist(field)]


def screen(show: Callable[[Asked], Response]) -> Callable[[Request], Awaitable[Response]]:
    """A route that reads files, and so runs on a thread."""

    async def route(request: Request) -> Response:
        form = await request.form(max_files=0, max_part_size=LONGEST_FIELD)
        return await run_in_threadpool(show, Asked(request, form))

    return route
