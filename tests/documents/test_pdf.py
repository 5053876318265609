import io
import random
import shutil
import textwrap

import pypdfium2
import pytest
from playwright.sync_api import sync_playwright
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from dialdoc_agents import DialdocError
from dialdoc_agents.documents.readers.pdf import ocr
from dialdoc_agents.documents.reading import parse_document

BODY = "Helvetica", 10
PROSE = (
    "Every visitor signs the book at the gate, wears a badge while on the site, stays with a member of staff, "
    "keeps to the marked paths between the sheds, leaves all gates as they were found, and hands the badge back "
    "at the lodge before going home in the evening."
)


def pdf(*pages):
    """A page is a function that draws, or lines as (x, y from the top, text[, font, size])."""
    canvas = Canvas(file := io.BytesIO(), (600, 800))
    for page in pages:
        if callable(page):
            page(canvas)
        for x, y, text, *font in () if callable(page) else page:
            canvas.setFont(*font or BODY)
            canvas.drawString(x, 800 - y, text)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def lines(*pages):
    return [line for line in parse_document("a.pdf", pdf(*pages)).text.split("\n") if line]


def column(x, y, texts, *font):
    return [(x, y + 12 * at, text, *font) for at, text in enumerate(texts)]


def test_headers_that_change_by_chapter_go_and_numbered_headings_stay():
    pages = [
        [(72, 30, title), (520, 30, str(n)), (72, 90, f"Day {n}", "Helvetica-Bold", 16), (72, 130, "Sweep the yard.")]
        for n, title in enumerate(["Arrival", "Arrival", "Routine", "Leaving"], 1)
    ]
    assert lines(*pages) == [text for n in range(1, 5) for text in (f"Day {n}", "Sweep the yard.")]


def test_a_dotted_contents_goes_over_two_pages():
    entries = [f"Part {letter} {'. ' * 40}{at + 3}" for at, letter in enumerate("ABCDEF")]
    pages = column(72, 200, ["Contents", *entries[:3]]), column(72, 200, entries[3:]), [(72, 200, "Begin here.")]
    assert lines(*pages) == ["Begin here."]


def test_what_was_wrapped_is_whole_again():
    title = [(72, 150, "Rules for visitors to", "Helvetica", 18), (72, 171, "the Lower Farm", "Helvetica", 18)]
    body = [
        "A self-guided tour needs a reservation, which you can make at https://farm.example/",
        "tours/book.html on any weekday. Please bring the printed proof of your own reser-",
        "vation with you, since nobody at the gate is able to look it up. Children on a self-",
        "guided tour stay with an adult \u2014 it\u2019s safer.",
    ]
    assert lines(title + column(72, 220, body)) == [
        "Rules for visitors to the Lower Farm",
        "A self-guided tour needs a reservation, which you can make at https://farm.example/tours/book.html on any "
        "weekday. Please bring the printed proof of your own reservation with you, since nobody at the gate is able "
        "to look it up. Children on a self-guided tour stay with an adult \u2014 it\u2019s safer.",
    ]


def test_columns_are_read_down_though_both_have_a_gap():
    texts = [PROSE.replace("visitor", who) for who in ("child", "guest", "buyer", "pupil")]
    places = [(60, 150), (60, 300), (320, 150), (320, 300)]
    page = [line for place, text in zip(places, texts, strict=True) for line in column(*place, textwrap.wrap(text, 46))]
    assert lines(sorted(page, key=lambda line: line[1])) == texts


def test_code_keeps_its_lines_and_an_option_its_name():
    code = column(72, 250, ["if (a) {", "    go(1);", "}"], "Courier", 10)
    option = [(72, 320, "-k --keep", "Courier", 10), (100, 332, "Keep the input files.")]
    assert lines(column(72, 150, textwrap.wrap(PROSE, 90)) + code + option)[1:] == [
        "if (a) {",
        "    go(1);",
        "}",
        "-k --keep: Keep the input files.",
    ]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_turned_text(angle):
    def page(canvas):
        canvas.translate(300, 400)
        canvas.rotate(angle)
        for at, text in enumerate(["The total is 37,499.96 in all.", "Pay it by May."]):
            canvas.drawString(-100, -30 * at, text)

    assert lines(page) == ["The total is 37,499.96 in all.", "Pay it by May."]


def test_what_is_cropped_off_is_not_read():
    def page(canvas):
        canvas.setCropBox((0, 300, 600, 700))
        canvas.drawString(72, 690, "Kept at the top.")
        canvas.drawString(72, 500, "Kept in the middle.")
        canvas.drawString(72, 100, "Cut off.")

    assert lines(page) == ["Kept at the top.", "Kept in the middle."]


def test_links_and_form_fields():
    def page(canvas):
        canvas.drawString(72, 600, "Use this form today.")
        canvas.linkURL("https://a.example/f", (95, 597, 143, 611))
        for y, label, checked in ((550, "Tea", True), (520, "Milk", False)):
            canvas.acroForm.checkbox(x=72, y=y - 2, size=12, checked=checked)
            canvas.drawString(92, y, label)

    assert lines(page) == ["Use this form <https://a.example/f> today.", "☑ Tea", "☐ Milk"]


