"""How much a quote reads like an encyclopedia's fact, from its wording alone."""

import math
import re

from storm.core.urls import is_web
from storm.evidence.quantities import figures
from storm.evidence.quotes import LEANS_BACK, SPEAKER
from storm.writing.small.candidates import Candidate

# The log-odds that each sign adds. docs/method.md says how the weights were found.
_SIGNS = {
    # Facts have dates and figures, and have happened.
    r"\b(?:1[5-9]|20)\d\d\b": 0.2,
    r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b": 0.3,
    r"\b(?:was|were|had|\w{3,}ed)\b": 0.4,
    # Someone's voice
    rf"{SPEAKER}|\b(?:[Ww]e|[Oo]ur|[Mm]y|us|me)\b": -1.5,
    r"\b[Yy]our?\b": -1.3,
    r"\b(?:said|says|told)\b": -0.5,
    r"^[\"“«]|!": -1.0,
    r"\b(?:[Ii]t|[Tt]hat|[Tt]here|[Hh]ere)['’]s\b|\b(?:obviously|really|definitely|apparently"
    r"|of course|great|lovely|coveted|glad|proud|excited|thrill\w+|delight\w+)\b": -0.8,
    r"^(?:Find|Enter|Check|Read|Learn|Watch|Get|Try|Don['’]t|Remember|Turns out|Join|Visit|Discover"
    r"|Explore|Enjoy|Shuffle|Note)\b|, (?:grab|don['’]t|check|see|try) ": -1.5,
    # What needs the sentences around it
    r"^(?:(?:First|Second|Third|Further|Regardless|Recently|Now|Again|Still),|Though|Although"
    r"|While th|One (?:was|is)|Another|In it|On that|Along with|The same|[A-Z]\w+ed (?:on|by"
    r"|out)[^,]*, it)|\b(?:had |has )?also\b": -0.7,
    r"^[A-Z][a-z]+ (?:had|said|wrote|noted|added|filed)\b|, [A-Z][a-z]+ (?:had \w+ )?(?:said"
    r"|noted)\.": -1,
    r"[a-z][.!?] [A-Z]": -0.4,
    r"^\(|^[A-Z]\d?\W+ |\b(?:Fig(?:ure)?s?|Tab(?:le)?)\.? S?\d|\b(?:above|below)[),.]": -1.5,
    r"\b(?:the following|the previous|that same|the next) (?:day|week|month|year)\b": -0.7,
    # What later reports overtake
    r"\b(?:will|won['’]t|today|tonight|(?:this|last) (?:week|month|year)|currently|so far|ongoing"
    r"|at least|ago|remains?|preliminary|missing|(?:is|are) (?:\w{3,}ing|still|now|expected)"
    r"|(?:has|have) (?:been \w+ing|opened|asked|\w+ \w+ to))\b": -1.0,
    # Captions, bylines, pointers and debris
    r"\b(?:photo|pictured|logo|speak(?:s|ing)|explains|(?:stands?|works?|walks?|attempts?) (?:in"
    r"|near|outside|to clear)"
    r"|(?:is|are) (?:seen|shown))\b|\((?:left|right)\)|, (?:left|right|center),"
    r"|\b[A-Z][a-z]{2,8}\.? \d\d?, \d{4}(?:, in [A-Z][\w ,]+)?\.$": -1.5,
    r"\b(?:reporter|(?:assistant|managing|news) editor|graduated|[Dd]isclosure|review copy"
    r"|(?:should|can) contact|covers [\w ,]+ for|[Mm]ore information"
    r"|website|[Pp]lease|[Ss]ee (?:also|section|the)|can be found|(?:[Tt]his|his|her) (?:review"
    r"|article|story|post|video))\b": -3.0,
    r"\*\*|\||https?:|@|^[•▪]|^[A-Z]{4,}:|[a-z]{3}[A-Z][a-z]+ [A-Z][a-z]+[A-Z]": -1.5,
    r"[^.。\"”)]$": -0.8,
    r"^(?!.*\b(?:the|of|and|to|a|is|was|for|with)\b)": -1.5,
    r"^.{330}": -1.0,
}
_COMPILED = [(re.compile(pattern), weight) for pattern, weight in _SIGNS.items()]


_SAYS_NOTHING = re.compile(
    r":$|###|…|\. ?\. ?\.|^[^,.]{1,50}, (?:it|they|s?he) |(?:left|right)\)"
    r"|^(?:(?:In|On|By) [\w ]{0,15}\d{4}|[^,.]{50,90},) (?:they|s?he) "
    r"|\b(?:(?:this|last|next) year['’]s|declined (?:to )?comment|requests? for comment"
    r"|be reached for|thanked|let['’]s"
    r"|did not (?:immediately )?respond|would like to|is proud to|a (?:good )?bit|obviously)\b"
    r"|^(?:In (?:it|this)|One was|Apparently|Beyond that"
    r"|The (?:move|rule|parties|findings|justification)|The \w+ in this)\b"
    r"|\b(?:(?:is|are) (?:seen|pictured) (?:[A-Z]|on |at )|(?:stands?|lies) in front of)"
    # Half of a thought that the sentences before it began
    r"|\b(?:to do this|this same|that question|can then|the (?:former|latter)(?=[.,]| with))\b"
    # True only on the day that it was written
    r"|day mark(?:s|ed)\b|\b(?:is|are) (?:continuing to|working to|in the running)\b"
    r"|\b[Tt]his (?:spring|summer|fall|autumn|winter)\b|(?<![\d,.])\b\d\d? (?:month|year)s ago\b"
)
_ANECDOTE = re.compile(rf"{SPEAKER}|\b(?:[Mm]y|me|our (?:\w+ )?(?:demo|tests?|review|visit))\b")


def is_tellable(candidate: Candidate) -> bool:
    """Whether an article could make a sentence of it, however much else is missing."""
    quote = candidate.quote
    if candidate.evidence.kind == "code":
        return True
    # In one's own notes, "I" is the reader.
    if is_web(candidate.evidence.url) and _ANECDOTE.search(re.split('["“]', quote)[0]):
        return False
    leans = LEANS_BACK.match(quote.lstrip("_"))
    return not (_SAYS_NOTHING.search(quote) or leans or _is_title(candidate))


def _is_title(candidate: Candidate) -> bool:
    """All names and no verb, as a book's title or a citation is."""
    names = sum(term.islower() for term in candidate.particulars)
    others = sum(term.islower() for term in candidate.vector) - names
    return names > 2 > others and not re.search(r"\b(?:is|are|was|were|ha[sd])\b", candidate.quote)


def is_detail(candidate: Candidate) -> bool:
    """A list of figures is no key fact, however many sources give it."""
    return len(figures(candidate.quote)) > 4


def style(candidate: Candidate) -> float:
    """In log-odds."""
    quote, tokens = candidate.quote, candidate.quote.split()
    names = min(0.35, sum(token[0].isupper() for token in tokens[1:]) / len(tokens))
    odds = 2 * names + math.log(min(candidate.length, 35))
    odds -= 0.5 * (candidate.evidence.kind != "prose") + 1.5 * bool(LEANS_BACK.match(quote))
    return odds + sum(weight for sign, weight in _COMPILED if sign.search(quote))
