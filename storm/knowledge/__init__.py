"""What outlasts a run: the user's vault, and the facts remembered for a workspace."""

from pathlib import Path

from storm.core.progress import Progress
from storm.core.records import Source, digest
from storm.core.settings import Settings
from storm.core.tree import Article
from storm.knowledge import memory, vault
from storm.retrieval.shelf import Shelf, open_local

__all__ = ["keep", "open_knowledge"]


def _run_id(run_key: str) -> str:
    """A run's key may be a path on this machine, and a vault may be shared."""
    return digest(ascii(run_key))[:12]


async def open_knowledge(settings: Settings, run_key: str, progress: Progress) -> list[Shelf]:
    """Memory, then the vault, each if it holds anything that this run didn't write."""
    if not (settings.vault or settings.remember):
        return []
    source = Source(
        source_id="memory", source_type="memory", title="Memory", uri="memory:", named=False
    )
    shelves = [Shelf.of_documents(source, memory.recall(_run_id(run_key)))]
    if settings.vault:
        uri = vault.root(settings.vault).as_posix()
        source = Source(source_id="vault", source_type="vault", title="Vault", uri=uri, named=False)
        shelf, errors = await open_local(source, uri, [Path(settings.runs_dir)])
        for error in errors:
            progress.warn(error)
        shelves.append(shelf)
    return [shelf for shelf in shelves if not shelf.is_empty]


def keep(article: Article, settings: Settings, run_key: str, progress: Progress) -> list[Path]:
    """Remember a few of the article's facts, and return the notes that hold it, brief first."""
    if not (settings.vault or settings.remember):
        return []
    run = _run_id(run_key)
    root = vault.root(settings.vault) if settings.vault else None
    # A note is read afresh in every run; a remembered copy would outlive its correction.
    learnt = [e for e in memory.key_evidence(article) if not (root and vault.note_at(root, e.url))]
    facts = memory.remember(learnt, run)
    return vault.write(root, article, facts, run, progress) if root else []
