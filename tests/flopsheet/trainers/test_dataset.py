"""Counting and measuring datasets. The tokenizer makes each word one token, so lengths can be counted by eye."""

import codecs
import csv
import gzip
import io
import json
import tracemalloc

import pyarrow as pa
import pytest
from pyarrow import parquet
from pytest import approx

from costcore.base.errors import InputError
from flopsheet.trainers import dataset_rows
from flopsheet.trainers.dataset import Dataset, Lengths, read_dataset
from tests.hub_server import TOKENIZER


def words(count):
    return "word " * count


def user(count):
    return {"role": "user", "content": words(count)}


def assistant(count):
    return {"role": "assistant", "content": words(count)}


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_parquet(rows):
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(rows), file, row_group_size=3000)
    return file.getvalue()


FORMATS = {
    "jsonl": as_jsonl,
    "json": lambda rows: json.dumps(rows).encode(),
    "csv": as_csv,
    "parquet": as_parquet,
}
VARIANTS = FORMATS | {
    "jsonl from Windows": lambda rows: codecs.BOM_UTF8 + as_jsonl(rows).replace(b"\n", b"\r\n \r\n"),
    "jsonl with no last newline": lambda rows: b"\n" + as_jsonl(rows).strip(),
    "indented json": lambda rows: codecs.BOM_UTF8 + json.dumps(rows, indent=2).encode(),
    "indented objects": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows).encode(),
    "csv from Excel": lambda rows: codecs.BOM_UTF8 + as_csv(rows, delimiter=";") + b"\r\n",
    "csv with a title and empty rows": lambda rows: b"Our data, v2\n\n" + as_csv(rows) + b",\r\n  \r\n,,\r\n",
    "tsv": lambda rows: as_csv(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
}


@pytest.fixture
def read(tmp_path):
    def read(content, progress=None, **tokenizer):
        path = tmp_path / "tokenizer.json"
        path.write_text(json.dumps(TOKENIZER | tokenizer))
        return read_dataset(io.BytesIO(content), "data", path, progress)

    return read


def of_lengths(*lengths, examples=None):
    sample = tuple((0, length, length) for length in lengths)
    return Dataset("data", examples or len(lengths), "plain text", True, sample)


@pytest.mark.parametrize("write", VARIANTS.values(), ids=VARIANTS)
def test_every_format_gives_the_same_dataset(read, write):
    rows = [
        {"Prompt": 'Say "one, two;\nthree" ', "COMPLETION": "one two three"},
        {"Prompt": "Add 2 and 2: ", "COMPLETION": "4"},
    ]
    assert read(write(rows)) == Dataset("data", 2, "instruction", True, ((4, 8, 8), (4, 6, 6)))


# A message has 5 more tokens for the template, and plain strings have 1 more for EOS.
@pytest.mark.parametrize("write", [as_jsonl, as_parquet])
@pytest.mark.parametrize(
    ("row", "form", "prompt", "whole"),
    [
        ({"text": words(9), "id": "a"}, "plain text", 0, 10),
        ({"sentence": words(9), "label": 1}, "plain text", 0, 10),
        ({"instruction": words(3), "input": words(2), "output": words(4)}, "instruction", 5, 10),
        ({"instruction": words(3), "input": None, "output": words(4)}, "instruction", 3, 8),
        ({"system_prompt": words(2), "question": words(3), "response": words(4)}, "instruction", 5, 10),
        ({"question": words(3), "answer": 42}, "instruction", 3, 5),
        ({"prompt": [user(3)], "completion": [assistant(4)]}, "instruction", 8, 17),
        ({"messages": [user(3), assistant(4)], "prompt": words(3)}, "chat", 8, 17),
        ({"messages": json.dumps([user(3), assistant(4)])}, "chat", 8, 17),
        ({"messages": [user(3)]}, "chat", 8, 8),
        (
            {"conversations": [{"from": "human", "value": "a b"}, {"from": "gpt", "value": "c"}]},
            "chat",
            7,
            13,
        ),
        (
            {"messages": [{"role": "user", "content": [{"type": "text", "text": "a b"}, {"type": "image"}]}]},
            "chat",
            7,
            7,
        ),
        ({"messages": [user(3), {"role": "assistant", "tool_calls": ["search"]}]}, "chat", 8, 14),
        ({"prompt": words(3), "chosen": words(6), "rejected": words(2)}, "preference", 3, 8),
        ({"chosen": words(6), "rejected": words(2)}, "preference", 0, 5),
        ({"prompt": [user(3)], "chosen": [assistant(6)], "rejected": [assistant(2)]}, "preference", 8, 17),
        ({"conversations": [user(3)], "chosen": assistant(6), "rejected": assistant(2)}, "preference", 8, 17),
        (
            {"prompt": words(3), "chosen": [user(3), assistant(6)], "rejected": [user(3), assistant(2)]},
            "preference",
            8,
            17,
        ),
        (
            {"prompt": [user(3)], "data_source": "gsm8k", "reward_model": {"ground_truth": "4"}},
            "prompts",
            8,
            8,
        ),
    ],
)
def test_forms(read, write, row, form, prompt, whole):
    dataset = read(write([row]))
    assert (dataset.form, dataset.measure(None, "truncate")) == (form, Lengths(1, whole, prompt, None))


