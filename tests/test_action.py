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


@pytest.mark.parametrize(("extras", "suffix"), [("mcp,local", "[mcp,local]"), ("", "")])
def test_the_action_installs_its_own_checkout_with_the_extras(tmp_path, extras, suffix):
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]["run"]
    variables = {
        "PYTHON": str(python),
        "EXTRAS": extras,
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_PATH": "path",
    }
    subprocess.run(["bash", "-e", "-c", script], env=os.environ | variables, check=True)
    wanted = f"install --quiet --constraint {ROOT}/requirements.lock {ROOT}{suffix}\n"
    assert Path("installs").read_text() == wanted


def test_the_cache_holds_whole_encoders_and_not_the_writers_download():
    *_, cache, build = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    hub = [line.partition("/hub/")[2] for line in cache["with"]["path"].split() if "/hub/" in line]
    assert hub == ["models--*", f"models--{DEFAULT.replace('/', '--')}"]
    assert build["env"]["HF_HUB_DISABLE_SHARED_BLOBS"] == "1"
