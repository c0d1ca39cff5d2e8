import pytest

from storm.core.errors import SourceError
from storm.evidence.quotes import spans
from storm.sources.documents import parse
from tests.sources.test_marks import page, read

TOWNS = ["Town: Elm; Dead: 6", "Town: Oak; Dead: 7"]
YEARS = ["Town: Elm; 2020 Dead: 1; 2020 Hurt: 2; 2021 Dead: 3; 2021 Hurt: 4"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<tr><th>Basin<th>Year<th>Flow<tr><td rowspan=2>North<td>2021<td>41<tr><td>2022<td>45",
            ["Basin: North; Year: 2021; Flow: 41", "Basin: North; Year: 2022; Flow: 45"],
        ),
        (
            "<tr><th rowspan=2>Town<th colspan=2>2020<th colspan=2>2021"
            "<tr><th>Dead<th>Hurt<th>Dead<th>Hurt<tr><td>Elm<td>1<td>2<td>3<td>4",
            YEARS,
        ),
        (
            "<tr><td rowspan=2>Town<td colspan=2>Homes<tr><td>2010<td>2020<tr><td>Elm<td>9<td>12",
            ["Town: Elm; Homes 2010: 9; Homes 2020: 12"],
        ),
        (
            "<tr><th>Dam<th>Towns<th>Farms<tr><th>Upper<td><ul><li>Elm<li>Ash</ul><td>9<br>12",
            ["Dam: Upper; Towns: Elm, Ash; Farms: 9, 12"],
        ),
        ("<tr><td>Town<td>Dead<tr><td>Elm<td>6<tr><td>Oak<td>7", TOWNS),
        ("<tr><th colspan=2>Toll<tr><td><b>Town</b><td><b>Dead</b><tr><td>Elm<td>6", TOWNS[:1]),
        ("<tr><td>Owner<td>County<tr><td>Use<td>Water", ["Owner: County", "Use: Water"]),
        ("<tr><th>Owner<td>County<tr><th>Gates<td>4", ["Owner: County", "Gates: 4"]),
        ("<tr><td>Elm<td>6<td>2<tr><td>Oak<td>7<td>3", ["Elm; 6; 2", "Oak; 7; 3"]),
        (
            "<tr><th>Town<th>Dead<tr><td colspan=2>North<tr><td>Elm<td>6",
            ["North; Town: Elm; Dead: 6"],
        ),
        (
            '<tr><th>Plan<th>Was<th>Is<tr><td>Pro<td style="text-decoration:line-through">9<td>7',
            ["Plan: Pro; Is: 7"],
        ),
    ],
)
def test_an_html_table_in_a_page_and_in_markdown(rows, expected):
    spaced = rows.replace("<tr>", "\n\n<tr>")
    assert page(f"<table>{rows}</table>") == read(f"<table>{rows}</table>") == expected
    assert read(f"<table>{spaced}</table>") == expected


def test_a_table_that_lays_out_a_page_is_not_rows():
    assert read("<table><tr><td><h2>Dam</h2><p>It is old.<td><p>It leaks.</table>") == [
        "It is old.",
        "It leaks.",
    ]


def test_spans_are_bounded():
    with pytest.raises(SourceError, match="merged cells"):
        read("<table><tr><td colspan=9999 rowspan=0>a<td>b" + "<tr><td>c" * 200 + "</table>")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Town,2020,,2021,\n,Dead,Hurt,Dead,Hurt\nElm,1,2,3,4", YEARS),
        (",2020,,2021,\nTown,Dead,Hurt,Dead,Hurt\nElm,1,2,3,4", YEARS),
        ("Town,Homes,\n,2010,2020\nElm,9,12", ["Town: Elm; Homes 2010: 9; Homes 2020: 12"]),
        ("Town,2020,2021\nElm,6,7", ["Town: Elm; 2020: 6; 2021: 7"]),
        ("2019,40\n2020,55", ["2019: 40", "2020: 55"]),
        ("Elm,6,red\nOak,7,blue", ["Elm; 6; red", "Oak; 7; blue"]),
        ("Town,Dead\n\nElm,6\n\nOak,7", TOWNS),
        (",,\n,Town,Dead\n,Elm,6\n,,\n,Oak,7\n,Town,Dead", TOWNS),
        ("Town,Dead\nElm,6\nOak,7\n\nPrices\nPlan,Price\nPro,9", [*TOWNS, "Plan: Pro; Price: 9"]),
        ("Town,Dead\nElm,6\nOak,7\n,\nPlan,Owner\nPro,Ann", [*TOWNS, "Plan: Pro; Owner: Ann"]),
        ("Town,Dead\nElm,6\n\nAsh,n/a\nOak,7", [TOWNS[0], "Town: Ash; Dead: n/a", TOWNS[1]]),
        *(
            (
                f"Report,Sales\nDate,2024-01-01\n{gap}Town,Units,Price\nElm,6,10",
                ["Report: Sales", "Date: 2024-01-01", "Town: Elm; Units: 6; Price: 10"],
            )
            for gap in ("", "\n", ",,\n")
        ),
        (
            'Who\tSaid\nAnn\t"It broke\nBo\t"a ""b"""\nCy\tIt is 5"',
            ['Who: Ann; Said: "It broke', 'Who: Bo; Said: a "b"', 'Who: Cy; Said: It is 5"'],
        ),
        ('Who\tSaid\nAnn\t"It\nbroke"', ["Who: Ann; Said: It broke"]),
    ],
)
def test_the_shapes_of_a_sheet(text, expected):
    assert read(text, "a.csv") == expected


def test_a_stray_quote_never_joins_rows():
    with pytest.raises(SourceError, match="line 2"):
        read('Who,Said\nAnn,"It broke\nBo,It held\nCy,The 5" pipe', "a.csv")


def test_every_cell_of_a_wide_row_is_evidence_beside_the_rows_name():
    names = ",".join(f"gauge {n}" for n in range(300))
    values = ",".join(f"{n}.5" for n in range(300))
    passages = parse(f"Dam,{names}\nUpper,{values}".encode(), "a.csv").passages
    assert all(p.text.startswith("Dam: Upper; ") and list(spans(p)) for p in passages)
    cells = [cell for passage in passages for cell in passage.text.split("; ")[1:]]
    assert cells == [f"gauge {n}: {n}.5" for n in range(300)]


@pytest.mark.parametrize(
    "text",
    [
        "| Town | Dead |\n|---|---|\n| Elm | 6 |\n| Oak | 7 |",
        "+------+------+\n| Town | Dead |\n+======+======+\n| Elm  | 6    |\n| Oak  | 7    |",
        "Town  Dead\n----  ----\nElm      6\nOak      7",
        "Town\tDead\nElm\t6\nOak\t7",
    ],
)
def test_tables_in_plain_text(text):
    assert read(text, "a.txt") == TOWNS


def test_markdown_tables_with_two_rows_of_names_or_a_list_in_a_cell():
    rule = "|---" * 5 + "|"
    assert read(f"|Town|2020||2021||\n{rule}\n||Dead|Hurt|Dead|Hurt|\n|Elm|1|2|3|4|") == YEARS
    assert read("|Dam|Towns|\n|-|-|\n|Upper|Elm<br>Ash|") == ["Dam: Upper; Towns: Elm, Ash"]
    assert read("| | |\n|-|-|\n|Town|Dead|\n|Elm|6|\n|Oak|7|") == TOWNS
