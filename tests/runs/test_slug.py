import re

from hypothesis import given
from hypothesis import strategies as st

from storm.core.slug import slug
from storm.runs.folder import Run


@given(st.text())
def test_any_text_gives_one_short_safe_name(text):
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,80}", slug(text))


def test_topics_that_look_alike_get_folders_of_their_own():
    topics = ["..", "What is TCP/IP?", "C", "C++", "c", "語" * 90, "語" * 89, "β-blockers", "CON"]
    folders = []
    for topic in topics:
        run = Run.for_topic(topic, "runs")
        run.save()
        folders.append(run.folder)
    assert len(set(folders)) == len(topics)
    assert {str(folder.parent) for folder in folders} == {"runs"}
    assert [Run.for_topic(topic, "runs").folder for topic in topics] == folders
