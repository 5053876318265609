"""Finds what a reply says that its sources don't."""

import re
from collections.abc import Sequence

from dialdoc_agents.documents.facts import LEADING_ANSWER, NEGATION, facts
from dialdoc_agents.documents.segment import split_sentences
from dialdoc_agents.documents.terms import terms

_WORDS = re.compile(r"[\w']+|[,.;:?!]")
_NAME = re.compile(r"(?<=[a-z\d,] )[A-Z][A-Za-z]+")
_FILLER = re.compile(r"an?|the|to|be|been|of|in|for|you|your|we|it|is|are|will|do|does|any|yet|also|able|that|this")
_NEGATION_REACH = 2  # content words
_LIST_NUMBER = re.compile(r"^\s*(?:Step )?\d{1,2}[.):]\s", re.MULTILINE)
_CODE = re.compile(r"```[^\n]*\n(.*?)```|`([^`\n]+)`", re.DOTALL)
_LITERAL = re.compile(r"^\W*--?[a-zA-Z]|^[.~]*/|/.*/|\w[_=\\]\w|[{}<>]")  # an option, a path, a setting or markup
_NEW_SHARE = 1 / 3  # of an answer's content words, those that neither the source nor the dialogue has
_OPPOSITES = (
    ("before", "after"),
    ("more", "less"),
    ("more", "fewer"),
    ("least", "most"),
    ("over", "under"),
    ("above", "below"),
    ("older", "younger"),
    ("higher", "lower"),
    ("earlier", "later"),
    ("minimum", "maximum"),
    ("increase", "decrease"),
    ("increase", "reduce"),
    ("approved", "denied"),
    ("must", "may"),
    ("required", "optional"),
)


def invents_a_fact(reply: str, sources: str) -> bool:
    """A number, date, amount, phone number, address or name that the sources lack."""
    known = set(re.findall(r"\w+", sources.lower()))
    return bool(set(facts(reply)) - set(facts(sources))) or any(n.lower() not in known for n in _NAME.findall(reply))


def strays(reply: str, span: str) -> bool:
    """For a rewording: it brings in content, loses over a fifth of the span's, or speaks as the user."""
    said, written = set(terms(reply)), set(terms(span))
    as_user = re.search(r"\bI\b", reply) and not re.search(r"\bI\b", span)
    return bool(said - written or len(written - said) > len(written) / 5 or as_user)


def _stances(text: str) -> dict[str, set[bool]]:
    """For each content word, whether it occurs negated, plain, or both."""
    stances: dict[str, set[bool]] = {}
    reach = 0
    for word in _WORDS.findall(text.lower()):
        if NEGATION.search(word):
            reach = _NEGATION_REACH
        elif not word[0].isalnum():
            reach = 0
        elif not _FILLER.fullmatch(word):
            stances.setdefault(word, set()).add(reach > 0)
            reach = max(reach - 1, 0)
    return stances


def opposites_of(word: str) -> set[str]:
    listed = {pair[1 - pair.index(word)] for pair in _OPPOSITES if word in pair}
    return listed | {prefix + word for prefix in ("in", "un", "dis", "il")} | {re.sub("^(in|un|dis|il)", "", word)}


def reverses(reply: str, span: str) -> bool:
    """A negation added or lost, or a word swapped for its opposite. A question may ask about either side of a "not"."""
    said, written = _stances(reply), _stances(span)
    for word in written.keys() - said.keys():
        if opposites_of(word) & (said.keys() - written.keys()):
            return True
    if reply.endswith("?") and not re.search(r"[.!] ", reply):
        return False
    flipped = any(said[word].isdisjoint(written[word]) for word in said.keys() & written.keys())
    return flipped or bool(NEGATION.search(reply) and not NEGATION.search(span))


def fault_in_answer(reply: str, span: str, heading: str, turns: Sequence[str]) -> str:
    """What is wrong with a language model's answer, if anything, in words that go on from "the language model".

    It may echo the dialogue's words, but takes figures and commands from the source alone: a question can be wrong.
    """
    source = f"{heading}\n{span}"
    said, written, asked = (set(terms(text)) for text in (reply, source, " ".join(turns)))
    unnumbered = _LIST_NUMBER.sub("", reply)
    if not reply:
        return "wrote nothing"
    if set(facts(unnumbered)) - set(facts(source)) or invents_a_fact(unnumbered, " ".join([source, *turns])):
        return "gave a figure, name or address that the source lacks"
    commands = [line.strip() for fenced, inline in _CODE.findall(reply) for line in (fenced or inline).splitlines()]
    literals = [word.strip("`*\"'(").rstrip("`*\"'.,;:)") for word in reply.split() if _LITERAL.search(word)]
    if any(text not in source for text in commands + literals):
        return "changed a command"
    verdict = LEADING_ANSWER.match(reply)
    body = reply[verdict.end() :] if verdict else reply
    yes_to_a_no = verdict and not NEGATION.search(verdict[0]) and NEGATION.search(split_sentences(span)[0])
    if yes_to_a_no or reverses(body, span):
        return "may have reversed the source's meaning"
    claims = [set(terms(each)) for each in split_sentences(unnumbered) if not each.rstrip().endswith(":")]
    unfounded = any(claim and claim.isdisjoint(written) for claim in claims)
    answers = said & (set(terms(span)) - asked or written)
    if unfounded or not answers or len(said - written - asked) > len(said) * _NEW_SHARE:
        return "strayed from the source"
    return ""
