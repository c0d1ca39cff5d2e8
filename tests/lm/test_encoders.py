import pytest

from storm.core.progress import Progress
from storm.core.steps import Steps
from storm.evidence.entailment import ENTAILMENT, SIMILARITY, Scorer

pytest.importorskip("safetensors")

QUOTE = (
    "The barrier's five gates were raised in October 2021, and held back a record surge of "
    "1.9 metres. "
)


# The figures are those of transformers 5.27 on torch. The long quotes reach DeBERTa's logarithmic
# distances, and are cut to the window.
@pytest.mark.parametrize(
    ("encoder", "quotes", "sentence", "wanted"),
    [
        (ENTAILMENT, QUOTE, "The barrier held back a record surge.", (0.995468, 0.000341)),
        (ENTAILMENT, QUOTE, "It has six gates.", (0.000718, 0.997353)),
        (ENTAILMENT, QUOTE * 40 + "x", "The gates rose in autumn.", (0.275375, 0.001178)),
        (ENTAILMENT, QUOTE, QUOTE * 30, (0, 0)),
        (SIMILARITY, QUOTE, "It has six gates.", (0.446287, 0)),
        (SIMILARITY, QUOTE * 40 + "x", "The gates rose in autumn.", (0.240912, 0)),
    ],
    ids=range(6),
)
async def test_scores_are_those_of_the_reference_implementation(
    tmp_path, encoder, quotes, sentence, wanted
):
    score = await Scorer(encoder, Steps(tmp_path), Progress()).score(quotes, sentence)
    assert score == pytest.approx(wanted, abs=1e-4)
