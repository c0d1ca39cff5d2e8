"""What the gate is asked, and what it answers."""

from storm.core.records import Record

_ENGLISH = frozenset(
    """the of and to is are were that with for from by it its this has have had not at on be been
    which they their he she his her or but who will would can after when than about""".split()  # noqa: SIM905
)
# Function words of other languages in the Latin script.
_FOREIGN = frozenset(
    """das und ist sind haben nicht kein keine wurde wurden mit dem ein eine einer im auf für sich
    bei les est sont une dans sur pour pas qui que aux été ont los las una por fue che gli è sono
    nel uma não foi het een niet werd zijn och att det som på är og ikke inte się nie bir için ile
    oli és și în của và không""".split()  # noqa: SIM905
)
# These also turn up in English text, mostly inside names, so one alone shows nothing.
_AMBIGUOUS = frozenset(
    """der die den von zu hat le la des du de et au el del en es con se y il di della da dos em van
    av w z na jest je ve ja az yang dan""".split()  # noqa: SIM905
)


class Surroundings(Record):
    """Where a quote stands: its page's title, outlet and date, and the words on either side."""

    page: str
    date: str | None = None
    before: str = ""
    after: str = ""


class Claim(Record):
    """A sentence and the quotes that it cites.

    `known` holds the topic and the sources' titles, one a line: the sentence may use their names
    though the quotes don't.
    """

    text: str
    quotes: tuple[str, ...]
    known: str = ""
    surroundings: tuple[Surroundings, ...] = ()  # of each quote, where they are known
    heading: str = ""  # that the sentence stands under
    follows: str = ""  # the sentence before it
    # In a text on code: its `spans`, whose names are looked up in all the sources, and the names
    # that are not there.
    vouched: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()

    @property
    def context(self) -> str:
        """All that the sentence may draw on."""
        around = (f"{s.page}\n{s.date or ''}\n{s.before}\n{s.after}" for s in self.surroundings)
        return "\n".join([*self.quotes, self.known, self.follows, *self.vouched, *around])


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
    foreign = sum((token in _FOREIGN) + (token in _AMBIGUOUS) / 2 for token in tokens)
    if foreign >= 1 and foreign > english:
        return False
    plain = [token for token in tokens if token.isalpha() and token.islower()]
    return english > 0 or len(plain) < (12 if "".join(plain).isascii() else 3)
