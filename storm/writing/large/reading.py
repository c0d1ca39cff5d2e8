"""Which passages each expert is given, and how they are put before it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from storm.core.records import Passage
from storm.retrieval.excerpts import Excerpt
from storm.writing.dossier import page_of

COPY = 0.6  # an excerpt with this share of its text read already is a mirror's

Numbered = list[tuple[Passage, str]]  # sentences, each with its passage


def _sentences(excerpt: Excerpt) -> list[str]:
    return [sentence for piece in excerpt.pieces for sentence in piece.sentences()]


def dealt(
    wishes: Sequence[Sequence[Excerpt]], read: Collection[str], size: int
) -> list[list[Excerpt]]:
    """To each expert in turn the next that it wishes for and nobody has read, up to `size`."""
    seen = set(read)
    hands: list[list[Excerpt]] = [[] for _ in wishes]
    queues = {place: iter(wished) for place, wished in enumerate(wishes)}

    def is_new(excerpt: Excerpt) -> bool:
        return sum(len(s) for s in _sentences(excerpt) if s in seen) < COPY * excerpt.size

    while queues:
        for place, queue in list(queues.items()):
            if excerpt := next(filter(is_new, queue), None):
                hands[place].append(excerpt)
                seen.update(_sentences(excerpt))
            # The hand is full once another excerpt would be more over than it is under.
            if not excerpt or sum(e.size for e in hands[place]) + excerpt.size / 2 > size:
                del queues[place]
    return hands


def numbered(excerpts: Sequence[Excerpt], order: Mapping[str, int]) -> tuple[str, Numbered]:
    """Page by page under title, outlet, date and headings. Only code starts a line."""
    lines = [""]
    sentences: Numbered = []
    in_place = sorted(excerpts, key=lambda excerpt: (order[excerpt.url], excerpt.number))
    for _, group in groupby(in_place, lambda excerpt: excerpt.url):
        page = list(group)
        first = page[0].pieces[0].passage
        lines.append(f"## {page_of(first)}, {first.date or 'undated'}")
        heading, following = "", 0
        for excerpt in page:
            lines += ["…"] * (excerpt.number != following)
            following = excerpt.number + 1
            for piece in excerpt.pieces:
                if piece.passage.heading != heading and piece.passage.heading not in first.title:
                    lines.append(f"### {' '.join((heading := piece.passage.heading).split())}")
                shown = []
                for sentence in piece.sentences():
                    sentences.append((piece.passage, sentence))
                    shown.append(f"[{len(sentences)}] {_set(sentence, piece.passage)}")
                lines.append(" ".join(shown))
    return "\n".join(lines), sentences


def _set(sentence: str, passage: Passage) -> str:
    if passage.kind == "code":
        return "code:" + "".join(f"\n    {line}" for line in sentence.splitlines())
    return " ".join(sentence.split())
