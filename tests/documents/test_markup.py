"""HTML, Markdown and plain text keep their meaning."""

import pytest

from dialdoc_agents.documents.reading import parse_document
from dialdoc_agents.documents.structure import Kind

HTML = {
    "Refunds are <del>not</del> available.": "Refunds are available.",
    "Set <var>n</var>, run <x-key>go</x-key>.": "Set n, run go.",
    "<ol start=3><li>Mix<ol type=a><li>well<li value=4>fast</ol><li>Bake</ol>": "3. Mix\n  a. well\n  d. fast\n4. Bake",
    "<ol type=I reversed start=9><li>Go<li>Stop</ol>": "IX. Go\nVIII. Stop",
    "<ul><li><input type=checkbox checked> Tea<li><input type=checkbox> Milk</ul>": "☑ Tea\n☐ Milk",
    "<dl><dt>-k<dt>--keep<dd><p>Keep files.</dl>": "-k, --keep: Keep files.",
    "<pre>if a &lt; b:\n    go(  1)<br>end</pre>": "if a < b:\n    go(  1)\nend",
    "<p>1 High St<br>Leeds": "1 High St\nLeeds",
    "Use <a href='https://a.example/f'>this form.</a>": "Use this form <https://a.example/f>.",
    "See <a href='https://a.example/'>a.example</a> or <a href=#b>below</a>.": "See a.example or below.",
    "Ask <a href='mailto:hr@a.example?subject=x'>HR</a>.": "Ask HR <hr@a.example>.",
    "Press <img alt=Home> twice.<p><img alt='A photo'>": "Press Home twice.",
    "It is <math><mfrac><mn>3</mn><mn>8</mn></mfrac></math> in.": "It is 3/8 in.",
    "<table><tr><td>Material<td>Titanium<tr><td>Capacity<td>900 ml</table>": "Material: Titanium.\nCapacity: 900 ml.",
    "<table><tr><th>Lid<td>Steel<tr><th>Base<td>Oak</table>": "Lid: Steel.\nBase: Oak.",
    "<table><tr><td>Mon<td>Al<td>Shop<tr><td>Tue<td>Bo<td>Yard</table>": "Mon | Al | Shop\nTue | Bo | Yard",
    "<table><tr><th>Size<th>10<tr><td>Cost<td>4</table>": "Size: Cost, 10: 4.",
    "<table><tr><th rowspan=2>Trip<th colspan=2>Adult<tr><th>One<th>Two<tr><td>Pier<td>4<td>7</table>": (
        "Trip: Pier, Adult One: 4, Adult Two: 7."
    ),
    "<table><tr><th>Item<th>Pro<tr><td>Chat<td><svg aria-label=Yes></svg></table>": "Item: Chat, Pro: Yes.",
    "<p>Open.<p style='DISPLAY: none'>Shut.<p hidden>Gone.": "Open.",
    "<button aria-controls=a>Dogs</button><div id=a hidden>Welcome.</div>": "Dogs\nWelcome.",
    "<div class=cookie-bar>We track.<button>OK</button></div><div id=cookies>Bake them.</div>": "Bake them.",
    "<?xml version='1.0'?><html><head><title/><script src='a'/></head><body><p>Still here.</p>": "Still here.",
}
MARKDOWN = {
    "Sign as <your name> with `<key>` on <table>.": "Sign as <your name> with <key> on <table>.",
    "Costs 1\\.5 \\(net\\)<a name='a'></a>, ~~not~~ ~5 or ~6.": "Costs 1.5 (net), ~5 or ~6.",
    "- [x] Tea\n- [ ] Milk": "☑ Tea\n☐ Milk",
    "```\nimport a from 'a';\n:::note\n<b c> ~~d~~\n```": "import a from 'a';\n:::note\n<b c> ~~d~~",
    "import {A} from './a';\n\n<A>\n    Use **this**.\n</A>\n\n{/* draft */}": "Use this.",
    ":::tip[Save time]\nBook early.\n:::": "Save time:\nBook early.",
    '!!! warning "Hot"\n\n    Wear gloves.\n\nDone.': "Hot:\nWear gloves.\nDone.",
    "---\ntitle: 'Bins'\n---\nOn Monday.": "Bins\nOn Monday.",
    "One.\n\n---\nNote: kept\n\n---\n\nTwo.": "One.\nNote: kept\nTwo.",
    "Free.[^1] Go.\n\n[^1]: On Sundays.": "Free. Go.\nOn Sundays.",
}
TEXT = {
    "\x1b[1;31mError\x1b[0m: disk full.": "Error: disk full.",
    "Phone: 555 0100\nEmail: a@b.example": "Phone: 555 0100\nEmail: a@b.example",
    "Run:\n\n    cd /opt/app\n    ./stop.sh  -f\n\nDone.": "Run:\ncd /opt/app\n./stop.sh  -f\nDone.",
    "1. Mix\n   - flour\n2) Bake": "1. Mix\n  • flour\n2) Bake",
    "-k, --keep\n    Keep the input files.": "-k, --keep: Keep the input files.",
    "The form that you need is online at https://a.example/forms/\nleave.pdf and at the desk.": (
        "The form that you need is online at https://a.example/forms/leave.pdf and at the desk."
    ),
    "| Plan | Fee |\n|------|-----|\n| Plus | $9 |": "Plan: Plus, Fee: $9.",
    "Guide   Page 1\n\nFirst.\n\fGuide   Page 2\n\nSecond.\n": "First.\nSecond.",
}