def test_a_tokenizer_adds_its_bos_but_does_not_truncate_or_pad(read):
    sequence = [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    dataset = read(
        as_jsonl([{"text": words(1)}, {"text": words(20)}]),
        truncation={"max_length": 8, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        padding={
            "strategy": {"Fixed": 8},
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "<unk>",
        },
        post_processor={
            "type": "TemplateProcessing",
            "single": sequence,
            "pair": [*sequence, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
        },
    )
    assert dataset.sample == ((1, 3, 3), (1, 22, 22))


def test_half_of_a_surrogate_pair_is_counted(read):
    assert read(b'{"text": "cut \\ud83d"}').sample == ((0, 3, 3),)


def test_a_broken_tokenizer_is_named(read):
    with pytest.raises(InputError, match=r"tokenizer\.json cannot be read"):
        read(b'{"text": "a"}', model={"type": "Unknown"})


@pytest.mark.parametrize(("text", "tokens"), [("a" * 380, 101), ("学" * 380, 301)])
def test_without_a_tokenizer_length_is_estimated_from_utf8_bytes(text, tokens):
    dataset = read_dataset(io.BytesIO(as_jsonl([{"text": text}])), "data")
    assert (dataset.is_tokenized, dataset.measure(None, "truncate").mean_tokens) == (False, tokens)


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize(
    "length_of", [lambda index: index // 1000, lambda index: 29 * (index % 2)], ids=["sorted", "alternating"]
)
def test_a_large_file_is_counted_exactly_and_sampled_evenly(read, write, length_of):
    fractions = []
    dataset = read(
        write([{"text": "a " + words(length_of(index))} for index in range(30_000)]), fractions.append
    )
    assert (dataset.examples, len(dataset.sample)) == (30_000, approx(4000, abs=5))
    assert dataset.measure(None, "truncate").mean_tokens == approx(14.5 + 2, rel=0.005)
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)


@pytest.mark.parametrize("row", [b'0,"a\n""b""\nc"\n', b'0,a 5" disk\n'], ids=["line breaks", "stray quote"])
def test_csv_is_read_in_blocks_of_whole_rows(read, monkeypatch, row):
    monkeypatch.setattr(dataset_rows, "_CSV_BLOCK_BYTES", 100)
    content = b",text\n" + row * 101
    assert read(content).sample == ((0, 4, 4),) * 101
    with pytest.raises(InputError, match="row 103: Expected 2 columns"):
        read(content + b"0,a,b\n")


def test_long_documents_are_not_all_kept_in_memory(monkeypatch):
    monkeypatch.setattr(dataset_rows, "SAMPLE_BYTES", 500_000)
    file = io.BytesIO(as_jsonl([{"text": words(4000)}] * 1000))
    tracemalloc.start()
    try:
        assert read_dataset(file, "data").examples == 1000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000  # a tenth of the file
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_an_upload_can_be_read_again(write):
    file = io.BytesIO(write([{"text": "a"}]))
    assert read_dataset(file, "data") == read_dataset(file, "data")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "data is empty"),
        (b"[]", "has no examples"),
        (b"text\n", "has no examples"),
        (b'{"text": "a"}\n\n{"text": "b\n', "line 3: not valid JSON"),
        (b'{"text": "a"}\n{"text": "\xe9"}\n', "line 2: not valid JSON in UTF-8"),
        (b'{"text": ' + b"[" * 100_000, "line 1: not valid JSON"),
        (b'[{"text": "a"}, {"text": b}]', "example 2: not valid JSON"),
        (b'[{"text": "a"}, {"text": "b"', "example 2: not valid JSON"),
        (b"[1, 2]", "example 1: an example must be an object"),
        (b'{"title": "a", "body": "b"}', r"line 1: the columns \('title' and 'body'\).*chat.*preference"),
        (b'{"text": {"0": "a", "1": "b"}}', "'text' is not text"),
        (b'{"messages": ["a", "b"]}', "'messages' is not text, or a list of messages"),
        (b"messages\nhello\n", "row 2: 'messages' is not a list of messages"),
        (b"prompt,completion\na,b\nc,d,e\n", "row 3: Expected 2 columns"),
        (b"text,caf\xe9\na,b\n", "not UTF-8"),
        (b"text\na\n" + b"a" * 3_000_000 + b"\n", "a row of over 1 MB"),
        (b"Once upon a time\nthere was a file\n", "fit no known form"),
        (as_parquet([{"text": "a"}])[:-20], "damaged or incomplete"),
        (gzip.compress(b'{"text": "a"}'), "Unpack it"),
        ('{"text": "a"}'.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_bad_files_are_explained(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("overlong", "expected"),
    [
        ("truncate", Lengths(4, 6.5, 0, 3)),  # 10 | 10 | 4 2
        ("drop", Lengths(3, 16 / 3, 0, 2)),  # 10 | 4 2
        ("split", Lengths(4, 10, 0, 4)),  # 10 | 10 | 10 | 4 4 2
    ],
)
def test_what_happens_at_the_cap(overlong, expected):
    assert of_lengths(2, 4, 10, 24).measure(10, overlong) == expected


def test_the_example_in_the_documentation_of_trls_pack_dataset():
    dataset = of_lengths(5, 2, 3, 1)
    assert [dataset.measure(4, overlong).packed_rows for overlong in ("truncate", "split")] == [3, 3]


def test_examples_are_packed_a_thousand_at_a_time():
    # Packed all at once, each 4 would share a row with a 6.
    assert of_lengths(*[6] * 1000, *[4] * 1000).measure(10, "truncate").packed_rows == 1000 + 500


def test_a_sample_is_scaled_to_the_whole_file():
    assert of_lengths(5, 5, 10, 24, examples=4000).measure(10, "drop") == Lengths(3000, 20 / 3, 0, 2000)


def test_each_sequence_of_a_pair_meets_the_cap_by_itself():
    pairs = Dataset("data", 2, "preference", True, ((2, 14, 4), (2, 6, 4)))
    assert pairs.measure(10, "truncate").mean_tokens == (10 + 4 + 6 + 4) / 4
    assert pairs.measure(10, "drop").examples == 1


@pytest.mark.parametrize(("form", "examples"), [("instruction", 1), ("preference", 1), ("chat", 2)])
def test_a_prompt_that_fills_the_cap_leaves_no_reply(form, examples):
    dataset = Dataset("data", 2, form, True, ((10, 14, 14), (9, 14, 14)))
    assert dataset.measure(10, "truncate", needs_reply=True).examples == examples


def test_a_cap_that_drops_everything_is_refused():
    with pytest.raises(InputError, match="all too long for the cap of 10 tokens"):
        of_lengths(11, 12).measure(10, "drop")
