"""The checks that need no model.

What `ungrounded` finds is final. What `mismatch` finds, a large judge may overrule.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from storm.core.words import STOP_WORDS, split_sentences, terms, words
from storm.evidence.claims import Claim, is_english
from storm.evidence.negation import changed_negation
from storm.evidence.quantities import (
    CODE,
    MONTHS,
    absent_figure,
    changed_digits,
    changed_figure,
    figures,
)

__all__ = [
    "added_cause",
    "figures",
    "in_english",
    "mismatch",
    "misquoted",
    "missing_names",
    "ungrounded",
    "unhedged",
]

_HEDGE = re.compile(
    r"\b(?:[Aa]lleg\w+|[Cc]laim(?:s|ed|ing)(?! (?:the |\w+ )?li[fv]e)|accus(?:es?|ed|ing)"
    r"|contend(?:s|ed)|argue[sd]?|may|might|could(?! not)|reportedly|supposedly|rumou?red"
    r"|suspect(?:s|ed)|believe[sd]?|thinks?|thought to|possibly|perhaps|probably|(?:un)?likely"
    r"|apparently|(?:expect(?:s|ed)|plans?|planned|hopes?|intends?) to|pledge[sd]|promised"
    r"|will(?=[^.]* (?:in|by|on) (?:\w+ )?20\d\d))\b"
)
_GUARDED = re.compile(
    r"\b(?:alleg|claim|accus|conten[dt]|argu|assert|report|suppos|rumou?r|suspect|believ|think"
    r"|thought|possib|potential|perhaps|probab|likel|unlikel|apparent|appear|seem|expect|plan(?!t)"
    r"|hope|intend|aim|schedul|propos|suggest|estimat|consider|according)\w*"
    r"|\b(?:(?-i:may)|might|could|can|would|said|says?|(?-i:state[sd])|state that)\b",
    re.IGNORECASE,
)
# The first marks only an allegation as one, and the second only a plan.
_IN_COURT = re.compile(r"\b(?:lawsuits?|complaints?|su(?:ed|es|it))\b", re.IGNORECASE)
_TO_COME = re.compile(
    r"\b(?:(?:pledg|promis|commit(?!tee))\w*|will|(?:was|were|is|are|set) to)\b", re.IGNORECASE
)
_PLAN = re.compile(r".* to|will|pledge.|promised")
_BECAUSE = (
    r"because|due to(?! be)|owing to|thanks to|as a (?:result|consequence)|in response to|thus"
    r"|therefore|consequently|hence|caused by|attributed to|prompt(?:ed|ing)|spark(?:ed|ing)"
    r"|trigger(?:ed|ing)|contributing to"
)
# These often just retell one event ("killed six" as "causing six deaths").
_LEADS_TO = r"(?:led|leads?|leading) to|result(?:s|ed|ing) (?:in|from)|caus(?:es|ed|ing)"
_CAUSE = re.compile(rf"\b(?:(?P<strong>{_BECAUSE})|{_LEADS_TO})\b", re.IGNORECASE)
_CAUSAL = re.compile(
    rf"\b(?:{_BECAUSE}|{_LEADS_TO}|since|so|why|amid|given|in order|as (?:it|they|he|she|the)"
    r"|(?:caus|reason|result|blam|respon|forc|spur|stem|driv|enabl|allow)\w*)\b",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[^\W_]+")
_QUOTED = re.compile(r'“([^”]+)”|(?<!\w)"([^"]+)"|`([^`]+)`')
_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s<>\"`]*[^\s<>\"`.,;:)]")
_DATED = re.compile(r"(?:\b\d\d?\.?(?: \w+){1,3} )?\b(?:1[5-9]|20)\d\d\b")
_PEOPLES = ("ish", "an", "ans", "ese", "ic", "i")


def ungrounded(claim: Claim, language: str = "en") -> str | None:
    """A figure, identifier, link or quotation that is nowhere in the sentence's context."""
    if not words(claim.text):
        return "the sentence is empty"
    if not any(map(words, claim.quotes)):
        return "the sentence cites no quote"
    if claim.unknown:
        return f"the identifier `{claim.unknown[0]}` is nowhere in the sources"
    context = claim.context
    if any(address not in context for address in _ADDRESS.findall(claim.text)):
        return "it holds a link that no source gives"
    whole = Claim(text=claim.text, quotes=(context,))
    if code := next((n for n in missing_names(whole) if re.fullmatch("[A-Z]+[0-9]+", n)), ""):
        return _no_name(code)
    # With a page's date, "last Friday" can be worked out, and only a reader can tell if rightly.
    is_dated = any(place.date for place in claim.surroundings)
    if in_english(claim, language):
        return absent_figure(claim.text, context, but_dates=is_dated) or misquoted(whole)
    identifiers = Claim(text=" ".join(re.findall("`[^`]+`", claim.text)), quotes=(context,))
    undated = _DATED.sub("", claim.text) if is_dated else claim.text
    return changed_digits(undated, context) or misquoted(identifiers)


