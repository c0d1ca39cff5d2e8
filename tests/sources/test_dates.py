import pytest

from storm.sources.documents import parse

TITLE = "Marlow dam reopens after the flood"
TEXT = (
    "The Marlow dam reopened after six months of repairs, which the county paid for out of its "
    "reserves, and the three towns that it supplies may water their gardens again from next week."
)


def date_of(body, url="https://news.example/dam", fields=""):
    page = f"---\ntitle: {TITLE}\nurl: {url}\n{fields}---\n\n{body}"
    document = parse(page.encode(), "page.md")
    assert {passage.date for passage in document.passages} == {document.date}
    return document.date


def test_metadata_comes_before_the_address_and_the_address_before_the_dateline():
    body, url = f"Published May 18, 2024\n\n{TEXT}", "https://news.example/2024/05/17/dam"
    assert date_of(body, url, "date: 16 May 2024\n") == "2024-05-16"
    assert date_of(body, url) == "2024-05-17"
    assert date_of(body) == "2024-05-18"


@pytest.mark.parametrize(
    ("address", "date"),
    [
        ("news.example/dam-reopens-2024-05-16/", "2024-05-16"),
        ("news.example/world/2024/may/16/dam", "2024-05-16"),
        ("web.archive.org/web/20250102030405/https://news.example/2024/5/16/dam", "2024-05-16"),
        ("web.archive.org/web/20250102030405/https://news.example/dam", None),
        ("archive.example/2025-01-02/https://news.example/dam", None),
        ("news.example/2024/05/dam", None),
        ("news.example/2024/13/45/dam", None),
        ("news.example/dam?seen=/2024/05/16/", None),
    ],
)
def test_the_address(address, date):
    assert date_of(TEXT, f"https://{address}") == date


@pytest.mark.parametrize(
    "line",
    [
        "Published: 1:49 PM EDT May 16, 2024",
        "By [Ann Lee](https://news.example/ann) | May 16th, 2024",
        "Posted Thu, May 16, 2024 at 9:37 pm CT|Updated Fri, Jun 7, 2024",
        "_16 May 2024_",
        "Veröffentlicht am 16. Mai 2024",
        "2024年5月16日",
        f"WASHINGTON, May 16, 2024 — {TEXT}",
        f"MARLOW (May 16, 2024) – {TEXT}",
    ],
)
def test_a_dateline_under_the_headline_and_not_the_masthead(line):
    menu = "".join(f"* [Section {n}](https://news.example/{n})\n" for n in range(40))
    page = f"{TITLE}\n===\n\nMonday, December 22, 2025\n\n{menu}\n# {TITLE}\n\n{line}\n\n{TEXT}"
    assert date_of(page) == "2024-05-16"


@pytest.mark.parametrize(
    "body",
    [
        f"On May 16, 2024, the dam broke.\n\n{TEXT}",
        f"The report was published on May 16, 2024.\n\n{TEXT}",
        f"Signs posted in Marlow on May 16, 2024. (Photo)\n\n{TEXT}",
        f"Updated May 16, 2024\n\n{TEXT}",
        f"Born:\n\nMay 16, 1924\n\n{TEXT}",
        f"Completion: May 16, 2024\n\n{TEXT}",
        f"16 May 2022 - 26 Aug 2025\n\n{TEXT}",
        f"Published 05/06/2024\n\n{TEXT}",
        f"Other story\n\nMay 16, 2024\n\nAnother story\n\nMay 12, 2024\n\n# More\n\nShort.\n{TEXT}",
        f"{TEXT}\n\nMay 16, 2024\n\n{TEXT}\n\n© 16 May 2024",
    ],
)
def test_no_date_is_guessed(body):
    assert date_of(f"# {TITLE}\n\n{body}") is None


def test_the_byline_of_a_web_page():
    page = (
        f"<html><title>{TITLE}</title><body><aside><p>Published May 1, 2020</p></aside><article>"
        f"<h1>{TITLE}</h1><div class=byline>By Ann Lee, <time>May 16, 2024</time></div>"
        f"<p>{TEXT}</p></article></body></html>"
    )
    assert parse(page.encode(), "https://news.example/dam").date == "2024-05-16"
