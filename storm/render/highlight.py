"""Code cut into the few kinds of piece that a page colours."""

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Number, String
from pygments.util import ClassNotFound

_KINDS = {"comment": Comment, "keyword": Keyword, "string": String, "number": Number}


def highlighted(code: str, language: str) -> list[tuple[str, str]]:
    """Pieces that add up to `code`, each after its kind, which is empty for most."""
    try:
        tokens = get_lexer_by_name(language, stripnl=False).get_tokens(code + "\n")
    except ClassNotFound:
        return [("", code)]
    pieces = [
        (next((name for name, kind in _KINDS.items() if token in kind), ""), piece)
        for token, piece in tokens
        if piece
    ]
    # Some lexers drop or rewrite what they don't expect.
    if "".join(piece for _, piece in pieces) != code + "\n":
        return [("", code)]
    kind, last = pieces.pop()
    return [*pieces, (kind, last[:-1])]
