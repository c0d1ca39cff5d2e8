"""A search of all that a run has read."""

from storm.core.errors import UsageError
from storm.core.records import Document, Passage
from storm.core.words import words
from storm.retrieval.index import Index
from storm.runs.folder import Run


class Match(Passage):
    source_id: str


def query(run: Run, text: str, limit: int) -> list[Match]:
    """The best passages by BM25, whether or not the article uses them."""
    if not words(text):
        raise UsageError("The query holds no word. Give a word or a phrase to look for.")
    if not (material := run.material()):
        raise UsageError(
            f"{run.folder} has read nothing yet. Run its `storm research` command, at least "
            "--until ingest."
        )
    index = Index()
    with index.writing():
        index.put("", Document(url="", title="", passages=tuple(material)))
    return [Match(**dict(found), source_id=material[found]) for found in index.search(text, limit)]
