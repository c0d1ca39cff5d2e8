"""Tells a bot wall from a page, so that its text never becomes evidence."""

import re

from storm.core.errors import SourceError
from storm.core.records import Document

_TITLE = re.compile(
    rb"<title[^>]{0,200}>\s*(just a moment|attention required|access denied|are you a (robot|human)"
    rb"|robot check|security check|pardon our interruption|making sure you.{1,6}re not a bot"
    rb"|access to this page has been denied|client challenge)\s*(\.\.\.|\xe2\x80\xa6|[!?])?"
    rb"\s*(\| cloudflare\s*)?</title>",
    re.IGNORECASE,
)
_DEMAND = re.compile(
    r"(verify(ing)?|confirm|prove) (that )?you('| a)re (a |not a )?(human|robot|bot)"
    r"|checking (your browser|if the site connection is secure)|are you a robot"
    r"|enable (javascript|js) and (cookies|disable)|unusual traffic from your"
    r"|complete the (security check|captcha)|you have been blocked"
    r"|(please|you need to) enable javascript to (continue|run)",
    re.IGNORECASE,
)
# A longer page that uses these words is about bot walls rather than one of them.
_LONGEST_WALL = 1200


class BotWall(SourceError):
    def __init__(self) -> None:
        super().__init__(
            "it is behind a bot wall. Save it from a browser and name the file", transient=True
        )


def has_wall_title(html: bytes) -> bool:
    return _TITLE.search(html, 0, 20_000) is not None


def reads_like_a_wall(document: Document) -> bool:
    text = " ".join(passage.text for passage in document.passages)
    return len(text) < _LONGEST_WALL and _DEMAND.search(text) is not None
