import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flopsheet.files.export import csv_of_columns, escape_cell, escape_markdown, unescape_cell
from flopsheet.files.report import Report, Section
from flopsheet.ledger.entries import Entry
from flopsheet.ledger.export import export_lines
from flopsheet.ledger.ledger import Ledger
from tests.pages.driver import plain


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Start it with --demo --host 0.0.0.0, then", "Start it with `--demo` `--host` 0.0.0.0, then"),
        ("Ask a@b.org.", "Ask `a@b.org`."),
        ("![x](http://h/i.png)", "!\\[x\\]`(http://h/i.png)`"),
        ("flopsheet:ab12 at 12:30", "`flopsheet:ab12` at 12:30"),
        ("a|b:c`d", "a\\|`b:c`\\`d"),
        (":material/home: $5", "`:material`/home: \\$5"),
    ],
)
def test_what_would_become_a_link_or_a_symbol_is_a_code_span(text, written):
    assert escape_markdown(text) == written


@given(st.lists(st.sampled_from([*"a1 -<>=:/@.,|`*$[]\\", "www.", ":material/", "http://"])).map("".join))
def test_nothing_unseen_is_added_to_text_that_may_be_copied(text):
    assert plain(escape_markdown(text)) == " ".join(text.split())


NAME = "a\x1b[2J\x07\x9b\u202e\x7fz"
ESCAPED = "a<U+001B>[2J<U+0007><U+009B><U+202E><U+007F>z"


def test_a_report_escapes_control_codes_in_every_part():
    report = Report(NAME, NAME, [Section(NAME, [NAME], [NAME], [[NAME], [NAME]])])
    assert report.markdown().replace("\\", "").count(ESCAPED) == 7
    assert html.unescape(report.html()).count(ESCAPED) == 8  # also in the window's title


def test_users_text_adds_no_markup_to_an_html_report():
    text = "<script>alert(1)</script> ![a](http://h/i.png) [b](http://h) <http://h> **c** &amp; a|b"
    body = Report(text, text, [Section(text, [text], [text], [[text], [text]])]).html().partition("<main>")[2]
    assert not {"script", "img", "a", "em"} & set(re.findall(r"<(\w+)", body))
    assert html.unescape(re.sub(r"<.*?>", "", body)).count(text) == 7


MARKUP = [*"a1 -+<>=:/@.,|`*_~#![]()&;\\\n", "<b>", "&lt;", "---", "```", "www.", ":material/", "http://"]


@given(st.lists(st.sampled_from(MARKUP)).map("".join).filter(str.strip))
def test_any_text_appears_in_an_html_report_as_typed(text):
    def render(words):
        report = Report(words, words, [Section(words, [words], [words], [[words], [words]])])
        return re.sub("</?code>", "", report.html().partition("<main>")[2])

    escaped = html.escape(" ".join(text.split()), quote=False)
    assert render(text) == render("TEXT").replace("TEXT", escaped)


def test_csv_escapes_control_codes_and_keeps_line_feeds_and_paths():
    text = csv_of_columns({NAME: [NAME, "\r=1", "two\nlines", r"bin\x86", "<U+001B>"]})
    assert text == f'{ESCAPED}\n{ESCAPED}\n<U+000D>=1\n"two\nlines"\nbin\\x86\n<U+003C>U+001B>\n'


@given(
    st.lists(st.sampled_from([*"a'=<>\t\r\n\x1b\x85\u2066", "U+001B>", "<U+003C>", "<U+0041>"])).map("".join)
)
def test_an_escaped_cell_is_read_back_unchanged(text):
    assert unescape_cell(escape_cell(text)) == text


def test_a_ledger_with_control_codes_survives_its_own_export(flopsheet, tmp_path):
    ledger = Ledger.at(None)
    ledger.add(Entry(project=NAME, name=f"={NAME} <U+0007>", day="2026-03-09", cost_usd=5))
    ledger.set_ceiling(NAME, 100)
    exported = "".join(export_lines(ledger))
    assert (exported.count(ESCAPED), exported.replace("\n", "").isprintable()) == (3, True)
    (tmp_path / "export.csv").write_text(exported)
    copy = tmp_path / "copy.db"
    assert flopsheet("ledger import", tmp_path / "export.csv", "--db", copy).status == 0
    (record,) = Ledger(copy).all_records()
    assert (record["project"], record["name"]) == (NAME, f"={NAME} <U+0007>")
    assert [ceiling.project for ceiling in Ledger(copy).all_ceilings()] == [NAME]
