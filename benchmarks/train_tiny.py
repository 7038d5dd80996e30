"""Trains a tiny, randomly initialized GPT-2 with the Hugging Face Trainer. It runs in the trainer's own environment."""

import argparse
import logging
import sys
import time
from pathlib import Path
from typing import Any, TextIO

import torch
import transformers


class StepPadding(transformers.TrainerCallback):  # type: ignore[misc]
    """Pads each step to one length, so that a busy machine does not change a test's results."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.began = seconds, 0.0

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        """Record when the step began."""
        self.began = time.monotonic()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        """Sleep until the step has lasted its full length."""
        time.sleep(max(self.began + self.seconds - time.monotonic(), 0))


class Tee:
    """A stream that also writes to a second one."""

    def __init__(self, stream: TextIO, copy: TextIO) -> None:
        self.stream, self.copy = stream, copy

    def write(self, text: str) -> int:
        """Write to both streams at once, since the process may be killed."""
        print(text, end="", file=self.copy, flush=True)
        return self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def copy_output_with_info(path: Path) -> None:
    """Append the output to a file as it would be at log level INFO, which includes the Trainer's banner."""
    file = path.open("a", encoding="utf-8")
    sys.stdout, sys.stderr = Tee(sys.stdout, file), Tee(sys.stderr, file)
    logger = transformers.logging.get_logger()
    for handler in logger.handlers:
        handler.setLevel(logging.WARNING)
    logger.addHandler(logging.StreamHandler(file))


def main() -> None:
    """Train, and save the trainer's state."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--pad-to", type=float, default=0, metavar="SECONDS")
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--info-log", type=Path, help="also write the output here, at log level INFO")
    args = parser.parse_args()
    if args.info_log:
        copy_output_with_info(args.info_log)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    config = transformers.GPT2Config(n_layer=2, n_embd=args.width, n_head=2, vocab_size=500, n_positions=64)
    data = [{"input_ids": row, "labels": row} for row in torch.randint(0, 500, (800, 64))]
    settings = transformers.TrainingArguments(
        args.folder,
        max_steps=args.steps,
        per_device_train_batch_size=8,
        logging_steps=5,
        save_steps=args.steps // 10,
        eval_strategy="steps",
        eval_steps=args.steps // 2,
        include_num_input_tokens_seen="all",
        log_level="info" if args.info_log else "warning",
        disable_tqdm=False,
        dataloader_pin_memory=False,
        use_cpu=True,
        report_to=[],
    )
    model = transformers.GPT2LMHeadModel(config)
    trainer = transformers.Trainer(
        model, settings, train_dataset=data, eval_dataset=data[:56], callbacks=[StepPadding(args.pad_to)]
    )
    trainer.train(resume_from_checkpoint=args.resume)
    trainer.save_state()


if __name__ == "__main__":
    main()