@pytest.mark.parametrize(
    ("suffix", "source", "text"),
    [(suffix, *case) for suffix, cases in (("html", HTML), ("mdx", MARKDOWN), ("txt", TEXT)) for case in cases.items()],
)
def test_text(suffix, source, text):
    assert parse_document(f"a.{suffix}", source.encode()).text.strip() == text


def test_blocks_know_their_kind_list_and_headings():
    source = "# A\n\n## B\n\n1. Go. Now.\n\n   ```\n   x\n   ```\n2. Stop\n\n## C\n\n|k|v|\n|-|-|\n|1|2|\n"
    document = parse_document("a.md", source.encode())
    assert [(block.kind, block.level, block.marker, block.group) for block in document.blocks] == [
        (Kind.HEADING, 1, "", 0),
        (Kind.HEADING, 2, "", 0),
        (Kind.ITEM, 1, "1.", 1),
        (Kind.CODE, 1, "", 1),
        (Kind.ITEM, 1, "2.", 1),
        (Kind.HEADING, 2, "", 0),
        (Kind.ROW, 0, "", 2),
    ]
    row = document.blocks[-1]
    assert (row.cells, row.header, document.heading_path(row.first)) == (("1", "2"), ("k", "v"), ("A", "C"))


def test_short_lines_that_head_nothing_are_not_headings():
    document = parse_document(
        "a.txt", b"We are shut on these days.\n\nNew Year\n\nMay Day\n\nPARKING\nIt is free.\n\nEnd"
    )
    assert [document.unit(unit).strip() for unit in document.headings] == ["PARKING"]


def test_sentences_hold_their_conditions_and_abbreviations():
    first = "If you are late by Jan. 5, read Sec. 4, eg. the System.Text part. "
    document = parse_document("a.txt", f"{first}Then call.".encode())
    assert [document.run(*pair).text for pair in document.sentences] == [first, "Then call.\n"]
    assert len(document) == 3


def test_long_code_is_cut_at_lines():
    code = "".join(f"    print({number})\n\n" for number in range(300)).rstrip() + "\n"
    document = parse_document("a.md", f"```\n{code}```".encode())
    assert document.text == code and len(document.blocks) == 1 < len(document.sentences)
    assert all(unit.endswith("\n") for unit in document.units())


@pytest.mark.parametrize(("charset", "text"), [("koi8-r", "Отпуск"), ("shift_jis", "休暇"), ("iso-8859-1", "Café")])
def test_a_declared_charset_is_honoured(charset, text):
    assert parse_document("a.html", f"<meta charset={charset}><p>{text}".encode(charset)).text == f"{text}\n"
