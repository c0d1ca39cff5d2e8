import pytest

from storm.sources.documents import parse

FILLER = (
    "<p>The Marlow reservoir lies in a wooded valley and supplies three towns with drinking water. "
    "It was built after a long drought, and the county has run it ever since.</p>"
)


def read(text, name="a.md"):
    return [passage.text for passage in parse(text.encode(), name).passages]


def page(body, head=""):
    """What is read of `body`, between two paragraphs of a page that has a menu."""
    menu = "<div class=sidebar><ul><li><a href=/>Home</a><li><a href=/n>News</a></ul></div>"
    html = f"<html><head>{head}</head><body>{menu}<article>{FILLER}{body}{FILLER}</article>"
    return read(html, "a.html")[1:-1]


@pytest.mark.parametrize(
    ("marked", "meant"),
    [
        ("2<sup>16</sup> slots and 40 m<sup>2</sup>", "2^16 slots and 40 m^2"),
        ("10<sup>−3</sup> or 2<sup>n+1</sup>", "10^−3 or 2^(n+1)"),
        ("40 metres<sup>2</sup> since the 4<sup>th</sup>", "40 metres^2 since the 4th"),
        (
            "41 gates<sup>3</sup>, since 1962<sup>4</sup>,<sup>5,6</sup> too",
            "41 gates, since 1962, too",
        ),
        ('41<sup><a href="#n">2</a></sup> or 42<a href="#n"><sup>3</sup></a>', "41 or 42"),
        ("3<sup>1</sup>/<sub>2</sub> feet", "3 1/2 feet"),
        ("H<sub>2</sub>O, 101<sub>2</sub> and x<sub>i</sub>", "H2O, 101_2 and x_i"),
        ("<del>900</del> <strike>800</strike> <s>750</s> <ins>700</ins> euros", "700 euros"),
        ('<span style="text-decoration: line-through">900</span> 700', "700"),
        ('run since <time datetime="1962-05-04">4 May 1962</time>', "run since 4 May 1962"),
        ('run since <time datetime="1962-05-04"></time>', "run since 1962-05-04"),
        ("<ruby>青葉<rp>(</rp><rt>あおば</rt><rp>)</rp></ruby>ダム", "青葉ダム"),
        ("<span hidden><span>no</span> not</span> <!-- never --> gates", "gates"),
        ('<span class="share author">Ann Lee</span> as warden', "Ann Lee as warden"),
        ("<math><msup><mi>r</mi><mn>2</mn></msup></math> in area", "`r^2` in area"),
        ("5*3*2 slots, a*b*c, 2**8 or 2**16", "5*3*2 slots, a*b*c, 2**8 or 2**16"),
        ("an __init__ and ~5 km, or H~2~O", "an __init__ and ~5 km, or H~2~O"),
        ("a delay within [2-5] ms", "a delay within [2-5] ms"),
    ],
)
def test_marks_keep_their_meaning_in_html_and_in_markdown(marked, meant):
    expected = [f"The dam has {meant}."]
    assert page(f"<p>The dam has {marked}.</p>") == read(f"The dam has {marked}.") == expected


def test_markdown_marks():
    text = (
        "It costs ~~900~~ **700**.[^a] %%no\n\nnot%% It is *very* 这是*重要*的.\n\n[^a]: Or less."
    )
    assert read(text) == ["It costs 700.", "It is very 这是重要的.", "Or less."]


def test_an_element_hides_the_markdown_inside_it():
    text = "<div hidden>\n\n# No\n\nNo.\n\n<div>\n\nNo.\n\n</div>\n\nNo.\n\n</div>\n\nYes."
    assert read(text) == read("<del>\n\nNo.\n\n</del>\n\n<div>\n\nYes.\n\n</div>") == ["Yes."]


def test_a_pages_own_styles_hide_strike_and_raise():
    style = "<style>.a, span.b {text-decoration: line-through} .c {vertical-align: super}</style>"
    body = "<p>It has <span class=b>nine</span> 2<span class=c>8</span> gates in all.</p>"
    assert page(body, style) == ["It has 2^8 gates in all."]


def test_an_unticked_task_is_a_plan_in_each_of_its_sentences():
    plans = [f"Planned, not yet done: It {does}." for does in ("encrypts", "signs")]
    expected = ["It exports.", " ".join(plans), "It logs."]
    text = "- [x] It exports.\n- [ ] It encrypts. It signs.\n- It logs."
    assert read(text) == read(text, "a.txt") == expected
    assert read("☑ It exports.\n☐ It encrypts. It signs.\n[x] It logs.", "a.txt") == expected
    boxes = "<li><input type=checkbox checked> It exports.<li><input type=checkbox>It encrypts."
    assert page(f"<ul>{boxes} It signs.<li>It logs.</ul>") == expected


def test_what_stands_under_an_unticked_task_is_a_plan_too():
    expected = ["Planned, not yet done: Keys", "Planned, not yet done: It signs.", "It logs."]
    assert read("- [ ] Keys\n\n  - It signs.\n- It logs.") == expected
    nested = "<ul><li><p><input type=checkbox>Keys</p><ul><li>It signs.</ul><li>It logs.</ul>"
    assert read(nested) == expected


@pytest.mark.parametrize(
    "marked",
    [
        '<font face="Symbol">m</font>',
        "<span style=\"font-family: 'Symbol'\">m</span>",
        "<i class=g>m</i>",
    ],
)
def test_a_page_in_the_symbol_font_is_read_as_shown(marked):
    found = page(
        f"<p>The water holds 5 {marked}g a litre.</p>", "<style>.g {font-family:Symbol}</style>"
    )
    assert found == ["The water holds 5 µg a litre."]


@pytest.mark.parametrize(
    ("name", "picture"),
    [("a.md", "![rate](a.png)"), ("a.md", "<img src=a.png>"), ("a.html", "<svg><path/></svg>")],
)
def test_a_sentence_with_a_picture_in_a_words_place_is_left_out(name, picture):
    document = parse(f"It is old. It loses {picture} percent a year.".encode(), name)
    assert [passage.text for passage in document.passages] == ["It is old."]
    assert document.warnings[0].startswith(f"{name}: a picture")


@pytest.mark.parametrize(
    "icon", ["[![b](b.png)](/b)", '<img alt="" src=a.png>', "<img align=left src=a.png>"]
)
def test_an_icon_is_no_hole(icon):
    assert read(f"![Dam](a.png) It is {icon} old. ![Dam](a.png)") == ["It is old."]


def test_a_formula_in_markdown_is_told_from_prices():
    text = r"It holds $5\,\mu g$ or $`10^{-5}`$, for $5-$10 and US$3^ or $4, says `$a^b$`."
    assert read(text) == ["It holds 5 µg or 10^-5, for $5-$10 and US$3^ or $4, says `$a^b$`."]
