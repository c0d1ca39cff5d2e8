"""Progress on standard error: live on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.prompt import Prompt
from rich.spinner import Spinner
from rich.text import Text

from storm.core.hygiene import clean
from storm.core.progress import Progress

QUIET_SECONDS = 10  # between plain lines that differ only in a percentage


class Lines(Progress):
    """One line an event, for logs. It never waits for an answer."""

    def __init__(self) -> None:
        super().__init__()
        self._tokens = ""
        self._last = 0.0

    def show(self, text: str, style: str = "") -> None:
        print(clean(text), file=sys.stderr, flush=True)

    def stage(self, name: str) -> None:
        self.show(f"[{name}]{self._tokens}")

    def note(self, text: str) -> None:
        self.show(text)

    def task(self, name: str, text: str | None) -> None:
        if text and "%" in text:
            if time.monotonic() - self._last < QUIET_SECONDS:
                return
            self._last = time.monotonic()
        if text:
            self.show(f"  {name}: {text}")

    def tokens(self, calls: int, prompt: int, completion: int) -> None:
        self._tokens = f" {calls} calls, {prompt + completion:,} tokens so far"

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.show(f"warning: {text}", "yellow")
        super().warn(text)

    def close(self) -> None:
        """Leave the terminal as it was found."""


class Dashboard(Lines):
    """The stage, each worker and the tokens, redrawn in place."""

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True)
        self._stage, self._tasks = "starting", dict[str, str]()
        self._spinner = Spinner("dots")
        # Redrawing seldom leaves the cores to the embedded model.
        self._live = Live(
            console=self._console,
            get_renderable=self._frame,
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
        )
        self._start()

    def _start(self) -> None:
        self._live.start()
        self._console.show_cursor()  # Ctrl-C can end the process with no chance to restore it

    def _frame(self) -> Group:
        self._spinner.text = Text.assemble((self._stage, "bold"), (self._tokens, "dim"))
        rows = [
            Text.assemble(
                f"  {clean(name)}: ", (clean(text), "dim"), overflow="ellipsis", no_wrap=True
            )
            for name, text in list(self._tasks.items())[:12]
        ]
        return Group(self._spinner, *rows)

    def show(self, text: str, style: str = "") -> None:
        self._console.print(Text(clean(text), style), soft_wrap=True)

    def stage(self, name: str) -> None:
        self._stage = name

    def task(self, name: str, text: str | None) -> None:
        if text is None:
            self._tasks.pop(name, None)
        else:
            self._tasks[name] = text

    def ask(self, question: str, choices: tuple[str, ...] = ()) -> str | None:
        if not sys.stdin.isatty():
            return None
        self._live.stop()
        try:
            return Prompt.ask(
                Text(clean(question)),
                console=self._console,
                choices=list(choices) or None,
                case_sensitive=False,
            )
        except EOFError:
            return None
        finally:
            self._start()

    def close(self) -> None:
        self._live.stop()


@contextmanager
def showing() -> Iterator[Lines]:
    progress = Dashboard() if sys.stderr.isatty() else Lines()
    try:
        yield progress
    finally:
        progress.close()
