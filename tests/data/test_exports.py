"""Tables among titles, notes and totals, laid out as statistics offices and observatories publish them."""

import csv
import datetime as dt
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart, Reference

from tailwise.files import reading
from tailwise.files.options import ReadOptions
from tailwise.files.table import ReadHints, as_array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import spell

SIZE = 30
FIGURES = np.random.default_rng(0).integers(100, 9000, (SIZE, 3)).tolist()
LANDS = [
    f"{first}{last}"
    for first in ("Al", "Bor", "New Cal", "Dor", "Es", "Fin")
    for last in ("ia", "land", "o", "ay", "en")
]


def read(path, expected=(), whole=True, every_row=False, **options):
    """Each column's cells as text."""
    found = {}
    for table in reading.read_file(path, ReadHints(ReadOptions(**options), expected, every_row=every_row), whole=whole):
        for name, column in zip(table.names, table.columns, strict=True):
            cells = ["" if pd.isna(cell) else spell(cell).strip() for cell in as_array(column).tolist()]
            found.setdefault(name, []).extend(cells)
    return found


def lines(pattern):
    rows = zip(LANDS, FIGURES, strict=True)
    return "".join(pattern.format(*row, land=land, year=1990 + at) + "\n" for at, (land, row) in enumerate(rows))


def workbook(rows, path, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([int(cell) if str(cell).isdecimal() else cell or None for cell in row])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


FIRST = [str(row[0]) for row in FIGURES]
SUMS = np.sum(FIGURES, axis=0).tolist()
# The name of the column that holds the first figure, and the file.
EXPORTS = {
    "facts below the header": (
        "Output",
        "Title,Output\nCDID,ABCD\nPreUnit,£\nUnit,m\nRelease date,30-09-2024\nNext release,23 December 2024\n"
        'Important notes,""\n' + lines("{year},{0}"),
    ),
    "quarters below facts": (
        "Output",
        "Title,Output\nCDID,ABCD\nUnit,m\nSource,QNA\nRelease date,30-09-2024\nImportant notes,\n"
        + lines("{year} Q1,{0}"),
    ),
    "facts of each series": (
        "Employed",
        ",Employed,Unemployed\nUnit,000,000\nSeries Type,Trend,Trend\nCollection Month,1,1\n"
        "Series Start,1990-02-01,1990-02-01\nNo. Obs,30,30\nSeries ID,A84L,A85T\n" + lines("{year}-02-01,{0},{1}"),
    ),
    "years for names": (
        "2021",
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-06-28",\n\n"Country Name","2021","2022","2023",\n'
        + lines('"{land}","{0}","","{1}",'),
    ),
    "padded source": (
        "1990 [YR1990]",
        "Country,1990 [YR1990],2000 [YR2000]\n"
        + lines("{land},{0},..")
        + ",,\n,,\n,,\nData from database: Indicators,,\nLast Updated: 06/28/2024,,\n",
    ),
    "flags and their legend": (
        "2021",
        "Data extracted on 01/02/2024 10:00:00,,,,\nDataset:,Output,,,\nLast updated:,26/01/2024 23:00,,,\n"
        ",,,,\nTime frequency,,Annual,,\nUnit,,Million euro,,\n,,,,\nTIME,2021,,2022,2023\nGEO (Labels),,,,\n"
        + lines("{land},{0},,:,{1}")
        + ",,,,\nSpecial value,,,,\n:,not available,,,\n"
        + "Available flags:,,,,\nb,break in time series,,,\np,provisional,,,\n",
    ),
    "a rule and a quoted note": (
        "Bevölkerung",
        "Tabelle: 12411-0001\nBevölkerung: Länder, Stichtag;;\nDeutschland;;\n;Bevölkerung;Fläche\n;Anzahl;qkm\n"
        + lines("{land};{0};{1},5")
        + f'Insgesamt;{SUMS[0]};{SUMS[1] + 15},0\n__________\n"Bis 1989: früheres Gebiet,\nab 2011; neu"\n'
        "© Das Amt, 2024\nStand: 12.03.2024 / 10:11:12\n",
    ),
    "numbered footnotes": (
        "January 2024",
        '"Prices, monthly"\n"Frequency: Monthly"\n"Release date: 2024-04-16"\n\n\n"Geography","Canada",,\n'
        '"Products 3 4","January 2024","February 2024","March 2024"\n,"2002=100",,\n'
        + lines('"{land}","{0}","{1}","{2}"')
        + "\nSymbol legend:\n..,not available\n\nFootnotes:\n"
        + "".join(f'{at},"This index, like others, is not adjusted."\n' for at in range(1, 60))
        + '\n"How to cite: The Office. Table 18-10"\n"https://example.org/t1"\n',
    ),
    "facts above the header": (
        "Value",
        "Land and Ocean Anomalies\nUnits: Degrees Celsius\nBase Period: 1901-2000\nMissing: -999\nYear,Value\n"
        + lines("{year},{0}"),
    ),
    "facts that look like rows": (
        "rain",
        "Station,1234\nLatitude,51.4\nHeight,25\n\nplace,rain\n" + lines("{land},{0}"),
    ),
    "a gap below the header": (
        "Count",
        '"Estimates"\n"date  :","2021"\n\n"Area","Count"\n\n'
        + lines("{land},{0}")
        + '\n,"Some records have been swapped, for privacy."\n',
    ),
    "field formats": (
        "flow",
        "# Provisional data, subject to revision\n#\n#  Site\t0164\tRiver\n" * 12
        + "agency\tsite\tday\tflow\tcode\n5s\t15s\t20d\t14n\t10s\n"
        + lines("GS\t0164\t{year}-01-01\t{0}\tA"),
    ),
    "spaces, units and remarks": (
        "tmax",
        "Northfield (Airport)\nLocation 5078E 1767N, Lat 51.479 Lon -0.449, 25m amsl\n"
        "Estimated data is marked with a * after the value.\n  yyyy  mm  tmax  tmin  sun\n      degC  degC  hours\n"
        + lines("  {year}  1  {0}  {1}*  ---")[:-1]
        + "  Provisional\nSite closed\n",
    ),
    "spaces and a header again": (
        "Jan",
        "  LAND-OCEAN Index in 0.01 degrees Celsius   base period: 1951-1980\n\n  sources: 1880-07/2024\n\n"
        "      Annual Mean\nYear  Jan  Feb  J-D  Year\n"
        + lines("{year}  {0}  {1}  ****  {year}").replace(
            "2001  ", "\n      Annual Mean\nYear  Jan  Feb  J-D  Year\n2001  ", 1
        )
        + "\nDivide by 100 to get changes in degrees Celsius (deg-C).\n\nExample  --  Table Value :  40\n"
        "  change :  0.40 deg-C  or  0.72 deg-F\n",
    ),
    "spaces below comments": (
        "mean",
        "# Use of these data is free, and 2 labs made them.\n#\n" * 20 + "# year mean unc\n" + lines("{year} {0} 0.12"),
    ),
    "totals before notes": (
        "Cases",
        "Notes\tDistrict\tCases\tPeople\n"
        + lines('\t"{land}"\t{0}\t{1}')
        + f'"Total"\t\t{SUMS[0]}\t{SUMS[1]}\n"---"\n'
        + '"Dataset: Causes, 1999-2020"\n"Query Parameters:"\n"1. Figures under ten are hidden."\n"more"\n' * 20,
    ),
    "a rule, a total and more statistics": (
        "Cases",
        "Area,Cases,People\n"
        + lines("{land},{0},{1}")
        + f"-----,-----,-----\nTOTAL,{SUMS[0]},{SUMS[1]}\nMedian,4000,4100\nStd. dev.,2500,2400\n",
    ),
    "a query's count of rows": (
        "Cases",
        "! run 7 of 400, 2020-01-01 12:00\n" * 250 + "Area,Cases,People\n" + lines("{land},{0},{1}") + "\n(30 rows)\n",
    ),
    "a Markdown fence": ("Cases", "```csv\nArea,Cases,People\n" + lines("{land},{0},{1}") + "```\n"),
    "a total by another name, and a mean": (
        "Cases",
        "Area,Cases,People,Rate\n"
        + lines("{land},{0},{1},1.5")
        + f"All areas,{SUMS[0]},{SUMS[1]},1.5\nAverage,{SUMS[0] / SIZE},,\n\n[note 1] Rounded to the nearest one.\n",
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_rows_and_no_others(export, save):
    name, content = EXPORTS[export]
    assert read(save(content), [name])[name] == FIRST
    assert FIRST in read(save(content)).values()


@pytest.mark.parametrize("export", [export for export in EXPORTS if "spaces" not in export])
def test_an_export_is_read_alike_from_a_workbook(export, tmp_path):
    name, content = EXPORTS[export]
    rows = csv.reader(io.StringIO(content), delimiter=max("\t;,", key=content.split(FIRST[5])[0][-30:].count))
    assert read(workbook(rows, tmp_path / "book.xlsx"), [name])[name] == FIRST


TABLES = {
    "numbers": {"year": [str(1990 + at) for at in range(SIZE)], "y": FIRST},
    "mixed": {"land": LANDS, "kind": ["wet", "dry", "dry"] * 10, "y": FIRST},
    "text": {"land": LANDS, "kind": ["wet", "dry", "dry"] * 10, "y": ["yes", "no"] * 15},
    "free text": {"review": [f"we went to {land} and would go there again" for land in LANDS], "y": ["yes", "no"] * 15},
    "one of numbers": {"y": FIRST},
    "one of levels": {"y": ["wet", "dry", "very dry"] * 10},
    "one of names": {"y": LANDS},
}
NOTES = {
    "comments": "# remark {0}, on how it was made",
    "sentences": "These figures were revised in round {0} of the survey.",
    "commas": "Note {0}: figures are rounded, and so, at times, do not add up",
}


@pytest.mark.parametrize("notes", NOTES)
@pytest.mark.parametrize("table", TABLES)
def test_long_notes_above_and_below_any_table_are_skipped(table, notes, save, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 2000)
    block = "".join(NOTES[notes].format(at) + "\n" for at in range(300))
    for separator, gap, expected, whole in ((",", "", ["y"], False), ("\t", "\n", [], True)):
        content = pd.DataFrame(TABLES[table]).to_csv(index=False, sep=separator, lineterminator="\n")
        assert read(save(block + gap + content + gap + block), expected, whole) == TABLES[table]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        ("#10{year},{0},{1}", "#1029,,"),
        ("{land} van der Berg,{0},{1}", "Ann de la Cruz,,"),
        ("{land},{0},{1}", "Mission: Impossible,5,7"),
        ("{land},{0},{1}", "Far,not yet known,"),
        ("{land},{0},{1}", ",,\nA17,,"),
        ("{land},{0},{1}", ",,"),
        ("{land},{0},{1}", "Max,5,7"),
        ("{land},wet,no", "The United States of the North,dry,maybe"),
        ("we saw {land} and liked it a lot", "Verdict: long and dull and not at all what we had hoped to see there."),
        ("{land}", '""\nUnited Lands of Osk'),
    ],
)
def test_a_last_row_that_is_unusual_is_still_a_row(cells, last, save):
    names = ["a", "b", "c"][: cells.count(",") + 1]
    found = read(save(",".join(names) + "\n" + lines(cells) + last + "\n"), names, every_row=True)
    assert found["a"][SIZE:] == [line.split(",")[0].strip('"') for line in last.splitlines()]


def test_settings_that_spaces_would_part_do_not_choose_the_separator(save):
    settings = "".join(f"Key {at},{3 * at}\n" for at in range(40))
    assert read(save(settings + "\nland,y,z\n" + lines("{land},{0},{1}")), ["y"])["y"] == FIRST


def test_a_wrapped_name_is_its_last_row_or_all_its_rows(save):
    path = save(",Paid,Excess,Long\n,Ratio,out,term\nYear,Yield,Ratio,Yield\n" + lines("{year},{1},{0},{2}"))
    assert read(path, ["Ratio"])["Ratio"] == read(path)["Ratio"] == FIRST
    assert read(path, ["Long term Yield"])["Long term Yield"] == [str(row[2]) for row in FIGURES]


def test_a_cell_merged_down_a_column_holds_for_its_rows(tmp_path):
    rows = [
        ["region", "Sales", ""],
        ["", "May", "June"],
        ["north", 1, 2],
        ["", 3, 4],
        ["", 5, 9],
        ["south", 7, 8],
        ["", 2, 1],
    ]
    found = read(workbook(rows, tmp_path / "book.xlsx", ["A1:A2", "B1:C1", "A3:A4", "A6:A7"]))
    assert (list(found), found["region"]) == (["region", "May", "June"], ["north", "north", "", "south", "south"])


def test_an_open_document_spreadsheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = [["region", "town"], ["north", "Leeds"], ["south", "Bath"]]
    cells = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Towns">{cells}</table:table>')
    assert read(tmp_path / "book.ods") == {"region": ["north", "south"], "town": ["Leeds", "Bath"]}


def test_charts_and_front_matter_are_passed_over(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Index"
    data, chart = book.create_sheet("Data"), BarChart()
    data.append(["day", "y"])
    for at, figures in enumerate(FIGURES):
        book["Index"].append(["y", "monthly"])
        data.append([dt.date(2020, 1, at + 1), figures[0]])
    chart.add_data(Reference(data, 2, 1, 2, SIZE))
    book.create_chartsheet("Chart", 0).add_chart(chart)
    book.save(path := tmp_path / "book.xlsx")
    assert read(path, ["y"])["y"] == read(path)["y"] == FIRST
    with pytest.raises(InputError, match="'Chart' is a chart"):
        read(path, sheet="1")
