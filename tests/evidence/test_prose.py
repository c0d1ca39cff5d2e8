from storm.core.records import Evidence
from storm.evidence.prose import flaw, is_spliced


def cited(*quotes):
    return [Evidence(finding_id=q, source_id="s", url="u", title="T", quote=q) for q in quotes]


def test_one_quotes_date_is_not_lent_to_anothers_event():
    quotes = cited("The mill was sold in 1922.", "The first loom came from Leeds in April.")
    assert is_spliced("The first loom came from Leeds in April 1922.", quotes)
    assert not is_spliced("The mill, later sold, got its first loom from Leeds.", quotes)


def test_a_name_is_not_taken_for_ordinary_words():
    quotes = cited("Metro – Light Rail opened in May.")
    assert "name" in flaw("Metro is a light rail that opened in May.", quotes)
    assert flaw("In May, Metro – Light Rail opened.", quotes) is None