def mismatch(claim: Claim, language: str = "en") -> str | None:
    """Why the quotes themselves seem not to support the sentence."""
    quotes = "\n".join(claim.quotes)
    if not in_english(claim, language):
        return changed_digits(claim.text, f"{quotes}\n{claim.known}")
    # A title that the sentence repeats ("Apollo 11") is a name, whatever figures it holds.
    text = claim.text
    for title in claim.known.splitlines():
        text = text.replace(title, "it") if 1 < len(title.split()) < 6 else text
    return (
        changed_figure(text, quotes, claim.known)
        or _no_name(next(missing_names(claim), ""))
        or misquoted(claim)
        or changed_negation(claim.text, claim.quotes)
        or added_cause(claim)
        or unhedged(claim)
        or namesake(claim)
    )


def in_english(claim: Claim, language: str) -> bool:
    asked = re.split("[-_]", language.lower())[0] in ("en", "eng")
    return asked and all(map(is_english, (claim.text, *claim.quotes)))


def _no_name(name: str) -> str | None:
    return f"the name {name} is not in the quotes" if name else None


def _tokens(text: str) -> list[str]:
    """Words in their own case, with accents gone and "U.S." and "EF-3" closed up."""
    text = re.sub(r"\b([A-Z])\.(?=[A-Z]\.)", r"\1", CODE.sub(r"\1", text))
    letters = unicodedata.normalize("NFKD", text)
    return _TOKEN.findall("".join(c for c in letters if not unicodedata.combining(c)))


def missing_names(claim: Claim) -> Iterator[str]:
    """Capitalised words of the sentence that stand neither in its quotes nor in `known`."""
    source = "\n".join((*claim.quotes, claim.known))
    theirs = _tokens(source)
    given = {word.lower() for word in theirs}
    given |= {(a + b).lower() for a, b in pairwise(theirs)}
    stems = set(terms(" ".join(theirs)))
    initials = "".join(word[0] for word in theirs if word not in STOP_WORDS)
    # An opening word has its capital anyway, so it is left to the model, unless it is a code.
    ours = _tokens(re.sub(r'(^\W*|[.:!?|] +|[“"])[A-Z][a-z]+\b', r"\1x", claim.text))
    capitals = "".join(word[0] for word in _tokens(claim.text) if word[0].isupper())
    spelled_out = "".join(w for w in theirs if w.isupper() and len(w) > 1 and w in capitals)
    for word in ours:
        low = word.lower()
        if not word[0].isupper() or len(word) < 2 or low in given or low in STOP_WORDS:
            continue
        if word[:3] in (month[:3] for month in MONTHS) and figures(f"{word} 1") != {"1"}:
            continue
        if stems.issuperset(terms(low)) or (word.isupper() and word in initials):
            continue
        if not word.isupper() and word[0] in spelled_out:
            continue
        if not any(_same_people(low, other.lower()) for other in theirs if other[0].isupper()):
            yield word


