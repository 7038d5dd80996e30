import pytest
from hypothesis import given
from hypothesis import strategies as st

from flopsheet.tables.export import markdown_text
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
    assert markdown_text(text) == written


@given(st.lists(st.sampled_from([*"a1 -<>=:/@.,|`*$[]\\", "www.", ":material/", "http://"])).map("".join))
def test_nothing_unseen_is_added_to_text_that_may_be_copied(text):
    assert plain(markdown_text(text)) == " ".join(text.split())
