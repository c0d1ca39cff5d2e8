"""One mail message: its text under who wrote it, and apart from the messages that it quotes."""

import email
import email.policy
import re
from contextlib import suppress
from email.message import EmailMessage
from itertools import groupby

from storm.core.errors import SourceError
from storm.sources.formats.blocks import Block, Reading, text_of
from storm.sources.formats.html import fragment_blocks
from storm.sources.formats.text import read_body

_QUOTED = "Quoted from an earlier message"
_QUOTE_MARKS = re.compile(r"^(?:> ?)+")
# Outlook puts no marks before what it quotes, only the earlier message's headers.
_EARLIER = re.compile(r"^(?:-+ ?Original Message ?-+|From: .+\n(?:Sent|Date): .+)$", re.M)


def _text(part: EmailMessage) -> str:
    if transfer := part["Content-Transfer-Encoding"]:  # Python misses it if a space follows
        part.replace_header("Content-Transfer-Encoding", str(transfer).strip())
    if part.get_content_charset() not in (None, "us-ascii"):
        with suppress(LookupError):  # a character set that Python doesn't know by this name
            return str(part.get_content()).replace("\r\n", "\n")
    payload = part.get_payload(decode=True)
    return text_of(payload) if isinstance(payload, bytes) else ""


def _plain_blocks(text: str, sender: str) -> list[Block]:
    earlier = _EARLIER.search(text)
    own, rest = (text[: earlier.start()], text[earlier.start() :]) if earlier else (text, "")
    lines = [*own.split("\n"), *(f">{line}" for line in rest.split("\n"))]
    blocks: list[Block] = []
    for is_quoted, group in groupby(lines, lambda line: line.startswith(">")):
        found = read_body("\n".join(_QUOTE_MARKS.sub("", line) for line in group)).blocks
        blocks += (block._replace(heading=_QUOTED if is_quoted else sender) for block in found)
    return blocks


def _page_blocks(page: str, sender: str) -> list[Block]:
    own, *rest = re.split(r'(?=<blockquote|<div id="divRplyFwdMsg")', page, maxsplit=1)
    parts = zip((own, *rest), (sender, _QUOTED), strict=False)
    return [b._replace(heading=name) for part, name in parts for b in fragment_blocks(part)]


def _read(message: EmailMessage) -> Reading:
    if not (message["From"] or message["Subject"] or message["Content-Type"]):
        raise SourceError("it has no mail headers. Save the message again as EML.")
    if message.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
        raise SourceError("it is encrypted. Save its text from your mail program.")
    sender = f"From {message['From']}" if message["From"] else ""
    blocks: list[Block] = []
    # Where there are both, the HTML still shows what was raised, struck out or in a table.
    if isinstance(body := message.get_body(("html", "plain")), EmailMessage):
        text = _text(body)
        if str(body.get_param("delsp")).lower() == "yes":
            text = text.replace(" \n", "")
        is_page = body.get_content_subtype() == "html"
        blocks = (_page_blocks if is_page else _plain_blocks)(text, sender)
    attached = [
        part.get_filename() or "a message"
        for part in message.walk()
        if part.is_attachment() or part.get_content_maintype() == "message"
    ]
    warning = f"its attachments are not read ({', '.join(attached)}). Save them beside it."
    sent = getattr(message["Date"], "datetime", None)
    return Reading(
        [block._replace(line=None) for block in blocks],
        str(message["Subject"] or ""),
        date=sent.date().isoformat() if sent else "",
        warnings=(warning,) if attached else (),
    )


def read(data: bytes) -> Reading:
    # An editor may have saved it with a mark, or as UTF-16.
    data = (
        text_of(data).encode() if data.startswith((b"\xef\xbb", b"\xff\xfe", b"\xfe\xff")) else data
    )
    # Python's decoder knows no lone CR, nor the spaces that may pad a soft line break.
    data = re.sub(rb"(?<==)[ \t]+(?=[\r\n])|\r(?=\n)", b"", data).replace(b"\r", b"\n")
    try:
        return _read(email.message_from_bytes(data.lstrip(), policy=email.policy.default))
    except (ValueError, LookupError, AttributeError, RecursionError) as error:
        raise SourceError("its headers or parts are damaged. Save the message again.") from error
