from storm.followups.diff import Change, Statement
from storm.web.reading import _rows


def test_a_reworded_sentence_shows_its_changed_words_and_the_new_text_keeps_its_order():
    said = [("-", "It opened in June, on time."), ("+", "Work began."), ("+", "It opened in June.")]
    assert _rows([Change(sign, Statement(text)) for sign, text in said]) == [
        (False, [("+", "Work began.")]),
        (False, [(" ", "It opened in June"), ("-", ", on time"), (" ", ".")]),
    ]
