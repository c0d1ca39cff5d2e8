"""The wheel and the command line's start, as a user outside the checkout meets them."""

import subprocess
import sys
import zipfile
from pathlib import Path

from tests.mocks import zephyr

ROOT = Path(__file__).parent.parent


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_the_wheel_researches_with_its_own_personas_and_templates(model, tmp_path):
    python("-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path), cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)  # the working folder comes first on the path
    assert (tmp_path / "storm/py.typed").exists()
    (tmp_path / "storm/data/personas/skeptic.toml").rename(
        tmp_path / "storm/data/personas/own.toml"
    )
    zephyr.write()
    flags = ["-s", "docs", "--persona", "own", "--effort", "low", "--format", "html"]
    python("-m", "storm", "research", zephyr.TOPIC, *flags)
    assert "9443" in Path("runs/zephyr-queue/article.html").read_text()
    assert Path("runs/zephyr-queue/conversations/skeptic.json").exists()


def test_help_imports_nothing_heavy():
    imports = python("-X", "importtime", "-m", "storm", "--help").stderr.split()
    assert not {"dspy", "pydantic", "httpx", "jinja2", "numpy"} & set(imports)
