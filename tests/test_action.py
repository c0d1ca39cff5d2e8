import os
import subprocess
from pathlib import Path

import pytest
import yaml

from storm.lm.weights import DEFAULT

ROOT = Path(__file__).parents[1]
# Stands in for `python -m venv FOLDER`, with a pip that notes its arguments.
PYTHON = """#!/bin/sh
mkdir -p "$3/bin"
echo 'echo "$@" >> installs' > "$3/bin/pip"
chmod +x "$3/bin/pip"
"""


@pytest.mark.parametrize(
    ("system", "extras", "cpu_torch"),
    [("Linux", "mcp,local", True), ("Linux", "mcp", False), ("macOS", "local", False)],
)
def test_a_linux_runner_gets_torch_without_cuda_first(tmp_path, system, extras, cpu_torch):
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]["run"]
    variables = {
        "PYTHON": str(python),
        "EXTRAS": extras,
        "RUNNER_OS": system,
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_PATH": "path",
    }
    subprocess.run(["bash", "-e", "-c", script], env=os.environ | variables, check=True)
    *before, last = Path("installs").read_text().splitlines()
    assert last.endswith(f"--constraint {ROOT}/requirements.lock {ROOT}[{extras}]")
    assert ["/whl/cpu" in line and line.endswith(" torch") for line in before] == [True] * cpu_torch


def test_the_cache_holds_whole_encoders_and_not_the_writers_download():
    *_, cache, build = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    hub = [line.partition("/hub/")[2] for line in cache["with"]["path"].split() if "/hub/" in line]
    assert hub == ["models--*", f"models--{DEFAULT.replace('/', '--')}"]
    assert build["env"]["HF_HUB_DISABLE_SHARED_BLOBS"] == "1"
