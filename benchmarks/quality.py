"""Write an article on each topic of a folder, and score it. docs/benchmarks.md has the method.

python -m benchmarks.quality TOPICS [--only NAME ...] [--model MODEL]

With `--model agent` it stops as storm does, with exit 6, when every topic has had its round.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from storm.cli.app import REPLIES_NEEDED
from storm.runs.folder import Run

COLUMNS = ("words", "facts_2000", "copied", "tokens", "calls")


def measure(folder: Path, scorer: Path, flags: list[str]) -> dict[str, float] | None:
    """None while the run waits for replies."""
    topic = (folder / "reference.md").read_text("utf-8").splitlines()[0].lstrip("# ")
    research = ["research", topic, "-s", str(folder / "sources"), "--json", *flags]
    done = subprocess.run(
        [sys.executable, "-m", "storm", *research], stdout=subprocess.PIPE, check=False
    )
    if done.returncode == REPLIES_NEEDED:
        print(done.stdout.decode())
        return None
    done.check_returncode()
    result = json.loads(done.stdout)
    usage = Run(Path(result["run_dir"])).record.usage
    command = [sys.executable, str(scorer), result["article"], str(folder)]
    scores = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {**scores, "tokens": usage.prompt_tokens + usage.completion_tokens, "calls": usage.calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", type=Path, help="holds NAME/reference.md and NAME/sources/")
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help="or its beginning")
    parser.add_argument("--scorer", type=Path, help="default: score.py beside TOPICS")
    parser.add_argument("--runs-dir", default="runs/bench")
    parser.add_argument("--model")
    options = parser.parse_args()
    found = sorted(path.parent for path in options.topics.glob("*/reference.md"))
    folders = [folder for folder in found if folder.name.startswith(tuple(options.only))]
    scorer = options.scorer or options.topics.parent / "score.py"
    if not folders or not scorer.is_file():
        parser.error("name a folder of topics with a scorer beside it: make bench TOPICS=DIR")
    flags = ["--runs-dir", options.runs_dir, *(["--model", options.model] if options.model else [])]
    rows = {folder.name: row for folder in folders if (row := measure(folder, scorer, flags))}
    if len(rows) < len(folders):
        sys.exit(REPLIES_NEEDED)
    rows["Mean"] = {column: fmean(row[column] for row in rows.values()) for column in COLUMNS}
    print(f"| Topic | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{round(row[c], 1):,g}' for c in COLUMNS)} |")


if __name__ == "__main__":
    main()
