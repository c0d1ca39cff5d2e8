from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from storm.pages.edits import CLOSE, OPEN, Conflict, fingerprints, merge

REGION = f"{OPEN}\nAsk  *Mara* first.  \n\n## Ours\n{CLOSE}"


def test_regions_and_edits_elsewhere_survive_every_update(built, storm):
    built.edit(built.page, "## References", f"{REGION}\n\n## References")
    built.edit(built.page, "4096 slots", "4096 fine slots")
    built.edit(built.page, built.line("Prometheus") + "\n", "")
    assert storm("build", "--check").code == 0
    for old, new in [("9443", "9444"), ("9444", "9445")]:
        expected = built.page.read_text().replace(old, new)
        built.edit("docs/design.md", old, new)
        assert storm("build").code == 0
        assert built.page.read_text() == expected


def test_an_edit_in_the_way_is_a_named_conflict_with_a_way_out(built, storm):
    line = built.line("9443")
    built.edit(built.page, line, "We use port 9443.")
    built.edit("docs/design.md", "9443", "9444")
    before, outcome = built.files(), storm("build")
    number = built.lines().index("We use port 9443.") + 1
    assert outcome.code == 1 and f"wiki/zephyr.md, line {number}: a hand edit" in outcome.err
    assert built.files() == before

    built.edit(built.page, "We use port 9443.", f"{OPEN}\nWe use port 9443.\n{CLOSE}")
    marked, outcome = built.page.read_text(), storm("build")
    assert outcome.code == 0 and "has since changed" in outcome.err
    assert built.page.read_text() == marked


def test_force_keeps_regions_and_saves_what_it_replaces(built, storm):
    built.edit(built.page, "## References", f"{REGION}\n## References")
    expected = built.page.read_text()
    built.edit(built.page, "4096 slots", "4096 fine slots")
    outcome = storm("build", "--force")
    assert built.page.read_text() == expected and "given up" in outcome.err
    assert "fine slots" in Path("runs/replaced/wiki/zephyr.md").read_text()


def test_a_file_without_a_lock_is_not_written_over(wiki, storm, model):
    wiki.restore({str(wiki.page): b"# My own notes\n"})
    outcome = storm("build")
    assert outcome.code == 1 and "has no lock" in outcome.err
    assert wiki.lines() == ["# My own notes"] and not model.requests


def test_an_unclosed_region_is_named(built, storm):
    built.edit(built.page, "## References", f"{OPEN}\n## References")
    built.edit("docs/design.md", "9443", "9444")
    assert "is never closed" in storm("build").err and built.line("9443")


def test_a_page_keeps_its_line_endings(built, storm):
    built.page.write_bytes(before := built.page.read_bytes().replace(b"\n", b"\r\n"))
    built.edit("docs/design.md", "9443", "9444")
    assert storm("build").code == 0
    assert built.page.read_bytes() == before.replace(b"9443", b"9444")


texts = st.lists(st.sampled_from(["a", "b", "c", "d", "e", ""]), min_size=1, max_size=8)


@given(texts, texts, st.integers(0, 8), st.sampled_from([REGION, "Typed by hand."]))
def test_what_was_added_by_hand_is_never_lost(old, new, place, added):
    old_text, new_text = ("\n".join(lines) + "\n" for lines in (old, new))
    page = "\n".join([*old[:place], added, *old[place:]]) + "\n"
    base = fingerprints(old_text)
    assert merge(base, old_text, new_text, "p.md", print) == new_text
    assert merge(base, page, old_text, "p.md", print) == page
    try:
        assert merge(base, page, new_text, "p.md", print).count(added) == 1
    except Conflict:
        assert added != REGION