def test_a_table_keeps_its_names_on_later_pages_and_fills_merged_cells():
    rows = [("Zone", "Stop", "Fare"), ("North", "Mill", "$2"), ("", "Pier", "$3")]
    rows += [("South", f"Halt {n}", "$4") for n in range(45)]
    style = [
        ("GRID", (0, 0), (-1, -1), 1, "black"),
        ("FONT", (0, 0), (-1, 0), "Helvetica-Bold"),
        ("SPAN", (0, 1), (0, 2)),
    ]
    SimpleDocTemplate(file := io.BytesIO()).build([Table(rows, 100, style=style)])
    document = parse_document("a.pdf", file.getvalue())
    assert document.units()[:2] == ["Zone: North, Stop: Mill, Fare: $2.\n", "Zone: North, Stop: Pier, Fare: $3.\n"]
    assert (document.units()[-1], document.pages[-1]) == ("Zone: South, Stop: Halt 44, Fare: $4.\n", 2)


def test_two_short_columns_drawn_line_by_line_are_not_a_table():
    texts = [PROSE[:170].replace("visitor", who) + "." for who in ("child", "guest")]
    page = [line for x, text in zip((60, 320), texts, strict=True) for line in column(x, 200, textwrap.wrap(text, 46))]
    assert lines(sorted(page, key=lambda line: line[1])) == texts


def test_struck_words_go_and_underlined_ones_stay():
    story = [Paragraph("Refunds are <strike>not</strike> available <u>in May</u>.")]
    SimpleDocTemplate(file := io.BytesIO()).build(story)
    assert parse_document("a.pdf", file.getvalue()).text == "Refunds are available in May.\n"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium, to save a tagged PDF")
def test_a_tagged_pdf_reads_like_the_page_that_it_was_printed_from():
    short = (
        f"<h1>Visits</h1><p>{PROSE}<ul><li>Boots<li>Coat<ul><li>Hood</ul></ul>"
        "<table border width=100%><tr><th>Gate<td>North<tr><th>Hours<td>Daily</table><p>Fees follow."
        "<table width=100%><tr><th>Who<th>Fee<th>When<tr><td>Adult<td>$4<td>Always<tr><td>Child<td><td>Never</table>"
    )
    rows = "".join(f"<tr><td>Item {n}<td>Red<td>{n}" for n in range(70))
    long = f"<table width=100%><thead><tr><th>Name<th>Colour<th>Count</thead>{rows}</table>"
    prose = "".join("<p>" + f"Rule {n} is kept at all times. " * (200 if n == 4 else 6) for n in range(30))
    with sync_playwright() as driver, driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        tab = browser.new_page()
        for page in short, long, f"<h1>Stock</h1><p>Counted in May.<p>Checked in June.{long}", prose:
            tab.set_content(page)
            printed = tab.pdf(tagged=True, margin={"top": "4cm"})
            assert parse_document("a.pdf", printed).units() == parse_document("a.html", page.encode()).units()


def scan(canvas):
    with pypdfium2.PdfDocument(pdf(column(72, 200, textwrap.wrap(PROSE, 90)))) as printed:
        canvas.drawImage(ImageReader(printed[0].render(scale=2.5).to_pil()), 0, 0, 600, 800)


