"""Article: the Author writes, and the gate passes or returns each sentence."""

from collections import Counter
from dataclasses import dataclass

from storm.core.errors import ModelError, UnusableReply
from storm.core.names import STAGES
from storm.core.plans import Outline, Synthesis
from storm.core.tree import Article
from storm.runs.history import History
from storm.stages.credits import credited
from storm.stages.intake import assumptions
from storm.stages.journal import Journal
from storm.writing import reports
from storm.writing.author import Garbled
from storm.writing.authors import Authors
from storm.writing.dossier import Dossier
from storm.writing.gate import Gate
from storm.writing.removals import without_removed

_ADVICE = "Run the command again, or choose a --model that follows instructions better."
LEAST_OWN = 0.4  # of the sentences tried: with fewer that pass, the model has failed


def outcomes(article: Article) -> Counter[str]:
    """How many sentences were written, repaired, quoted and dropped."""
    counts = Counter[str](s.outcome for s in article.sentences() if s.citations)
    return counts + Counter(d.outcome for d in article.dropped if d.outcome == "dropped")


@dataclass
class ArticleStage:
    journal: Journal
    authors: Authors
    gate: Gate

    async def __call__(self, dossier: Dossier, synthesis: Synthesis, outline: Outline) -> None:
        run, settings = self.journal.run, self.authors.settings
        with self.journal.stage("article"):
            article = self.journal.given("article", Article, dossier.library)
            article = article or await self._usable(dossier, synthesis, outline)
            by_hand = [stage for stage in STAGES if run.is_collected(stage)]
            article = credited(article, dossier.library.sources, settings, self.gate.name, by_hand)
            dossier.save(run, article.evidence())
            run.write("article.json", History(run).over(article, self.authors.progress))

    async def _usable(self, dossier: Dossier, synthesis: Synthesis, outline: Outline) -> Article:
        try:
            return await self._written(dossier, synthesis, outline)
        except UnusableReply as error:
            if isinstance(error, Garbled):
                self.journal.run.steps.forget("article")  # or the next run would fail alike
            raise ModelError(f"{error} {_ADVICE}") from None

    async def _written(self, dossier: Dossier, synthesis: Synthesis, outline: Outline) -> Article:
        asked = dossier.asked
        author = await self.authors.of("article", asked.topic)
        text = await author.write(dossier, self.gate, synthesis, outline)
        gaps = (*synthesis.gaps, *text.unknown)
        remarks = [dossier.screening.assumption, *text.remarks]
        article = Article(
            title=asked.request,
            kind="report" if synthesis.answers else "article",
            language=self.authors.settings.language,
            lead=text.lead,
            infobox=text.infobox,
            problem=text.problem,
            sections=(*text.sections, *reports.gaps(gaps if synthesis.answers else ())),
            notes=(*assumptions(asked), *filter(None, remarks)),
            contradictions=synthesis.contradictions,
            gaps=gaps,
            dropped=text.dropped,
        )
        refused = sum(each.outcome != "repaired" for each in article.dropped)
        passed = sum(map(outcomes(article).__getitem__, ("written", "repaired")))
        if not article.lead or (refused > 3 and passed < LEAST_OWN * (passed + refused)):
            raise Garbled(
                f"The model gave no usable text for {'most' if article.lead else 'the lead'} of "
                f"the article: {refused} sentences were refused, and {passed} passed."
            )
        if await self.authors.models.size("article") == "small":
            return without_removed(article, dossier.library.material)
        return article
