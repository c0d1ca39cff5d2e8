"""A turn's log: its answer with markers, and the snippets that it found."""

from collections.abc import Sequence

from storm.core.records import Evidence, Turn
from storm.evidence.alignment import borne_out
from storm.evidence.prose import NO_ANSWER, attributed, sentences_in
from storm.writing.dossier import cited_sources


def logged_turn(
    question: str,
    queries: Sequence[str],
    answer: str,
    read: Sequence[Evidence],
    evidence: Sequence[Evidence],
) -> Turn:
    """`read` is the part of the evidence that the expert answered from."""
    urls = list(dict.fromkeys(item.url for item in evidence))
    tracked = _tracked(answer, question, read, urls) if answer else ""
    return Turn(
        question=question,
        queries=tuple(queries),
        snippets=tuple(item.quote for item in evidence),
        answer=tracked,
        cited_sources=cited_sources(evidence),
    )


def _tracked(answer: str, question: str, read: Sequence[Evidence], urls: list[str]) -> str:
    """The answer's claims that the snippets bear out, each with its places in `cited_sources`."""
    if not read or NO_ANSWER.search(answer):
        return " ".join(sentences_in(answer))
    claims = borne_out(sentences_in(answer), question, read) or {attributed(read[0]): (read[0],)}
    return " ".join(
        text + "".join(f"[{n}]" for n in sorted({urls.index(item.url) + 1 for item in cited}))
        for text, cited in claims.items()
    )
