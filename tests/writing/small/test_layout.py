from storm.core.tree import Paragraph, Section, Sentence
from storm.core.words import terms
from storm.writing.small.layout import told_once

STORY = frozenset(terms("Alton mill fire county inquiry weavers killed"))


def dropped(*texts):
    block = Paragraph(sentences=tuple(Sentence(text=text) for text in texts))
    gone = []
    told_once([Section(heading="H", blocks=(block,))], STORY, lambda _, text, __: gone.append(text))
    return gone


def test_a_retelling_in_other_words_goes_unless_it_has_a_name_or_figure_of_its_own():
    first = "The county opened an inquiry into the Alton mill fire."
    again = "An inquiry by the county followed the fire that killed weavers at the mill."
    assert dropped(first, again) == [again]
    assert dropped(first, again.replace("weavers", "nine weavers in 1902")) == []
