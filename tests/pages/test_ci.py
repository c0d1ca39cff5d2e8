import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


def test_init_overwrites_nothing_and_its_example_is_valid(storm):
    assert storm("init").code == 0 and "[[pages]]" in storm("build").err
    text = Path("storm.toml").read_text()
    lines = [line.removeprefix("# ") for line in text.splitlines() if " = " in line or "[" in line]
    Path("storm.toml").write_text(mine := "\n".join(lines))
    assert "wiki/wal.md is stale" in storm("build", "--check").out
    outcome = storm("init", "--ci", "--personas", "--templates")
    assert "Kept storm.toml" in outcome.out and Path("storm.toml").read_text() == mine
    assert Path("personas/skeptic.toml").exists() and Path("templates/article.md.j2").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_and_their_use_of_the_action_pass_actionlint(wiki, storm):
    storm("init", "--ci")
    wiki.git("init")
    shutil.copy(ROOT / "action.yml", ".")
    workflows = list(Path(".github/workflows").iterdir())
    for workflow in workflows:
        wiki.edit(workflow, "OWNER/storm@main", "./")
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert len(workflows) == 2 and done.returncode == 0, done.stdout + done.stderr


def test_the_action_passes_on_the_exit_code_and_writes_the_job_summary(built, tmp_path_factory):
    built.edit("docs/design.md", "9443", "9444")
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    temporary = tmp_path_factory.mktemp("runner")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(temporary),
        "GITHUB_STEP_SUMMARY": str(temporary / "job.md"),
        "CHECK": "true",
        "SHARD": "1/1",
    }
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=os.environ | variables)
    assert done.returncode == 3 and "docs/design.md changed" in (temporary / "job.md").read_text()


def test_the_pre_commit_hook_runs_the_check(wiki, storm):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert storm(*hook["entry"].split()[1:]).code == 3 and hook["pass_filenames"] is False
