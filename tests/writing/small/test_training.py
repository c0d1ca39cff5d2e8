"""The scripts that label examples and fit the heads to them."""

import random
from pathlib import Path

import orjson
import pytest

pytest.importorskip("onnxruntime")

from benchmarks import labels
from benchmarks.fitting import Example, area, fit
from benchmarks.heads import fitted
from storm.core.errors import UnusableReply
from storm.core.records import digest
from tests.mocks.chat import ChatServer


def examples(features):
    """Eight topics of forty, half of them true. `features(topic, is_true)` gives each one's."""
    rows = [(f"topic{t}", n % 2 == 0) for t in range(8) for n in range(40)]
    return [Example(topic, features(topic, is_true), None, is_true) for topic, is_true in rows]


def test_a_measure_that_tells_is_found_and_noise_is_not():
    noise = random.Random(0).gauss
    rows = examples(lambda _, true: {"=tells": noise(2 * true, 1), "=noise": noise(0, 1)})
    weights = fit(rows).weights
    assert weights["=tells"] == pytest.approx(2, abs=0.5)  # the true odds are 2x - 2
    assert weights[""] == pytest.approx(-2, abs=0.5)
    assert abs(weights.get("=noise", 0)) < 0.3
    assert area(rows) == pytest.approx(0.92, abs=0.04)  # of two bells that are 2 apart


def test_a_word_of_one_topic_gets_no_weight_and_flatters_no_figure():
    rows = examples(lambda topic, true: {"the": 1.0} | ({topic: 1.0} if true else {}))
    assert fit(rows).weights.keys() <= {"", "the"}
    assert area(rows) == 0.5


def test_a_head_that_has_only_words_can_be_sure_of_a_rare_class():
    rows = [
        Example(f"topic{t}", {"obey" if n < 10 else "built": 1.0}, None, n < 10)
        for t in range(8)
        for n in range(400)
    ]
    weights = fitted("addresses", rows)["plain"]
    assert weights[""] + weights["obey"] > 2


async def labelled(of_sentences, of_pairs):
    def reply(request):
        return of_pairs if request.system.startswith("An article has told") else of_sentences

    sample = [["The mill burned.", "Share this page."], [["It burned.", "The mill burned."]]]
    Path(f"sample-{digest('Mill')[:8]}-best.json").write_bytes(orjson.dumps(sample))
    with ChatServer(reply) as server, pytest.MonkeyPatch.context() as patch:
        settings = labels.Settings(model="mock", api_base=server.url)
        patch.setattr(labels, "Settings", lambda model: settings)
        await labels.main(Path(), "mock", {"Mill": "pages"}, best=True)
    return labels.stored(Path())


async def test_labels_are_stored_with_their_sentences():
    [found] = await labelled("1:K3 2:d", "1:y")
    assert found.sentences == {"The mill burned.": "K3", "Share this page.": "d"}
    assert found.pairs == [("It burned.", "The mill burned.", "y")]


@pytest.mark.parametrize(
    "replies", [("1:y 2:n", "1:y"), ("1:K3 2:d", "1:g3"), ("1:K9 2:d", "1:y"), ("1:K3", "1:y")]
)
async def test_labels_of_the_wrong_kind_or_too_few_are_refused(replies):
    with pytest.raises(UnusableReply, match="no label"):
        await labelled(*replies)
    assert labels.stored(Path()) == []
