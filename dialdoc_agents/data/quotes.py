"""Finds a quoted passage in a document, however it was copied, and however the file was read at the time."""

import re
from collections.abc import Iterator
from itertools import accumulate

from dialdoc_agents.common.errors import require
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.readers.parts import clean
from dialdoc_agents.documents.structure import Kind

_RAISED = "\u2070\u00b9\u00b2\u00b3\u2074-\u2079"
# Links' addresses, footnote marks and ticks come and go with the reader, so they match outside the group.
_TOKEN = re.compile(rf"<\w+://[^\s<>]+>|\[(?:\^?\d+|[xX])\]|(\d+(?:[.,]\d+)*|[^\W\d_{_RAISED}]+)")


def find_quote(document: Document, quote: str) -> Span:
    """The one passage that a person means, grown to whole units."""
    spans = places_of(document, quote)
    require(spans, f"{document.id} doesn't contain {quote!r}.")
    require(
        len({span.text.strip() for span in spans}) == 1,
        f"{quote!r} occurs {len(spans)} times in {document.id}. Quote more of it.",
    )
    return spans[0]


def places_of(document: Document, quote: str) -> list[Span]:
    """Each run of units that has the quote's words and figures, in order and with no others among them.

    Case, spacing and punctuation may differ. So may list markers, column names, addresses and footnote marks.
    """
    words = re.findall(r"[^\W_]+", clean(quote))
    if not words:
        return []
    pattern = r"(?<![^\W_])" + r"[\W_]+".join(words) + r"(?![^\W_]|(?<=\d)[.,]\d)"
    places = [match.span() for match in re.finditer(pattern, document.text, re.IGNORECASE)]
    places = places or list(_loose_places(document, clean(quote)))
    return list(dict.fromkeys(document.run(*Span(document, *place).units) for place in places))


def _spelling(token: str) -> str:
    """Letters run together, so that a word may have been split. A number is only ever matched whole."""
    return f"<{token}>" if token[0].isdigit() else token.casefold()


def _spellings(text: str) -> list[str]:
    return [_spelling(token) for token in _TOKEN.findall(text) if token]


def _tokens(document: Document) -> Iterator[tuple[re.Match[str], bool, set[str]]]:
    """Each token, whether a quote may lack it, and which words a quote may have there in addition."""
    first_rows: dict[int, tuple[str, ...]] = {}
    for block in document.blocks:
        span, names = document.run(block.first, block.last).stripped(), set(_spellings(" ".join(block.header)))
        extra = names
        if block.kind is Kind.ROW and not names:  # the first row may once have been taken for column names
            extra = set(_spellings(" ".join(first_rows.get(block.group, ()))))
            first_rows.setdefault(block.group, block.cells)
        for match in _TOKEN.finditer(document.text, span.start, span.end):
            if match[1]:
                yield match, match.start() < span.start + len(block.marker) or _spelling(match[1]) in names, extra


def _loose_places(document: Document, quote: str) -> Iterator[tuple[int, int]]:
    """One pass over the document, which follows every partial match at once."""
    words = _spellings(quote)
    wanted, word_at = "".join(words), dict(zip(accumulate(map(len, words), initial=0), words, strict=False))
    partial: dict[int, int] = {}  # how much of `wanted` has been matched, and from where in the document
    for match, optional, extra in _tokens(document):
        token, advanced = _spelling(match[1]), dict(partial) if optional else {}
        for done, start in [*partial.items(), (0, match.start())]:
            while True:
                if wanted.startswith(token, done):
                    advanced[done + len(token)] = start
                if word_at.get(done) not in extra:
                    break
                done += len(word_at[done])
        if len(wanted) in advanced:
            yield advanced[len(wanted)], match.end()
        partial = {} if len(wanted) in advanced else advanced
