"""Bills go through the page's upload in the forms that clouds deliver."""

import gzip

import pyarrow as pa
from playwright.sync_api import expect

from tests.browser.actions import figure, press, upload
from tests.flopsheet.files.test_formats import json_lines, parquet
from tests.flopsheet.ledger.test_cloud_bills import AS_JSON, BIGQUERY


def test_compressed_bills_are_read_within_the_upload_limit(visit, server, tmp_path):
    (tmp_path / "large.csv.gz").write_bytes(gzip.compress(b"date,cost\n" + b"2026-03-02,1\n" * 2_000_000))
    (tmp_path / "bill.parquet").write_bytes(parquet(pa.Table.from_pylist(BIGQUERY)))
    (tmp_path / "bill.json.gz").write_bytes(gzip.compress(json_lines(AS_JSON)))
    page = visit(f"{server}/budget")
    press(page, "Import", "tab")
    upload(page, "usage_file", tmp_path / "large.csv.gz")
    expect(page.get_by_text("unpacked, is larger than the limit of 20 MB")).to_be_visible()

    upload(page, "usage_file", tmp_path / "bill.parquet")
    expect(figure(page, "Cost in the file")).to_have_text("$749.75")
    press(page, "Save to the ledger")
    upload(page, "usage_file", tmp_path / "bill.json.gz")
    expect(page.get_by_text("0 updated, 2 already there")).to_be_visible()
