"""From a citation's url to a link that is safe to publish and opens at the right place."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from storm.core.records import Evidence
from storm.render.text import line

Link = Callable[[str], str]

_FORMATTED = (".md", ".markdown", ".mdx", ".rst", ".adoc")
# One letter before the colon is a Windows drive.
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:")
_WEB = re.compile(r"https?://[^/?#]", re.IGNORECASE)
_LOGIN = re.compile(r"^([A-Za-z][A-Za-z0-9+.-]+://)[^/?#]*@")
_UNSAFE = re.compile(r"""[\s<>"`\\|{}^]|(?<=\])\(""")


def is_web(url: str) -> bool:
    return bool(_WEB.match(url))


def shown(url: str) -> str:
    """The whole url as a reader sees it, less any user name and password."""
    return _LOGIN.sub(r"\1", line(url))


def safe(link: str) -> str:
    """`link` if it leads to a web page or a file; for any other scheme, nothing."""
    link = _UNSAFE.sub(lambda match: quote(match[0]), shown(link))
    return "" if _SCHEME.match(link) and not is_web(link) else link


def as_given(url: str) -> str:
    """Links that work from the working folder."""
    return url if _SCHEME.match(url) else quote(url, errors="replace")


def local_path(url: str) -> Path | None:
    """The file that `url` names, if it is no address."""
    if _SCHEME.match(url) or not url:
        return None
    return Path(url).expanduser() if url.startswith("~/") else Path(url)


def from_folder(folder: Path) -> Link:
    """Links that work from a file in `folder`."""

    def link(url: str) -> str:
        if (path := local_path(url)) is None:
            return url
        if path.absolute().drive != folder.absolute().drive:
            return ""
        return quote(Path(os.path.relpath(path, folder)).as_posix(), errors="replace")

    return link


def under(base: str) -> Link:
    """Links that work anywhere, to a working folder that is published at `base`."""

    def link(url: str) -> str:
        if _SCHEME.match(url):
            return url
        return "" if url.startswith("../") else f"{base.rstrip('/')}/{as_given(url)}"

    return link


def at_page(href: str, page: int | None) -> str:
    return f"{href.partition('#')[0]}#page={page}" if href and page else href


def line_range(evidence: Evidence) -> tuple[int, int] | None:
    """The first and last line, if the quote names a range of them in a local file."""
    first, last = evidence.line, evidence.last_line
    return (first, max(first, last)) if first and last and local_path(evidence.url) else None


def at_lines(href: str, lines: tuple[int, int] | None) -> str:
    """`href` with the anchor by which GitHub and its like mark those lines."""
    if not (href and lines):
        return href
    # They show a document formatted, and so without lines, unless asked for its source.
    query = "?plain=1" if is_web(href) and href.lower().endswith(_FORMATTED) else ""
    return f"{href}{query}#{'-'.join(f'L{number}' for number in dict.fromkeys(lines))}"


def at_passage(href: str, evidence: Evidence) -> str:
    """`href` with the PDF's page, or with a text fragment that a browser scrolls to and marks."""
    href = at_lines(href, line_range(evidence))
    if not href or evidence.page or evidence.kind == "row":  # a row's text is not the page's
        return at_page(href, evidence.page)
    words = evidence.quote.replace("`", "").split()
    # Naming only the two ends still finds a quote from whose middle a footnote mark was removed.
    ends = [words] if len(words) <= 8 else [words[:4], words[-4:]]
    terms = (quote(line(" ".join(end)), safe="").replace("-", "%2D") for end in ends)
    return f"{href}{'' if '#' in href else '#'}:~:text={','.join(terms)}"
