"""How far an answer reaches beyond the sentence that was found."""

import re

from dialdoc_agents.chat.library import Library, Sentence
from dialdoc_agents.documents.document import Span
from dialdoc_agents.documents.readers.blocks import BULLET

_LIST_WORDS = 120
_MOST_SENTENCES = 3
_QUALIFIES = re.compile(
    r"\s*(?:However|But|Otherwise|Except|Unless|Instead|Alternatively|Or|Then|After that|If (?:so|not)|The exception"
    r"|In (?:that|this) case|Th(?:is|at) (?:does(?: not|n.t)|only|excludes|includes|applies))\b"
)


def whole_answer(library: Library, sentence: Sentence) -> Span:
    """A sentence, and what completes it: the reply to a question, or the next sentences if they qualify it."""
    document, last = sentence.document, sentence
    for _ in range(_MOST_SENTENCES - 1):
        if last.last + 1 == len(document) or document.is_heading(last.last + 1):
            break
        following = library.covering(document.run(last.last + 1, last.last + 1))[0]
        so_far = document.run(sentence.first, last.last).text.rstrip()
        unfinished = so_far.endswith(("?", ":")) or (len(so_far.split()) < 4 and not so_far.startswith(BULLET))
        if not (unfinished or _QUALIFIES.match(following.span.text)):
            break
        last = following
    return document.run(sentence.first, last.last)


def with_its_list(span: Span) -> Span:
    """A span that announces a list, or stops part-way down the one that it announced, goes on to the list's end."""
    document, (first, last) = span.document, span.units
    if ":\n" not in span.text:
        return span
    while last + 1 < len(document) and len(document.run(first, last).text.split()) < _LIST_WORDS:
        following = document.unit(last + 1)
        in_list = following.startswith(BULLET) or following.split(" ")[0].rstrip(".)").isdigit()
        if document.unit(last).endswith("\n") and not in_list:
            break
        last += 1
    return document.run(first, last)
