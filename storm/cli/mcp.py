"""`storm mcp`."""

from storm.cli import options


def mcp(
    model: options.Model = None,
    runs_dir: options.RunsDir = None,
    allow_commands: options.AllowCommands = False,
) -> None:
    """Serve research, ask, revise, status, query and verify to editors and agents, over stdio."""
    from storm.core import consent, extras
    from storm.core.settings import load

    extras.require("mcp", "storm mcp")
    from storm.cli.server import server

    with consent.allow_all(allow_commands):
        server(load({"runs_dir": runs_dir}).runs_dir, model).run()
