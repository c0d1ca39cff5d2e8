import pytest
from hypothesis import given
from hypothesis import strategies as st

from storm.core.settings import Settings
from storm.core.urls import allowed, canonical, without_secrets


@pytest.mark.parametrize(
    "spelling",
    [
        "http://example.org/a?id=7",
        "HTTPS://WWW.Example.org:443/a/?id=7#part",
        "https://user:pw@example.org/%61?utm_source=x&id=7&fbclid=1",
    ],
)
def test_spellings_of_one_page_share_a_key(spelling):
    assert canonical(spelling) == canonical("https://example.org/a?id=7")


def test_different_pages_and_local_paths_stay_apart():
    pages = ["/a", "/A", "/a?id=7", "/a?key=PROJ-1", "/a?key=PROJ-2", ":8080/a"]
    assert len({canonical(f"https://example.org{page}") for page in pages}) == len(pages)
    assert canonical("docs/C#/notes.md?") == "docs/C#/notes.md?"


def test_passwords_and_keys_are_removed_and_the_rest_is_kept():
    url = "https://me:p@ss@example.org:8/a@b?id=7&access_token=t&X-Amz-Signature=s&apiKey=k#top"
    assert without_secrets(url) == "https://example.org:8/a@b?id=7#top"


@given(st.sampled_from(["http://", "https://[", ""]), st.text())
def test_any_text_is_survived_and_cleaning_twice_changes_nothing(start, rest):
    clean = without_secrets(start + rest)
    assert without_secrets(clean) == clean
    assert canonical(clean) == canonical(start + rest)


@pytest.mark.parametrize(
    "entry", ["example.org", " Example.ORG", "*.example.org", "https://www.example.org/"]
)
def test_a_domain_covers_its_subdomains_however_it_is_typed(entry):
    settings = Settings(include_domains=[entry], exclude_domains=["ads.example.org"])
    assert allowed("https://example.org/a", settings)
    assert allowed("https://docs.example.org/a", settings)
    assert allowed("notes/a.md", settings)
    assert not allowed("https://ads.example.org/a", settings)
    assert not allowed("https://notexample.org/a", settings)
    assert not allowed("https://example.org@other.test/a", settings)
