"""Write an article on each topic of a folder, and score it. docs/benchmarks.md has the method.

python -m benchmarks.quality TOPICS [--only NAME ...] [--baseline]
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import fmean

from storm.core.records import CitedSource, Conversation, Document, Turn
from storm.core.settings import PLANS
from storm.core.tree import Article, Table, sentences_of
from storm.evidence.quotes import evidence_in
from storm.retrieval.index import Index
from storm.runs.folder import Run
from storm.stages.personas import BASIC_WRITER

JUDGE = "facebook/bart-large-mnli"
COLUMNS = ("words", "entailed", "facts_2000", "headings", "repeated", "copied", "tokens", "minutes")


def storm(*arguments: object) -> str:
    command = [sys.executable, "-m", "storm", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def judge() -> Callable[[str, str], bool]:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    model = AutoModelForSequenceClassification.from_pretrained(JUDGE).eval()

    def entails(quotes: str, sentence: str) -> bool:
        with torch.inference_mode():
            logits = model(
                **tokenizer(quotes, sentence, truncation=True, return_tensors="pt")
            ).logits
        return bool(logits.argmax() == model.config.label2id["entailment"])

    return entails


def entailed(run: Run, article: Article) -> float:
    """The share of cited sentences, quotations included, that their own quotes entail."""
    verdicts = []
    for block in article.blocks():
        for sentence in () if isinstance(block, Table) else sentences_of(block):
            if sentence.citations:
                pair = " ".join(item.quote for item in sentence.citations), sentence.text
                if (verdict := run.steps.get("render", [JUDGE, pair])) is None:
                    run.steps.put("render", [JUDGE, pair], verdict := judge()(*pair))
                verdicts.append(verdict)
    return 100 * fmean(verdicts)


def without_dialogues(run: Run, topic: str) -> None:
    """Give the run, in place of personas and dialogues, one BM25 search for the topic."""
    index = Index()
    with index.writing():
        index.put("all", Document(url="all", title="", passages=tuple(run.material())))
    sources: list[CitedSource] = []
    words = 5 * PLANS["medium"].words  # about as much as the dialogues log
    for passage in index.search(topic, 500):
        if words > 0 and (quotes := tuple(item.quote for item in evidence_in(passage, ""))):
            words -= len(" ".join(quotes).split())
            sources.append(
                CitedSource(title=passage.title, url=passage.url, description="", snippets=quotes)
            )
    snippets = tuple(quote for source in sources for quote in source.snippets)
    turn = Turn(
        question=topic, queries=(topic,), snippets=snippets, answer="", cited_sources=tuple(sources)
    )
    run.write("collected/personas.json", [BASIC_WRITER])
    run.write("collected/dialogues.json", [Conversation(persona=BASIC_WRITER, turns=(turn,))])


def measure(folder: Path, scorer: Path, runs: Path, baseline: bool) -> dict[str, float]:
    topic = (folder / "reference.md").read_text("utf-8").splitlines()[0].lstrip("# ")
    research = ("research", topic, "-s", folder / "sources", "--runs-dir", runs, "--json")
    if baseline:
        storm(*research, "--until", "ingest")
        without_dialogues(Run.for_topic(topic, str(runs)), topic)
    started = time.monotonic()
    result = json.loads(storm(*research))
    seconds = time.monotonic() - started
    run = Run(Path(result["run_dir"]))
    tokens = run.record.usage.prompt_tokens + run.record.usage.completion_tokens
    if result["usage"]["calls"] == run.record.usage.calls:  # a resumed run's time is not its own
        run.write("seconds.json", seconds)
    command = [sys.executable, str(scorer), result["article"], str(folder)]
    scores = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    minutes = (run.read("seconds.json", float) or float("nan")) / 60
    article = run.study().article
    return {**scores, "entailed": entailed(run, article), "tokens": tokens, "minutes": minutes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", type=Path, help="holds NAME/reference.md and NAME/sources/")
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help="or its beginning")
    parser.add_argument("--scorer", type=Path, help="default: score.py beside TOPICS")
    parser.add_argument("--runs-dir", type=Path, default=Path("runs/bench"))
    parser.add_argument("--baseline", action="store_true", help="no personas or dialogues")
    options = parser.parse_args()
    found = sorted(path.parent for path in options.topics.glob("*/reference.md"))
    folders = [folder for folder in found if folder.name.startswith(tuple(options.only))]
    scorer = options.scorer or options.topics.parent / "score.py"
    if not folders or not scorer.is_file():
        parser.error("name a folder of topics with a scorer beside it: make bench TOPICS=DIR")
    runs = options.runs_dir / "baseline" if options.baseline else options.runs_dir
    rows = {folder.name: measure(folder, scorer, runs, options.baseline) for folder in folders}
    rows["Mean"] = {column: fmean(row[column] for row in rows.values()) for column in COLUMNS}
    print(f"| Topic | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{round(row[c], 1):,g}' for c in COLUMNS)} |")


if __name__ == "__main__":
    main()
