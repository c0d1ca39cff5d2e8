import json
import sys
from pathlib import Path

import pytest

from storm.core.errors import StormError, UsageError
from storm.render.google import SLIDES_TYPE, upload_slides


@pytest.fixture
def gws(tmp_path, monkeypatch):
    """Installs a gws that records its call and the upload, then gives the reply."""
    monkeypatch.setenv("PATH", str(tmp_path))
    Path("article.pptx").write_text("the deck")

    def install(reply, code=0):
        Path("gws").write_text(
            f"#!{sys.executable} -S\nimport json, sys\n"
            "call = [*sys.argv[1:], open(sys.argv[-1]).read()]\n"
            f"json.dump(call, open({str(tmp_path / 'call.json')!r}, 'w'))\n"
            f"print({reply!r})\nsys.exit({code})\n"
        )
        Path("gws").chmod(0o755)

    return install


def test_the_deck_is_uploaded_for_conversion_and_its_address_returned(gws):
    gws('{"id": "1a-B_c"}')
    title = '--help "$(x)" & %PATH%; é'
    url = upload_slides(Path("article.pptx"), title)
    assert url == "https://docs.google.com/presentation/d/1a-B_c/edit"
    *command, metadata, flag, name, content = json.loads(Path("call.json").read_text())
    assert command == ["drive", "files", "create", "--json"]
    assert json.loads(metadata) == {"name": title, "mimeType": SLIDES_TYPE}
    assert not set(metadata) & set("&%()")
    assert (flag, name, content) == ("--upload", "deck.pptx", "the deck")


@pytest.mark.parametrize(
    ("reply", "code", "message"),
    [
        ('{"error": {"code": 401, "message": "Invalid"}}', 1, "gws auth login"),
        ('{"error": {"message": "Insufficient authentication scopes"}}', 1, "gws auth login"),
        ("", 2, "gws auth login"),
        ('{"error": {"code": 403, "message": "Quota exceeded."}}', 1, "Quota exceeded"),
        ("not JSON", 0, "named no file"),
    ],
)
def test_a_failed_upload_names_the_cause_and_keeps_the_deck(gws, reply, code, message):
    gws(reply, code)
    with pytest.raises(StormError, match=f"{message}.*still at article.pptx"):
        upload_slides(Path("article.pptx"), "Title")
    assert Path("article.pptx").read_text() == "the deck"


def test_without_gws_the_install_command_is_given(gws):
    with pytest.raises(UsageError, match="npm install"):
        upload_slides(Path("article.pptx"), "Title")
