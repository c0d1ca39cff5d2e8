import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from typer.testing import CliRunner

from storm.cli.app import app
from storm.cli.reference import page


def test_the_reference_page_is_the_command_lines_own():
    stored = (Path(__file__).parents[2] / "docs/cli.md").read_text(encoding="utf-8")
    assert stored == page(), "Run: python -m storm.cli.reference > docs/cli.md"


def test_version(storm):
    assert storm("--version").out == f"storm {version('storm-research')}\n"


def test_the_shell_is_offered_commands_options_and_choices():
    def offered(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        env = words | {"_STORM_COMPLETE": "complete_bash"}
        return CliRunner().invoke(app, env=env, prog_name="storm").output.split()

    assert offered("storm re") == ["research", "render"]
    assert offered("storm render x --goo") == ["--google-slides"]
    assert offered("storm export x --stage sy") == ["synthesis"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "storm", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"dspy", "pydantic", "httpx", "jinja2", "mcp", "asyncio", "rich"}