def _same_people(one: str, other: str) -> bool:
    """Kenya and Kenyan, Scotland and Scottish; not Austrian and Australian."""
    one, other = one.removesuffix("land"), other.removesuffix("land")
    for people, place in ((one, other), (other, one)):
        for ending in _PEOPLES:
            root = people.removesuffix(ending)
            if root != people and len(place) > 2 and abs(len(root) - len(place)) <= 2:
                shared = max(min(len(root), len(place)) - 1, 3)
                if root[:shared] == place[:shared]:
                    return True
    return False


def misquoted(claim: Claim) -> str | None:
    source = "".join(_tokens(" ".join((*claim.quotes, claim.known)))).lower()
    for match in _QUOTED.finditer(claim.text):
        if not match[3] and all(w in STOP_WORDS or not w[0].islower() for w in _tokens(match[0])):
            continue  # a title, whose words are checked as names
        for part in re.split(r"…|\.\.\.|\[[^\]]*\]", match[0]):
            if "".join(_tokens(part)).lower() not in source:
                return f"the wording {match[0]} is not in the quotes"
    return None


def _sentences(claim: Claim) -> list[str]:
    return [sentence for quote in claim.quotes for sentence in split_sentences(quote)]


def added_cause(claim: Claim) -> str | None:
    quotes = [(quote, set(terms(quote))) for quote in claim.quotes]
    for match in _CAUSE.finditer(claim.text):
        before, after = claim.text[: match.start()], claim.text[match.end() :]
        if not terms(before):
            before, _, after = after.partition(",")
        sides = [set(terms(before)), set(terms(after))]
        best = [max(len(side & held) for _, held in quotes) for side in sides]
        # One quote has to tell both cause and effect: joining two is the writer's own idea.
        joint = [
            quote
            for quote, held in quotes
            if all(2 * len(side & held) >= most for side, most in zip(sides, best, strict=True))
        ]
        if not any(_CAUSAL.search(quote) or not match["strong"] for quote in joint):
            return f"the quotes don't give the cause stated by '{match[0].lower()}'"
    return None


def unhedged(claim: Claim) -> str | None:
    """An allegation, guess or plan of the quotes that the sentence tells as fact."""
    if _GUARDED.search(claim.text):
        return None
    plain = set(terms(claim.known.partition("\n")[0]))
    hedged: list[tuple[str, list[str]]] = []
    for sentence in _sentences(claim):
        match = _HEDGE.search(sentence)
        plain.update(terms(sentence[: match.start()] if match else sentence))
        if match:
            scope, *rest = re.split(r";|,? but |, (?:and|which|while) ", sentence[match.end() :])
            plain.update(terms(" ".join(rest)))
            hedged.append((match[0].lower(), terms(scope)))
    taken = set(terms(claim.text)) - plain
    for word, doubted in hedged:
        if (_TO_COME if _PLAN.fullmatch(word) else _IN_COURT).search(claim.text):
            continue
        own = set(doubted) - plain
        if own and len(taken & own) >= min(2, len(own)):
            return f"the sentence states as fact what the quotes qualify with '{word}'"
    return None


def namesake(claim: Claim) -> str | None:
    """In "Dune (film)", a quote on "the novel Dune" says nothing of plain "Dune"."""
    name, _, kind = claim.known.partition("\n")[0].partition(" (")
    if not kind or name not in claim.text:
        return None
    described = rf"\b[Tt]he ((?:[a-z]+ ){{1,2}}){re.escape(name)}\b"
    for description in re.findall(described, " ".join(claim.quotes)):
        other = set(terms(description)) - set(terms(kind))
        if other and other.isdisjoint(terms(claim.text)):
            return f"the quotes speak of the {description}{name}, and the sentence doesn't say so"
    return None
