"""Tables that arrive as gzip, zip, Parquet or JSON."""

import gzip
import io
import json
import zipfile
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from costcore import InputError
from flopsheet.files.conventions import Conventions
from flopsheet.files.questions import Question
from flopsheet.files.reading import read_table
from flopsheet.files.text import read_file

CSV = b"name,cost\na,1.5\nb,2\n"
RECORDS = [{"name": "a", "cost": 1.5}, {"name": "b", "cost": 2}]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet(table, **options):
    buffer = io.BytesIO()
    pq.write_table(table, buffer, **options)
    return buffer.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def cells(content, **options):
    return read_table(content, "f", **options).frame.to_dict("list")


FORMS = {
    "gzip": gzip.compress(CSV),
    "gzip in two parts": gzip.compress(CSV[:12]) + gzip.compress(CSV[12:]),
    "zip": zipped({"bill.csv": CSV}),
    "zip from macOS": zipped({"out/": b"", "out/bill.csv": CSV, "__MACOSX/out/._bill.csv": b"\0"}),
    "zip of gzip": zipped({"bill.csv.gz": gzip.compress(CSV)}),
    "Parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "Parquet in row groups": parquet(pa.Table.from_pylist(RECORDS), row_group_size=1, compression="zstd"),
    "Parquet with delta encoding": parquet(
        pa.Table.from_pylist(RECORDS), use_dictionary=False, column_encoding={"name": "DELTA_BYTE_ARRAY"}
    ),
    "JSON": json.dumps(RECORDS, indent=1).encode(),
    "JSON from PowerShell": json.dumps(RECORDS).encode("utf-16"),
    "JSON in an envelope": json.dumps({"ok": True, "errors": [], "data": {"items": RECORDS}}).encode(),
    "JSON Lines": json_lines(RECORDS),
    "gzip of JSON Lines": gzip.compress(json_lines(RECORDS)),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_cells(content):
    assert cells(content) == {"name": ["a", "b"], "cost": ["1.5", "2"]}


@pytest.mark.parametrize("form", ["gzip", "zip", "Parquet", "JSON", "JSON Lines"])
def test_an_unfinished_download_is_rejected(form):
    with pytest.raises(InputError, match=r"incomplete|not valid JSON"):
        cells(FORMS[form][:-6])


def test_parquet_with_damaged_metadata_does_not_end_the_process():
    content = parquet(pa.table({"a": [[1]]}), store_schema=False)
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    errors = 0
    for place in range(footer, len(content) - 8):
        try:
            cells(content[:place] + bytes([content[place] ^ 2]) + content[place + 1 :])
        except InputError:
            errors += 1
    assert errors > 0


def test_text_that_starts_like_another_format_is_text():
    assert cells(b"PAR1,b\n1,2\n") == {"PAR1": ["1"], "b": ["2"]}
    assert cells(b"[day],[cost]\n1,2\n") == {"[day]": ["1"], "[cost]": ["2"]}


def test_a_zip_of_several_files_names_them():
    with pytest.raises(InputError, match=r"contains 'a\.csv' and 'b\.csv'"):
        cells(zipped({"a.csv": CSV, "b.csv": CSV}))


def test_parquet_types():
    evening = datetime(2026, 3, 31, 20, 0, 0, 500_000, timezone(timedelta(hours=-7)))
    columns = {
        "at": pa.array([evening, None], pa.timestamp("ns", "-07:00")),
        "day": [date(2026, 3, 1), None],
        "cost": pa.array([Decimal("0.000000001"), Decimal("1234.5")], pa.decimal128(38, 9)),
        "took": [timedelta(minutes=2), None],
        "project": [{"id": "ml", "labels": [{"key": "a", "value": 'say "é"'}]}, None],
        "tags": pa.array([[("a", "1"), ("b", "2")], []], pa.map_(pa.string(), pa.string())),
        "nothing": [None, None],
    }
    table = read_table(parquet(pa.table(columns)), "f")
    assert table.dates("at").tolist()[0] == datetime(2026, 4, 1, 3)
    assert list(map(Decimal, table.decimals("cost"))) == [Decimal("1e-9"), Decimal("1234.5")]
    assert table.frame[["day", "took", "project.id", "nothing"]].to_numpy().tolist() == [
        ["2026-03-01", "120s", "ml", ""],
        ["", "", "", ""],
    ]
    assert json.loads(table.frame.at[1, "project.labels"]) == [{"key": "a", "value": 'say "é"'}]
    assert list(map(json.loads, table.frame["tags"])) == [
        [{"key": "a", "value": "1"}, {"key": "b", "value": "2"}],
        [],
    ]


def test_json_keeps_every_digit_and_fields_that_some_records_lack():
    text = '[{"cost": 0.12345678901234567890, "id": 9007199254740993}, {"cost": null, "a": {"b": "x"}}]'
    assert cells(text) == {
        "cost": ["0.12345678901234567890", ""],
        "id": ["9007199254740993", ""],
        "a.b": ["", "x"],
    }


def test_a_bad_cell_is_named_by_its_record():
    with pytest.raises(InputError, match="record 2, column 'cost': 'free'"):
        read_table('[{"cost": 1}, {"cost": "free"}]', "f").numbers("cost")
    with pytest.raises(InputError, match="record 2: '7' is not an object"):
        cells('[{"cost": 1}, 7]')


def test_json_with_two_lists_is_a_question():
    text = json.dumps({"charges": RECORDS, "payments": RECORDS[:1]})
    with pytest.raises(Question) as asked:
        cells(text)
    assert (asked.value.field, list(asked.value.choices)) == ("sheet", ["charges", "payments"])
    assert cells(text, conventions=Conventions(sheet="payments"))["name"] == ["a"]


LONG = "x" * 10_000
LARGE_INSIDE = {
    "gzip": gzip.compress(LONG.encode() * 200),
    "zip": zipped({"a.csv": LONG * 200}),
    "Parquet of one repeated text": parquet(pa.table({"a": [LONG] * 200})),
    "Parquet as pandas types it": parquet(pa.table({"a": pa.array([LONG] * 200, pa.large_string())})),
    "Parquet of repeated text in lists": parquet(pa.table({"a": [[{"b": LONG}] * 200]})),
    "Parquet of zeros": parquet(pa.table({"a": [[0] * 1_100_000]})),
}


@pytest.mark.parametrize("content", LARGE_INSIDE.values(), ids=LARGE_INSIDE)
def test_the_size_limit_applies_to_the_unpacked_file(content, tmp_path):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(InputError, match="unpacked, is larger than the limit of 1 MB"):
        read_file(tmp_path / "f", 1_000_000)
    assert read_file(tmp_path / "f", 20_000_000)


@pytest.mark.parametrize("form", ["gzip", "Parquet", "JSON", "JSON Lines"])
def test_the_row_limit_applies_to_every_format(form):
    with pytest.raises(InputError, match="more than 1 rows"):
        cells(FORMS[form], max_rows=1)


def test_json_whose_every_record_has_new_fields_is_rejected():
    # Records are read 5,000 at a time, and neither batch alone has too many fields.
    first_batch = [{f"early {index % 20}": 1} for index in range(5000)]
    with pytest.raises(InputError, match="more than 5,000 columns"):
        cells(json_lines([*first_batch, *({f"field {index}": 1} for index in range(4990))]))
