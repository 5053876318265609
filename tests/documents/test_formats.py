"""The same content reads alike in every format, and what can't be read is refused by name."""

import io
import json
import pickle
import subprocess
import sys
import textwrap
from itertools import zip_longest

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from dialdoc_agents import DialdocError, Document
from dialdoc_agents.common import limits
from dialdoc_agents.documents.reading import parse_document

SECTIONS = {
    "Holiday": (
        "Full-time staff get 27 days of holiday, and the caf\u00e9 doesn\u2019t open while the studio is closed. "
        "If you want time off, ask in the staff portal at least two weeks ahead. Unused days expire on 31 March."
    ),
    "Expenses": (
        "Submit receipts through the staff portal within 30 days of the purchase, or of your return from a trip. "
        "Approved expenses are repaid with your next salary."
    ),
    "Leaving the studio": "The notice period is one month. On your last day, you must hand back:",
}
ITEMS = ["your laptop and charger", "your door badge"]
MARKDOWN = "".join(f"## {h}\n\n{p}\n\n" for h, p in SECTIONS.items()) + "".join(f"- {item}\n" for item in ITEMS)
TEXT = MARKDOWN.replace("## ", "")
HTML = "".join(f"<h2>{h}</h2><p>{p}</p>" for h, p in SECTIONS.items()) + f"<ul><li>{'<li>'.join(ITEMS)}</ul>"
CLEAN = parse_document("clean.md", MARKDOWN.encode()).units()


BOLD_HEADER = ("FONT", (0, 0), (-1, 0), "Helvetica-Bold")


def wrapped(text, width):
    return "\n".join(textwrap.fill(line, width) for line in text.split("\n"))


def make_docx(*, styled=True, rows=()):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    for heading, paragraph in SECTIONS.items():
        if styled:
            document.add_heading(heading, 2)
        else:
            document.add_paragraph().add_run(heading).bold = True
        document.add_paragraph(paragraph)
    for item in ITEMS:
        document.add_paragraph(item, "List Bullet")
    if rows:
        table = document.add_table(len(rows), len(rows[0]))
        for cell, text in zip(table._cells, [text for row in rows for text in row], strict=True):
            cell.paragraphs[0].add_run(text).bold = text in rows[0]
    document.save(file := io.BytesIO())
    return file.getvalue()


def make_pdf(*, paged=False, **options):
    def furniture(canvas, _):
        canvas.drawString(72, 810, "Larkspur Studio handbook")
        canvas.drawString(280, 30, f"Page {canvas.getPageNumber()} of 3")

    styles, story = getSampleStyleSheet(), []
    for heading, paragraph in SECTIONS.items():
        story += [PageBreak()] * (paged and bool(story))
        story += [Paragraph(heading, styles["Heading2"]), Paragraph(paragraph, styles["BodyText"])]
    story += [Paragraph(item, styles["BodyText"], bulletText="-") for item in ITEMS]
    decorate = {"onFirstPage": furniture, "onLaterPages": furniture} if paged else {}
    SimpleDocTemplate(file := io.BytesIO(), **options).build(story, **decorate)
    return file.getvalue()


def build_pdf(story):
    SimpleDocTemplate(file := io.BytesIO()).build(story)
    return file.getvalue()


def test_units_are_headings_clauses_and_list_items():
    assert CLEAN[0] == "\n\nHoliday\n"
    assert CLEAN[2:4] == ["If you want time off, ", "ask in the staff portal at least two weeks ahead. "]
    assert CLEAN[-2:] == ["\u2022 your laptop and charger\n", "\u2022 your door badge\n"]


