"""An article's record of the sources and models that it came from."""

from collections.abc import Sequence

from storm.core.names import STAGES, Stage
from storm.core.records import Source
from storm.core.settings import Settings
from storm.core.tree import Article
from storm.lm import weights


def credited(
    article: Article,
    sources: Sequence[Source],
    settings: Settings,
    checker: str,
    by_hand: Sequence[Stage],
) -> Article:
    """With the sources that it drew on or skipped, and the models that made it."""
    cited = {item.source_id for item in article.evidence()}
    models: dict[str, str] = {
        stage: "storm collect" if stage in by_hand else _in_full(settings.model_for(stage))
        for stage in STAGES
        if stage not in ("ingest", "render")
    }
    return article.model_copy(
        update={
            "sources": tuple(s for s in sources if s.named or s.source_id in cited),
            "models": models | {"checker": checker},
        }
    )


def _in_full(model: str) -> str:
    return f"local:{weights.DEFAULT}" if model == "local" else model
