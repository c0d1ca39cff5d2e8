"""A safe folder or file name for any text."""

import re
import unicodedata

from storm.core.records import digest

LONGEST = 60
# Windows refuses these as names.
_DEVICES = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")


def slug(text: str, unique: bool = False) -> str:
    """Lower-case ASCII. A hash is added when that loses more than case and spacing: C and C++."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    name = "-".join(re.findall(r"[a-z0-9]+", plain))
    exact = re.fullmatch(r"[A-Za-z0-9]+(?:[ -][A-Za-z0-9]+)*", text) and len(name) <= LONGEST
    if exact and not unique and not _DEVICES.fullmatch(name):
        return name
    return f"{name[:LONGEST].rstrip('-') or 'topic'}-{digest(ascii(text))[:8]}"