FORMS = {
    "plain.txt": TEXT.encode(),
    "wrapped.TXT": wrapped(TEXT, 60).replace("\n", "\r\n").encode("utf-8-sig"),
    "dense.txt": TEXT.replace("\n\n", "\n").encode("utf-16"),
    "windows.txt": wrapped(TEXT, 72).encode("cp1252"),
    "underlined.txt": TEXT.replace("Expenses\n\n", "Expenses\n========\n").encode(),
    "wrapped.MD": ("---\ndraft: x\n---\n" + wrapped(MARKDOWN, 50)).replace("\n", "\r\n").encode("utf-8-sig"),
    "page.html": f"<nav>Home</nav><script>x = 1</script><div>{wrapped(HTML, 40)}</div><footer>2020</footer>".encode(),
    "layout.HTM": f"<table><tr><td>{HTML.replace('27 days', '<b>27</b>&nbsp;days')}</td></tr></table>".encode(),
    "styled.docx": make_docx(),
    "bold.DOCX": make_docx(styled=False),
    "one.pdf": make_pdf(),
    "narrow.pdf": make_pdf(pagesize=(340, 842)),
    "paged.PDF": make_pdf(paged=True),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_units(name, tmp_path):
    (tmp_path / name).write_bytes(FORMS[name])
    assert Document.read(tmp_path / name).units() == CLEAN


def test_a_span_knows_its_heading_and_page():
    document = parse_document("paged.pdf", FORMS["paged.PDF"])
    unit = next(index for index, text in enumerate(document.units()) if "Approved" in text)
    assert (document.run(unit, unit).heading, document.run(unit, unit).page) == ("Expenses", 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.md", b"| Plan | Fee |\n|---|---|\n| Basic | $5 |\n| Plus | $5 |\n"),
        ("t.html", b"<table><tr><th>Plan<th>Fee<tr><td>Basic<td rowspan=2><p>$5<tr><td>Plus</table>"),
        ("t.docx", make_docx(rows=[("Plan", "Fee"), ("Basic", "$5"), ("Plus", "$5")])),
        ("t.txt", b"Plan     Fee\n----     ---\nBasic    $5\nPlus     $5\n"),
        ("t.pdf", build_pdf([Table([("Plan", "Fee"), ("Basic", "$5"), ("Plus", "$5")], style=[BOLD_HEADER])])),
    ],
    ids=["md", "html", "docx", "txt", "pdf"],
)
def test_table_rows_carry_their_column_names(name, content):
    assert parse_document(name, content).units()[-2:] == ["Plan: Basic, Fee: $5.\n", "Plan: Plus, Fee: $5.\n"]


ALLOWANCES = [
    ("Allowance", "Amount", "When it is paid"),
    ("Meals", "$18", "Whenever a shift lasts longer than ten hours. Ask first"),
    ("Overnight stay away from home", "", "When you sleep in the cab"),
    ("Boots", "$90", "In January"),
]


def wrapped_table_text():
    rows = [zip_longest(*(textwrap.wrap(cell, 20) for cell in row), fillvalue="") for row in ALLOWANCES]
    return "".join(f"{a:24}{b:10}{c}\n" for row in rows for a, b, c in row).encode()


def wrapped_table_pdf(align):
    style = getSampleStyleSheet()["BodyText"]
    cells = [ALLOWANCES[0], *([Paragraph(cell, style) for cell in row] for row in ALLOWANCES[1:])]
    table = Table(
        cells,
        [90, 120, 120],
        style=[("VALIGN", (0, 0), (-1, -1), align), ("ALIGN", (0, 0), (-1, 0), "CENTER"), BOLD_HEADER],
    )
    return build_pdf([table])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.txt", wrapped_table_text()),
        ("t.txt", "".join("\t".join(row) + "\n" for row in ALLOWANCES).encode()),
        *(("t.pdf", wrapped_table_pdf(align)) for align in ("TOP", "MIDDLE", "BOTTOM")),
    ],
    ids=["spaces", "tabs", "top", "middle", "bottom"],
)
def test_wrapped_and_empty_cells_keep_their_row_and_column(name, content):
    assert parse_document(name, content).units() == [
        "Allowance: Meals, Amount: $18, When it is paid: Whenever a shift lasts longer than ten hours. Ask first.\n",
        "Allowance: Overnight stay away from home, When it is paid: When you sleep in the cab.\n",
        "Allowance: Boots, Amount: $90, When it is paid: In January.\n",
    ]


@pytest.mark.parametrize("name", ["a.html", "a.pdf"])
def test_a_superscript_never_joins_a_number(name):
    html = "The fee is $25.<sup>1</sup> It covers 10<sup>3</sup> litres."
    content = build_pdf([Paragraph(html)]) if name == "a.pdf" else html.encode()
    assert parse_document(name, content).units() == ["The fee is $25.\u00b9 ", "It covers 10\u00b3 litres.\n"]


