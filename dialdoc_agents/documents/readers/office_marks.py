"""anydoc reads neither superscripts, hidden text nor which rows are headers. These are put into the text first."""

import io
import re
import zipfile

from dialdoc_agents.documents.readers.inline import raised

HEADER_MARK = "\ufdd0"  # a non-character
_ON = r'(?! w:val="(?:0|false|off)")'
_RUN = re.compile(r"<([wa]):r[ >].*?</\1:r>", re.DOTALL)
_RUN_TEXT = re.compile(r"(<[wa]:t(?: [^<>]*)?>)([^<]*)")
_HIDDEN = re.compile(rf"<w:vanish\b{_ON}")
_RAISED = re.compile(r'w:val="superscript"| baseline="[1-9]')
_ODF_RAISED = re.compile(r'style:name="([^"]+)"[^<>]*>\s*<style:text-properties[^<>]*text-position="(?:super|[1-9])')
_ODF_SPAN = re.compile(r'(<text:span text:style-name="([^"]+)">)([^<]*)')
_HEADER_ROW = re.compile(
    rf'<w:tblHeader\b{_ON}|<a:tblPr[^<>]* firstRow="(?:1|true)"|<table:table-header-rows>'
    r'|<w:tblStyle w:val="(?P<style>[^"]+)"(?![^\n]{0,600}?<w:tblLook[^<>]* w:firstRow="0")'
)
_PARAGRAPH_END = {
    "<w": ("</w:p>", f"<w:r><w:t>{HEADER_MARK}</w:t></w:r>"),
    "<a": ("</a:p>", f"<a:r><a:t>{HEADER_MARK}</a:t></a:r>"),
    "<t": ("</text:p>", HEADER_MARK),
}


def with_marks(files: dict[str, bytes]) -> bytes:
    """The archive of these files, as anydoc should see it."""
    texts = {name: content.decode(errors="surrogateescape") for name, content in files.items()}
    styles = texts.get("word/styles.xml", "").split("<w:style ")
    headed = {name for style in styles if '"firstRow"' in style for name in re.findall(r'styleId="([^"]+)"', style)}
    raised_styles = set(_ODF_RAISED.findall(texts.get("styles.xml", "") + texts.get("content.xml", "")))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, xml in texts.items():
            if _HIDDEN.search(xml) or _RAISED.search(xml):
                xml = _RUN.sub(_run, xml)
            xml = _ODF_SPAN.sub(lambda span: span[1] + raised(span[3]) if span[2] in raised_styles else span[0], xml)
            archive.writestr(name, _with_header_marks(xml, headed).encode(errors="surrogateescape"))
    return packed.getvalue()


def _run(run: re.Match[str]) -> str:
    if _HIDDEN.search(run[0]):
        return _RUN_TEXT.sub(r"\1", run[0])
    return _RUN_TEXT.sub(lambda text: text[1] + raised(text[2]), run[0]) if _RAISED.search(run[0]) else run[0]


def _with_header_marks(xml: str, headed_styles: set[str]) -> str:
    """In the first paragraph of each row that is declared a header, or that its table's style sets off."""
    pieces, done = [], 0
    for row in _HEADER_ROW.finditer(xml):
        end, mark = _PARAGRAPH_END[row[0][:2]]
        at = xml.find(end, row.end(), row.end() + 20_000)
        if at > done and (not row["style"] or row["style"] in headed_styles):
            pieces += [xml[done:at], mark]
            done = at
    return "".join([*pieces, xml[done:]])
