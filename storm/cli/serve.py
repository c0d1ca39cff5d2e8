"""`storm serve`."""

import json
from typing import Annotated

import typer

from storm.cli import options


def serve(
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="On 127.0.0.1 (a free one).")
    ] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Don't open a browser.")] = False,
    as_json: options.AsJson = False,
    runs_dir: options.RunsDir = None,
) -> None:
    """Start, watch, steer, read and revise research in your browser."""
    import threading
    import webbrowser

    from storm.core import extras
    from storm.core.settings import load

    extras.require("web", "storm serve")
    from storm.web.server import listen

    def announce(url: str) -> None:
        typer.echo(json.dumps({"url": url}) if as_json else f"Open {url}\nCtrl-C stops storm.")
        if not no_open:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    listen(load({"runs_dir": runs_dir}).runs_dir, port, announce)
