"""Rules that make a span, or a model's draft, read like an agent's turn.

Only Doc2Dial's text is tidied, because it comes tokenised. Anyone else's is quoted as it stands.
"""

import re
from dataclasses import dataclass

from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Span
from dialdoc_agents.documents.facts import LEADING_ANSWER
from dialdoc_agents.documents.segment import split_sentences
from dialdoc_agents.documents.structure import Kind

_REPLY_WORDS = 44
_ENDED = re.compile(r"[.?!]\W*$")
_CONDITION = re.compile(r"(?:(?:and|or|but|also|however|even),? )?if (?P<body>[^.?!]+?)[\s,:;]*$", re.IGNORECASE)
_FRAGMENT = re.compile(
    r"(?:(?:In order to|To) (?P<aim>[a-z][^.?!]+?)"
    r"|(?P<verb>[Aa]re|[Ww]ere) (?!you|there|they|we|all|the)(?P<state>[^.?!]+?))[,;:](?: and| or)?"
)
_MAIN_CLAUSE = re.compile(r", (?:then )?(?:you|we|they|it|your|please|call|contact|visit|go|use|see)\b")
_SERIES = re.compile(r"(?:[^,]*,)+(?: [^,]*)? (?:and|or) [^,]*")
_CODE = re.compile(r"[`<>|\\{}=*_~]|(?<!\S)[-./]+\w|\w/\w")
_CONTRACTIONS = {"'re": " are", "'ve": " have", "'ll": " will", "'d": " would"}
_AUXILIARY = re.compile(
    r"(?P<subject>you|your(?: [\w'-]+){1,2}?|it|they|there) "
    r"(?P<verb>are|is|was|were|can|will|would|(?:have|has)(?= (?:not|never|already|been|\w+ed|lost|paid|made|had)\b))"
    r" (?P<rest>.+)",
    re.IGNORECASE,
)
_PLAIN_VERB = re.compile(
    r"you (?P<rest>(?:have|need|want|live|work|receive|get|plan|think|own|meet|qualify|choose|decide|use|know|"
    r"believe|disagree|apply|move|pay|prefer|wish|owe|file|make|lose|change|fail|miss|already \w+(?<!ed))\b.*)",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"(?:do|does|did|are|is|were|was|have|has|can|will|would) (?:you|your|it|this|there)\b", re.I)


@dataclass(frozen=True)
class Reply:
    text: str
    span: Span
    replaced: str = ""  # why the model's own words were not used, such as "invented", "reversed" or "garbled"


def quote(span: Span) -> str:
    """The span with its lines and characters."""
    if span.document.domain:
        return "\n".join(filter(None, map(tidy, span.text.splitlines())))
    return span.text.strip()


def is_sentences(span: Span) -> bool:
    """Whether the span is one paragraph of prose, with nothing in it that must be copied to the letter."""
    first, last = map(span.document.block, span.stripped().units)
    return first == last and first.kind is Kind.PROSE and not first.level and not _CODE.search(quote(span))


def by_rule(span: Span) -> str:
    """The reply to a benchmark's turn, without a model."""
    return briefly(span.text) if span.document.domain else quote(span)


def condition_in(text: str) -> str | None:
    """What follows the "if" of a condition that stands alone, without its consequence."""
    match = _CONDITION.match(tidy(text))
    if not match or _MAIN_CLAUSE.search(body := match["body"]):
        return None
    has_consequence = ", " in body and not _SERIES.fullmatch(body) and not match[0].endswith(",")
    return None if has_consequence else body


def _inverted(condition: str) -> str | None:
    """The question whose answer is yes exactly when the condition holds, if moving or adding one verb makes it."""
    plain = re.sub(r"(?i)^(you|they)('re|'ve|'ll|'d)", lambda m: m[1] + _CONTRACTIONS[m[2].lower()], condition)
    if not re.search(r"n't\b|\bnot\b|\b(?:and|or|but) (?:you|your|if|have|want|need)\b", plain):
        if match := _AUXILIARY.fullmatch(plain):
            return f"{match['verb'].capitalize()} {match['subject'][0].lower()}{match['subject'][1:]} {match['rest']}?"
        if match := _PLAIN_VERB.fullmatch(plain):
            happened = match["rest"].startswith(("fail ", "lose ", "miss "))
            return f"{'Did' if happened else 'Do'} you {match['rest']}?"
    return None


def question_for(text: str) -> str | None:
    """A natural question for one of Doc2Dial's conditions, which also come as "To renew ," and "Are over 18 ;"."""
    if condition := condition_in(text):
        return _inverted(condition)
    match = _FRAGMENT.fullmatch(tidy(text))
    if not match or _MAIN_CLAUSE.search(match[0]):
        return None
    return f"Do you want to {match['aim']}?" if match["aim"] else f"{match['verb'].capitalize()} you {match['state']}?"


def polish(text: str) -> str:
    """Doc2Dial's text as whole sentences: tidy, with a capital and a final stop, and no condition left hanging."""
    text = re.sub(r"\s*(?<=\w)\s*\n+\s*(?=\w)", ": ", text.strip())  # a heading, and what is under it
    if question := question_for(text):
        return question
    if condition := condition_in(text):
        return f"Is it the case that {condition}?"
    text = re.sub(r"(?:[\s,;:]|(?<=[,;] )(?:and|or)\b)+$", "", tidy(text).lstrip(",;: "))
    if text and not re.search(r"[.?!][\"')]*$", text):
        text += "?" if _QUESTION.match(text) else "."
    return text if re.match(r"\S*(?:\w[.@:]\w|://|[a-z][A-Z])", text) else text[:1].upper() + text[1:]


def briefly(span: str) -> str:
    """The span as a reply. Like an agent, it leaves out a trailing link's text, and later sentences of a long span."""
    sentences = split_sentences(span.strip())
    if len(sentences) > 1 and _ENDED.search(sentences[-2]) and not re.search(r"[.?!:;,]\W*$", tidy(sentences[-1])):
        sentences.pop()
    while len(sentences) > 1 and len(tidy("".join(sentences)).split()) > _REPLY_WORDS and _ENDED.search(sentences[-2]):
        sentences.pop()
    return polish("".join(sentences))


def is_fragment(span: str) -> bool:
    """A heading, clause or list item, rather than one or more sentences."""
    return len(split_sentences(text := tidy(span))) == 1 and not _ENDED.search(text)


def without_verdict(reply: str, span: str) -> str:
    """Drops an opening yes or no that the span doesn't have: a small model guesses those, and a wrong one misleads."""
    verdict = LEADING_ANSWER.match(reply)
    own = LEADING_ANSWER.match(span)
    if not verdict or (own and own[0].strip()[0].lower() == verdict[0].strip()[0].lower()):
        return reply
    return reply[verdict.end() :]
