"""How what stands inside a line of HTML is written in plain text."""

import re

from selectolax.lexbor import LexborNode

from dialdoc_agents.documents.readers.parts import TICKED, UNTICKED, clean
from dialdoc_agents.documents.segment import SUPERSCRIPTS

_BREAK = "\u2028"  # a line break that the author asked for, unlike those of the source
_RAISED = str.maketrans("0123456789+-\u2212", f"{SUPERSCRIPTS}\u207a\u207b\u207b")
_ADDRESS = re.compile(r"(?:https?|ftp)://|mailto:|tel:|[^:#?]+\.(?:pdf|docx?|xlsx?|pptx?|csv|zip)$", re.IGNORECASE)
_ANCHOR_SIGNS = ("#", "\u00b6", "\u00a7", "\U0001f517", "\u21a9", "\u21a9\ufe0e", "^")
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|svg)$", re.IGNORECASE)
_ROMAN = ((100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))


def inline_text(node: LexborNode, *, in_cell: bool) -> str | None:
    """What an element stands for, if that is not the text inside it."""
    tag, attributes = node.tag, node.attributes
    if tag == "br":
        return _BREAK
    if tag in ("del", "s", "strike") or "line-through" in (attributes.get("style") or ""):
        return ""
    if tag == "a" and (attributes.get("href") or "").startswith("#") and node.text(strip=True) in _ANCHOR_SIGNS:
        return ""
    if tag == "sup":
        return raised(node.text())
    if tag == "math":
        return attributes.get("alttext") or _formula(node)
    if tag == "input":
        if attributes.get("type") in ("checkbox", "radio"):
            return f" {TICKED if 'checked' in attributes else UNTICKED} "
        return f" {attributes.get('value') or ''} " if attributes.get("type", "text") == "text" else ""
    if tag in ("img", "svg") or (in_cell and tag in ("i", "span") and not node.text(strip=True)):
        title = node.css_first("title")
        name = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title")
        name = name or (title.text() if title else "")
        in_sentence = node.parent is not None and node.parent.text(deep=False, strip=True)
        if name and not _FILE_NAME.search(name) and (in_cell or in_sentence):  # where a picture stands for a word
            return f" {name} " if in_cell else name
        return "" if tag in ("img", "svg") else None
    return None


def raised(text: str) -> str:
    """A superscript. As ordinary digits, ten cubed would read as 103."""
    if re.fullmatch(r"[-+\u2212\d, ]*", text):
        return text.translate(_RAISED)
    return f"^{text}" if re.fullmatch(r"[a-z](?:[-+\u2212]\d)?|-?\d+[./]\d+", text) else text


def _formula(node: LexborNode) -> str:
    """MathML on one line."""
    for inner in node.css("mfrac, msup, msqrt")[::-1]:
        terms = [text if (text := child.text(strip=True)).isalnum() else f"({text})" for child in inner.iter()]
        root = f"\u221a({inner.text(strip=True)})"
        inner.replace_with(root if inner.tag == "msqrt" else ("/" if inner.tag == "mfrac" else "^").join(terms))
    return node.text(strip=True)


def with_address(label: str, address: str) -> str:
    """A link's text, and its address if that leads to the web or to a download."""
    shown = re.sub(r"^(?:mailto|tel):([^?]*).*", r"\1", address.strip())
    bare = re.sub(r"^\w+://(?:www\.)?", "", shown).rstrip("/")
    if not label.strip() or not _ADDRESS.match(address.strip()) or bare in label.replace(" ", ""):
        return label
    words = label.rstrip().rstrip(f".,;:{SUPERSCRIPTS}")
    return f"{words} <{shown}>{label[len(words) :]}"


def lines_of(text: str) -> str:
    """Without the source's spacing, and with the author's line breaks."""
    return "\n".join(filter(None, map(clean, text.split(_BREAK))))


def item_number(number: int, style: str | None) -> str:
    """`style` is the `type` of an HTML list."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 400:
        return f"{number}."
    text = chr(ord("a") + (number - 1) % 26) * (1 + (number - 1) // 26)
    if style in "iI":
        text = ""
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            text += letters * count
    return f"{text.upper() if style.isupper() else text}."
