"""What the checker is asked, and what it answers."""

from storm.records import Record

_ENGLISH = frozenset(
    """the of and to is are were that with for from by it its this has have had not at on be been
    which they their he she his her or but who will would can after when than about""".split()  # noqa: SIM905
)
# Function words of other languages in the Latin script that are no English words.
_FOREIGN = frozenset(
    """der das und ist nicht wurde wurden von mit den dem ein eine einer im zu auf für sich bei die
    le la les des du de et est une dans sur pour pas qui que au aux été ont el los las del en es
    una por con se fue y il di che della gli è sono nel da dos uma não foi em het een van niet werd
    zijn och att det som på är og ikke af av w z się nie na jest je ve bir için ile ja oli és az și
    în yang dan của và""".split()  # noqa: SIM905
)


class Claim(Record):
    """A sentence and the quotes that it cites.

    `known` holds the topic and the sources' titles, one a line: the sentence may use their names
    though the quotes don't.
    """

    text: str
    quotes: tuple[str, ...]
    known: str = ""


class Verdict(Record):
    """`score` runs from 0 to 1. `reason` is short, for people and for a repair prompt."""

    supported: bool
    score: float
    reason: str


def refused(reason: str, score: float = 0.0) -> Verdict:
    return Verdict(supported=False, score=score, reason=reason)


def is_english(text: str) -> bool:
    """Whether an English model can read `text`. Names, table rows and code count as English."""
    letters = [letter for letter in text if letter.isalpha()]
    if (
        sum("\u036f" < letter < "\u1e00" or letter > "\u1eff" for letter in letters)
        > len(letters) / 4
    ):
        return False
    tokens = [token.strip('.,;:!?"“”') for token in text.split()]
    english = sum(token.lower() in _ENGLISH for token in tokens)
    if sum(token in _FOREIGN for token in tokens) > max(english, 1):
        return False
    plain = [token for token in tokens if token.isalpha() and token.islower()]
    return english > 0 or len(plain) < (12 if "".join(plain).isascii() else 3)
