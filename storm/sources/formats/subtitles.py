"""SubRip and WebVTT: whole sentences, each under its speaker and at the time that it begins."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from storm.core.errors import SourceError
from storm.core.words import split_sentences
from storm.sources.formats.blocks import Block, Reading, text_of

_TIMING = re.compile(r"\s*(?:(\d+):)?(\d\d?):(\d\d?)(?:[.,]\d+)?\s*-->")
_VOICE = re.compile(r"<v(?:\.[\w.]+)? ([^<>]+)>")
_MARKUP = re.compile(
    r"<rt>[^<]*|</?(?:[ibuvc]|font|lang|ruby|rt)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}", re.I
)
_SOUND = re.compile(r"\[[^\[\]\d]*\]|♪.*")
_NEW_SPEAKER = re.compile(r"^(?:- |>> ?)")
_UNPUNCTUATED = 400  # characters; automatic captions have no sentences


class _Line(NamedTuple):
    text: str
    speaker: str
    time: str


def _lines(text: str) -> Iterator[_Line]:
    source = text.split("\n")
    time = speaker = last = ""
    for line, following in zip(source, [*source[1:], ""], strict=True):
        if timing := _TIMING.match(line):
            hours, minutes, seconds = (int(part or 0) for part in timing.groups())
            time, speaker = f"{hours}:{minutes:02}:{seconds:02}", ""
        elif not line:
            time = ""  # what follows, up to a timing, is a cue's name, a note or a style
        elif time and not (line.strip().isdigit() and _TIMING.match(following)):
            for at, part in enumerate(_VOICE.split(line)):
                said = html.unescape(_MARKUP.sub("", part)).strip()
                if at % 2:
                    speaker = said
                # Rolling captions show each line again in the next cue.
                elif said and said != last and not _SOUND.fullmatch(said):
                    last = said
                    yield _Line(_NEW_SPEAKER.sub("", said), speaker, time)


def _sentences(lines: list[_Line]) -> Iterator[Block]:
    text = " ".join(line.text for line in lines)
    starts = list(accumulate((len(line.text) + 1 for line in lines), initial=0))
    cuts, end = [], 0
    for sentence in split_sentences(text):
        cuts.append(max(end, text.find(sentence, end)))
        end = cuts[-1] + len(sentence)
        while end - cuts[-1] > 2 * _UNPUNCTUATED:
            if (cut := starts[bisect_right(starts, cuts[-1] + _UNPUNCTUATED)]) >= end:
                break
            cuts.append(cut)
    for start, end in zip(cuts, [*cuts[1:], len(text)], strict=False):
        first = lines[bisect_right(starts, start) - 1]
        yield Block(text[start:end].strip(), "prose", first.speaker, place=f"at {first.time}")


def read(data: bytes) -> Reading:
    text = text_of(data)
    if text.strip() and "-->" not in text and not text.lstrip().startswith("WEBVTT"):
        raise SourceError("it has no timed lines. If it is plain text, name it .txt.")
    turns = groupby(_lines(text), lambda line: line.speaker)
    return Reading([block for _, lines in turns for block in _sentences(list(lines))])
