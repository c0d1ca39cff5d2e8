import pytest

from storm.core.records import Evidence
from storm.writing.small.notes import note


@pytest.mark.parametrize(
    ("quote", "shown"),
    [
        ("ALTON, Ill. (AP) — The mill closed on Tuesday.", "The mill closed on Tuesday."),
        ("On Friday night, the mill closed.", None),
        ("The mill closed on Friday, Dec. 10, 2021.", None),
        ("However, the mill closed last year, he said.", None),
        ("Ants raid nests (Ward et al., 2015; Fig. 2).", "Ants raid nests."),
        ("ALTON, N.H., May 2, 2024 – The mill closed.", "The mill closed."),
        ("The mill (built in 1902) closed.", None),
        ("USA Today opened on Black Friday.", None),
    ],
)
def test_the_writer_is_shown_all_but_datelines_and_pointers_to_other_works(quote, shown):
    assert note(Evidence(finding_id="f", source_id="s", url="u", title="T", quote=quote)) == (
        shown or quote
    )
