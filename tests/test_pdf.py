"""A PDF is read as its pages show it. The files are written here, operator by operator."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from pdfminer.fontmetrics import FONT_METRICS

from fvstudy.data import limits
from fvstudy.files.corpus import read_corpus
from fvstudy.files.folders import File
from fvstudy.files.hyphens import Hyphens
from fvstudy.files.pdf import pdf_html

FILLER = "The rest of this page is about other things, and it is set in the usual size."
FONTS = {"Plain": "Helvetica", "Bold": "Helvetica-Bold", "Italic": "Times-Italic"}
GRADIENT = (
    "<</PatternType 2/Shading<</ShadingType 2/ColorSpace/DeviceRGB/Coords[0 0 600 0]"
    "/Function<</FunctionType 2/Domain[0 1]/N 1/C0[1 0 0]/C1[0 0 1]>>>>>>"
)


def width(text, size=10):
    return sum(FONT_METRICS["Helvetica"][1][letter] for letter in text) * size / 1000


def put(x, y, text, size=10, font="Plain"):
    """Draw text at y from the top. ^{...} is raised, and _{...} is lowered."""
    drawn = ""
    for sign, shifted, level in re.findall(r"([\^_])\{(.*?)\}|((?:(?![\^_]\{).)+)", text):
        rise, scale = {"^": (0.4, 0.7), "_": (-0.25, 0.7), "": (0, 1)}[sign]
        glyphs = (shifted or level).encode("cp1252").hex()
        drawn += f"/{font} {size * scale} Tf {size * rise} Ts <{glyphs}> Tj "
    return f"BT {x} {800 - y} Td {drawn}ET "


def lines(x, y, *texts, size=10, pitch=1.2):
    return "".join(put(x, y + at * size * pitch, text, size) for at, text in enumerate(texts))


def rule(x0, y0, x1, y1):
    return f"{x0} {800 - y0} m {x1} {800 - y1} l S "


def cells(y, *rows, xs=(60, 200, 300)):
    return "".join(
        put(x, y + 16 * at, text)
        for at, row in enumerate(rows)
        for x, text in zip(xs, row, strict=False)
        if text
    )


def write_pdf(path, *pages, annotations=(), trailer=""):
    fonts = "".join(
        f"/{name} <</Type/Font/Subtype/Type1/BaseFont/{base}/Encoding/WinAnsiEncoding>>"
        for name, base in FONTS.items()
    )
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]"
            f"/Resources<</Font<<{fonts}>>/Pattern<</Gradient{GRADIENT}>>>>"
            f"/Annots[{' '.join(annotations)}]/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(page)}>>\nstream\n{page}\nendstream",
        ]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    end = (
        f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    )
    path.write_text(text + table + end)
    return path


def as_read(path):
    html, unread = pdf_html(File.at(path, limits.DOCUMENT_BYTES))
    return re.sub("</?p>", "", html.replace(FILLER, "…")).splitlines(), unread


@pytest.fixture
def read(tmp_path):
    """Return the blocks of a PDF that is read whole, with paragraphs as bare text."""

    def blocks(*pages, **options):
        found, unread = as_read(write_pdf(tmp_path / "a.pdf", *pages, **options))
        assert unread == ""
        return found

    return blocks


def test_a_footnotes_mark_is_left_out_and_its_text_follows_the_paragraph_that_cites_it(read):
    page = (
        lines(
            60, 100, "The choir has 25^{1} singers and 10^{2} players.^{14,15} It hires 80 m^{2}."
        )
        + put(60, 140, "Tours", 15)
        + lines(
            60,
            160,
            "It flew 10^{4} km in 2019^{*} and made CO_{2} on the 3^{rd} tour.",
            FILLER,
        )
        + lines(60, 700, "^{1} Two are", "away.", "* By air.", size=8)
    )
    assert read(page) == [
        "The choir has 25 singers and 10<sup>2</sup> players. It hires 80 m<sup>2</sup>.",
        "Two are away.",
        "<h1>Tours</h1>",
        "It flew 10<sup>4</sup> km in 2019 and made CO<sub>2</sub> on the 3<sup>rd</sup> tour. …",
        "By air.",
    ]


@pytest.mark.parametrize(
    ("text", "note", "expected"),
    [
        ("It has 10^{3} oars.", "3 Or so.", ["It has 10 oars.", "Or so."]),
        ("It has 64³ oars.", "3. Or so.", ["It has 64 oars.", "Or so."]),
        ("It has 64 ^{3}oars.", "3 Or so.", ["It has 64 oars.", "Or so."]),
        ("It has 64^{a} oars.", "^{a}Or so.", ["It has 64 oars.", "Or so."]),
        ("It has 64^{3} oars.", "No note.", ["It has 64<sup>3</sup> oars.", "No note."]),
    ],
)
def test_a_raised_number_is_a_mark_if_the_page_has_its_note(read, text, note, expected):
    assert read(put(60, 100, text) + put(60, 720, note, 8)) == expected


def test_an_endnotes_mark_is_left_out_too(read):
    assert read(put(60, 300, "It has 64^{1} oars."), put(60, 300, "^{1} Some are spare.")) == [
        "It has 64 oars.",
        "Some are spare.",
    ]


@pytest.mark.parametrize(
    ("footer", "kept"),
    [
        ("{}", []),
        ("- {} -", []),
        ("Page {} of 9", []),
        ("Spring issue | {}", ["Spring issue"]),
        ("Printed in Alta. Page {}", ["Printed in Alta."]),
    ],
)
def test_a_sentence_runs_on_past_a_footnote_a_page_number_and_a_header(read, footer, kept):
    texts = (
        lines(
            60,
            660,
            FILLER,
            "The mill^{1} is old, and in a good year the farmers of the valley bring it",
        )
        + put(60, 720, "^{1} Built in 1802.", 8),
        lines(60, 80, "300 sacks of rye."),
    )
    pages = [
        put(60, 50, "Mills of the North") + text + put(280, 760, footer.format(7 + at))
        for at, text in enumerate(texts)
    ]
    assert read(*pages) == [
        "Mills of the North",
        *kept,
        "… The mill is old, and in a good year the farmers of the valley bring it "
        "300 sacks of rye.",
        "Built in 1802.",
    ]


def test_headings_and_sentences_at_the_top_of_each_page_are_no_running_header(read):
    pages = [
        put(60, 70, f"Room {n}", font="Bold") + put(60, 100, f"It has {n} beds.") for n in (1, 2)
    ]
    assert read(*pages) == [
        "<h1>Room 1</h1>", "It has 1 beds.", "<h1>Room 2</h1>", "It has 2 beds."
    ]  # fmt: skip


def test_headings_have_levels_and_no_heading_or_loose_line_enters_a_sentence(read):
    page = (
        put(60, 100, "Targets for 2040", 18) + put(60, 120, "Area 7", 13)
        + put(60, 134, "Forests", font="Bold")
        + lines(60, 146, "60 rangers work in the forests of the northern hills, under Ola", "Dahl.")
        + lines(60, 190, "Part 3", "Lakes cover a tenth of the area, and most of them freeze.")
        + lines(60, 240, "Ola Dahl leads the north team", "Mia Berg leads the south team")
    )  # fmt: skip
    assert read(page) == [
        "<h1>Targets for 2040</h1>",
        "<h2>Area 7</h2>",
        "<h3>Forests</h3>",
        "60 rangers work in the forests of the northern hills, under Ola Dahl.",
        "Part 3",
        "Lakes cover a tenth of the area, and most of them freeze.",
        "Ola Dahl leads the north team",
        "Mia Berg leads the south team",
    ]


@pytest.mark.parametrize(("gutter", "offset"), [(12, 0), (60, 0), (12, 5)])
def test_columns_are_read_one_after_another_whatever_order_they_are_drawn_in(read, gutter, offset):
    columns = [
        ["The old tower was built", "of brick. It stands on a", "hill, and the town has"],
        ["kept it well. The new", "tower is made of steel", "and stands by the sea."],
        ["Both towers are open", "to visitors in summer", "and closed in winter."],
    ]
    step = width(columns[0][0]) + gutter
    drawn = [
        put(60 + step * at, 130 + 12 * row + offset * (at % 2), column[row])
        for row in range(3)
        for at, column in enumerate(columns)
    ]
    page = put(60, 110, "Two towers of the coast and their visitors", 16) + "".join(drawn)
    assert read(page + put(60, 190, "Prices", 16) + put(60, 210, FILLER)) == [
        "<h1>Two towers of the coast and their visitors</h1>",
        " ".join(columns[0] + columns[1]),
        " ".join(columns[2]),
        "<h1>Prices</h1>",
        "…",
    ]


@pytest.mark.parametrize("rules", ["none", "all", "columns"])
def test_a_tables_rows_stay_rows(read, rules):
    ys = {"none": [], "all": [188, 204, 220, 236, 252], "columns": [188, 204, 252]}[rules]
    grid = [rule(55, y, 400, y) for y in ys] + [
        rule(x, 188, x, 252) for x in (55, 195, 295, 400) if ys
    ]
    rows = [
        ("Boat", "Crew", "Port"),
        ("Tern", "4", "Alta"),
        ("Sea Gull", "", "Vik"),
        ("Auk", "9", "Moss"),
    ]
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    assert read(cells(200, *rows) + "".join(grid) + put(60, 280, FILLER)) == [
        f"<table>{body}</table>",
        "…",
    ]


def test_a_table_keeps_its_header_over_two_pages_and_a_wrapped_cell_stays_whole(read):
    def header(y):
        return put(60, y, "Boat", font="Bold") + put(200, y, "State", font="Bold")

    first = header(600) + cells(616, ("Tern", "Laid up since the")) + put(200, 628, "storm")
    assert read(first, header(200) + cells(216, ("Auk", "At sea"))) == [
        "<table><tr><th>Boat</th><th>State</th></tr><tr><td>Tern</td>"
        "<td>Laid up since the storm</td></tr><tr><td>Auk</td><td>At sea</td></tr></table>"
    ]


def test_lists_keep_their_items_and_a_wrapped_number_is_no_item(read):
    page = (
        lines(60, 200, "The number of guests in one room may never be above", "4. Guests may not:")
        + put(70, 224, "•") + lines(90, 224, "light a fire in the", "garden")
        + "100 554 3 3 re f " + put(110, 248, "even in winter")
        + put(70, 260, "•") + put(90, 260, "keep a <dog>")
    )  # fmt: skip
    assert "".join(read(page)) == (
        "The number of guests in one room may never be above 4. Guests may not:"
        "<ul><li>light a fire in the garden<ul><li>even in winter</li></ul>"
        "</li><li>keep a &lt;dog&gt;</li></ul>"
    )


def test_a_manuscripts_line_numbers_are_left_out(read):
    text = ["this sentence runs on for many lines, and it is set with wide spacing"] * 6
    page = lines(30, 200, *map(str, range(11, 17)), pitch=2) + lines(70, 200, *text, pitch=2)
    assert read(page) == [" ".join(text)]


@pytest.mark.parametrize(
    ("wrapped", "whole"),
    [
        ("a manu-|facturer", "a manufacturer"),
        ("an in-|crease", "an increase"),
        ("a long-|term plan", "a long-term plan"),
        ("to re-|cover a chair", "to re-cover a chair"),
        ("to re-|cover, they manu-|factured", "to recover, they manufactured"),
        ("to re-|cover, or re-cover, manu-|factures", "to re-cover, or re-cover, manufactures"),
        ("in 10-|12 or 10\u2013|12 days", "in 10-12 or 10\u201312 days"),
        ("Anna Holm-|Berg", "Anna Holm-Berg"),
        ("pre-|and post-war", "pre- and post-war"),
        ("zorva-|mycin, or zorvamycin", "zorvamycin, or zorvamycin"),
        ("zorva\xad|mycin -|a drug", "zorvamycin - a drug"),
    ],
)
def test_a_hyphen_at_a_lines_end_goes_only_if_it_divides_a_word(wrapped, whole):
    assert Hyphens(wrapped.split("|")).join(wrapped.split("|")) == whole


def test_struck_out_text_is_left_out_and_underlined_text_is_not(read):
    start, old = 60 + width("The fee is "), width("fifty pounds a month")
    page = (
        put(60, 200, "The fee is fifty pounds a month nine pounds.")
        + rule(start, 197, start + old, 197)
        + put(60, 230, "It is due in May.") + rule(60, 231.5, 135, 231.5)
        + put(60, 260, "Parking is free.") + f"60 542.6 {width('Parking is free.')} 0.6 re f "
        + put(60, 290, "Towels are free.")
        + put(60, 320, "A chart.") + rule(20, 317, 500, 317)
    )  # fmt: skip
    marked = "<</Subtype/StrikeOut/Rect[58 506 142 520]/QuadPoints[60 519 140 519 60 507 140 507]>>"
    assert read(page, annotations=[marked]) == [
        "The fee is nine pounds.", "It is due in May.", "A chart."
    ]  # fmt: skip


def test_a_stacked_fraction_stays_in_its_sentence(read):
    x = 60 + width("Take 1")
    stacked = put(x + 1, 194, "1") + rule(x + 1, 197, x + 7, 197) + put(x + 1, 207, "2")
    assert read(put(60, 200, "Take 1") + stacked + put(x + 10, 200, "pills.")) == [
        "Take 1 1/2 pills."
    ]


def test_a_forms_values_stand_beside_their_labels(read):
    def field(x, y, entries):
        right = x + (12 if "Btn" in entries else 90)
        return f"<</Subtype/Widget/Rect[{x} {796 - y} {right} {812 - y}]{entries}>>"

    page = (
        lines(60, 200, "Owner:", "Harbour:", "Code:", pitch=3)
        + lines(80, 300, "It has a radio.", "It has a raft.", pitch=3)
        + put(60, 360, "It was built in ________________ by hand.")
        + "60 409 10 10 re S " + put(80, 390, "It has a mast.")
    )  # fmt: skip
    fields = [
        field(200, 200, "/Parent<</FT/Tx/V<FEFF00C500730065>>>"),
        field(200, 230, "/FT/Ch/V(v)/Opt[[(a)(Alta)][(v)(Vik)]]"),
        field(200, 260, "/FT/Tx/V(secret)/F 2"),
        field(60, 300, "/FT/Btn/V/Yes/AS/Yes"),
        field(60, 330, "/FT/Btn/AS/Off"),
        field(122, 360, "/FT/Tx/V(1961)"),
    ]
    assert "|".join(read(page, annotations=fields)).replace('<input type="checkbox"', "<box") == (
        "Owner: Åse|Harbour: Vik|Code:|<ul><li><box checked> It has a radio.|</li><li><box> It has "
        "a raft.|</li></ul>|It was built in 1961 by hand.|<ul><li><box> It has a mast.|</li></ul>"
    )


def test_text_drawn_twice_is_read_once_and_a_sideways_page_is_turned(read):
    assert read(put(60, 200, "It will fill.") + put(60.3, 200, "It will fill.")) == [
        "It will fill."
    ]
    turned = "0 1 -1 0 700 0 cm " + lines(60, 200, "The wide page is", "read too.")
    assert read(turned) == ["The wide page is read too."]


def test_what_is_not_shown_or_cannot_be_read_is_left_out_and_named(tmp_path):
    page = (
        put(60, 200, "Seen.") + put(700, 200, "Off the page.")
        + "55 495 100 20 re f q 1 g " + put(60, 250, "Unseen.") + put(60, 300, "On black.") + "Q "
        + "q .7 .7 -.7 .7 400 0 cm " + put(60, 600, "DRAFT", 40) + "Q"
    )  # fmt: skip
    unknown = "BT 60 500 Td /Plain 10 Tf <310132> Tj ET"
    assert as_read(write_pdf(tmp_path / "a.pdf", page, "", unknown)) == (
        ["Seen.", "On black.", "1\ufffd2"],
        "1 of its 3 pages have no text; a scan needs OCR first; left out: white text on page 1; "
        "left out: sideways text on page 1; "
        "left out: characters whose font does not say what they are on page 3",
    )


def test_a_gradient_is_not_taken_for_white(read):
    page = "/Pattern cs /Gradient scn " + put(60, 200, "In colour.") + "55 495 200 20 re f 1 g "
    assert read(page + put(60, 300, "On colour.")) == ["In colour.", "On colour."]


def test_a_ligature_and_an_italic_f_keep_their_letters_and_their_spaces(read):
    ligature = "(The sta) Tj /Span<</ActualText(ff)>> BDC (H) Tj EMC ( is here.) Tj"
    italic = put(60, 300, "Half of it is off duty.", font="Italic")
    assert read(f"BT 60 600 Td /Plain 10 Tf {ligature} ET {italic}") == [
        "The staff is here.",
        "Half of it is off duty.",
    ]


@pytest.mark.parametrize("turn", ["0 1 -1 0 700 0", "-1 0 0 -1 600 800", "0 -1 1 0 -300 700"])
def test_the_rules_of_a_turned_page_are_turned_with_its_text(read, turn):
    page = lines(60, 200, "Old price.", "New price.") + rule(60, 197, 60 + width("Old price."), 197)
    assert read(f"{turn} cm {page}") == ["New price."]


def test_a_locked_a_damaged_and_an_overlong_pdf_are_named(tmp_path, monkeypatch):
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{'11' * 32}>/U<{'22' * 32}>>>"
    write_pdf(tmp_path / "locked.pdf", put(60, 200, "Shut."), trailer=lock)
    write_pdf(tmp_path / "long.pdf", put(60, 200, FILLER))
    write_pdf(tmp_path / "short.pdf", put(60, 200, "Open."))
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "short.pdf").read_bytes()[:40])
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 50)
    unread = {}
    assert [page.title for page in read_corpus(tmp_path, unread=unread)] == ["short"]
    assert list(unread) == ["cut.pdf", "locked.pdf", "long.pdf"]
    assert "password" in unread["locked.pdf"] and "limit of 50" in unread["long.pdf"]


@pytest.mark.parametrize("font_type", [3, 42])
def test_another_programs_embedded_fonts_are_read(tmp_path, font_type):
    with rc_context({"pdf.fonttype": font_type}):
        (figure := Figure()).text(0.1, 0.5, "AVA, the kiln, burns\npeat. It is old.")
        figure.savefig(tmp_path / "a.pdf")
    assert as_read(tmp_path / "a.pdf") == (["AVA, the kiln, burns peat. It is old."], "")


def test_threads_read_pdfs_at_once(tmp_path):
    texts = [f"Boat {number} is at sea." for number in range(32)]
    paths = [write_pdf(tmp_path / f"{n}.pdf", put(60, 300, text)) for n, text in enumerate(texts)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(as_read, paths)) == [([text], "") for text in texts]


def test_a_short_last_line_runs_on_past_a_header_that_only_one_page_has(read):
    first = put(60, 200, FILLER) + put(60, 700, "The gallery now owns")
    second = put(60, 40, "Gallery news") + put(60, 90, "450 drawings.")
    assert read(first, second) == ["Gallery news", "…", "The gallery now owns 450 drawings."]


def test_a_title_in_capitals_and_a_note_in_the_bodys_size_stay_apart(read):
    page = lines(60, 200, "HARVEST OF 2020", "15 farms of 80^{1} failed.") + put(
        60, 700, "1 In May."
    )
    assert read(page) == ["HARVEST OF 2020", "15 farms of 80 failed.", "In May."]
