"""Undoes what printing did to a text: running lines, a table of contents, and lines that end mid-sentence."""

import re
from collections import Counter
from collections.abc import Sequence

from dialdoc_agents.documents.readers.parts import BULLET, TICKED, UNTICKED

ITEM = re.compile(
    r"""
    (?: (?:[-*+]\ +)? (?: (?P<ticked>\[[xX]\]|[\u2611\u2612]) | (?P<unticked>\[\ \]|\u2610) )
      | (?P<bullet>[-*+\u00b7\u2022\u2023\u25e6\u25aa\u25a0\u25cf\u25cb\u2013\uf0b7\uf0a7])
      | \(?(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)] | \d{1,2}(?:\.\d{1,2})+\.?(?=\s+[A-Z])
    )\s+(?=\S)
    """,
    re.VERBOSE,
)
PAGE_NUMBER = re.compile(
    r"[-\u2013\[ ]*(?:page )?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|/) ?\d+)?[-\u2013\] ]*", re.IGNORECASE
)
LABELLED = re.compile(r"[^:]{0,40}[^\d:]: \S")  # "Phone: 555 0100", but not "Part 2: Fees"
OPTION = re.compile(r"--?[A-Za-z]")
_ADDED_HYPHEN = "\u2010"  # as in manual pages
_CONTENTS = re.compile(r"\s*(?:table of |short )?contents", re.IGNORECASE)
LEADER = re.compile(r"(?:\. *){4}(?:(\d{1,4})|[ivxlc]+)$")
_LINES_WITHOUT_LEADERS = 8  # in a table of contents, chapters often have none
_BROKEN_ADDRESS = re.compile(r"(?:://|\bwww\.)\S*[-_=&?#%]$|\bhttps?:/{0,2}$")
_OPEN_ADDRESS = re.compile(r"(?:://|\bwww\.)\S*[/.]$")
_REST_OF_ADDRESS = re.compile(r"[a-z\d~][\w%-]*(?:[/_=#?]|\.\w)|(?:com|org|net|gov|edu|html?|pdf)\b")


def marker_of(item: re.Match[str]) -> str:
    return TICKED if item["ticked"] else UNTICKED if item["unticked"] else BULLET if item["bullet"] else item[0].strip()


def gap(before: str, after: str) -> str:
    """What stands for the end of a line: nothing after a hyphen or inside a web address, or else a space."""
    end = before[-300:].rpartition(" ")[2]
    if end.endswith(("-", "\xad", "\u2013", "\u2014")) and end[-2:-1].isalnum():
        return " " if after.startswith(("and ", "or ")) else ""
    if "http" not in end and "www." not in end:
        return " "
    return "" if _BROKEN_ADDRESS.search(end) or (_OPEN_ADDRESS.search(end) and _REST_OF_ADDRESS.match(after)) else " "


def joined(lines: Sequence[str]) -> str:
    lines = [line for line in lines if line]
    pairs = zip(lines, [*lines[1:], ""], strict=False)
    return "".join(
        line[:-1] if line[-1] == _ADDED_HYPHEN else line + gap(line, after) for line, after in pairs
    ).rstrip()


def without_running_lines(pages: Sequence[Sequence[str]]) -> list[list[str]]:
    """Drops a page's first and last line if it is a page number, or recurs, its number apart, on half of the pages."""

    def outer(page: Sequence[str]) -> dict[int, str]:
        filled = [at for at, line in enumerate(page) if line.strip()]
        return {
            at: re.sub(r"(?i)(?:page |\s\s)\d+|^\d+\s\s", "", page[at].strip()).replace(" ", "")
            for at in filled[:1] + filled[-1:]
        }

    if len(pages) == 1:
        return [list(pages[0])]
    pages = [page for page in pages if any(page)]
    counts = Counter(text for page in pages for text in set(outer(page).values()))
    kept = []
    for page in pages:
        often = {at for at, text in outer(page).items() if counts[text] >= max(2, len(pages) / 2 - 1)}
        dropped = often | {at for at in outer(page) if PAGE_NUMBER.fullmatch(page[at].strip())}
        lines = "\n".join(line for at, line in enumerate(page) if at not in dropped).strip("\n").split("\n")
        kept.append(lines if lines[0].lstrip()[:1].islower() else ["", *lines])
    return kept


def contents_of(lines: Sequence[str]) -> set[int]:
    """Which lines are a table of contents: that heading, and under it dotted leaders to rising page numbers."""
    found: set[int] = set()
    for start in (at for at, line in enumerate(lines) if _CONTENTS.fullmatch(line)):
        end, numbers, at = start, list[int](), start + 1
        while start not in found and at < min(len(lines), end + _LINES_WITHOUT_LEADERS):
            if leader := LEADER.search(lines[at][-40:]):
                end = at
                numbers += [int(leader[1])] if leader[1] else []
            at += 1
        if end > start and numbers[:10] == sorted(numbers[:10]):  # a list of figures may follow, and start again
            found.update(range(start, end + 1))
    return found


def without_contents(lines: Sequence[str]) -> list[str]:
    contents = contents_of(lines)
    return [line for at, line in enumerate(lines) if at not in contents]
