import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import OxmlElement

from dialdoc_agents.documents.reading import parse_document


def lines(name, made):
    made.save(file := io.BytesIO())
    return [line for line in parse_document(name, file.getvalue()).text.split("\n") if line]


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_word_text_reads_as_it_is_shown():
    word = docx.Document()
    paragraph = word.add_paragraph("It holds 10")
    paragraph.add_run("3").font.superscript = True
    paragraph.add_run(" pints").font.strike = True
    paragraph.add_run(" or so").font.hidden = True
    paragraph.add_run(" litres.").font.hidden = False
    word.add_paragraph("Fill it", "List Number")
    word.add_paragraph("Boil it", "List Number")
    assert lines("a.docx", word) == ["It holds 10³ litres.", "1. Fill it", "2. Boil it"]


@pytest.mark.parametrize("mark", ["none", "repeats", "style"])
def test_only_a_marked_first_row_is_a_header(mark):
    word = docx.Document()
    table = word.add_table(2, 2, "Light Grid Accent 1" if mark == "style" else "Table Grid")
    for cell, text in zip(table._cells, ["Role", "Desk", "Clerk", "Front"], strict=True):
        cell.text = text
    if mark == "repeats":
        table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    expected = ["Role: Desk.", "Clerk: Front."] if mark == "none" else ["Role: Clerk, Desk: Front."]
    assert lines("a.docx", word) == expected


def test_slides():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Travel", "Book early\nKeep receipts"
    assert lines("a.pptx", deck) == ["Travel", "• Book early", "• Keep receipts"]


ROWS = [["Prices"], [], ["Plan", "Fee", "Note"], [None, "EUR"], ["Basic", 5, "Small, cheap"]]
READ = ["Prices", "Plan: Basic, Fee EUR: 5, Note: Small, cheap."]


def test_a_sheet_has_its_title_and_units_but_no_hidden_row():
    book = openpyxl.Workbook()
    for row in [*ROWS, ["Old", 1]]:
        book.active.append(row)
    book.active.row_dimensions[6].hidden = True
    assert lines("a.xlsx", book) == READ


@pytest.mark.parametrize("delimiter", ",;\t")
def test_delimited_text(delimiter):
    text = "\r\n".join(delimiter.join(f'"{cell or ""}"' for cell in row) for row in ROWS)
    assert parse_document("a.csv", text.encode("utf-8-sig")).text.splitlines() == READ


def test_open_document_text():
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "style"))
    content = (
        f'<office:document-content {spaces}><office:automatic-styles><style:style style:name="T" style:family="text">'
        '<style:text-properties style:text-position="super 58%"/></style:style></office:automatic-styles>'
        '<office:body><office:text><text:h text:outline-level="1">Tank</text:h>'
        '<text:p>It holds 10<text:span text:style-name="T">3</text:span> litres.</text:p>'
        "</office:text></office:body></office:document-content>"
    )
    file = zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
    assert parse_document("a.odt", file).units() == ["\n\nTank\n", "It holds 10³ litres.\n"]


def test_a_book_is_read_in_the_order_of_its_spine():
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="b/p.opf"/></container>',
        "b/p.opf": '<p><item id="x" href="z%201.xhtml"/><item id="y" href="a.xhtml"/>'
        '<itemref idref="x"/><itemref idref="y"/></p>',
        "b/a.xhtml": "<p>Second.</p>",
        "b/z 1.xhtml": "<p>First.</p>",
    }
    assert parse_document("a.epub", zipped(files)).text == "First.\nSecond.\n"
