import io
import time
import zipfile
from datetime import datetime

import openpyxl
import pytest

from costcore import InputError
from flopsheet.files import workbook
from flopsheet.files.conventions import Conventions
from flopsheet.files.durations import parse_duration_seconds
from flopsheet.files.reading import read_table
from flopsheet.files.totals import drop_total_rows

CLEAN = "date,project,cost\n2026-03-04,Zoë,1234.5\n2026-03-25,llm,-0.25\n"
EXPECTED = (["2026-03-04", "2026-03-25"], ["Zoë", "llm"], [1234.5, -0.25])


def read_spend(content, **conventions):
    table = drop_total_rows(read_table(content, "t.csv", Conventions(**conventions)))
    days = table.dates(table.require("date")).dt.strftime("%Y-%m-%d")
    return (
        days.tolist(),
        table.text(table.require("project")).tolist(),
        table.numbers(table.require("cost")).tolist(),
    )


def xlsx(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Spend")
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "german": "sep=;\nDATE;Project ;Cost (USD)\n04.03.2026;Zoë;1.234,50 $\n25.03.2026;llm;-0,25 $\n",
    "french": "date;project;cost\n04/03/2026;Zoë;1\u202f234,5\n25/03/2026;llm;−0,25\n",
    "accountant": 'Spend, March\n\nDate,Project,Cost,\n3/4/26,Zoë,"$1,234.50",\n,,,\n3/25/26 1:05 PM,llm,($0.25),\nTotal,,"$1,234.25",\n',
    "month names": "date | project | cost\n4 Mar 2026 | Zoë | 1.2345e3\nMarch 25th, 2026 | llm | 0.25-\n\nExported on Friday\n",
    "full-width digits and color codes": CLEAN.replace("1234", "１２３４").replace(
        "llm", "\x1b[32mllm\x1b[0m"
    ),
    "serials": "date,project,cost\n46085,Zoë,1234.5\ndate,project,cost\n46106,llm,'-0.25\n",
    "workbook": xlsx(
        [
            ["Title"],
            [],
            ["date", "project", "cost"],
            [datetime(2026, 3, 4), "Zoë", 1234.5],
            [datetime(2026, 3, 25), "llm", -0.25],
        ]
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(way):
    assert read_spend(SAVED[way]) == EXPECTED


def spend_by(name, rows):
    return "date,project,cost\n" + f"2026-03-04,{name},12.50\n" * rows


@pytest.mark.parametrize("rows", [2, 300])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("name", ["ação", "créé été", "pää", "þýðing", "it’s €5 –—… or £4"])
def test_western_names_are_read_however_many_accents_they_have(name, encoding, rows):
    assert read_spend(spend_by(name, rows).encode(encoding))[1] == [name] * rows


@pytest.mark.parametrize("other_rows", [0, 3000])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Зрение", "cp1251"), ("όραση", "cp1253"), ("言語モデル", "cp932"), ("视觉", "gbk"), ("번역", "cp949")],
)
def test_another_script_is_read_as_utf_8_and_rejected_in_a_legacy_encoding(name, encoding, other_rows):
    text = spend_by("llm", other_rows) + f"2026-03-05,{name},1\n"
    assert read_spend(text.encode())[1][-1] == name
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_spend(text.encode(encoding))


def test_an_ambiguous_date_names_the_cause_and_can_be_answered():
    text = "date,project,cost\n03/04/2026,a,1\n"
    with pytest.raises(InputError, match=r"line 2, column 'date'.*day first or month first") as error:
        read_spend(text)
    assert error.value.field == "date_order"
    assert read_spend(text, date_order="day-first")[0] == ["2026-04-03"]
    assert read_spend("date,project,cost,paid\n03/04/2026,a,1,03/28/2026\n")[0] == ["2026-03-04"]


def test_an_ambiguous_number_names_the_cause_and_can_be_answered():
    text = "date;project;cost\n2026-03-04;a;1,234\n"
    with pytest.raises(InputError, match="thousands or decimals"):
        read_spend(text)
    assert (read_spend(text, decimal="comma")[2], read_spend(text, decimal="point")[2]) == ([1.234], [1234])
    assert read_spend("date;project;cost;hours\n2026-03-04;a;1,234;0,5\n")[2] == [1.234]


def test_thousands_points_between_tabs_are_not_read_as_decimals():
    with pytest.raises(InputError, match="thousands or decimals"):
        read_spend("date\tproject\tcost\n2026-03-04\ta\t86.400\n")


def test_a_project_may_be_called_total():
    assert read_spend("date,project,cost\n2026-03-04,Total,5\n")[1] == ["Total"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            CLEAN + '\n2026-03-26,"two\nlines",1\n2026-03-27,x,#REF!\n',
            "line 7, column 'cost': '#REF!' is not a number",
        ),
        (CLEAN + "2026-02-30,x,1\n", "line 4, column 'date'"),
        (CLEAN + "2026-03-26,x,inf\n", "line 4"),
        (CLEAN + '2026-03-26,x,"1,5"\n', "decimal point"),
        (CLEAN + "2026-03-26,x,1,5\n", "line 4: 4 cells"),
        (CLEAN + '2026-03-26,"x,1\n2026-03-27,y,2\n', "line 4: a quote"),
        ("date,project,cost\n", "no rows"),
        ("a,b\n1,2\n", "no column 'date'"),
        (b"", "empty"),
        (bytes(range(256)) * 9, "not a text file"),
        (b"PK\x03\x04 broken", "damaged"),
        (b"\xd0\xcf\x11\xe0", "Save it as"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_reported_by_line_and_column(content, words):
    with pytest.raises(InputError, match=words):
        read_spend(content)


@pytest.mark.parametrize("cell", ["a" * 19_000 + "@!", "http://" + "a." * 9000 + "!"], ids=["word", "url"])
def test_a_very_long_cell_is_read_quickly_and_whole(cell):
    start = time.process_time()
    assert read_table(f"name,cost\n{cell},1", "t").text("name").tolist() == [cell]
    assert time.process_time() - start < 2


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="more than 1 rows"):
        read_table(CLEAN, "t.csv", max_rows=1)
    with pytest.raises(InputError, match="columns, the limit"):
        read_table("a," * 6000 + "\n1\n", "t.csv")
    monkeypatch.setattr(workbook, "MAX_UNZIPPED_BYTES", 1_000_000)
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2_000_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(bomb.getvalue(), "t.xlsx")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Mar-26", "2026-03-01"),
        ("03/2026", "2026-03-01"),
        ("3 März 2026", "2026-03-03"),
        ("3. Okt. 2026", "2026-10-03"),
        ("mar. 3 févr. 2026", "2026-02-03"),
        ("3 de diciembre de 2026", "2026-12-03"),
        ("3. marraskuuta 2026", "2026-11-03"),
        ("2026-03-31 5:00 PM PST", "2026-04-01 01:00"),
        ("2026-07-01 01:00:00 CEST", "2026-06-30 23:00"),
        ("2026-03-03 10:00 UTC+2", "2026-03-03 08:00"),
        ("2026-03-03 10:00:00 GMT-0800", "2026-03-03 18:00"),
    ],
)
def test_dates_in_other_spellings(cell, moment):
    assert read_table(f"date,cost\n{cell},1", "t").dates("date").tolist() == [datetime.fromisoformat(moment)]


