"""Every kind of block in a page's lock, a build's summary and a vault's note."""

from storm.core.progress import Progress
from storm.core.records import digest
from storm.core.tree import Article
from storm.knowledge import vault
from storm.pages.lock import stored
from storm.pages.report import facts
from storm.render.markdown import render_markdown
from tests.render import samples
from tests.render.samples import brief, grid, quote


def test_the_page_can_be_written_again_from_its_lock_with_its_ranges_of_lines():
    article = samples.rich().article
    text = render_markdown(Article.model_validate(stored(article)))
    assert text == render_markdown(article) and "gates.py#L10-L19" in text


def test_a_quote_without_a_range_keeps_the_hash_that_stored_steps_have():
    assert "last_line" not in quote("A.", "a.md", line=3).model_dump()
    assert digest(quote("A.", "a.md", line=3)) != digest(quote("A.", "a.md", line=3, last_line=4))


def test_the_summary_names_a_cells_row_and_column_and_each_arrow():
    old = brief(grid(("Gate", "Tested"), ("North", "Yes"), ("South", None)))
    new = brief(grid(("Gate", "Tested"), ("North", "Yes"), ("South", "Yes")), samples.diagram("ab"))
    assert [fact.text for fact in facts(old, new)] == ["South, Tested: Yes", "a → b"]


def test_a_vaults_brief_holds_the_blocks(tmp_path):
    text = vault.write(tmp_path, samples.rich().article, [], "run", Progress())[0].read_text()
    for part in ("| Quay walls[1] |", "    - Call the pilots.[4]", "```mermaid", "inference:*"):
        assert part in text
