"""A dataset's number of examples, and their lengths after a trainer has truncated or packed them."""

from bisect import bisect_left, insort
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import BinaryIO, Literal

import numpy as np

from costcore.base.errors import InputError
from flopsheet.trainers.dataset_rows import sample_rows
from flopsheet.trainers.examples import count_sequence, count_tokens, read_example

# In UTF-8. SmolLM2's tokenizer gives 3.6 to 4.6 on English prose, 3.7 on Python, and about 2 on math and Chinese.
BYTES_PER_TOKEN = 3.8
_PACKING_BATCH = 1_000  # TRL packs this many examples at a time.

Overlong = Literal["truncate", "drop", "split"]


@dataclass(frozen=True)
class Lengths:
    """The examples that a trainer keeps, their mean lengths, and the rows in one epoch if they are packed."""

    examples: int
    mean_tokens: float
    mean_prompt_tokens: float
    packed_rows: int | None


@dataclass(frozen=True)
class Dataset:
    """An exact count of examples, and the lengths of a sample of them.

    Attributes:
        form: "chat", "instruction", "preference", "plain text" or "prompts".
        is_tokenized: False if the lengths are estimated from characters.
        sample: For each sampled example, the tokens in its prompt, and in its two whole sequences.
            The two differ only for a preference pair.
        skipped: The columns with long texts that were not counted.
    """

    name: str
    examples: int
    form: str
    is_tokenized: bool
    sample: tuple[tuple[int, int, int], ...]
    skipped: tuple[str, ...] = ()

    def measure(self, cap: int | None, overlong: Overlong, needs_reply: bool = False) -> Lengths:
        """Return the examples and their lengths under a cap.

        Args:
            cap: The most tokens in a row.
            overlong: Whether a longer example is cut at the cap, left out, or split into several rows.
            needs_reply: Whether an instruction or a pair is left out if its prompt alone fills the cap,
                as it is by TRL without packing.
        """
        tokens = np.array(self.sample)
        if cap and overlong == "drop":
            tokens = tokens[tokens.max(axis=1) <= cap]
        if cap and needs_reply and self.form in ("instruction", "preference"):
            tokens = tokens[tokens[:, 0] < cap]
        if not len(tokens):
            raise InputError(f"The examples in {self.name} are all too long for the cap of {cap:,} tokens.")
        if cap and overlong == "truncate":
            tokens = np.minimum(tokens, cap)
        prompts, lengths = tokens[:, 0], tokens[:, 1:].mean(axis=1)
        scale = self.examples / len(self.sample)
        rows = None
        if cap:
            batches = np.split(
                np.ceil(lengths).astype(int), range(_PACKING_BATCH, len(lengths), _PACKING_BATCH)
            )
            rows = round(scale * sum(_count_packed_rows(batch.tolist(), cap) for batch in batches))
        return Lengths(round(scale * len(lengths)), float(lengths.mean()), float(prompts.mean()), rows)


def read_dataset(
    file: BinaryIO,
    name: str,
    tokenizer_file: Path | None = None,
    progress: Callable[[float], object] | None = None,
    text_column: str | None = None,
) -> Dataset:
    """Return the dataset in a seekable JSONL, JSON, CSV or Parquet file. `progress` gets the fraction done."""
    count, start_tokens = _token_counter(tokenizer_file)
    examples, rows = sample_rows(file, name, progress)
    forms, sample, skipped = [], [], set[str]()
    for place, row in rows.items():
        try:
            example = read_example(row, text_column)
        except InputError as error:
            raise InputError(f"{name}, {place}: {error}") from None
        prompt = start_tokens + count_tokens(example.prompt, count)
        whole = [start_tokens + count_sequence(example.prompt + reply, count) for reply in example.replies]
        forms.append(example.form)
        skipped.update(example.skipped)
        sample.append((round(prompt), round(whole[0]), round(whole[-1])))
    if progress:
        progress(1.0)
    return Dataset(
        name, examples, mode(forms), tokenizer_file is not None, tuple(sample), tuple(sorted(skipped))
    )


def _token_counter(tokenizer_file: Path | None) -> tuple[Callable[[str], float], int]:
    """Return a function that counts a string's tokens, and how many tokens, such as BOS, a sequence gains."""
    if tokenizer_file is None:
        return lambda text: len(text.encode(errors="replace")) / BYTES_PER_TOKEN, 0
    from tokenizers import Tokenizer

    try:
        saved = Tokenizer.from_file(tokenizer_file)
        saved.truncation = saved.padding = None
        tokenizer = saved.compile()
    except (OSError, ValueError) as error:
        raise InputError(f"{tokenizer_file} cannot be read as a tokenizer: {error}") from None

    def count(text: str) -> int:
        # JSON can hold half of a surrogate pair, which the tokenizer rejects.
        return len(tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False))

    return count, len(tokenizer.encode(""))


def _count_packed_rows(lengths: list[int], cap: int) -> int:
    """Return the rows that best-fit decreasing packing fills. A longer example first fills whole rows."""
    spaces: list[int] = []  # the room left in each row, in ascending order
    for length in sorted((length % cap for length in lengths if length % cap), reverse=True):
        best = bisect_left(spaces, length)
        space = spaces.pop(best) if best < len(spaces) else cap
        insort(spaces, space - length)
    return len(spaces) + sum(length // cap for length in lengths)
