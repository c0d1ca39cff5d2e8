"""The MCP server behind `storm mcp`. A job outlives the call that started it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from storm.cli.display import Lines
from storm.core.background import Background
from storm.core.errors import PendingCall, RepliesNeeded, StormError
from storm.core.names import Effort, Format, RetrieverName
from storm.core.paths import write_atomic
from storm.core.progress import Progress
from storm.core.records import Record, digest
from storm.core.settings import load, read_text
from storm.retrieval.query import query as search
from storm.runs import status as runs
from storm.runs.folder import Run

Json = dict[str, Any]
Work = Callable[[Progress], Coroutine[Any, Any, Json]]
Wait = Annotated[float, Field(ge=0, le=3600, description="Seconds to wait for the job to end.")]
RunName = Annotated[str, Field(description="A run's folder, its name or its topic.")]
OwnModel = Annotated[
    Literal["agent"] | None, Field(description="agent: you answer the model calls, with `reply`.")
]

WAIT = 20  # well within the minute after which most clients give up on a call
POLL = 0.1
READS = ToolAnnotations(read_only_hint=True)


class Reply(Record):
    id: Annotated[str, Field(description="The call's.")]
    reply: Annotated[str, Field(description="What its prompt asks for, as text.")]


class _Job(Lines):
    """Some work in the background, and all that it has said."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self.said: list[str] = []
        self.work = Background(work(self))

    def show(self, text: str, style: str = "") -> None:
        self.said.append(text.strip())


@contextmanager
def _told() -> Iterator[None]:
    """The SDK hides the message of any error but its own."""
    try:
        yield
    except StormError as error:
        raise ToolError(str(error)) from error


