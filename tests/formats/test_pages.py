"""The kinds of block, the pages on code and the settings that the second samples added."""

import json
import shutil
from pathlib import Path
from typing import get_args

import pytest

from storm.core.tree import Block
from storm.pages.lock import Lock
from tests.formats.samples import SECOND
from tests.mocks import blocks
from tests.pages import test_code as relay


@pytest.fixture(autouse=True)
def project(model):
    shutil.copytree(Path(__file__).parent / "v2" / SECOND, ".", dirs_exist_ok=True)


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_the_locks_hold_every_kind_of_block_that_is_new():
    locks = [Lock(**json.loads(path.read_text())) for path in Path("storm.lock").glob("*.json")]
    kinds = {block.kind for lock in locks for block in lock.tree("").blocks()}
    known = {kind.model_fields["kind"].default for kind in get_args(get_args(Block)[0])}
    assert kinds == known - {"table"}  # the infobox, which format 1 had


def test_the_pages_are_fresh_with_no_model(storm, model):
    assert (storm("build", "--check").code, model.requests) == (0, [])


def test_each_kind_of_block_is_updated_from_its_lock(storm):
    page = Path("blocks.md").read_text()
    edit("zephyr.md", "1500", "1700")
    assert storm("build", "blocks.md").code == 0
    assert not blocks.unmatched(page)
    assert Path("blocks.md").read_text() == page.replace("1500", "1700")


def test_a_page_on_code_keeps_its_diagram_and_the_links_to_files_that_are_unchanged(storm, model):
    page = Path("code.md").read_text()
    commit = json.loads(Path("storm.lock/code.md.json").read_text())["commits"]["relay/wire.py"]
    model.scribe.steps |= relay.STEPS
    edit("relay/client.py", "5.0", "30.0")
    assert storm("build", "code.md").code == 0
    told, references = Path("code.md").read_text().split("## References")
    assert told == page.split("## References")[0].replace("is 5 seconds", "is 30 seconds")
    assert all(kept in told for kept in ("is 30 seconds", '-->|"calls"|'))
    assert f"/blob/{commit}/relay/wire.py#L" in references
