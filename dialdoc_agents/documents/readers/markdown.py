"""Markdown, with what site generators add to it: front matter, admonitions and MDX's components."""

import re
import textwrap

import pyromark

from dialdoc_agents.documents.readers.html import html_parts
from dialdoc_agents.documents.readers.parts import Part, clean
from dialdoc_agents.documents.structure import Kind

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_DEFINITION_LIST
    | pyromark.Options.ENABLE_GFM
)
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n(?:#.*\n)*[\w\"'-]+ *[:=](?s:.*?)\n(?:\1|\.\.\.) *$", re.MULTILINE)
_TITLE = re.compile(r"^title *[:=] *[\"']?(.+?)[\"']? *$", re.MULTILINE)
_EXTENSION = re.compile(
    r"""
      (?P<code> ^[ \t>]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}) (?s:.*?) (?:^[ \t>]*(?P=fence)|\Z) | `[^`\n]+` )
    | ^import\ (?:[\w*, ]|\{[^{}]*\})*(?:from\ )?["'][^"'\n]+["'];?\ *$
    | ^export\ (?:const|default|function)\ .*(?:\n.+)*
    | \{/\*[^{}]*\*/\} | \ \{:?\ ?\#[\w-]+\ ?\}\ *$ | ^\{:[^{}\n]*\}\ *$
    | \{\{[<%]\ */?[\w-]+[^{}\n]*[>%]\}\} | ^\{%[^{}\n]*%\}\ *$
    | ^(?P<indent>\ *):{3,}\ *\{?(?P<kind>[\w-]*)\}?(?:\{[^{}\n]*\})?[\[ ]*(?P<title>[^\]\n]*)\]?\ *$
    | ^(?:!!!|\?\?\?\+?|===(?=\ "))\ (?P<label>.+)\n(?P<body>(?:(?:\ {4}|\t).*\n?|\ *\n)*)
    | ~~(?P<struck>[^~\s](?:[^~\n]|\n(?!\n))*)~~
    """,
    re.MULTILINE | re.VERBOSE,
)
_COMPONENT = re.compile(
    r"^ *<([A-Z][\w.]*)((?:\s[^<>]*)?)(?<!/)> *\n((?:(?! *<\1[\s>]).*\n){0,500}?)^ *</\1> *$",
    re.MULTILINE,
)
_TAG = re.compile(r"(?<!\]\()<([A-Za-z][\w-]*)((?:\s[^<>]*)?/?)>")
_NOT_A_TAG = "\ufdd0"  # a non-character. Unlike a backslash, it can be taken out of code again
_NEEDS_NO_END = {"br", "hr", "wbr", "p", "li", "dt", "dd", "tr", "td", "th"}


def markdown_parts(text: str) -> list[Part]:
    front = _FRONT_MATTER.match(text)
    parts = html_parts(_as_html(text[front.end() :] if front else text))
    title = _TITLE.search(front[0]) if front else None
    if title and parts and (parts[0].kind, parts[0].level) != (Kind.HEADING, 1):
        return [Part(Kind.HEADING, clean(title[1]), 1), *parts]
    return parts


def _as_html(text: str) -> str:
    text = _EXTENSION.sub(_plain, text)
    closed = {name.lower() for name in re.findall(r"</([\w:.-]+)", text)}

    def marked(tag: re.Match[str]) -> str:
        """`<your name>` looks like a tag, but nothing closes it and it sets nothing."""
        is_tag = tag[1].lower() in closed or tag[1].lower() in _NEEDS_NO_END or "=" in tag[2] or tag[2].endswith("/")
        return tag[0] if is_tag else f"<{_NOT_A_TAG}{tag[0][1:]}"

    text = _TAG.sub(marked, _without_components(text) if closed else text)
    return pyromark.html(text, options=_OPTIONS).replace(f"<{_NOT_A_TAG}", "&lt;").replace(_NOT_A_TAG, "")


def _plain(match: re.Match[str]) -> str:
    """An extension as ordinary Markdown."""
    if match["code"]:
        return match[0]
    if match["struck"]:
        return f"<del>{match['struck']}</del>"
    if match["label"]:
        label = (re.findall(r'"(.+)"', match["label"]) or [match["label"].capitalize()])[0]
        return f"\n{label}:\n\n{_EXTENSION.sub(_plain, textwrap.dedent(match['body']))}\n"
    if match["kind"]:
        return f"\n{match['indent']}{match['title'] or match['kind'].capitalize()}:\n"
    return ""


def _without_components(text: str, depth: int = 0) -> str:
    """What a component wraps is Markdown, however it is indented."""

    def unwrapped(component: re.Match[str]) -> str:
        if text.count("```", 0, component.start()) % 2:  # an example
            return component[0]
        label = re.search(r"\b(?:title|label)=[\"']([^\"']+)", component[2])
        inner = _without_components(textwrap.dedent(component[3]), depth + 1)
        return f"\n**{label[1]}**\n\n{inner}\n" if label else f"\n{inner}\n"

    return _COMPONENT.sub(unwrapped, text) if depth < 5 else text