@pytest.mark.parametrize(("last", "kept"), [(9, False), (1, True)])
def test_a_table_of_contents_goes_but_a_packing_list_stays(last, kept):
    text = f"Contents\n\nScrews ........ 4\nBolts ......... {last}\n\nRead this first."
    assert ("Screws" in parse_document("a.txt", text.encode()).text) == kept


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "empty"),
        ("a.md", "\u2003 \n".encode(), "no text"),
        ("a.txt", bytes(range(256)) * 4, "Save it as UTF-8"),
        ("a.txt", "Отпуск составляет 28 дней.".encode("cp1251"), "Save it as UTF-8"),
        ("a.txt", "The café is open. ".encode() + b"\xff", "Save it as UTF-8"),
        ("a.txt", "The café is open.".encode("mac_roman"), "Save it as UTF-8"),
        ("a.csv", b'a,b\n"1,2\n3,4\n', "quotation marks"),
        ("a.epub", make_docx(), "not an EPUB"),
        ("a.pdf", make_pdf(encrypt="secret"), "encrypted"),
        ("a.pdf", make_pdf()[:300], "damaged"),
        ("a.docx", make_docx()[:3000], "damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0 and so on", "encrypted"),
        ("a.html", b"<div>" * 500 + b"deep", "nested"),
        ("a.html", b"<div>" * 500_000, "nested"),
        ("a.html", b"<table><tr>" + b"<td colspan=99>a" * 9, "columns"),
        ("a.xlsx", b"x", "damaged"),
        ("a.png", b"x", "dialdoc reads .txt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_with_the_cause(name, content, cause):
    with pytest.raises(DialdocError, match=f"{name}: .*{cause}"):
        parse_document(name, content)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("FILE_BYTES", "plain.txt"),
        ("DOCUMENT_CHARACTERS", "plain.txt"),
        ("DOCUMENT_UNITS", "plain.txt"),
        ("SOURCE_CHARACTERS", "wrapped.MD"),
        ("LINES", "plain.txt"),
        ("ELEMENTS", "page.html"),
        ("ELEMENTS", "styled.docx"),
        ("PAGES", "paged.PDF"),
        ("UNPACKED_BYTES", "styled.docx"),
    ],
)
def test_limits(limit, name, tmp_path, monkeypatch):
    (tmp_path / name).write_bytes(FORMS[name])
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DialdocError, match="over 2 "):
        Document.read(tmp_path / name)


def test_text_without_stops_is_cut_and_kept():
    text = " ".join(f"word{number}" for number in range(2000))
    document = parse_document("a.txt", text.encode())
    assert document.text.split() == text.split() and max(map(len, document.units())) < 310


MARKUP = [
    "<table>",
    "<td rowspan=9>",
    "<tr>",
    "<li>",
    "<br>",
    "<b>",
    "</p>",
    "# ",
    "|",
    "-",
    "1. ",
    "\n",
    "\f",
    "\x1b",
    "Word ",
    "a.",
    "\t",
    "    ",
    "<sup>1",
    "Contents",
    "```",
    ":::",
    "<pre>",
    "<dl><dt>",
    "<dd>",
    "<ol type=i>",
    "[x] ",
    "---",
    ",",
    "......3",
]


@given(st.lists(st.sampled_from(MARKUP), max_size=30).map("".join), st.sampled_from([".txt", ".md", ".html", ".csv"]))
def test_any_text_is_read_or_refused_clearly(text, suffix):
    try:
        document = parse_document(f"a{suffix}", text.encode())
    except DialdocError as error:
        assert f"a{suffix}" in str(error)
    else:
        assert all(unit.strip() for unit in document.units()) and "\x1b" not in document.text
        for pairs in (document.sentences, [(block.first, block.last) for block in document.blocks]):
            assert [unit for first, last in pairs for unit in range(first, last + 1)] == list(range(len(document)))


def test_valid_utf8_is_never_taken_for_another_encoding():
    assert "\u8d4c\u5162\u64c2" in parse_document("a.html", f"{HTML}<p>\u8d4c\u5162\u64c2".encode()).text


@pytest.mark.parametrize("name", ["wrapped.MD", "paged.PDF"])
def test_a_document_survives_json_and_pickling(name):
    document = parse_document(name, FORMS[name])
    assert Document.from_json(json.loads(json.dumps(document.as_json()))) == document
    assert pickle.loads(pickle.dumps(document)) == document


def test_a_format_imports_only_its_own_libraries():
    script = (
        "import sys; from dialdoc_agents.documents.reading import parse_document; parse_document('a.txt', b'Hello.');"
        "print(sys.modules.keys() & {'liteparse', 'pypdfium2', 'anydoc', 'pyromark', 'selectolax', 'numpy'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_reference_files_are_read_right(reference):
    for case in json.loads((reference / "files/expected.json").read_bytes()):
        text, at = " ".join(Document.read(reference / "files" / case["file"]).text.split()), 0
        assert all(each in text for each in case["contains"]), case["fault"]
        assert not any(each in text for each in case["lacks"]), case["fault"]
        for each in case["in_order"]:
            at = text.index(each, at) + len(each)
