import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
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

    assert offered("storm re") == ["research", "revise", "render"]
    assert offered("storm render x --goo") == ["--google-slides"]
    assert offered("storm export x --stage sy") == ["synthesis"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "storm", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"dspy", "pydantic", "httpx", "jinja2", "mcp", "asyncio", "rich"}


@pytest.mark.parametrize("module", ["typer", "pydantic"])
def test_ctrl_c_while_a_library_loads_prints_no_traceback(module):
    # Python wraps what is raised while a class is being made, and libraries are full of those.
    script = f"""
import runpy, signal, sys
class Field:
    def __set_name__(self, *_):
        signal.raise_signal(signal.SIGINT)
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            type("Model", (), dict(field=Field()))
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
runpy.run_module("storm", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", script, "status"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