def test_without_ocr_a_scan_is_named_with_the_command(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    (note,) = parse_document("a.pdf", pdf([(72, 300, "Typed.")], scan, scan)).notes
    assert note.startswith("Pages 2-3 are scanned") and 'pip install ".[ocr]"' in note
    with pytest.raises(DialdocError, match=r"a.pdf: it has no text. Page 1 .*pip install"):
        parse_document("a.pdf", pdf(scan))


@pytest.mark.skipif(not ocr.is_installed(), reason="needs the ocr extra")
def test_with_ocr_a_scan_is_read():
    document = parse_document("a.pdf", pdf([(72, 300, "Typed.")], scan))
    assert (document.units(), document.pages, document.notes) == (["Typed.\n", f"{PROSE}\n"], (1, 2), ())


def sheet(*rows, order=list):
    """A page tagged as one table, as Excel saves a sheet. A row is (bold, {x: text}); `order` is that of its tags."""
    drawn, tags, cell_tags = [], [], []
    first_cell = 7 + len(rows)  # of the file's objects

    def refs(numbers):
        return f"[{' '.join(f'{number} 0 R' for number in numbers)}]"

    for at, (bold, cells) in enumerate(rows):
        y, first = 650 - 16 * at, len(cell_tags)
        for mark, ((x, text), end) in enumerate(zip(cells.items(), [*cells, 540][1:], strict=True), first):
            cell_tags.append(f"<</S/TD/P {7 + at} 0 R/Pg 3 0 R/K {mark}>>")
            drawn.append(f"/P<</MCID {mark}>>BDC BT/F{int(bold)} 10 Tf {x + 3} {y + 4} Td({text})Tj ET EMC")
            drawn += [f"{x} {y} {end - x} 16 re S"] * (len(cells) > 1)
        tags.append(f"<</S/TR/P 6 0 R/K{refs(order([first_cell + first + n for n in range(len(cells))]))}>>")
    stream, font = "\n".join(drawn), "/Type/Font/Subtype/Type1/BaseFont/Helvetica"
    parents = refs(range(first_cell, first_cell + len(cell_tags)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R/StructTreeRoot 5 0 R/MarkInfo<</Marked true>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/StructParents 0"
        f"/Resources<</Font<</F0<<{font}>>/F1<<{font}-Bold>>>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        f"<</Type/StructTreeRoot/K[6 0 R]/ParentTree<</Nums[0{parents}]>>>>",
        f"<</S/Table/P 5 0 R/K{refs(range(7, first_cell))}>>",
        *tags,
        *cell_tags,
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    content = f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()
    return [line for line in parse_document("a.pdf", content).text.split("\n") if line]


def cells(xs, names, *rows):
    return [(row is names, dict(zip(xs, row, strict=True))) for row in (names, *rows)]


def named(names, *rows):
    return [", ".join(map(": ".join, zip(names, row, strict=True))) + "." for row in rows]


XS = 60, 220, 380
FARES = ("Stop", "Zone", "Fare"), ("Mill", "North", "$2"), ("Pier", "South", "$3"), ("Farm", "West", "$5")


@pytest.mark.parametrize("seed", range(3))
def test_cells_tagged_out_of_order_keep_their_columns(seed):
    shuffled = random.Random(seed).sample
    assert sheet(*cells(XS, *FARES), order=lambda row: shuffled(row, len(row))) == named(*FARES)


@pytest.mark.parametrize("x", [60, 250])
@pytest.mark.parametrize("title", ["Fares", "These fares are revised on the first working day of each month."])
def test_a_sheets_title_is_no_column_name(x, title):
    assert sheet((True, {x: title}), *cells(XS, *FARES)) == [title, *named(*FARES)]


@pytest.mark.parametrize("xs", [XS, (60, 150, 300, 450)])
@pytest.mark.parametrize("gap", [0, 1])
def test_a_sheets_second_table_has_its_own_names(xs, gap):
    totals = [row[: len(xs)] for row in (("Month", "Trips", "Late", "Lost"), ("May", *"714"), ("June", *"825"))]
    assert sheet(*cells(XS, *FARES), *[(False, {})] * gap, *cells(xs, *totals)) == named(*FARES) + named(*totals)


def test_names_stop_at_a_bold_row_that_may_be_a_header():
    staff = ("Who", "Role", "Site"), ("Al", "Cook", "Mill"), ("Bo", "Guard", "Pier")
    assert sheet(*cells(XS, *FARES), *cells(XS, *staff)) == [*named(*FARES), *map(" | ".join, staff)]


def test_a_bold_total_keeps_the_names():
    total = "All", "Any", "$10"
    assert sheet(*cells(XS, *FARES), *cells(XS, total)) == named(*FARES, total)


def test_lines_filled_out_with_dots_stay_apart():
    fees = [f"{job} of the boiler {'.' * 60} ${at}5." for at, job in enumerate(("Repair", "Removal", "Service"), 1)]
    assert lines(column(72, 200, fees)) == [fee.replace("." * 60, "\u2026") for fee in fees]


def grids(*tables):
    """Each is its rows and more style, and starts a page."""
    ruled = [("GRID", (0, 0), (-1, -1), 1, "black"), ("FONT", (0, 0), (-1, 0), "Helvetica-Bold")]
    story = [each for rows, *style in tables for each in (Table(rows, 100, style=ruled + style), PageBreak())]
    SimpleDocTemplate(file := io.BytesIO()).build(story)
    return parse_document("a.pdf", file.getvalue()).text.splitlines()


def test_a_new_table_on_the_next_page_has_its_own_names():
    totals = ("Line", "2023", "Q1 2024"), ("Red", "70", "19"), ("Blue", "80", "21")
    assert grids([FARES], [totals]) == named(*FARES) + named(*totals)


def test_a_row_of_words_at_the_top_of_a_page_is_no_header():
    rows = [("Stop", "Zone", "Open"), *((f"Halt {a}{b}", "North", "Daily") for a in "ABCDEFG" for b in "abcdefg")]
    assert grids([rows]) == named(*rows)


def test_a_label_across_a_table_is_not_cut_at_a_column():
    label = "Stops that are served on request only"
    rows = [*FARES[:2], (label, "", ""), *FARES[2:]]
    assert grids([rows, ("SPAN", (0, 2), (2, 2))]) == [*named(*FARES[:2]), label, *named(FARES[0], *FARES[2:])]
