"""Write one article with knowledge-storm. This file runs in the peer's own environment.

benchmarks/sides.py starts it in a folder with job.json, with the key on standard input.
"""

import json
import re
import sqlite3
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

# The caps on a reply in the peer's own examples.
ROLES = {
    "conv_simulator": 500,
    "question_asker": 500,
    "outline_gen": 400,
    "article_gen": 700,
    "article_polish": 4000,
}
RESULTS = 3  # for each query, as the peer's retrievers give


class Snippets:
    """A retriever for the peer: BM25 over the sources."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute(
            "CREATE VIRTUAL TABLE found USING fts5(url UNINDEXED, title, text, tokenize = porter)"
        )
        self._db.executemany("INSERT INTO found VALUES (?, ?, ?)", rows)

    def __call__(
        self, query_or_queries: list[str], exclude_urls: Sequence[str]
    ) -> list[dict[str, object]]:
        sql = "SELECT * FROM found WHERE found MATCH ? ORDER BY bm25(found, 0, 0.3, 1) LIMIT ?"
        rows = []
        for query in query_or_queries:
            any_word = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) or '""'
            with self._lock:
                rows += self._db.execute(sql, (any_word, RESULTS)).fetchall()
        return [
            {"url": url, "title": title, "description": title, "snippets": [text]}
            for url, title, text in rows
            if url not in exclude_urls
        ]


def no_wikipedia(url: str) -> None:
    """The peer reads the pages that its model names. One could be the reference article."""
    raise LookupError("the benchmark allows only the topic's sources")


def main(job: dict[str, Any], key: str) -> None:
    peer = import_module("knowledge_storm")
    modules = peer.storm_wiki.modules
    modules.persona_generator.get_wiki_page_title_and_toc = no_wikipedia
    encoder = modules.storm_dataclass.SentenceTransformer
    modules.storm_dataclass.SentenceTransformer = lambda _: encoder(job["encoder"])
    begun: list[None] = []

    def counted(**request: Any) -> Any:
        begun.append(None)
        return complete(**request)

    # The peer turns a failed call into an apology, so failures are counted underneath it.
    litellm: Any = import_module("litellm")
    complete, litellm.completion = litellm.completion, counted
    models, configs = [], peer.STORMWikiLMConfigs()
    for role, cap in ROLES.items():
        model = peer.lm.LitellmModel(
            model=f"openai/{job['model']}",
            api_base=job["url"],
            api_key=key,
            max_tokens=cap,
            temperature=1.0,
            top_p=0.9,
            timeout=4 * 3600,  # on a CPU, a call waits for the others in its batch
        )
        models.append(model)
        getattr(configs, f"set_{role}_lm")(model)
    arguments = peer.STORMWikiRunnerArguments(
        output_dir="article",
        max_perspective=job["perspectives"],
        max_conv_turn=job["turns"],
        max_thread_num=job["concurrency"],
    )
    peer.STORMWikiRunner(arguments, configs, Snippets(job["snippets"])).run(topic=job["topic"])
    # A reply from the peer's own cache comes again under the same id, and costs nothing.
    used = {
        (call["response"]["id"], call["prompt"]): call["usage"]
        for model in models
        for call in model.history
    }
    usage = {
        side: sum(each[side] for each in used.values())
        for side in ("prompt_tokens", "completion_tokens")
    }
    [article] = Path("article").glob("*/storm_gen_article_polished.txt")
    result = {
        "article": str(article.resolve()),
        "usage": {"calls": len(begun), **usage},
        "failed": len(begun) - len(used),
    }
    Path("result.json").write_text(json.dumps(result), "utf-8")


if __name__ == "__main__":
    main(json.loads(Path("job.json").read_text("utf-8")), sys.stdin.read())
