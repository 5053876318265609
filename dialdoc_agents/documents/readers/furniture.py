"""Takes from a web page what its reader doesn't see, or doesn't read: menus, banners and hidden messages."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NEVER_READ = (
    "script, style, noscript, template, select, iframe, dialog, annotation, annotation-xml, rp, "
    "[role=doc-noteref], a.footnote-ref, .footnote-definition-label, "
    "a.headerlink, a.hash-link, .mw-editsection, .linenos, .lineno, "
    "sup > a[href^='#'], a[href^='#'] > sup, a[href^='#fnref'], a[href^='#_ftn'], [role=doc-backlink], .sdfootnotesym"
)
_AROUND = (
    "nav, [role=navigation], [role=contentinfo], [role=banner], [role=search], [role=dialog], [role=alertdialog], "
    ":is(footer, header, aside):not(:is(main, [role=main], article, section, blockquote, figure) *):not(aside[class]), "
    "[class*=breadcrumb i], p:has(a[accesskey]), table.nav, .skip-link, "
    ".navbar, .navheader, .navfooter, .toc, #toc, aside.sidebar, #sidebar, #footer"
)
_CONSENT = ":is([id*=cookie i], [class*=cookie i], [id*=consent i], [class*=consent i], [id*=gdpr i], [class*=gdpr i])"
_BUTTON = "button, [role=button], [type=button], [type=submit], a[href='#'], a[onclick], a[class*=btn]"
_HIDDEN = "[hidden], [style*=none i], [style*=hidden i], .hidden, .d-none"
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_PANEL = re.compile(r"accordion|collaps|panel|answer|faq|\btabs?\b|region|until-found", re.IGNORECASE)
_IN_TEXT = ":is(p, li, td, th, dt, dd, summary, h1, h2, h3, h4, h5, h6) *"


def content_of(tree: LexborHTMLParser) -> LexborNode | None:
    """The element that holds the page's own text, with everything else removed from it."""
    mains = tree.css("main:not([hidden]), [role=main]")
    root = next((main for main in mains if main.text(strip=True)), tree.body)
    if root is None:
        return None
    _remove(root, root.css(_NEVER_READ))
    opened = {
        name.lstrip("#")
        for node in root.css("[aria-controls], [data-target], [data-bs-target]")
        for key in ("aria-controls", "data-target", "data-bs-target")
        for name in (node.attributes.get(key) or "").split()
    }
    _remove(root, [node for node in root.css(_HIDDEN) if _is_hidden(node) and not _opens(node, opened)])
    banners = [node for node in root.css(_CONSENT) if node.css_first(_BUTTON)]
    _remove(root, [node for node in root.css(_AROUND) + banners if not node.css_first("h1, article")])
    buttons = root.css(f"button:not([aria-expanded], [aria-controls], {_IN_TEXT})")
    _remove(root, [node for node in buttons if not node.text().strip().endswith("?")])
    return root


def _is_hidden(node: LexborNode) -> bool:
    classes = (node.attributes.get("class") or "").split()
    by_class = bool({"hidden", "d-none"} & set(classes)) and not any(":" in c or c.endswith("-block") for c in classes)
    return by_class or "hidden" in node.attributes or bool(_HIDING_STYLE.search(node.attributes.get("style") or ""))


def _opens(node: LexborNode, opened: set[str]) -> bool:
    """Whether it is a closed panel, such as an answer in a list of questions, that a click would show."""
    names = " ".join(node.attributes.get(key) or "" for key in ("class", "id", "role", "hidden"))
    before = node.prev
    before = before.prev if before is not None and before.is_text_node and not before.text().strip() else before
    asked = before is not None and before.text().strip().endswith("?")
    return node.id in opened or "aria-labelledby" in node.attributes or asked or bool(_PANEL.search(names))


def _remove(root: LexborNode, nodes: list[LexborNode]) -> None:
    for node in nodes:
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)  # which only detaches it, so the others stay valid