@pytest.mark.parametrize("cells", [["Mar-03"], ["Mar-25", "Mar-26"], ["Foo-26"]])
def test_a_day_with_no_year_is_not_taken_for_a_month(cells):
    with pytest.raises(InputError, match="is not a date"):
        read_table("date,cost\n" + "".join(f"{cell},1\n" for cell in cells), "t").dates("date")


def test_a_zone_that_is_one_of_several_is_asked_about():
    text = "date,cost\n2026-03-03 10:00 IST,1"
    with pytest.raises(InputError) as error:
        read_table(text, "t").dates("date")
    assert error.value.key == "utc_offset"
    assert read_table(text, "t", Conventions(utc_offset="+05:30")).dates("date").tolist() == [
        datetime(2026, 3, 3, 4, 30)
    ]


@pytest.mark.parametrize(
    "written",
    [
        "3 März 2026 18:00",
        "2026-03-03 10:00 PST",
        "Tue Mar  3 10:00:00 PST 2026",
        "Tue Mar 03 2026 10:00:00 GMT-0800 (Pacific Standard Time)",
    ],
)
def test_times_as_programs_print_them(written):
    assert read_table(f"when,n\n{written},1", "t").dates("when").tolist() == [datetime(2026, 3, 3, 18)]


def test_a_workbooks_own_number_is_never_taken_for_thousands():
    with pytest.raises(InputError, match="'2,5' is not a number"):
        read_table(xlsx([["name", "cost"], ["a", 1.234], ["b", "2,5"]]), "t").numbers("cost")


def test_a_decimal_mark_is_offered_with_an_example():
    with pytest.raises(InputError) as question:
        read_table("name;cost\na;1.300", "t").numbers("cost")
    assert question.value.choices["comma"].startswith("1.234,5")


@pytest.mark.parametrize("name", ["€", "£5", "Été à Besançon", "91.2 ± 0.3"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_currency_symbols_and_accents_survive_every_encoding(name, encoding):
    assert read_spend(CLEAN.replace("Zoë", name).encode(encoding))[1][0] == name


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("1-02:30:00", 95_400),
        ("1-2:30:00", 95_400),
        ("1-02:30", 95_400),
        ("1 day, 2:30:00", 95_400),
        ("0 days 00:00:01.5", 1.5),
        ("120:30", 7230),
        ("1h 30m", 5400),
        ("3.51min", 210.6),
        ("1,5 h", 5400),
        ("120 ms", 0.12),
    ],
)
def test_durations(cell, seconds):
    assert parse_duration_seconds(cell) == pytest.approx(seconds)


@pytest.mark.parametrize("cell", ["soon", "-1:00:00", "1:2:3:4:5", "9" * 400 + ":00", "1.2.3h 1:00:00"])
def test_text_that_is_not_a_duration_is_rejected(cell):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration_seconds(cell)