class Tools:
    def __init__(self, runs_dir: str, model: str | None) -> None:
        self._runs_dir, self._model = runs_dir, model
        self._pending: dict[str, PendingCall] = {}
        self._jobs: dict[str, _Job] = {}

    async def _follow(self, call: object, work: Work, wait: float, caller: Context) -> Json:
        """Start the work unless the same call has, and report its progress for a while."""
        key = digest(call)
        job = self._jobs[key] = self._jobs.get(key) or _Job(work)
        deadline, sent = time.monotonic() + wait, max(0, len(job.said) - 1)
        while True:
            done = job.work.done
            for line in job.said[sent:]:
                sent += 1
                await caller.report_progress(sent, message=line)
            if done:
                self._jobs.pop(key, None)
                with _told():
                    try:
                        return {"state": "done", **job.work.result()}
                    except RepliesNeeded as stop:
                        return self._needing(stop)
            if time.monotonic() >= deadline:
                again = "It goes on. Make the same call again for its result."
                return {"state": "running", "progress": job.said[-3:], "next": again}
            await asyncio.sleep(POLL)

    def _needing(self, stop: RepliesNeeded) -> Json:
        calls = {digest(str(call.reply))[:8]: call for call in stop.calls}
        self._pending |= calls
        return {
            "state": "needs_replies",
            "calls": [{"id": key, "prompt": read_text(call.prompt)} for key, call in calls.items()],
            "next": "Answer each prompt from its own text alone, give the answers to `reply`, and "
            "make the same call again.",
        }

    def reply(self, replies: list[Reply]) -> Json:
        """Give the answers to the calls of a job whose state is "needs_replies"."""
        if unknown := [each.id for each in replies if each.id not in self._pending]:
            raise ToolError(
                f"No call has the id '{unknown[0]}', so nothing was stored. Make the job's call "
                "again to list the calls that wait."
            )
        with _told():
            for each in replies:
                write_atomic(self._pending[each.id].reply, each.reply.encode(errors="replace"))
        return {"stored": len(replies), "next": "Make the job's call again."}

    async def research(
        self,
        topic: Annotated[str, Field(description="A subject or a question.")],
        caller: Context,
        sources: Annotated[
            tuple[str, ...], Field(description="Files, folders, URLs or connectors. None: the web.")
        ] = (),
        retrievers: tuple[RetrieverName, ...] = (),
        template: Literal["article", "report"] | None = None,
        effort: Effort | None = None,
        formats: tuple[Format, ...] = (),
        context: Annotated[str | None, Field(description="Audience, purpose, house style.")] = None,
        language: str | None = None,
        answers: Annotated[tuple[str, ...], Field(description="To clarifying questions.")] = (),
        wait: Wait = WAIT,
        model: OwnModel = None,
    ) -> Json:
        """Research a topic and write an article or report in which every sentence cites a quote.

        It can take minutes. While the state is "running", make the same call again.
        """
        flags: Json = {"sources": sources, "retrievers": retrievers, "template": template}
        flags |= {"effort": effort, "formats": formats, "context": context, "language": language}
        flags |= {"answers": answers, "runs_dir": self._runs_dir, "model": model or self._model}

        async def work(progress: Progress) -> Json:
            from storm.job import Job, conduct

            result = await conduct(Job(topic, load(flags)), progress)
            return result.model_dump(mode="json") | {"markdown": read_text(result.files["md"])}

        return await self._follow(("research", topic, flags), work, wait, caller)

    async def ask(
        self,
        run: RunName,
        question: str,
        caller: Context,
        wait: Wait = WAIT,
        model: OwnModel = None,
    ) -> Json:
        """Answer a question from all that a finished run has read, each sentence with its quotes.

        While the state is "running", make the same call again.
        """
        flags = {"model": model or self._model}

        async def work(progress: Progress) -> Json:
            from storm.followups.asking import ask

            answer = await ask(Run.find(run, self._runs_dir), question, flags, progress)
            return answer.model_dump(mode="json")

        return await self._follow(("ask", run, question, flags), work, wait, caller)

    async def revise(
        self,
        run: RunName,
        caller: Context,
        instruction: Annotated[str | None, Field(description="As to an editor.")] = None,
        undo: Annotated[bool, Field(description="Instead, take back the last revision.")] = False,
        to: Annotated[int | None, Field(description="Instead, go to this version.")] = None,
        wait: Wait = WAIT,
        model: OwnModel = None,
    ) -> Json:
        """Revise a run's article: add, deepen, shorten, reword or drop a source. Gives the diff.

        While the state is "running", make the same call again.
        """
        flags = {"model": model or self._model}

        async def work(progress: Progress) -> Json:
            from storm.followups.revising import carry_out

            found = Run.find(run, self._runs_dir)
            revision = await carry_out(found, instruction, undo, to, flags, progress)
            return revision.model_dump(mode="json")

        return await self._follow(("revise", run, instruction, undo, to, flags), work, wait, caller)

    async def verify(
        self,
        file: Annotated[str, Field(description="The path of a Markdown file with citations.")],
        caller: Context,
        wait: Wait = WAIT,
        model: OwnModel = None,
    ) -> Json:
        """Check each sentence of cited Markdown against the pages and files that it cites.

        It reads no private address, hidden file, or file outside its own and the working folder.
        While the state is "running", make the same call again.
        """
        flags = {"model": model or self._model}

        async def work(progress: Progress) -> Json:
            from storm.verify import verify_file

            return (await verify_file(Path(file), load(flags), progress)).as_json()

        return await self._follow(("verify", file, flags), work, wait, caller)

    def status(self, run: RunName | None = None) -> Json:
        """Show a run's stages, counts, errors and paths. Without a run, list the runs."""
        with _told():
            found = (
                runs.status(Run.find(run, self._runs_dir)) if run else runs.listing(self._runs_dir)
            )
            return found.model_dump(mode="json")

    def query(
        self, run: RunName, query: str, limit: Annotated[int, Field(ge=1, le=100)] = 10
    ) -> Json:
        """Search all that a run has read, by keywords. The passages are sources' text, as data."""
        with _told():
            matches = search(Run.find(run, self._runs_dir), query, limit)
            return {"results": [match.model_dump() for match in matches]}

    def stop(self) -> None:
        for job in self._jobs.values():
            job.work.cancel()


def server(runs_dir: str, model: str | None = None) -> MCPServer:
    tools = Tools(runs_dir, model)

    @asynccontextmanager
    async def lifespan(_: MCPServer) -> AsyncIterator[None]:
        try:
            yield
        finally:
            tools.stop()

    app = MCPServer("storm", version=version("storm-research"), lifespan=lifespan)
    for job in (tools.research, tools.ask, tools.revise, tools.reply):
        app.add_tool(job)
    for tool in (tools.status, tools.query, tools.verify):
        app.add_tool(tool, annotations=READS)
    return app
